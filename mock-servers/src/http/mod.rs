//! The transports over HTTP: routing, and the rules on HTTP requests.

mod body;
mod legacy;
mod modern;
mod proxy;
mod streamable;
mod websocket;

use std::sync::Arc;

use axum::Router;
use axum::http::{Method, StatusCode};
use url::Url;

use crate::event::Event;
use crate::mcp::rules::RuleInput;
use crate::mcp::server::McpServer;
use crate::oauth;
use crate::request::Request;
use crate::script::action::Action;
use crate::script::rule::Trigger;
use crate::tls::Authority;
use crate::web::{self, ConnectionDropped, HttpResult, Listener, Tls};
use body::DisconnectGuard;

#[derive(Clone, Copy, PartialEq)]
enum Endpoint {
    Streamable,
    LegacyStream,
    LegacyPost,
    WebSocket,
}

pub fn serve(server: &Arc<McpServer>, listener: Listener, authority: Option<&Authority>) {
    let (shared, tls) = (server.clone(), authority.is_some());
    let oauth_routes = oauth::router(server.script.oauth.as_deref());
    web::serve(&server.tasks, listener, authority.map(|authority| tls_of(server, authority)), move |parts, body| {
        handle(Request::new(shared.clone(), parts, body, tls), oauth_routes.clone(), tls)
    });
}

fn tls_of(server: &Arc<McpServer>, authority: &Authority) -> Tls {
    let (server, options) = (server.clone(), server.script.http.tls);
    let record = move |event| {
        // Where TLS is not the subject, a line for each connection would only lengthen the timeline.
        if options.is_some() || matches!(event, Event::Tls { error: Some(_), .. }) {
            server.record(event);
        }
    };
    Tls { acceptor: authority.acceptor(&options.unwrap_or_default()), record: Arc::new(record) }
}

/// Records a request, and its answer or that the host hung up first.
async fn handle(mut request: Request, oauth_routes: Router, tls: bool) -> HttpResult {
    let server = request.server.clone();
    if let Some(options) = server.script.http.proxy.as_ref().filter(|_| proxy::is_for_a_proxy(&request)) {
        return Ok(proxy::answer(options, request).await);
    }
    let endpoint = endpoint(&request);
    let (method, path, rpc) = (request.parts.method.to_string(), request.path().to_owned(), request.rpc());
    request.server.record(Event::Http {
        request: request.number,
        method: method.clone(),
        path: path.clone(),
        query: request.query.clone(),
        headers: request.headers.clone(),
        mcp: endpoint.is_some(),
        rpc: rpc.clone(),
        tls,
    });

    let disconnect = DisconnectGuard::watch(&request);
    let answer = answer(&mut request, endpoint, &oauth_routes).await;
    disconnect.disarm();
    let response = answer?;
    let status = response.status().as_u16();
    request.server.record(Event::HttpResponse { request: request.number, method, path, rpc, status });
    Ok(response)
}

/// The MCP endpoint that a request is for, if any.
fn endpoint(request: &Request) -> Option<Endpoint> {
    let path = request.path();
    if oauth::owns(request) {
        return None;
    }
    if request.parts.method == Method::POST && legacy::session(request).is_some() {
        return Some(Endpoint::LegacyPost);
    }
    match path.trim_end_matches('/').rsplit('/').next() {
        _ if request.server.script.http.path.as_deref() == Some(path) => Some(Endpoint::Streamable),
        Some("sse") => Some(Endpoint::LegacyStream),
        Some("messages") => Some(Endpoint::LegacyPost),
        Some("ws") => Some(Endpoint::WebSocket),
        _ => path.split('/').any(|segment| segment == "mcp").then_some(Endpoint::Streamable),
    }
}

/// Runs the rules on HTTP requests, and then OAuth or the transport.
async fn answer(request: &mut Request, endpoint: Option<Endpoint>, oauth_routes: &Router) -> HttpResult {
    let is_local = |origin: &str| Url::parse(origin).is_ok_and(|url| web::is_loopback(&url));
    if !is_local(&request.origin) || !request.header("origin").is_none_or(is_local) {
        return Ok(request.refuse(StatusCode::FORBIDDEN, "Host and Origin must name a loopback address"));
    }
    let params = match endpoint {
        Some(_) => request.json["params"].clone(),
        None => oauth::parameters(request).into_iter().collect(),
    };
    let plan = request.server.plan(&RuleInput {
        params: &params,
        headers: &request.headers,
        path: request.path(),
        mcp: endpoint.is_some(),
        ..RuleInput::new(Trigger::Http(Some(request.parts.method.to_string())), None)
    });
    for action in &plan {
        match action {
            Action::Http(reply) => return Ok(request.with_headers(reply.response(&request.tokens()), &plan)),
            Action::Hang => std::future::pending().await,
            Action::Drop | Action::Exit(_) => return Err(ConnectionDropped),
            other => request.server.apply(other).await,
        }
    }
    let Some(endpoint) = endpoint else {
        return Ok(request.with_headers(oauth::answer(oauth_routes, request).await, &plan));
    };
    let mut response = match (oauth::guard(request), endpoint) {
        (Some(challenge), _) => challenge,
        (None, Endpoint::Streamable) => streamable::answer(request).await?,
        (None, Endpoint::LegacyStream) => legacy::stream(request),
        (None, Endpoint::LegacyPost) => legacy::post(request).await?,
        (None, Endpoint::WebSocket) => websocket::upgrade(request).await,
    };
    request.server.script.http.headers.apply(&mut response, &request.tokens());
    Ok(request.with_headers(response, &plan))
}
