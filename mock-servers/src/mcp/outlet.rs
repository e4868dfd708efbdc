//! The queue between a script and the transport that carries its output.

use std::collections::VecDeque;
use std::fmt::{Display, Write};
use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use bytes::Bytes;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use super::server::Server;
use crate::Event;
use crate::script::{Keys, SseQuirk};

/// What a transport is told to do.
pub enum Out {
    Bytes(Bytes),
    /// Write to stderr, and say when the write returned.
    Stderr(Bytes, oneshot::Sender<()>),
    Exit(u8),
    Drop,
    /// End the stream in good order.
    Close,
    /// Keep an HTTP response open for ever.
    Hang,
    Http(Box<Response>),
}

pub enum Queued {
    Out(Out),
    /// Recorded when the transport gets this far, so the journal never claims what nobody was listening for.
    Record(Box<Event>),
    Pause(Duration),
}

/// Batches stay together, so that concurrent exchanges cannot interleave the pieces of a message.
#[derive(Clone)]
pub struct Sink(mpsc::UnboundedSender<Vec<Queued>>);

pub struct Outlet {
    server: Arc<Server>,
    batches: mpsc::UnboundedReceiver<Vec<Queued>>,
    batch: VecDeque<Queued>,
}

pub fn channel(server: &Arc<Server>) -> (Sink, Outlet) {
    let (sender, batches) = mpsc::unbounded_channel();
    (Sink(sender), Outlet { server: server.clone(), batches, batch: VecDeque::new() })
}

impl Sink {
    pub fn send(&self, out: Out) {
        self.send_all(vec![Queued::Out(out)]);
    }

    pub fn send_all(&self, batch: Vec<Queued>) {
        // The host may have hung up; the script runs on regardless.
        let _ = self.0.send(batch);
    }

    pub fn is_open(&self) -> bool {
        !self.0.is_closed()
    }
}

impl Outlet {
    pub async fn next(&mut self) -> Option<Out> {
        loop {
            match self.batch.pop_front() {
                Some(Queued::Out(out)) => return Some(out),
                Some(Queued::Record(event)) => self.server.record(*event),
                Some(Queued::Pause(pause)) => tokio::time::sleep(pause).await,
                None => self.batch = self.batches.recv().await?.into(),
            }
        }
    }
}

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
    pub fn encode(self, message: &Value, script: &Keys) -> String {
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

fn message_event(message: &Value, script: &Keys) -> String {
    let has = |quirk| script.http.sse.contains(&quirk);
    let mut text = String::new();
    if has(SseQuirk::Comments) {
        text += &event(&[("", "keep-alive")], script);
    }
    if has(SseQuirk::EmptyEvents) {
        text += &event(&[("id", &crate::random_id()), ("data", "")], script);
    }
    let mut add = |name, value: &dyn Display| add_field(&mut text, name, value, script);
    if has(SseQuirk::Comments) {
        add("", &"inside an event");
    }
    if !has(SseQuirk::Unnamed) {
        add("event", &"message");
    }
    if has(SseQuirk::Ids) {
        add("id", &crate::random_id());
    }
    if has(SseQuirk::Multiline) {
        format!("{message:#}").lines().for_each(|line| add("data", &line));
    } else {
        add("data", message);
    }
    text + script.line_ending.as_str()
}

/// One server-sent event.
pub fn event(fields: &[(&str, &str)], script: &Keys) -> String {
    let mut text = String::new();
    fields.iter().for_each(|(name, value)| add_field(&mut text, name, value, script));
    text + script.line_ending.as_str()
}

/// A field without a name is a comment.
fn add_field(text: &mut String, name: &str, value: &dyn Display, script: &Keys) {
    let space = if script.http.sse.contains(&SseQuirk::NoSpace) { "" } else { " " };
    let _ = write!(text, "{name}:{space}{value}{}", script.line_ending.as_str());
}
