//! Edits one member of a JSON text and leaves every other byte as it was.

use std::ops::Range;
use std::rc::Rc;

use serde::de::Error;
use serde_json::{Value, json};

use crate::document::{Document, Object};

/// Sets the member at `path`, creating the objects on the way.
pub fn set(text: &str, path: &[&str], value: Value) -> serde_json::Result<String> {
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let line = |depth: usize| format!("{line_end}{}", "  ".repeat(depth));
    let render = |value: Value, depth| format!("{value:#}").replace('\n', &line(depth));
    let document = Document::parse(text)?;
    let mut span = document.root();
    for (depth, key) in path.iter().enumerate() {
        let object = object_at(text, &document, &span)?;
        if let Some(found) = object.get(key) {
            span = found.value.clone();
            continue;
        }
        let nested = path[depth + 1..].iter().rev().fold(value, |inner, key| json!({ *key: inner }));
        let member = format!("{}{}: {}", line(depth + 1), json!(key), render(nested, depth + 1));
        return Ok(match object.members.last().map(|last| last.value.end) {
            Some(end) => replace(text, end..end, &format!(",{member}")),
            None => replace(text, span, &format!("{{{member}{}}}", line(depth))),
        });
    }
    Ok(replace(text, span, &render(value, path.len())))
}

/// `None` when there is no such member.
pub fn remove(text: &str, parents: &[&str], key: &str) -> serde_json::Result<Option<String>> {
    let document = Document::parse(text)?;
    let mut span = document.root();
    for parent in parents {
        let Some(member) = object_at(text, &document, &span)?.get(parent).cloned() else { return Ok(None) };
        span = member.value;
    }
    let object = object_at(text, &document, &span)?;
    let Some(gone) = object.get(key).map(|member| &member.value) else { return Ok(None) };
    let previous_end = object.members.iter().map(|member| member.value.end).rfind(|end| *end < gone.start);
    let cut = match (previous_end, text[gone.end..span.end].find(',')) {
        (Some(end), _) => end..gone.end,
        (None, Some(comma)) => span.start + 1..gone.end + comma + 1,
        (None, None) => span.start + 1..span.end - 1,
    };
    let edited = replace(text, cut, "");
    // A key that was written twice would otherwise come back with its earlier value.
    Ok(remove(&edited, parents, key)?.or(Some(edited)))
}

pub fn contains(text: &str, parents: &[&str], key: &str) -> serde_json::Result<bool> {
    Ok(remove(text, parents, key)?.is_some())
}

/// A `null` stands for an empty object.
fn object_at(text: &str, document: &Document, span: &Range<usize>) -> serde_json::Result<Rc<Object>> {
    if &text[span.clone()] == "null" {
        return Ok(Rc::default());
    }
    let not_an_object = || Error::custom(format!("the value at line {} is not an object", document.line_of(span)));
    document.object(span).ok_or_else(not_an_object)
}

fn replace(text: &str, span: Range<usize>, with: &str) -> String {
    [&text[..span.start], with, &text[span.end..]].concat()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn other_bytes_survive() {
        let before = "{\r\n\t\"big\": 12345678901234567890123.50,\"s\": {\"a\":\"\\u00e9\"}\r\n}\r\n";
        let added = set(before, &["s", "b"], json!([1])).unwrap();
        assert_eq!(added, before.replace("9\"}", "9\",\r\n    \"b\": [\r\n      1\r\n    ]}"));
        assert_eq!(remove(&added, &["s"], "b").unwrap().unwrap(), before);
    }

    #[test]
    fn a_value_in_the_way_is_named_by_its_line() {
        let error = set("{\n\"s\": []}", &["s", "b"], json!(1)).unwrap_err();
        assert_eq!(error.to_string(), "the value at line 2 is not an object");
    }

    #[test]
    fn a_repeated_key_goes_altogether() {
        assert_eq!(remove(r#"{"a":1,"b":2,"a":3}"#, &[], "a").unwrap().unwrap(), r#"{"b":2}"#);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn edits_agree_with_editing_the_parsed_value(
            start in prop::collection::btree_map("[ab]", prop::collection::btree_map("[a\",]", "[,}\"é]{0,3}", 0..3), 0..3),
            (parent, key) in ("[ab]", "[a\",]"),
            pretty: bool,
        ) {
            let mut expected = json!(start);
            let text = if pretty { format!("{expected:#}") } else { expected.to_string() };
            expected[&parent][&key] = json!({ "new": true });
            let text = set(&text, &[&parent, &key], json!({ "new": true })).unwrap();
            prop_assert_eq!(&serde_json::from_str::<Value>(&text).unwrap(), &expected);
            expected[&parent].as_object_mut().unwrap().shift_remove(&key);
            let text = remove(&text, &[&parent], &key).unwrap().unwrap();
            prop_assert_eq!(&serde_json::from_str::<Value>(&text).unwrap(), &expected);
            prop_assert!(!contains(&text, &[&parent], &key).unwrap());
        }
    }
}
