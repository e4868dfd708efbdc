//! Streamable HTTP, with sessions and without.

use std::sync::Arc;

use axum::body::Body;
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};

use super::{body, modern};
use crate::event::Transport;
use crate::mcp::answer::{is_modern_message, modern_error};
use crate::mcp::connection::Connection;
use crate::mcp::encoding::Encoding;
use crate::mcp::exchange::Exchange;
use crate::mcp::message::{INVALID_REQUEST, RpcError};
use crate::mcp::output::{self, Output, Route};
use crate::mcp::session::Ending;
use crate::mcp::session_table::Streamable;
use crate::request::Request;
use crate::script::action::Action;
use crate::script::revision::is_modern;
use crate::util::random_id;
use crate::web::{self, ConnectionDropped, HttpResult, not_allowed};

const SESSION: &str = "mcp-session-id";
const JSON: &str = "application/json";
const EVENTS: &str = "text/event-stream";

/// The status and body with which a request is turned away.
type HttpError = (StatusCode, RpcError);

fn invalid_request(status: StatusCode, reason: &str) -> HttpError {
    (status, RpcError::new(INVALID_REQUEST, reason))
}

pub async fn answer(request: &Request) -> HttpResult {
    let outcome = match request.parts.method {
        Method::POST => match check_post(request) {
            Ok(post) => return post.answer(request).await,
            Err(error) => Err(error),
        },
        _ if !request.server.script.speaks_legacy() => Ok(not_allowed("POST")),
        Method::GET => get(request),
        Method::DELETE => delete(request),
        _ => Ok(not_allowed("GET, POST, DELETE")),
    };
    Ok(outcome.unwrap_or_else(|(status, error)| request.refuse_with(status, error)))
}

fn check_accept(request: &Request, types: &[&str]) -> Result<(), HttpError> {
    let listed = request.header("accept").unwrap_or_default().split([',', ';']);
    let lists = |wanted: &&str| listed.clone().any(|listed| listed.trim().eq_ignore_ascii_case(wanted));
    if request.server.script.http.strict_accept && !types.iter().all(lists) {
        return Err(invalid_request(StatusCode::NOT_ACCEPTABLE, &format!("Accept must list {}", types.join(" and "))));
    }
    Ok(())
}

fn open(request: &Request, id: String) -> Streamable {
    let (Connection { session, .. }, receiver) =
        Connection::open(&request.server, Transport::Http, &request.origin, id);
    Streamable { session, receiver: Arc::new(receiver.into()) }
}

fn initialize(request: &Request) -> Streamable {
    let stateless = request.server.script.http.stateless;
    let opened = open(request, if stateless { String::new() } else { random_id() });
    if stateless {
        request.server.state().http.anonymous = Some(opened.clone());
    } else {
        request.server.state().http.streamable.insert(opened.session.id.clone(), opened.clone());
    }
    request.connection(opened.session.clone()).start();
    opened
}

fn anonymous(request: &Request) -> Streamable {
    let existing = request.server.state().http.anonymous.clone();
    existing.unwrap_or_else(|| {
        let opened = open(request, String::new());
        request.server.state().http.anonymous = Some(opened.clone());
        // On a legacy server, `server/discover` does not begin a session.
        if request.server.script.speaks_modern() {
            request.connection(opened.session.clone()).start();
        }
        opened
    })
}

/// The session that a request belongs to, once its headers are checked.
fn find(request: &Request) -> Result<Streamable, HttpError> {
    let script = &request.server.script;
    let found = match request.header(SESSION) {
        _ if script.http.stateless => anonymous(request),
        None => return Err(invalid_request(StatusCode::BAD_REQUEST, "The Mcp-Session-Id header is missing")),
        Some(id) => (request.server.state().http.streamable.get(id).cloned())
            .ok_or_else(|| invalid_request(StatusCode::NOT_FOUND, "Session not found"))?,
    };
    let (stated, agreed) = (request.header("mcp-protocol-version"), found.session.state().version.clone());
    let tolerated = !script.http.strict_version && stated.is_none_or(|stated| script.versions().contains(&stated));
    if !tolerated && stated != agreed.as_deref() {
        return Err(invalid_request(StatusCode::BAD_REQUEST, "MCP-Protocol-Version is not the agreed version"));
    }
    Ok(found)
}

fn get(request: &Request) -> Result<Response, HttpError> {
    check_accept(request, &[EVENTS])?;
    let Streamable { session, receiver } = find(request)?;
    let resumed = request.header("last-event-id").and_then(|id| session.state().resumable.remove(id));
    Ok(web::event_stream(match resumed {
        Some(rest) => body::stream(request, None, async { Box::new(rest) }),
        None => body::stream(request, None, receiver.lock_owned()),
    }))
}

fn delete(request: &Request) -> Result<Response, HttpError> {
    if request.server.script.http.stateless {
        return Ok(not_allowed("GET, POST"));
    }
    let session = find(request)?.session;
    request.server.state().http.forget(&session.id);
    session.input_closed.cancel();
    session.sender.send(Output::Close);
    Ok(StatusCode::OK.into_response())
}

/// A POST that passed the transport's checks.
struct Post {
    connection: Connection,
    exchange: Exchange,
    has_request: bool,
    initializes: bool,
    /// A modern request that cannot be served at all.
    is_invalid: bool,
}

fn check_post(request: &Request) -> Result<Post, HttpError> {
    let script = &request.server.script;
    let parsed = request.server.parse(&request.body).map_err(|error| (StatusCode::BAD_REQUEST, error))?;
    check_accept(request, &[JSON, EVENTS])?;
    let first = &parsed.messages()[0];
    let has_request = parsed.messages().iter().any(|message| message.request_id().is_some());
    let modern_header = request.header("mcp-protocol-version").is_some_and(is_modern);
    let modern = is_modern_message(script, first) || (script.speaks_modern() && modern_header && !has_request);
    let initializes = !modern && first.is("initialize");
    if modern && has_request {
        modern::check_headers(request, first).map_err(|error| (StatusCode::BAD_REQUEST, error))?;
    }
    let found = if modern || first.is("server/discover") {
        anonymous(request)
    } else if initializes {
        initialize(request)
    } else {
        find(request)?
    };
    let is_invalid = modern && has_request && modern_error(script, first).is_some();
    let connection = request.connection(found.session);
    let exchange = connection.receive(parsed, &request.headers, None);
    Ok(Post { connection, exchange, has_request, initializes, is_invalid })
}

impl Post {
    async fn answer(self, request: &Request) -> HttpResult {
        match self.connection.session.started().await {
            Ending::Done => {}
            Ending::Hung => std::future::pending().await,
            Ending::Stopped => return Err(ConnectionDropped),
        }
        if !self.has_request {
            let overrides = self.exchange.plan.iter().any(Action::is_final);
            return body::acknowledge(request, &self.connection, self.exchange, overrides).await;
        }
        let headers = body::header_actions(&self.exchange);
        let issued = Some(&self.connection.session.id).filter(|id| self.initializes && !id.is_empty()).cloned();
        let mut response = self.reply(request).await?;
        if let Some(id) = issued.filter(|_| response.status().is_success()) {
            response.headers_mut().insert(SESSION, HeaderValue::try_from(id).expect("ids are hexadecimal"));
        }
        Ok(request.with_headers(response, &headers))
    }

    async fn reply(self, request: &Request) -> HttpResult {
        let Self { connection, mut exchange, is_invalid, .. } = self;
        let modern = exchange.modern;
        // A modern error sets the status, which a stream would have sent already.
        let may_stream = !modern || (!is_invalid && request.rpc().is_some_and(|method| method.starts_with("tools/")));
        let streams = exchange.needs_stream() || (request.server.script.http.stream && may_stream);
        let waits = !streams || body::overrides_status(&exchange);
        let in_pieces =
            exchange.plan.iter().any(|a| matches!(a, Action::Raw(_) | Action::RawHex(_) | Action::Split(_)));

        let (sender, mut receiver) = output::channel(&request.server.recorder);
        exchange.route = Route { sender, encoding: if streams { Encoding::Event } else { Encoding::Bare } };
        connection.answer(exchange, ());
        let first = match body::whole_response(if waits { receiver.next().await } else { None }).await {
            Ok(answer) => return answer,
            Err(first) => first,
        };
        let json = |status, body: Body| (status, [(header::CONTENT_TYPE, JSON)], body).into_response();
        Ok(match first {
            Some(Output::Bytes(bytes)) if !streams && !in_pieces => {
                let status = match (modern, is_invalid) {
                    (_, true) => StatusCode::BAD_REQUEST,
                    (true, _) => modern::status(&bytes),
                    _ => StatusCode::OK,
                };
                json(status, bytes.into())
            }
            Some(_) if !streams => json(StatusCode::OK, body::stream(request, first, async { Box::new(receiver) })),
            _ => web::event_stream(body::stream(request, first, async { Box::new(receiver) })),
        })
    }
}
