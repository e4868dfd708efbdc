//! Replacing what differs between runs with named placeholders.

use std::sync::LazyLock;

use regex_lite::{NoExpand, Regex};

use crate::parse::expression::Expression;
use crate::parse::placeholder;
use crate::parse::scenario::Case;
use crate::parse::template::braced;
use crate::plan::Bindings;

/// A UUID, or the id of one of the scripted model's calls.
static ID: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|call_[0-9a-f]{24}").expect("the expression is valid")
});

pub struct Redactor {
    /// Each with the placeholder that stands for it, the longest first.
    paths: Vec<(String, String)>,
    ports: Vec<(u16, String)>,
}

impl Redactor {
    pub fn new(case: &Case, bindings: &Bindings) -> Self {
        let sandbox = &bindings.sandbox;
        let mocks = case.mocks.keys().map(|name| (sandbox.mock(name), braced(&format!("mock.{name}"))));
        let folders = placeholder::folders().map(|(name, path)| (sandbox.below(path), braced(name)));
        let mut paths: Vec<_> = mocks.chain(folders).collect();
        for (name, path) in [("hostcheck", &bindings.hostcheck), ("cache", &bindings.cache)] {
            paths.push((path.display().to_string(), braced(name)));
        }
        // A case that could not be set up has no paths.
        paths.retain(|(path, _)| !path.is_empty() && sandbox.root().is_absolute());
        paths.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        Self { paths, ports: bindings.ports.iter().map(|(purpose, port)| (*port, braced(&purpose.name()))).collect() }
    }

    /// Sandbox paths and ports only, which keeps a transcript exact.
    pub fn places(&self, text: &str) -> String {
        let text = self.paths.iter().fold(text.to_owned(), |text, (path, name)| text.replace(path, name));
        self.ports.iter().fold(text, |text, (port, name)| replace_port(&text, *port, name))
    }

    /// Also ids, and the text that matches these named expressions.
    pub fn everything(&self, text: &str, named: &[(String, Expression)]) -> String {
        let mut text = self.places(text);
        for (name, expression) in named {
            text = expression.replace_all(&text, NoExpand(&braced(name))).into_owned();
        }
        ID.replace_all(&text, "{{id}}").into_owned()
    }
}

/// Only after a colon or the word "port": a timeout of 60000 must stay, even in the run where a port has that number.
fn replace_port(text: &str, port: u16, name: &str) -> String {
    let (digits, mut replaced, mut copied) = (port.to_string(), String::new(), 0);
    for (start, _) in text.match_indices(&digits) {
        let (before, after) = (&text[..start], &text[start + digits.len()..]);
        let word = before.trim_end_matches([' ', ':', '=', '"']);
        let ends_with = |lead: &&str| {
            before.as_bytes().rchunks(lead.len()).next().is_some_and(|end| end.eq_ignore_ascii_case(lead.as_bytes()))
        };
        let is_port = ["127.0.0.1:", "localhost:", ".test:", "]:", "%3A"].iter().any(ends_with)
            || ["port", "Port"].iter().any(|lead| word.ends_with(lead));
        if is_port && !after.starts_with(|next: char| next.is_ascii_digit()) {
            replaced.extend([&text[copied..start], name]);
            copied = start + digits.len();
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_number_is_replaced_only_where_it_is_the_port() {
        let text = r#"LocalHost:60000 127.0.0.1:60000/mcp "callbackPort": 60000, "timeout":60000 localhost:600001"#;
        let expected = r#"LocalHost:P 127.0.0.1:P/mcp "callbackPort": P, "timeout":60000 localhost:600001"#;
        assert_eq!(super::replace_port(text, 60000, "P"), expected);
    }
}
