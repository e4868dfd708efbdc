//! Rewrites the few messages that rmcp's types would refuse or lose a part of, before rmcp reads them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use rmcp::model::{JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::kept;

/// A message with none of these members, and no long number, needs no mending.
const SIGNS: [&str; 3] = ["\"taskSupport\"", "\"supportedVersions\"", "\"task\""];
/// An integer with fewer digits fits in 64 bits.
const LONG_NUMBER: usize = 19;

/// The message in `frame`, mended if it needs that.
pub(super) fn parse(frame: &[u8]) -> serde_json::Result<ServerJsonRpcMessage> {
    match mended(frame) {
        Some(text) => serde_json::from_str(&text),
        None => serde_json::from_slice(frame),
    }
}

/// Nothing for a message that may be read as it is.
pub(super) fn mended(frame: &[u8]) -> Option<String> {
    let text = str::from_utf8(frame).ok()?;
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

/// The mended forms of the lines that rmcp's own transport reads.
#[derive(Clone, Default)]
pub(super) struct MendedLines(Arc<Mutex<HashMap<Key, ServerJsonRpcMessage>>>);

/// Each side has ids of its own.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Request(RequestId),
    Response(RequestId),
}

impl Key {
    fn of(message: &ServerJsonRpcMessage) -> Option<Self> {
        match message {
            JsonRpcMessage::Request(request) => Some(Self::Request(request.id.clone())),
            JsonRpcMessage::Response(response) => Some(Self::Response(response.id.clone())),
            _ => None,
        }
    }
}

impl MendedLines {
    /// A function to be shown all bytes, before rmcp reads them. It ignores lines over `limit`.
    pub(super) fn watcher(&self, limit: usize) -> impl FnMut(&[u8]) + use<> {
        let (messages, mut line) = (self.0.clone(), Vec::new());
        move |bytes| {
            for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
                if line.len() <= limit {
                    line.extend_from_slice(piece);
                }
                if piece.ends_with(b"\n")
                    && let Some(text) = mended(&std::mem::take(&mut line))
                    && let Ok(message) = serde_json::from_str(&text)
                    && let Some(key) = Key::of(&message)
                {
                    messages.lock().unwrap_or_else(PoisonError::into_inner).insert(key, message);
                }
            }
        }
    }

    /// The mended message, in place of the one that rmcp made of the same line.
    pub(super) fn restore(&self, message: ServerJsonRpcMessage) -> ServerJsonRpcMessage {
        let mut messages = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Key::of(&message).and_then(|key| messages.remove(&key)).unwrap_or(message)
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
            let message = json!(parse(frame.as_bytes()).unwrap());
            prop_assert_eq!(Output::of_tool(&message["result"]).to_text(), format!(r#"{{"n":{digits}}}"#));
        }
    }
}
