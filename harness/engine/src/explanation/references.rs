//! Finds references to variables that are written for a shell, which neither host expands.

use serde_json::Value;

use super::types::Finding;
use crate::json::shown_key;

/// A warning, with the keys that lead to it, for each member of the entry's `field` that ends in `$NAME` or `%NAME%`.
/// It does not quote the name, which may after all be a password.
pub fn shell_references(entry: &Value, field: &str, rule: &'static str) -> Vec<(Vec<String>, Finding)> {
    let members = entry[field].as_object().into_iter().flatten();
    let suspects = members.filter(|(_, value)| value.as_str().is_some_and(ends_in_shell_reference));
    let warn = |(key, _): (&String, _)| {
        let message =
            format!("{field}.{} is written as $NAME or %NAME%, and is passed on as that text", shown_key(key));
        (vec![field.to_owned(), key.clone()], Finding::warning(message, rule).fix("To use a variable, write ${NAME}."))
    };
    suspects.map(warn).collect()
}

/// Only the last word counts, as in `Bearer $TOKEN`, and only in capitals: other dollars are mostly meant as text.
fn ends_in_shell_reference(text: &str) -> bool {
    let word = text.split_whitespace().next_back().unwrap_or_default();
    let name = word.strip_prefix('$').or_else(|| word.strip_prefix('%')?.strip_suffix('%')).unwrap_or_default();
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
}
