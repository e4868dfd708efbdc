//! The check of bearer tokens on the MCP endpoints.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use serde_json::json;

use super::context::{Oauth, split_scopes};
use super::metadata;
use crate::event::Event;
use crate::request::Request;

/// The challenge for a request that may not reach the MCP server.
pub fn guard(request: &Request) -> Option<Response> {
    let oauth = Oauth::of(request)?;
    let (server, options) = (&request.server, oauth.options);
    let presented = request.header("authorization").and_then(|value| value.split_once(' '));
    let Some((_, token)) = presented.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
        return options.required.then(|| challenge(oauth, None, options.challenge_scope.as_ref()));
    };
    let fixed = options.tokens.iter().any(|fixed| fixed == token);
    let issued = server.journal.grants().access.get(token).cloned();
    let valid = issued.as_ref().filter(|issued| {
        let trusted = oauth.other_issuer().map_or(issued.grant.mock == server.name, |url| url == issued.grant.issuer);
        trusted && issued.is_live()
    });
    let tool = request.json["params"]["name"].as_str().filter(|_| request.json["method"] == "tools/call");
    let needed = tool.and_then(|tool| options.tool_scopes.get(tool));
    let error_and_scope = match valid {
        _ if fixed => None,
        None => Some((Some("invalid_token"), options.challenge_scope.as_ref())),
        Some(valid) if split_scopes(needed).iter().all(|scope| valid.grant.scopes.contains(scope)) => None,
        Some(_) => Some((Some("insufficient_scope"), needed)),
    };
    let (token, issued_by) = issued.map(|issued| (issued.number, issued.grant.mock)).unzip();
    server.record(Event::Bearer { token, issued_by, accepted: error_and_scope.is_none(), rpc: request.rpc() });
    error_and_scope.map(|(error, scope)| challenge(oauth, error, scope))
}

fn challenge(oauth: Oauth, error: Option<&str>, scope: Option<&String>) -> Response {
    let pointer = metadata::pointer(oauth);
    let attributes = [
        ("realm", Some("mock")),
        ("error", error),
        ("scope", scope.map(String::as_str)),
        ("resource_metadata", pointer.as_deref()),
    ];
    let attributes: Vec<_> =
        attributes.iter().filter_map(|(n, value)| Some(format!("{n}=\"{}\"", (*value)?))).collect();
    let status = if error == Some("insufficient_scope") { StatusCode::FORBIDDEN } else { StatusCode::UNAUTHORIZED };
    let reason = error.unwrap_or("missing_token");
    let mut response = oauth.request.refuse_as(status, reason, json!({ "error": reason }));
    if let Ok(challenge) = HeaderValue::try_from(format!("Bearer {}", attributes.join(", "))) {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    response
}
