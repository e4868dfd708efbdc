//! The `%name%` tokens that scripts may write in any text that a mock sends.

use serde_json::Value;

use super::table::ensure;
use crate::MAX_MESSAGE;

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
            _ => bulk(name).map(|(unit, size)| unit.repeat(size / unit.len()) + &unit[..size % unit.len()]),
        })
    }

    /// Expands each string. `"%null%"` and `"%id%"` alone become those values, which TOML cannot write.
    pub fn json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) if text == "%null%" => Value::Null,
            Value::String(text) if text == "%id%" => self.id.cloned().unwrap_or_default(),
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(members) => members.iter().map(|(key, value)| (key.clone(), self.json(value))).collect(),
            other => other.clone(),
        }
    }
}

/// Refuses text that would grow past the size of a message.
pub fn check(text: &str) -> Result<(), String> {
    ensure(generated_bytes(text) <= MAX_MESSAGE, &format!("generated text is limited to {MAX_MESSAGE} bytes"))
}

pub fn generated_bytes(text: &str) -> usize {
    let mut total = 0usize;
    replace(text, |name| {
        total = total.saturating_add(bulk(name)?.1);
        Some(String::new())
    });
    total
}

fn bulk(name: &str) -> Option<(&'static str, usize)> {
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
        #![proptest_config(crate::seeded())]

        #[test]
        fn only_tokens_change(before in "[%0-9A-F ]*", size in 0..200usize, after in "[%0-9A-F ]*") {
            let expanded = Tokens::default().text(&format!("{before}%fill:{size}%{after}"));
            prop_assert_eq!(expanded, format!("{before}{}{after}", "x".repeat(size)));
        }
    }
}
