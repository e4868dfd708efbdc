//! The check of access tokens on the MCP endpoints.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use serde_json::json;
use url::Url;

use super::context::{Oauth, split_scopes};
use super::error::{OauthError, require};
use super::{dpop, metadata};
use crate::event::Event;
use crate::grants::AccessToken;
use crate::request::Request;
use crate::script::oauth::Dpop;

const INSUFFICIENT_SCOPE: &str = "insufficient_scope";

/// The challenge for a request that may not reach the MCP server.
pub fn guard(request: &Request) -> Option<Response> {
    let oauth = Oauth::of(request)?;
    let (server, options) = (&request.server, oauth.options);
    let presented = request.header("authorization").and_then(|value| value.split_once(' '));
    let is_known = |scheme: &str| ["bearer", "dpop"].iter().any(|known| scheme.eq_ignore_ascii_case(known));
    let Some((scheme, token)) = presented.filter(|(scheme, _)| is_known(scheme)) else {
        return options.required.then(|| challenge(oauth, None));
    };
    let issued = server.journal.grants().access.get(token).cloned();
    let is_fixed = scheme.eq_ignore_ascii_case("bearer") && options.tokens.iter().any(|fixed| fixed == token);
    let error = if is_fixed { None } else { check(oauth, scheme, token, issued.as_ref()).err() };
    let (token, issued_by) = issued.map(|issued| (issued.number, issued.grant.mock)).unzip();
    server.record(Event::Bearer { token, issued_by, accepted: error.is_none(), rpc: request.rpc() });
    error.map(|error| challenge(oauth, Some(error)))
}

fn check(oauth: Oauth, scheme: &str, token: &str, issued: Option<&AccessToken>) -> Result<(), OauthError> {
    let invalid = |why| ("invalid_token", why);
    let grant = &issued.filter(|issued| issued.is_live()).ok_or(invalid("The token is unknown or has expired"))?.grant;
    let is_trusted = oauth.other_issuer().map_or(grant.mock == oauth.request.server.name, |url| url == grant.issuer);
    require(is_trusted, invalid("The token is from another issuer"))?;
    let is_for_us = grant.resource.as_deref().is_none_or(|resource| names_this_server(oauth, resource));
    require(is_for_us, invalid("The token is for another resource"))?;

    let is_bound = grant.key.is_some() || oauth.options.dpop != Dpop::Off;
    require(scheme.eq_ignore_ascii_case("dpop") == is_bound, invalid("The token is sent with the wrong scheme"))?;
    if is_bound {
        require(Some(dpop::check(oauth, Some(token))?) == grant.key, invalid("The token is bound to another key"))?;
    }
    let has_scopes = split_scopes(scope_of_call(oauth)).iter().all(|scope| grant.scopes.contains(scope));
    require(has_scopes, (INSUFFICIENT_SCOPE, "The tool needs another scope"))
}

/// The advertised identifier, or the URL of this endpoint or of a folder above it.
fn names_this_server(oauth: Oauth, resource: &str) -> bool {
    let request = oauth.request;
    let leads_here = |(resource, own): (Url, Url)| {
        let path = resource.path().trim_end_matches('/');
        // The messages of a legacy stream are posted to another path than its own.
        let is_of_stream = path.ends_with("/sse") && request.parts.method == "POST";
        resource.origin() == own.origin()
            && (is_of_stream || format!("{}/", request.path()).starts_with(&format!("{path}/")))
    };
    resource == oauth.resource(request.path())
        || Url::parse(resource).ok().zip(Url::parse(&request.origin).ok()).is_some_and(leads_here)
}

fn scope_of_call(oauth: Oauth<'_>) -> Option<&String> {
    let message = &oauth.request.json;
    let tool = message["params"]["name"].as_str().filter(|_| message["method"] == "tools/call")?;
    oauth.options.tool_scopes.get(tool)
}

fn challenge(oauth: Oauth, error: Option<OauthError>) -> Response {
    let (error, description) = error.unzip();
    let (status, scope) = match error {
        Some(INSUFFICIENT_SCOPE) => (StatusCode::FORBIDDEN, scope_of_call(oauth)),
        _ => (StatusCode::UNAUTHORIZED, oauth.options.challenge_scope.as_ref()),
    };
    let pointer = metadata::pointer(oauth);
    let attributes = [
        ("realm", Some("mock")),
        ("error", error),
        ("scope", scope.map(String::as_str)),
        ("resource_metadata", pointer.as_deref()),
    ];
    let attributes: Vec<_> =
        attributes.iter().filter_map(|(n, value)| Some(format!("{n}=\"{}\"", (*value)?))).collect();
    let (reason, wants_proof) = (error.unwrap_or("missing_token"), oauth.options.dpop != Dpop::Off);
    let mut body = json!({ "error": reason });
    // A proof can be wrong in many ways that share one code.
    if let Some(description) = description.filter(|_| wants_proof) {
        body["error_description"] = description.into();
    }
    let mut response = oauth.request.refuse_as(status, reason, body);
    let scheme = if wants_proof { "DPoP" } else { "Bearer" };
    if let Ok(challenge) = HeaderValue::try_from(format!("{scheme} {}", attributes.join(", "))) {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
    dpop::supply_nonce(oauth, reason, &mut response);
    response
}
