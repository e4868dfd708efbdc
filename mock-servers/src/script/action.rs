//! What a rule can do.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::catalogue::Tool;
use super::content::Content;
use super::host_task::HostTask;
use super::http::{HeaderValues, HttpReply};
use super::input::{Elicit, Sample};
use super::log::Log;
use super::table::{Validate, Validated};
use crate::util::ensure;

/// About the size of a progress notification.
const PROGRESS_BYTES: usize = 512;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[schemars(rename = "MockAction")]
pub enum Action {
    /// Send the usual answer now.
    Reply,
    /// Answer with this result.
    Result(Value),
    /// Answer with a tool result that holds this text.
    Text(String),
    /// Answer with a JSON-RPC error.
    Error {
        code: i64,
        message: String,
        data: Option<Value>,
    },
    /// Send no answer, or no further one, and keep the connection open.
    Hang,
    /// Send no answer, or no further one, and end the HTTP response.
    End,
    DelayMs(u64),
    /// Wait until this barrier is released.
    Hold(String),
    Release(String),
    SetState(String),
    AddTools(Vec<Validated<Tool>>),
    RemoveTools(Vec<String>),
    Notify(Validated<Notify>),
    Request(Validated<Request>),
    /// Ask the user to fill in a form, or to open a URL.
    Elicit(Validated<Elicit>),
    /// Ask the host's model.
    Sample(Validated<Sample>),
    /// Ask about a task that the host runs.
    HostTask(Validated<HostTask>),
    /// Send a log message, unless the host has asked only for more severe ones.
    Log(Validated<Log>),
    /// Send progress, if the request carried a token; the time passes either way.
    Progress {
        count: u32,
        every_ms: u64,
    },
    /// Send any JSON as one framed message.
    Send(Value),
    /// Write this text with no framing.
    Raw(String),
    /// Write these bytes with no framing.
    RawHex(
        #[serde(with = "hex")]
        #[schemars(with = "String")]
        Vec<u8>,
    ),
    /// Break each later write into pieces.
    Split(Validated<Split>),
    /// Gather the later writes into one.
    Join,
    Stderr(String),
    Exit(u8),
    /// Break the connection; on stdio, close stdout and stay alive.
    Drop,
    /// End a POST's stream after an event id; what follows goes to the GET that resumes it.
    Cut {
        retry_ms: Option<u64>,
    },
    /// End the session's GET stream, legacy stream or WebSocket.
    CloseStream,
    /// Answer with this HTTP response.
    Http(Validated<HttpReply>),
    /// Set headers on the usual HTTP response.
    Headers(Validated<HeaderValues>),
    /// Forget every HTTP session.
    ForgetSessions,
    /// Make every access token so far expire.
    ExpireTokens,
    /// Revoke every access and refresh token so far.
    RevokeTokens,
    /// Forget every dynamically registered client.
    ForgetClients,
    /// Name this authorization server from now on, and accept only its tokens.
    SetIssuer(String),
}

impl Action {
    /// Whether it replaces the usual answer.
    pub fn answers(&self) -> bool {
        matches!(self, Self::Reply | Self::Result(_) | Self::Text(_) | Self::Error { .. }) || self.is_final()
    }

    /// Whether it ends the exchange, so that no action can follow.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Hang | Self::End | Self::Exit(_) | Self::Drop | Self::Http(_))
    }

    pub fn needs_request(&self) -> bool {
        use Action::*;
        matches!(self, Reply | Result(_) | Text(_) | Error { .. } | End | Progress { .. } | Cut { .. })
    }

    pub fn needs_session(&self) -> bool {
        use Action::*;
        let writes = matches!(self, Send(_) | Raw(_) | RawHex(_) | Split(_) | Join | Stderr(_));
        writes || matches!(self, Notify(_) | Request(_) | Elicit(_) | Sample(_) | HostTask(_) | Log(_) | CloseStream)
    }

    /// The names in the `tools/list` result that it spells out, if any.
    pub fn listed_tools(&self) -> Vec<String> {
        let result = match self {
            Self::Result(result) => result.clone(),
            Self::Send(message) | Self::Http(Validated(HttpReply { json: Some(message), .. })) => {
                message["result"].clone()
            }
            Self::Raw(text) | Self::Http(Validated(HttpReply { body: Some(text), .. })) => {
                first_json(text)["result"].clone()
            }
            _ => return Vec::new(),
        };
        let tools = result["tools"].as_array().into_iter().flatten();
        tools.filter_map(|tool| tool["name"].as_str()).map(str::to_owned).collect()
    }

    pub(super) fn content(&self) -> Content<'_> {
        let none = Content::default();
        match self {
            Self::Result(json) | Self::Send(json) => none.json([json]),
            Self::Text(text) | Self::Raw(text) | Self::Stderr(text) => none.text([text]),
            Self::Error { message, data, .. } => none.text([message]).json(data),
            Self::AddTools(tools) => none.with(tools.iter().map(|tool| tool.content())),
            Self::Notify(notify) => none.json(&notify.params),
            Self::Request(request) => none.json(&request.params).json(&request.id),
            Self::Elicit(elicit) => elicit.content(),
            Self::Sample(sample) => sample.content(),
            Self::Log(log) => none.json([&log.data]).literal(&log.logger),
            // With pauses between them, the notifications are not held at once.
            Self::Progress { count, every_ms: 0 } => none.plus(PROGRESS_BYTES).times(*count as usize),
            Self::RawHex(bytes) => none.plus(bytes.len()),
            Self::Http(reply) => reply.content(),
            Self::Headers(headers) => headers.content(),
            _ => none,
        }
    }

    /// Whether a POST's answer has to be an event stream to carry it.
    pub fn needs_stream(&self) -> bool {
        match self {
            Self::Notify(notify) => !notify.standalone,
            Self::Request(request) => !request.standalone,
            Self::Elicit(_) | Self::Sample(_) | Self::HostTask(_) | Self::Log(_) => true,
            _ => matches!(self, Self::Progress { .. } | Self::Send(_) | Self::Cut { .. }),
        }
    }
}

/// The first JSON object in scripted text, whatever framing surrounds it; `null` if there is none.
fn first_json(text: &str) -> Value {
    let json = text[text.find('{').unwrap_or(0)..].replace("%id%", "0");
    serde_json::Deserializer::from_str(&json).into_iter().next().and_then(Result::ok).unwrap_or_default()
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockNotification")]
pub struct Notify {
    pub method: String,
    pub params: Option<Value>,
    /// Over streamable HTTP, use the GET stream and not the request's own.
    #[serde(default)]
    pub standalone: bool,
}

impl Validate for Notify {
    const SHORT: Option<&'static str> = Some("method");
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockRequest")]
pub struct Request {
    pub method: String,
    pub params: Option<Value>,
    /// The request's id, in place of a fresh one.
    pub id: Option<Value>,
    /// Wait for the host's response.
    #[serde(default = "yes")]
    pub wait: bool,
    /// Ask even if the host did not declare the capability.
    #[serde(default)]
    pub force: bool,
    /// Over streamable HTTP, use the GET stream and not the request's own.
    #[serde(default)]
    pub standalone: bool,
}

impl Request {
    /// One that is waited for, and skipped if the host did not declare its capability.
    pub fn usual(method: &str, params: Value) -> Self {
        Self { method: method.to_owned(), params: Some(params), id: None, wait: true, force: false, standalone: false }
    }
}

fn yes() -> bool {
    true
}

impl Validate for Request {
    const SHORT: Option<&'static str> = Some("method");
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockSplit")]
pub struct Split {
    /// Byte offsets; negative ones count from the end.
    #[serde(default)]
    at: Vec<isize>,
    /// The size of each piece.
    every: Option<NonZeroUsize>,
    /// The pause between pieces, which keeps them apart.
    #[serde(default = "one")]
    pub gap_ms: u64,
}

fn one() -> u64 {
    1
}

impl Validate for Split {
    fn check(&self) -> Result<(), String> {
        ensure(self.at.is_empty() == self.every.is_some(), "give either `at` or `every`")
    }
}

impl Split {
    /// Where the piece that begins at `start` ends, in a write of this length.
    pub fn end_of_piece(&self, start: usize, length: usize) -> usize {
        let given = |&at: &isize| if at < 0 { length.saturating_add_signed(at) } else { at.unsigned_abs() };
        let next = match self.every {
            Some(size) => start.checked_add(size.get()),
            None => self.at.iter().map(given).filter(|offset| *offset > start).min(),
        };
        next.map_or(length, |next| next.min(length))
    }
}
