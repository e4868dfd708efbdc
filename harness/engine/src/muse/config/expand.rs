//! `${VAR}` references in stdio `env` values.

use std::ffi::OsString;

/// Neither variant quotes the value, which may hold a secret.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExpandError {
    #[error("refers to a variable that is not set")]
    Missing,
    #[error("holds a malformed variable reference")]
    Malformed,
}

/// Expands `text` in one pass: what `lookup` or a default supplies is never scanned again.
pub fn expand(text: &str, lookup: impl Fn(&str) -> Option<OsString>) -> Result<OsString, ExpandError> {
    let mut expanded = OsString::with_capacity(text.len());
    let mut rest = text;
    while let Some((literal, after_dollar)) = rest.split_once('$') {
        expanded.push(literal);
        rest = if let Some(opened) = after_dollar.strip_prefix('{') {
            let (reference, after) = opened.split_once('}').ok_or(ExpandError::Malformed)?;
            expanded.push(resolve(reference, &lookup)?);
            after
        } else {
            expanded.push("$");
            after_dollar.strip_prefix('$').unwrap_or(after_dollar)
        };
    }
    expanded.push(rest);
    Ok(expanded)
}

fn resolve(reference: &str, lookup: impl Fn(&str) -> Option<OsString>) -> Result<OsString, ExpandError> {
    let (name, default) = reference.split_once(":-").map_or((reference, None), |(name, text)| (name, Some(text)));
    if !is_name(name) {
        return Err(ExpandError::Malformed);
    }
    match default {
        None => lookup(name).ok_or(ExpandError::Missing),
        Some(default) => Ok(lookup(name).filter(|value| !value.is_empty()).unwrap_or_else(|| default.into())),
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn lookup(name: &str) -> Option<OsString> {
        match name {
            "SET" => Some("${EMPTY}$$".into()),
            "EMPTY" => Some(OsString::new()),
            _ => None,
        }
    }

    /// A piece of source text beside what it must become.
    fn piece() -> impl Strategy<Value = (String, String)> {
        let fixed = |source: &str, result: &str| Just((source.to_owned(), result.to_owned()));
        prop_oneof![
            "[^$]{0,6}".prop_map(|text| (text.clone(), text)),
            "\\$[^${]".prop_map(|text| (text.clone(), text)),
            fixed("$$", "$"),
            fixed("${SET}", "${EMPTY}$$"),
            fixed("${EMPTY}", ""),
            "[^}]{0,6}".prop_map(|default| (format!("${{SET:-{default}}}"), "${EMPTY}$$".to_owned())),
            ("EMPTY|_[a-z0-9]{0,3}", "[a${:-]{0,6}").prop_map(|(name, text)| (format!("${{{name}:-{text}}}"), text)),
        ]
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn pieces_expand_independently(pieces in prop::collection::vec(piece(), 0..8)) {
            let (source, result): (String, String) = pieces.into_iter().unzip();
            prop_assert_eq!(expand(&source, lookup), Ok(result.into()));
        }

        #[test]
        fn doubling_dollars_quotes_any_text(text in "[${}:a-cé-]{0,16}") {
            prop_assert_eq!(expand(&text.replace('$', "$$"), lookup), Ok(text.into()));
        }
    }

    #[test]
    fn other_braced_forms_are_errors() {
        for text in ["${}", "${1A}", "${A-B}", "${SET:=x}", "${SET:x}", "${ SET}", "${é}", "${:-x}", "${SET", "${"] {
            assert_eq!(expand(text, lookup), Err(ExpandError::Malformed), "{text}");
        }
        assert_eq!(expand("${UNSET}", lookup), Err(ExpandError::Missing));
    }
}
