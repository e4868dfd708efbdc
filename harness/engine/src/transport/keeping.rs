//! Copies the parts of a message that rmcp's types would lose into `_meta`, where they are kept.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::kept;

/// A message with none of these members, and no long number, loses nothing.
const SIGNS: [&str; 3] = ["\"taskSupport\"", "\"supportedVersions\"", "\"task\""];
/// An integer with fewer digits fits in 64 bits.
const LONG_NUMBER: usize = 19;

/// Nothing for a message that may be read as it is.
pub(super) fn rewritten(text: &str) -> Option<String> {
    let may_be_rounded = text.contains("\"structuredContent\"") && has_long_number(text);
    if !may_be_rounded && !SIGNS.iter().any(|sign| text.contains(sign)) {
        return None;
    }
    let mut message: Value = serde_json::from_str(text).ok()?;
    if let Some(params) = message.get_mut("params") {
        keep_member(params, "task", kept::TASK);
    }
    if let Some(result) = message.get_mut("result") {
        let tools = result.get_mut("tools").and_then(Value::as_array_mut).into_iter().flatten();
        tools.for_each(|tool| keep_member(tool, "execution", kept::EXECUTION));
        default_cache_hints(result);
    }
    if may_be_rounded && let Ok(written) = serde_json::from_str(text) {
        keep_digits(&mut message, &written);
    }
    Some(message.to_string())
}

fn has_long_number(text: &str) -> bool {
    text.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= LONG_NUMBER)
}

fn keep_member(object: &mut Value, member: &str, key: &str) {
    if let Some(value) = object.get(member).cloned() {
        keep(object, key, value);
    }
}

fn keep(object: &mut Value, key: &str, value: Value) {
    let meta = object.as_object_mut().map(|members| members.entry("_meta").or_insert(json!({})));
    if let Some(Value::Object(meta)) = meta {
        meta.insert(key.to_owned(), value);
    }
}

/// rmcp demands the hints in a result of `server/discover`. The specification has a client assume that it is stale.
fn default_cache_hints(result: &mut Value) {
    if let Some(members) = result.as_object_mut().filter(|members| members.contains_key("supportedVersions")) {
        members.entry("ttlMs").or_insert(0.into());
        members.entry("cacheScope").or_insert("private".into());
    }
}

/// A response, its result, or the result inside a task's state.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Written<'a> {
    #[serde(borrow)]
    result: Option<Box<Written<'a>>>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
}

fn keep_digits(parsed: &mut Value, written: &Written) {
    if let Some(text) = written.structured_content.map(RawValue::get).filter(|text| has_long_number(text)) {
        keep(parsed, kept::STRUCTURED_TEXT, text.into());
    }
    if let Some((parsed, written)) = parsed.get_mut("result").zip(written.result.as_deref()) {
        keep_digits(parsed, written);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::output::Output;

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn an_integer_of_any_length_keeps_its_digits(digits in "-?[1-9][0-9]{0,40}") {
            let frame = format!(
                r#"{{"jsonrpc":"2.0","id":1,"result":{{"content":[],"structuredContent":{{"n":{digits}}}}}}}"#
            );
            let message = json!(crate::transport::repair::parse(frame.as_bytes()).unwrap());
            prop_assert_eq!(Output::of_tool(&message["result"]).to_text(), format!(r#"{{"n":{digits}}}"#));
        }
    }
}
