//! What a rule can do.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use axum::http::{HeaderName, HeaderValue, StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::catalogue::Tool;
use super::table::{Check, Table, ensure};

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
    AddTools(Vec<Table<Tool>>),
    RemoveTools(Vec<String>),
    Notify(Table<Notify>),
    Request(Table<Request>),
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
    Split(Table<Split>),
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
    Http(Table<HttpReply>),
    /// Set headers on the usual HTTP response.
    Headers(Table<HeaderValues>),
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
    /// Whether it stands in for the usual answer.
    pub fn answers(&self) -> bool {
        matches!(self, Self::Reply | Self::Result(_) | Self::Text(_) | Self::Error { .. }) || self.is_final()
    }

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
        writes || matches!(self, Notify(_) | Request(_) | CloseStream)
    }

    /// The names in the `tools/list` result that it spells out, if any.
    pub fn listed_tools(&self) -> Vec<String> {
        let result = match self {
            Self::Result(result) => result.clone(),
            Self::Send(message) | Self::Http(Table(HttpReply { json: Some(message), .. })) => message["result"].clone(),
            Self::Raw(text) | Self::Http(Table(HttpReply { body: Some(text), .. })) => {
                first_json(text)["result"].clone()
            }
            _ => return Vec::new(),
        };
        let tools = result["tools"].as_array().into_iter().flatten();
        tools.filter_map(|tool| tool["name"].as_str()).map(str::to_owned).collect()
    }

    /// Whether a POST's answer has to be an event stream to carry it.
    pub fn needs_stream(&self) -> bool {
        match self {
            Self::Notify(notify) => !notify.standalone,
            Self::Request(request) => !request.standalone,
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

impl Check for Notify {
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
    #[serde(default = "super::yes")]
    pub wait: bool,
    /// Ask even if the host did not declare the capability.
    #[serde(default)]
    pub force: bool,
    /// Over streamable HTTP, use the GET stream and not the request's own.
    #[serde(default)]
    pub standalone: bool,
}

impl Check for Request {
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

impl Check for Split {
    fn check(&self) -> Result<(), String> {
        ensure(self.at.is_empty() == self.every.is_some(), "give either `at` or `every`")
    }
}

impl Split {
    /// The offsets at which to cut this many bytes, in order.
    pub fn offsets(&self, length: usize) -> Vec<usize> {
        let given = |&at: &isize| if at < 0 { length.saturating_add_signed(at) } else { at.unsigned_abs() };
        let mut offsets: Vec<_> = match self.every {
            Some(size) => (0..length).step_by(size.get()).collect(),
            None => self.at.iter().map(given).collect(),
        };
        offsets.retain(|offset| (1..length).contains(offset));
        offsets.sort_unstable();
        offsets.dedup();
        offsets
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockHttpReply")]
pub struct HttpReply {
    pub status: Status,
    #[serde(default)]
    pub headers: Table<HeaderValues>,
    pub body: Option<String>,
    /// A JSON body, with its content type.
    pub json: Option<Value>,
}

impl Check for HttpReply {
    fn check(&self) -> Result<(), String> {
        ensure(self.body.is_none() || self.json.is_none(), "give `body` or `json`, not both")
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "u16")]
pub struct Status(#[schemars(with = "u16")] pub StatusCode);

impl TryFrom<u16> for Status {
    type Error = &'static str;

    fn try_from(code: u16) -> Result<Self, Self::Error> {
        let status = StatusCode::from_u16(code).ok().filter(|_| (200..600).contains(&code));
        status.map(Self).ok_or("an HTTP status lies between 200 and 599")
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct HeaderValues(pub BTreeMap<String, String>);

impl Check for HeaderValues {
    fn check(&self) -> Result<(), String> {
        self.0.iter().try_for_each(|(name, value)| {
            let valid = HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok();
            ensure(valid, &format!("the header {name:?} has an invalid name or value"))
        })
    }
}
