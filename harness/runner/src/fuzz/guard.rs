//! The last check before a generated config reaches a host: all that it could start or contact is a mock.

use indexmap::IndexMap;
use regex_lite::Regex;
use serde::Deserialize;

/// For the names of JSON members and of variables, the values that they may have. Both are whole regexes.
#[derive(Deserialize)]
#[serde(try_from = "IndexMap<String, String>")]
pub struct Guard(Vec<Limit>);

struct Limit {
    name: Regex,
    /// Finds such a member, with its string or the first string of its array.
    member: Regex,
    allowed: Regex,
}

impl TryFrom<IndexMap<String, String>> for Guard {
    type Error = String;

    fn try_from(written: IndexMap<String, String>) -> Result<Self, String> {
        let regex = |text: String| Regex::new(&text).map_err(|cause| format!("bad regular expression: {cause}"));
        let limit = |(name, allowed): (String, String)| {
            Ok(Limit {
                name: regex(format!("^(?:{name})$"))?,
                member: regex(format!(r#""(?<name>{name})"\s*:[\s\[]*"(?<value>(?:[^"\\]|\\.)*)""#))?,
                allowed: regex(format!("^(?:(?x){allowed}\n)$"))?,
            })
        };
        if written.is_empty() {
            return Err("say which commands and URLs a config may hold".to_owned());
        }
        written.into_iter().map(limit).collect::<Result<_, String>>().map(Self)
    }
}

impl Guard {
    pub fn check_variable(&self, name: &str, value: &str) -> Result<(), String> {
        self.0.iter().filter(|limit| limit.name.is_match(name)).try_for_each(|limit| limit.check(name, value))
    }

    /// The text is searched and not parsed, so that repeated keys and broken files are covered.
    pub fn check_text(&self, text: &str) -> Result<(), String> {
        self.0.iter().try_for_each(|limit| {
            limit.member.captures_iter(text).try_for_each(|found| limit.check(&found["name"], &found["value"]))
        })
    }
}

impl Limit {
    fn check(&self, name: &str, value: &str) -> Result<(), String> {
        match self.allowed.is_match(value) {
            true => Ok(()),
            false => Err(format!("its `guard` does not allow `{value}` for `{name}`, which may be no mock")),
        }
    }
}
