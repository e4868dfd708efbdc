//! What the replies of all four APIs share.

use serde_json::Value;

/// What the model says when it has no calls left.
pub const FINAL_TEXT: &str = "hostcheck-done";

/// Server-sent events, each named by its `type` if it has one.
pub fn events(events: impl IntoIterator<Item = Value>) -> String {
    let write = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    events.into_iter().map(write).collect()
}
