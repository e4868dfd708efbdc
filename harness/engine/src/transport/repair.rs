//! Mends what a server sends before rmcp reads it.
//!
//! rmcp drops a response that it cannot parse, which leaves its call to time out. And it answers a stray line of JSON
//! with an error, which a server that logs each message would answer with another line.

use std::borrow::Cow;
use std::io;

use bytes::{Bytes, BytesMut};
use futures::StreamExt;
use rmcp::model::{ErrorData, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio_util::codec::Decoder;

use super::keeping;

pub(super) fn parse(frame: &[u8]) -> Option<ServerJsonRpcMessage> {
    serde_json::from_str(&message(frame)?).ok()
}

/// The frame as rmcp can read it whole, or `None` if it is no JSON-RPC message at all.
fn message(frame: &[u8]) -> Option<String> {
    let text = well_formed(frame)?;
    Some(keeping::rewritten(&text).unwrap_or(text))
}

fn well_formed(frame: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(frame);
    let text = without_lone_surrogates(text.trim_start_matches('\u{feff}').trim());
    let members: std::collections::HashMap<String, IgnoredAny> = serde_json::from_str(&text).ok()?;
    if !members.contains_key("jsonrpc") {
        return None;
    }
    if members.contains_key("method") || (members.contains_key("result") && !members.contains_key("error")) {
        return Some(text.into_owned());
    }
    serde_json::from_str(&text).ok().map(|response| one_outcome(response).to_string())
}

/// The response with either a result or a well-formed error. An error that is `null` is no error.
fn one_outcome(mut response: Value) -> Value {
    let (id, error) = (response["id"].take(), response["error"].take());
    if error.is_null() && response.get("result").is_some() {
        return json!({ "jsonrpc": "2.0", "id": id, "result": response["result"] });
    }
    let unreadable = |_| ErrorData::internal_error(format!("the response is malformed; its error is {error}"), None);
    let error: ErrorData = serde_json::from_value(error.clone()).unwrap_or_else(unreadable);
    json!({ "jsonrpc": "2.0", "id": id, "error": error })
}

/// JSON allows half of a surrogate pair as an escape, and Rust's strings do not. It becomes U+FFFD.
fn without_lone_surrogates(json: &str) -> Cow<'_, str> {
    let unit_at = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut escape_end = 0;
    for (at, _) in json.match_indices('\\') {
        if at < escape_end {
            continue;
        }
        escape_end = match (unit_at(at), unit_at(at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => at + 12,
            (Some(0xd800..=0xdfff), _) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                at + 6
            }
            _ => at + 2,
        };
    }
    mended
}

/// The stream with each event's message mended. Other data is left for rmcp to pass over.
pub(super) fn events(stream: BoxedSseResponse) -> BoxedSseResponse {
    let mend = |data: String| message(data.as_bytes()).unwrap_or(data);
    stream.map(move |event| event.map(|event| sse_stream::Sse { data: event.data.map(mend), ..event })).boxed()
}

/// Cuts a server's output into mended lines. A line over the limit goes on as it is, for rmcp to fail its request.
pub(super) struct Lines {
    limit: usize,
    /// How many of the buffered bytes are known to hold no line end.
    searched: usize,
    is_overlong: bool,
}

impl Lines {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, searched: 0, is_overlong: false }
    }
}

impl Decoder for Lines {
    type Item = Bytes;
    type Error = io::Error;

    fn decode(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        while let Some(offset) = buffer[self.searched..].iter().position(|byte| *byte == b'\n') {
            let line = buffer.split_to(std::mem::take(&mut self.searched) + offset + 1);
            if std::mem::take(&mut self.is_overlong) {
                return Ok(Some(line.freeze()));
            }
            if let Some(message) = message(&line) {
                return Ok(Some((message + "\n").into()));
            }
        }
        self.is_overlong |= buffer.len() > self.limit;
        let part = (self.is_overlong && !buffer.is_empty()).then(|| buffer.split().freeze());
        self.searched = buffer.len();
        Ok(part)
    }

    /// What follows the last line end is no message.
    fn decode_eof(&mut self, buffer: &mut BytesMut) -> io::Result<Option<Bytes>> {
        self.decode(buffer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn mended(frame: &[u8]) -> Option<Value> {
        message(frame).map(|text| serde_json::from_str(&text).unwrap())
    }

    #[test]
    fn a_response_is_left_with_one_outcome() {
        let response = |members: &str| mended(format!(r#"{{"jsonrpc":"2.0","id":1{members}}}"#).as_bytes()).unwrap();
        assert_eq!(response(r#","result":{},"error":null"#), json!({ "jsonrpc": "2.0", "id": 1, "result": {} }));
        assert_eq!(
            response(r#","result":{},"error":{"code":7,"message":"no"}"#),
            json!({ "jsonrpc": "2.0", "id": 1, "error": { "code": 7, "message": "no" } })
        );
        assert!(response(r#","error":"no disk""#)["error"]["message"].as_str().unwrap().contains("no disk"));
        assert_eq!(response("")["error"]["code"], -32603);
    }

    #[test]
    fn logs_are_no_messages() {
        for line in [&b"ready"[..], br#"{"level":30,"id":1,"error":"slow"}"#, b"[1]", b"7", b"caf\xe9", b""] {
            assert_eq!(mended(line), None);
        }
    }

    #[test]
    fn an_overlong_line_goes_on_in_pieces_and_the_next_is_mended() {
        let (mut lines, mut buffer) = (Lines::new(4), BytesMut::from("12345"));
        assert_eq!(lines.decode(&mut buffer).unwrap().unwrap(), "12345");
        buffer.extend_from_slice(b"6\nlog\n");
        assert_eq!(lines.decode(&mut buffer).unwrap().unwrap(), "6\n");
        assert_eq!(lines.decode(&mut buffer).unwrap(), None);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn escapes_are_read_as_lossy_utf_16(
            units in prop::collection::vec(prop::sample::select(&[0xd83d_u16, 0xde00, 0x5c, 0x41][..]), 0..8),
        ) {
            let escapes: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            // It begins with an escaped backslash, after which `ud83d` is plain text.
            let frame = format!(r#"{{"jsonrpc":"2.0","id":1,"result":"\\ud83d{escapes}"}}"#);
            let expected = format!("\\ud83d{}", String::from_utf16_lossy(&units));
            prop_assert_eq!(&mended(frame.as_bytes()).unwrap()["result"], &json!(expected));
        }
    }
}
