//! The token and revocation endpoints.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use super::clients::Credentials;
use super::context::{Oauth, digest, parameters, split_scopes};
use super::dpop;
use super::enterprise::{self, JWT_BEARER, TOKEN_EXCHANGE};
use super::error::{OauthError, error_of, error_response, require};
use crate::event::{ClientAuth, Event, Parameters};
use crate::grants::Grant;
use crate::script::oauth::{Dpop, OauthOptions, Refresh};
use crate::util::object;
use crate::web;

pub fn grant_types(options: &OauthOptions) -> Vec<&'static str> {
    let all = [
        ("authorization_code", true),
        ("refresh_token", options.refresh != Refresh::None),
        ("client_credentials", options.client_credentials),
        (TOKEN_EXCHANGE, !options.id_tokens.is_empty()),
        (JWT_BEARER, options.identity_provider.is_some()),
    ];
    all.into_iter().filter_map(|(name, is_offered)| is_offered.then_some(name)).collect()
}

pub fn exchange(oauth: Oauth) -> Response {
    let params = parameters(oauth.request);
    let credentials = Credentials::of(oauth, &params);
    let outcome = answer(oauth, &params, &credentials);
    let token = outcome.as_ref().ok().and_then(|(_, number)| *number);
    oauth.record(Event::OauthToken { params, client_auth: credentials.auth, token, error: error_of(&outcome) });
    let response = match outcome {
        Ok((body, _)) => web::json(StatusCode::OK, body),
        Err(error) => refusal(oauth, error, credentials.auth),
    };
    ([(header::CACHE_CONTROL, "no-store")], response).into_response()
}

fn refusal(oauth: Oauth, error: OauthError, auth: ClientAuth) -> Response {
    let mut response = error_response(error);
    // RFC 6749, section 5.2.
    if response.status() == StatusCode::UNAUTHORIZED && auth == ClientAuth::ClientSecretBasic {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static(r#"Basic realm="mock""#));
    }
    dpop::supply_nonce(oauth, error.0, &mut response);
    response
}

/// The body, and the number of the access token in it.
fn answer(oauth: Oauth, params: &Parameters, credentials: &Credentials) -> Result<(Value, Option<u32>), OauthError> {
    let options = oauth.options;
    let grant_type = params.get("grant_type").ok_or(("invalid_request", "`grant_type` is missing"))?.as_str();
    // Before anything is used up, since a client repeats the request once it has the nonce.
    let key = (options.dpop != Dpop::Off).then(|| dpop::check(oauth, None)).transpose()?;
    let client = credentials.authenticate(oauth, params)?;
    oauth.check_resource(params)?;
    let is_offered = grant_types(options).contains(&grant_type);
    let (mut grant, renews) = match grant_type {
        "authorization_code" => (redeem(oauth, &client.id, params)?, options.refresh != Refresh::None),
        "refresh_token" => (refresh(oauth, &client.id, params, &key)?, options.refresh != Refresh::Reusable),
        "client_credentials" if is_offered => {
            let is_confidential = client.secret.is_some() || client.key.is_some();
            require(is_confidential, ("unauthorized_client", "This grant needs a secret or a key"))?;
            (oauth.new_grant(&client.id, params), false)
        }
        JWT_BEARER if is_offered => (enterprise::redeem(oauth, &client.id, params)?, false),
        TOKEN_EXCHANGE if is_offered => return Ok((enterprise::exchange(oauth, &client.id, params)?, None)),
        _ => return Err(("unsupported_grant_type", "The metadata lists the grant types")),
    };
    grant.key = key;
    let (body, number) = issue(oauth, grant, params, renews);
    Ok((body, Some(number)))
}

/// The request can narrow the access token. A refresh token keeps the whole grant.
fn issue(oauth: Oauth, mut grant: Grant, params: &Parameters, renews: bool) -> (Value, u32) {
    let grants = &mut *oauth.request.server.journal.grants();
    let refresh_token = renews.then(|| grants.issue_refresh(grant.clone()).into());
    let narrowed = split_scopes(params.get("scope"));
    grant.scopes.retain(|scope| narrowed.is_empty() || narrowed.contains(scope));
    grant.resource = grant.resource.or_else(|| params.get("resource").cloned());
    let scope = Some(grant.scopes.join(" ")).filter(|scope| !scope.is_empty());
    let token_type = if grant.key.is_some() { "DPoP" } else { "Bearer" };
    let (access_token, number) = grants.issue_access(grant, oauth.options.expires_in);
    let body = object([
        ("access_token", Some(access_token.into())),
        ("token_type", Some(token_type.into())),
        ("expires_in", Some(oauth.options.expires_in.into())),
        ("refresh_token", refresh_token),
        ("scope", scope.map(Value::from)),
    ]);
    (body, number)
}

fn is_held_by(oauth: Oauth, client_id: &str, grant: &Grant) -> bool {
    grant.client_id == client_id && grant.mock == oauth.request.server.name
}

fn redeem(oauth: Oauth, client_id: &str, params: &Parameters) -> Result<Grant, OauthError> {
    let code = params.get("code").and_then(|code| oauth.request.server.journal.grants().codes.remove(code));
    let code = code.filter(|code| is_held_by(oauth, client_id, &code.grant));
    let code = code.ok_or(("invalid_grant", "The code is unknown or used"))?;
    // OAuth 2.1 no longer demands the redirect URI here.
    let same_target = params.get("redirect_uri").is_none_or(|uri| *uri == code.redirect_uri);
    require(same_target, ("invalid_grant", "The redirect URI differs from the authorization request's"))?;
    let verifier = params.get("code_verifier").map_or("", String::as_str);
    require(is_verifier(verifier), ("invalid_grant", "A code verifier has 43 to 128 unreserved characters"))?;
    require(digest(verifier) == code.challenge, ("invalid_grant", "The code verifier does not match the challenge"))?;
    Ok(code.grant)
}

/// RFC 7636, section 4.1.
fn is_verifier(text: &str) -> bool {
    (43..=128).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte))
}

/// `key` is that of the request's DPoP proof.
fn refresh(oauth: Oauth, client_id: &str, params: &Parameters, key: &Option<String>) -> Result<Grant, OauthError> {
    let (grants, mode) = (&mut *oauth.request.server.journal.grants(), oauth.options.refresh);
    let token = params.get("refresh_token").and_then(|token| grants.refresh.get_mut(token));
    let token = token.filter(|token| is_held_by(oauth, client_id, &token.grant));
    let token = token.ok_or(("invalid_grant", "The refresh token is unknown"))?;
    let grant = token.grant.clone();
    if token.retired {
        if mode == Refresh::SingleUse {
            grants.revoke_grant(&grant.id);
        }
        return Err(("invalid_grant", "The refresh token was already used"));
    }
    require(grant.key == *key, ("invalid_grant", "The refresh token is bound to another key"))?;
    let is_granted = split_scopes(params.get("scope")).iter().all(|scope| grant.scopes.contains(scope));
    require(is_granted, ("invalid_scope", "A refresh cannot add a scope"))?;
    token.retired = mode != Refresh::Reusable;
    Ok(grant)
}

pub fn revoke(oauth: Oauth) -> Response {
    let params = parameters(oauth.request);
    let revoked = params.get("token").and_then(|token| oauth.request.server.journal.grants().revoke(token));
    oauth.record(Event::OauthRevoke { params, revoked });
    StatusCode::OK.into_response()
}
