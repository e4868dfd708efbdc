//! The `http` table of a script, and scripted HTTP responses.

use std::collections::BTreeMap;

use axum::Json;
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::content::Content;
use super::network::{ProxyOptions, TlsOptions};
use super::table::{Validate, Validated};
use super::text::Tokens;
use crate::util::ensure;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MockHttp")]
pub struct HttpOptions {
    /// Answer each request with an event stream, not with JSON.
    pub stream: bool,
    /// Issue no session ids.
    pub stateless: bool,
    /// Answer 406 unless `Accept` lists what the specification demands.
    pub strict_accept: bool,
    /// Answer 400 unless `MCP-Protocol-Version` is the agreed version.
    pub strict_version: bool,
    /// One more path that serves streamable HTTP.
    pub path: Option<String>,
    /// What a legacy stream announces as its endpoint.
    pub endpoint: Option<String>,
    /// Set on every response of the MCP endpoints.
    pub headers: Validated<HeaderValues>,
    /// Legal but rare syntax to use in event streams.
    pub sse: Vec<SseQuirk>,
    /// Serve HTTPS, in this way.
    pub tls: Option<TlsOptions>,
    /// Serve plain HTTP, although the mock has `oauth`.
    pub plain: bool,
    /// Be a forward proxy as well.
    pub proxy: Option<ProxyOptions>,
}

impl HttpOptions {
    pub(super) fn content(&self) -> Content<'_> {
        self.headers.content().text(&self.endpoint)
    }
}

impl Validate for HttpOptions {
    fn check(&self) -> Result<(), String> {
        ensure(self.path.as_ref().is_none_or(|path| path.starts_with('/')), "`path` must begin with `/`")?;
        let names_session = self.endpoint.as_ref().is_none_or(|endpoint| endpoint.contains("%session%"));
        ensure(names_session, "`endpoint` must hold `%session%`")?;
        ensure(!self.plain || self.tls.is_none(), "give `plain` or `tls`, not both")?;
        self.content().check()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SseQuirk {
    /// Comment lines before and inside each event.
    Comments,
    /// An event with empty data before each message.
    EmptyEvents,
    /// Each message over several data lines.
    Multiline,
    /// An id on each event.
    Ids,
    /// No `event: message` line.
    Unnamed,
    /// No space after a field's colon.
    NoSpace,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockHttpReply")]
pub struct HttpReply {
    pub status: Status,
    #[serde(default)]
    pub headers: Validated<HeaderValues>,
    pub body: Option<String>,
    /// A JSON body, with its content type.
    pub json: Option<Value>,
}

impl HttpReply {
    pub fn response(&self, tokens: &Tokens) -> Response {
        let mut response = match (&self.json, &self.body) {
            (Some(json), _) => (self.status.0, Json(tokens.json(json))).into_response(),
            (_, Some(body)) => (self.status.0, tokens.text(body)).into_response(),
            _ => self.status.0.into_response(),
        };
        self.headers.apply(&mut response, tokens);
        response
    }

    pub(super) fn content(&self) -> Content<'_> {
        self.headers.content().text(&self.body).json(&self.json)
    }
}

impl Validate for HttpReply {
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

impl Validate for HeaderValues {
    fn check(&self) -> Result<(), String> {
        self.0.iter().try_for_each(|(name, value)| {
            let valid = HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value).is_ok();
            ensure(valid, &format!("the header {name:?} has an invalid name or value"))
        })
    }
}

impl HeaderValues {
    /// Sets each header on a response. An empty value removes the header.
    pub fn apply(&self, response: &mut Response, tokens: &Tokens) {
        for (name, value) in &self.0 {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(tokens.text(value))) {
                response.headers_mut().remove(&name);
                response.headers_mut().extend((!value.is_empty()).then_some((name, value)));
            }
        }
    }

    pub(super) fn content(&self) -> Content<'_> {
        Content::default().literal(self.0.keys()).text(self.0.values())
    }
}
