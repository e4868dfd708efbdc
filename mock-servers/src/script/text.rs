//! The `%name%` tokens that scripts may write in any text that a mock sends.

use serde_json::Value;

use crate::util::{ensure, json_length};

/// The tokens that stand for a value of the exchange.
const NAMED: [&str; 4] = ["id", "origin", "session", "calls"];
/// About the longest that such a value is.
const NAMED_BYTES: usize = 64;

/// As a whole string, stands for JSON's `null`.
pub const NULL: &str = "%null%";

/// Stands for a percent sign that is no part of a token.
const PERCENT: &str = "%percent%";

/// What the tokens stand for in one exchange.
#[derive(Default)]
pub struct Tokens<'a> {
    pub id: Option<&'a Value>,
    pub origin: &'a str,
    pub session: &'a str,
    pub calls: u32,
}

impl Tokens<'_> {
    pub fn text(&self, text: &str) -> String {
        replace(text, |name| match name {
            "id" => Some(self.id.unwrap_or(&Value::Null).to_string()),
            "origin" => Some(self.origin.to_owned()),
            "session" => Some(self.session.to_owned()),
            "calls" => Some(self.calls.to_string()),
            _ => filler(name).map(|(unit, size)| unit.repeat(size / unit.len()) + &unit[..size % unit.len()]),
        })
    }

    /// Expands each string. `"%null%"` and `"%id%"` alone become those values, which TOML cannot write.
    pub fn json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) if text == NULL => Value::Null,
            Value::String(text) if text == "%id%" => self.id.cloned().unwrap_or_default(),
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), self.json(value))).collect(),
            other => other.clone(),
        }
    }
}

/// How a script writes this text, so that a mock sends it unchanged.
pub fn literal_text(text: &str) -> String {
    if text.matches('%').count() < 2 { text.to_owned() } else { text.replace('%', PERCENT) }
}

/// How a script writes this JSON. An integer beyond TOML's becomes the nearest float.
pub fn literal_json(value: &Value) -> Value {
    match value {
        Value::Null => NULL.into(),
        Value::String(text) => literal_text(text).into(),
        Value::Number(number) if !number.is_i64() => number.as_f64().into(),
        Value::Array(items) => items.iter().map(literal_json).collect(),
        Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), literal_json(value))).collect(),
        other => other.clone(),
    }
}

/// The size of a text in a message, with its tokens expanded.
pub fn expanded_length(text: &str) -> usize {
    let mut generated = 0usize;
    let rest = replace(text, |name| {
        let size = if NAMED.contains(&name) { NAMED_BYTES } else { filler(name)?.1 };
        generated = generated.saturating_add(size);
        Some(String::new())
    });
    generated.saturating_add(json_length(&rest))
}

/// Refuses what was clearly meant as a token and is none. Any other `%` is plain text.
pub fn check_tokens(text: &str) -> Result<(), String> {
    text.split(PERCENT).try_for_each(check_tokens_between_percents)
}

fn check_tokens_between_percents(text: &str) -> Result<(), String> {
    let Some((enclosed, _)) = text.split_once('%').and_then(|(_, rest)| rest.rsplit_once('%')) else { return Ok(()) };
    let is_typo_of = |known: &str, name: &str| strsim::osa_distance(known, name) <= 1;
    for name in enclosed.split('%').filter(|name| name.len() <= 40 && !name.contains(' ')) {
        let is_token = NAMED.contains(&name) || filler(name).is_some();
        let resembles_token = match name.split_once(':') {
            Some((kind, size)) if size.starts_with(|first: char| first.is_ascii_digit()) => {
                ["fill", "lines"].iter().any(|known| is_typo_of(known, kind))
            }
            Some((kind, _)) => ["fill", "lines"].contains(&kind),
            None => ["origin", "session", "calls"].iter().any(|known| is_typo_of(known, name)),
        };
        let expected = "%fill:N%, %lines:N%, %id%, %null%, %origin%, %session% or %calls%";
        ensure(is_token || !resembles_token, &format!("unknown token `%{name}%`, expected {expected}"))?;
    }
    Ok(())
}

/// The repeated unit and the size of a `fill:N` or `lines:N` token.
fn filler(name: &str) -> Option<(&'static str, usize)> {
    let (kind, size) = name.split_once(':')?;
    let unit = match kind {
        "fill" => "x",
        "lines" => "a line of filler from a mock server\n",
        _ => return None,
    };
    Some((unit, size.parse().ok()?))
}

fn replace(mut rest: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        expanded.push_str(before);
        let mut value = |name| if name == "percent" { Some("%".to_owned()) } else { value(name) };
        let token = after.split_once('%').and_then(|(name, tail)| Some((value(name)?, tail)));
        let (text, tail) = token.unwrap_or_else(|| ("%".to_owned(), after));
        expanded.push_str(&text);
        rest = tail;
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::util::seeded())]

        #[test]
        fn the_measure_is_that_of_the_expanded_text(text in "(%fill:[0-9]{1,3}%|%|a|é|\n|\"){0,12}") {
            prop_assert_eq!(expanded_length(&text), json_length(&Tokens::default().text(&text)));
        }

        #[test]
        fn literal_text_is_sent_unchanged(text in "(%|id|null|percent|orign|calls|fill:3|fill:x| ){0,10}") {
            let (text, written) = (Value::from(&*text), literal_text(&text));
            prop_assert_eq!(check_tokens(&written), Ok(()));
            prop_assert_eq!(Tokens::default().json(&written.into()), text);
        }

        #[test]
        fn only_tokens_change(before in "[%0-9A-F ]*", size in 0..200usize, after in "[%0-9A-F ]*") {
            let expanded = Tokens::default().text(&format!("{before}%fill:{size}%{after}"));
            prop_assert_eq!(expanded, format!("{before}{}{after}", "x".repeat(size)));
        }
    }
}
