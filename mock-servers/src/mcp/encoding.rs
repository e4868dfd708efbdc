//! How messages are framed on each transport.

use std::fmt::{Display, Write};

use serde_json::Value;

use crate::script::http::SseQuirk;
use crate::script::settings::Settings;
use crate::util::random_id;

/// How a message becomes bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Line,
    ContentLength,
    Event,
    /// A JSON body or a WebSocket message.
    Bare,
}

impl Encoding {
    pub fn encode(self, message: &Value, script: &Settings) -> String {
        match self {
            Self::Line => message.to_string() + script.line_ending.as_str(),
            Self::ContentLength => {
                let body = message.to_string();
                format!("Content-Length: {}\r\n\r\n{body}", body.len())
            }
            Self::Event => message_event(message, script),
            Self::Bare => message.to_string(),
        }
    }
}

fn message_event(message: &Value, script: &Settings) -> String {
    let has = |quirk| script.http.sse.contains(&quirk);
    let mut text = String::new();
    if has(SseQuirk::Comments) {
        text += &event(&[("", "keep-alive")], script);
    }
    if has(SseQuirk::EmptyEvents) {
        text += &event(&[("id", &random_id()), ("data", "")], script);
    }
    let mut add = |name, value: &dyn Display| add_field(&mut text, name, value, script);
    if has(SseQuirk::Comments) {
        add("", &"inside an event");
    }
    if !has(SseQuirk::Unnamed) {
        add("event", &"message");
    }
    if has(SseQuirk::Ids) {
        add("id", &random_id());
    }
    if has(SseQuirk::Multiline) {
        format!("{message:#}").lines().for_each(|line| add("data", &line));
    } else {
        add("data", message);
    }
    text + script.line_ending.as_str()
}

/// One server-sent event.
pub fn event(fields: &[(&str, &str)], script: &Settings) -> String {
    let mut text = String::new();
    fields.iter().for_each(|(name, value)| add_field(&mut text, name, value, script));
    text + script.line_ending.as_str()
}

/// A field without a name is a comment.
fn add_field(text: &mut String, name: &str, value: &dyn Display, script: &Settings) {
    let space = if script.http.sse.contains(&SseQuirk::NoSpace) { "" } else { " " };
    let _ = write!(text, "{name}:{space}{value}{}", script.line_ending.as_str());
}
