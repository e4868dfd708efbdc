//! The token and revocation endpoints.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::context::{Oauth, parameters, split_scopes};
use super::error::{OauthError, error_of, error_response, require};
use crate::event::{ClientAuth, Event, Parameters};
use crate::grants::{Grant, Grants};
use crate::script::oauth::Refresh;
use crate::util::object;
use crate::web;

struct Credentials {
    auth: ClientAuth,
    id: String,
    secret: Option<String>,
}

fn credentials(oauth: Oauth, params: &Parameters) -> Credentials {
    let basic = oauth.request.header("authorization").and_then(|value| {
        let (_, encoded) = value.split_once(' ').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"))?;
        let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
        // RFC 6749 form-encodes both halves.
        let decode = |half| web::parameters(format!("={half}").as_bytes()).remove("").unwrap_or_default();
        pair.split_once(':').map(|(id, secret)| (decode(id), decode(secret)))
    });
    let (auth, id, secret) = match (basic, params.get("client_secret")) {
        (Some((id, secret)), _) => (ClientAuth::ClientSecretBasic, Some(id), Some(secret)),
        (None, Some(secret)) => (ClientAuth::ClientSecretPost, None, Some(secret.clone())),
        (None, None) => (ClientAuth::None, None, None),
    };
    let id = id.or_else(|| params.get("client_id").cloned()).unwrap_or_default();
    Credentials { auth, id, secret: secret.filter(|secret| !secret.is_empty()) }
}

pub fn exchange(oauth: Oauth) -> Response {
    let params = parameters(oauth.request);
    let credentials = credentials(oauth, &params);
    let outcome = issue(oauth, &params, &credentials);
    let token = outcome.as_ref().ok().map(|(_, number)| *number);
    oauth.record(Event::OauthToken { params, client_auth: credentials.auth, token, error: error_of(&outcome) });
    let response = outcome.map_or_else(error_response, |(body, _)| web::json(StatusCode::OK, body));
    ([(header::CACHE_CONTROL, "no-store")], response).into_response()
}

fn issue(oauth: Oauth, params: &Parameters, credentials: &Credentials) -> Result<(Value, u32), OauthError> {
    let Oauth { request, options } = oauth;
    let client = oauth.client(&credentials.id)?;
    let authentic = client.secret == credentials.secret && options.client_auth.is_none_or(|m| m == credentials.auth);
    require(authentic, ("invalid_client", "The client did not authenticate as registered"))?;
    oauth.check_resource(params)?;

    let grants = &mut *request.server.journal.grants();
    let owns = |grant: &Grant| grant.client_id == client.id && grant.mock == request.server.name;
    let (mut grant, renews) = match params.get("grant_type").map(String::as_str) {
        Some("authorization_code") => (redeem(grants, params, owns)?, options.refresh != Refresh::None),
        Some("refresh_token") => {
            (refresh(grants, params, options.refresh, owns)?, options.refresh != Refresh::Reusable)
        }
        _ => return Err(("unsupported_grant_type", "Only authorization_code and refresh_token are supported")),
    };
    let refresh_token = renews.then(|| grants.issue_refresh(grant.clone()).into());
    let narrowed = split_scopes(params.get("scope"));
    grant.scopes.retain(|scope| narrowed.is_empty() || narrowed.contains(scope));
    let scope = Some(grant.scopes.join(" ")).filter(|scope| !scope.is_empty());
    let (access_token, number) = grants.issue_access(grant, options.expires_in);
    let body = object([
        ("access_token", Some(access_token.into())),
        ("token_type", Some("Bearer".into())),
        ("expires_in", Some(options.expires_in.into())),
        ("refresh_token", refresh_token),
        ("scope", scope.map(Value::from)),
    ]);
    Ok((body, number))
}

fn redeem(grants: &mut Grants, params: &Parameters, owns: impl Fn(&Grant) -> bool) -> Result<Grant, OauthError> {
    let code = params.get("code").and_then(|code| grants.codes.remove(code)).filter(|code| owns(&code.grant));
    let code = code.ok_or(("invalid_grant", "The code is unknown or used"))?;
    // OAuth 2.1 no longer demands the redirect URI here.
    let same_target = params.get("redirect_uri").is_none_or(|uri| *uri == code.redirect_uri);
    require(same_target, ("invalid_grant", "The redirect URI differs from the authorization request's"))?;
    let proof = params.get("code_verifier").map(|verifier| BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)));
    require(proof == Some(code.challenge), ("invalid_grant", "The code verifier does not match the challenge"))?;
    Ok(code.grant)
}

fn refresh(
    grants: &mut Grants,
    params: &Parameters,
    mode: Refresh,
    owns: impl Fn(&Grant) -> bool,
) -> Result<Grant, OauthError> {
    let token = params.get("refresh_token").and_then(|token| grants.refresh.get_mut(token));
    let token = token.filter(|token| owns(&token.grant)).ok_or(("invalid_grant", "The refresh token is unknown"))?;
    let grant = token.grant.clone();
    if token.retired {
        if mode == Refresh::SingleUse {
            grants.revoke_grant(&grant.id);
        }
        return Err(("invalid_grant", "The refresh token was already used"));
    }
    token.retired = mode != Refresh::Reusable;
    Ok(grant)
}

pub fn revoke(oauth: Oauth) -> Response {
    let params = parameters(oauth.request);
    let revoked = params.get("token").and_then(|token| oauth.request.server.journal.grants().revoke(token));
    oauth.record(Event::OauthRevoke { params, revoked });
    StatusCode::OK.into_response()
}
