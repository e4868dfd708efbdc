//! The HTTP+SSE transport of revision 2024-11-05.

use std::sync::Arc;

use axum::http::{Method, StatusCode};
use axum::response::Response;
use url::{Position, Url};

use super::body;
use crate::event::Transport;
use crate::mcp::connection::Connection;
use crate::mcp::encoding;
use crate::mcp::output::Output;
use crate::mcp::session::Session;
use crate::request::Request;
use crate::script::text::Tokens;
use crate::util::random_id;
use crate::web::{self, HttpResult, not_allowed};

pub fn stream(request: &Request) -> Response {
    if request.parts.method != Method::GET {
        return not_allowed("GET");
    }
    let server = &request.server;
    let (connection, receiver) = Connection::open(server, Transport::Sse, &request.origin, random_id());
    let session = &connection.session;
    let template = server.script.http.endpoint.as_deref().unwrap_or("/messages?session=%session%");
    let endpoint = Tokens { session: &session.id, ..request.tokens() }.text(template);
    if let Ok(url) = Url::parse(&format!("{}{}", request.origin, request.parts.uri)).and_then(|url| url.join(&endpoint))
    {
        server.state().http.legacy.insert(url[Position::BeforePath..Position::AfterQuery].to_owned(), session.clone());
    }
    let announcement = encoding::event(&[("event", "endpoint"), ("data", &endpoint)], &server.script);
    connection.start();
    web::event_stream(body::stream(request, Some(Output::Bytes(announcement.into())), async { Box::new(receiver) }))
}

/// The session whose endpoint this is, while its stream is open.
pub fn session(request: &Request) -> Option<Arc<Session>> {
    let target = request.parts.uri.path_and_query()?.as_str();
    request.server.state().http.legacy.get(target).filter(|session| session.sender.is_open()).cloned()
}

pub async fn post(request: &Request) -> HttpResult {
    if request.parts.method != Method::POST {
        return Ok(not_allowed("POST"));
    }
    let Some(session) = session(request) else {
        return Ok(request.refuse(StatusCode::NOT_FOUND, "No open stream announced this endpoint"));
    };
    let connection = request.connection(session);
    let exchange = match request.server.parse(&request.body) {
        Ok(parsed) => connection.receive(parsed, &request.headers, None),
        Err(error) => return Ok(request.refuse_with(StatusCode::BAD_REQUEST, error)),
    };
    let overrides = body::overrides_status(&exchange);
    body::acknowledge(request, &connection, exchange, overrides).await
}
