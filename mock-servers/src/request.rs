//! An HTTP request to a mock, as the transports and OAuth see it.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use serde_json::Value;

use crate::event::{Event, Headers, Parameters};
use crate::mcp::connection::Connection;
use crate::mcp::message::{INVALID_REQUEST, RpcError};
use crate::mcp::server::McpServer;
use crate::mcp::session::Session;
use crate::script::action::Action;
use crate::script::text::Tokens;
use crate::web;

#[derive(Clone)]
pub struct Request {
    pub server: Arc<McpServer>,
    pub number: u32,
    pub parts: Parts,
    pub origin: String,
    pub headers: Headers,
    pub query: Parameters,
    pub body: Bytes,
    /// The body, if it is JSON.
    pub json: Value,
}

impl Request {
    pub fn new(server: Arc<McpServer>, parts: Parts, body: Bytes, tls: bool) -> Self {
        let headers = web::headers(&parts.headers);
        let host = headers.get("host").map_or("", String::as_str);
        Self {
            number: server.requests.next(),
            origin: format!("{}://{host}", if tls { "https" } else { "http" }),
            query: web::parameters(parts.uri.query().unwrap_or_default().as_bytes()),
            json: serde_json::from_slice(&body).unwrap_or_default(),
            server,
            parts,
            headers,
            body,
        }
    }

    pub fn path(&self) -> &str {
        self.parts.uri.path()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn rpc(&self) -> Option<String> {
        self.json["method"].as_str().map(str::to_owned)
    }

    pub fn tokens(&self) -> Tokens<'_> {
        let session = self.header("mcp-session-id").unwrap_or_default();
        Tokens { id: self.json.get("id"), origin: &self.origin, session, calls: 0 }
    }

    pub fn connection(&self, session: Arc<Session>) -> Connection {
        Connection { server: self.server.clone(), session }
    }

    /// Applies the `headers` actions of a plan.
    pub fn with_headers(&self, mut response: Response, plan: &[Action]) -> Response {
        for action in plan {
            if let Action::Headers(headers) = action {
                headers.apply(&mut response, &self.tokens());
            }
        }
        response
    }

    /// Turns the request away before it reaches the MCP server.
    pub fn refuse(&self, status: StatusCode, reason: &str) -> Response {
        self.refuse_with(status, RpcError::new(INVALID_REQUEST, reason))
    }

    pub fn refuse_with(&self, status: StatusCode, error: RpcError) -> Response {
        self.refuse_as(status, &error.message.clone(), error.response(self.json.get("id")))
    }

    pub fn refuse_as(&self, status: StatusCode, reason: &str, body: Value) -> Response {
        let message = Some(self.json.clone()).filter(|json| !json.is_null());
        let reason = reason.to_owned();
        self.server.record(Event::Refused { request: self.number, status: status.as_u16(), reason, message });
        web::json(status, body)
    }
}
