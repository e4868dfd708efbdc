//! The `{{name}}` syntax, in text, in parsed TOML and in JSON values.

use std::borrow::Cow;
use std::convert::Infallible;
use std::ops::Range;

use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Where the first placeholder stands, and its name. In `${{{name}}}` that is the innermost pair of braces.
fn find(text: &str) -> Option<(Range<usize>, &str)> {
    let mut from = 0;
    loop {
        let start = from + text[from..].find("{{")?;
        let rest = &text[start + 2..];
        let length = rest.find(['{', '}', '\n'])?;
        if length > 0 && rest[length..].starts_with("}}") {
            return Some((start..start + length + 4, &rest[..length]));
        }
        from = start + 1;
    }
}

/// A placeholder as it is written.
pub fn braced(name: &str) -> String {
    format!("{{{{{name}}}}}")
}

/// The placeholder's name, if the text is one placeholder and nothing else.
pub fn sole_name(text: &str) -> Option<&str> {
    find(text).filter(|(span, _)| span.len() == text.len()).map(|(_, name)| name)
}

/// The names of all placeholders in the strings and keys of a value.
pub fn names_in(value: &Value) -> Vec<String> {
    let mut names = Vec::new();
    let mut note = |name: &str| {
        names.push(name.to_owned());
        Ok::<_, Infallible>(Some(Value::Null))
    };
    let Ok(_) = fill_json(value, &mut note);
    names
}

/// Replaces each placeholder once; inserted text is not searched again.
pub fn fill<'a, E>(text: &'a str, mut value: impl FnMut(&str) -> Result<String, E>) -> Result<Cow<'a, str>, E> {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((span, name)) = find(rest) {
        filled.push_str(&rest[..span.start]);
        filled.push_str(&value(name)?);
        rest = &rest[span.end..];
    }
    Ok(if rest.len() == text.len() { Cow::Borrowed(text) } else { Cow::Owned(filled + rest) })
}

/// Fills every string and key of a table. An error comes with the placeholder's place in `source`.
pub fn fill_table<E>(
    table: &mut DeTable<'_>,
    source: &str,
    value: &mut impl FnMut(&str) -> Result<String, E>,
) -> Result<(), (Range<usize>, E)> {
    if table.keys().any(|key| find(key.get_ref()).is_some()) {
        for (mut key, item) in std::mem::take(table) {
            let span = key.span();
            fill_in_place(key.get_mut(), span, source, value)?;
            table.insert(key, item);
        }
    }
    table.iter_mut().try_for_each(|(_, item)| fill_item(item, source, value))
}

pub fn fill_item<E>(
    item: &mut Spanned<DeValue<'_>>,
    source: &str,
    value: &mut impl FnMut(&str) -> Result<String, E>,
) -> Result<(), (Range<usize>, E)> {
    let span = item.span();
    match item.get_mut() {
        DeValue::String(text) => fill_in_place(text, span, source, value),
        DeValue::Array(items) => items.iter_mut().try_for_each(|item| fill_item(item, source, value)),
        DeValue::Table(table) => fill_table(table, source, value),
        _ => Ok(()),
    }
}

fn fill_in_place<E>(
    text: &mut Cow<'_, str>,
    span: Range<usize>,
    source: &str,
    value: &mut impl FnMut(&str) -> Result<String, E>,
) -> Result<(), (Range<usize>, E)> {
    let locate = |name: &str| {
        let written = braced(name);
        let found = source[span.clone()].find(&written).map(|at| span.start + at);
        found.map_or(span.clone(), |start| start..start + written.len())
    };
    if let Cow::Owned(filled) = fill(text, |name| value(name).map_err(|cause| (locate(name), cause)))? {
        *text = Cow::Owned(filled);
    }
    Ok(())
}

/// Fills a JSON template. A string that is only a placeholder takes its value with its type, a list is spliced into
/// the list around it, and an absent value is dropped.
pub fn fill_json<E>(
    template: &Value,
    value: &mut impl FnMut(&str) -> Result<Option<Value>, E>,
) -> Result<Option<Value>, E> {
    Ok(Some(match template {
        Value::String(text) => match sole_name(text) {
            Some(name) => return value(name),
            None => Value::String(fill_as_text(text, value)?),
        },
        Value::Array(items) => {
            let mut filled = Vec::new();
            for item in items {
                match fill_json(item, value)? {
                    Some(Value::Array(spliced)) if item.is_string() => filled.extend(spliced),
                    other => filled.extend(other),
                }
            }
            Value::Array(filled)
        }
        Value::Object(fields) => {
            let mut filled = Map::new();
            for (key, field) in fields {
                if let Some(field) = fill_json(field, value)? {
                    filled.insert(fill_as_text(key, value)?, field);
                }
            }
            Value::Object(filled)
        }
        other => other.clone(),
    }))
}

pub fn fill_as_text<E>(text: &str, value: &mut impl FnMut(&str) -> Result<Option<Value>, E>) -> Result<String, E> {
    Ok(fill(text, |name| Ok(value(name)?.map(|found| as_text(&found).into_owned()).unwrap_or_default()))?.into_owned())
}

/// A string as it is; any other value as JSON.
pub fn as_text(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn bracketed(text: &str) -> String {
        fill(text, |name| Ok::<_, ()>(format!("<{name}>"))).unwrap().into_owned()
    }

    #[test]
    fn braces_of_json_and_of_references_stay() {
        assert_eq!(bracketed(r#"{"a":{"b":"${X:-{{home}}}"}}"#), r#"{"a":{"b":"${X:-<home>}"}}"#);
        assert_eq!(bracketed("${{{name}}:-{{default}}}"), "${<name>:-<default>}");
    }

    #[test]
    fn json_templates_splice_lists_and_drop_absent_values() {
        let template = json!({ "argv": ["run", "{{args}}"], "env": "{{env}}", "{{n}}": "{{n}}", "text": "{{n}}s" });
        let values = json!({ "args": ["a", "b"], "n": 2 });
        let filled = fill_json(&template, &mut |name| Ok::<_, ()>(values.get(name).cloned()));
        assert_eq!(filled, Ok(Some(json!({ "argv": ["run", "a", "b"], "2": 2, "text": "2s" }))));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn values_are_inserted_once(parts in prop::collection::vec(("[^{]{0,8}", "[a-z.]{1,6}"), 0..5), value in ".*") {
            let text: String = parts.iter().map(|(text, name)| format!("{text}{{{{{name}}}}}")).collect();
            let inserted = format!("{{{{again}}}}{value}");
            let expected: String = parts.iter().map(|(text, _)| format!("{text}{inserted}")).collect();
            prop_assert_eq!(fill(&text, |_| Ok::<_, ()>(inserted.clone())).unwrap(), expected);
        }

        #[test]
        fn filling_a_placeholder_with_itself_changes_nothing(text in "[{}aé\n$]{0,24}") {
            prop_assert_eq!(fill(&text, |name| Ok::<_, ()>(format!("{{{{{name}}}}}"))).unwrap(), text.as_str());
        }
    }
}
