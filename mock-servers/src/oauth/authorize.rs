//! Client registration (RFC 7591) and the authorization endpoint.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use url::Url;

use super::context::{Oauth, split_scopes};
use super::error::{OauthError, error_of, error_response, require};
use crate::event::{ClientAuth, Event, Parameters};
use crate::grants::Code;
use crate::script::oauth::Client;
use crate::util::random_id;
use crate::web;

pub fn register(oauth: Oauth) -> Response {
    let outcome = new_client(oauth);
    let client_id = outcome.as_ref().ok().and_then(|client| client["client_id"].as_str()).map(str::to_owned);
    oauth.record(Event::OauthRegister { metadata: oauth.request.json.clone(), client_id, error: error_of(&outcome) });
    outcome.map_or_else(error_response, |client| web::json(StatusCode::CREATED, client))
}

fn new_client(Oauth { request, options }: Oauth) -> Result<Value, OauthError> {
    let mut metadata = request.json.clone();
    let bad_uris = ("invalid_redirect_uri", "`redirect_uris` must list URLs without a fragment");
    let redirect_uris: Vec<String> = serde_json::from_value(metadata["redirect_uris"].clone()).map_err(|_| bad_uris)?;
    require(!redirect_uris.is_empty() && redirect_uris.iter().all(|uri| redirect_url(uri).is_some()), bad_uris)?;
    let asked = serde_json::from_value(metadata["token_endpoint_auth_method"].clone()).ok();
    // Only a client of the script can have a key.
    let auth = options.client_auth.or(asked).filter(|auth| *auth != ClientAuth::PrivateKeyJwt);
    let auth = auth.unwrap_or(ClientAuth::None);

    let id = format!("mock-client-{}", random_id());
    let secret = (auth != ClientAuth::None).then(|| format!("mock-secret-{}", random_id()));
    metadata["client_id"] = json!(id);
    metadata["token_endpoint_auth_method"] = json!(auth);
    if let Some(secret) = &secret {
        metadata["client_secret"] = json!(secret);
        metadata["client_secret_expires_at"] = json!(0);
    }
    let server = &request.server;
    let client = Client { secret, redirect_uris, ..Client::public(&id) };
    server.journal.grants().clients.insert((server.name.clone(), id), client);
    Ok(metadata)
}

pub fn authorize(oauth: Oauth) -> Response {
    let params = &oauth.request.query;
    let target = redirect_target(oauth, params);
    let outcome = target.clone().and_then(|target| new_code(oauth, params, &target));
    let scopes = split_scopes(params.get("scope"));
    oauth.record(Event::OauthAuthorize { params: params.clone(), scopes, error: error_of(&outcome) });
    // An unknown client or redirect URI is shown to the person; RFC 6749 forbids the redirect.
    let mut target = match target {
        Ok(target) => target,
        Err(error) => return (StatusCode::BAD_REQUEST, error_response(error)).into_response(),
    };

    let mut callback = Parameters::from([("iss".to_owned(), oauth.own_issuer())]);
    callback.extend(params.get("state").map(|state| ("state".to_owned(), state.clone())));
    match outcome {
        Ok(code) => callback.extend([("code".to_owned(), code)]),
        Err((error, description)) => {
            callback.extend([("error", error), ("error_description", description)].map(|(k, v)| (k.into(), v.into())));
        }
    }
    callback.extend(oauth.options.callback.iter().map(|(k, value)| (k.clone(), oauth.request.tokens().text(value))));
    target.query_pairs_mut().extend_pairs(callback.iter().filter(|(_, value)| *value != "%null%"));
    (StatusCode::FOUND, [(header::LOCATION, target.as_str())]).into_response()
}

/// RFC 6749, section 3.1.2, forbids a fragment.
fn redirect_url(uri: &str) -> Option<Url> {
    Url::parse(uri).ok().filter(|url| url.fragment().is_none())
}

fn redirect_target(oauth: Oauth, params: &Parameters) -> Result<Url, OauthError> {
    let client = oauth.client(params.get("client_id").map_or("", String::as_str))?;
    let unregistered = ("invalid_redirect_uri", "The redirect URI is not registered");
    // OAuth 2.1, section 4.1.1, lets a client with one URI leave it out.
    let only = client.redirect_uris.first().filter(|_| client.redirect_uris.len() == 1);
    let given = params.get("redirect_uri").or(only).ok_or(unregistered)?;
    let target = redirect_url(given).ok_or(unregistered)?;
    // RFC 8252 lets a native client choose its loopback port anew for each request.
    let on_any_port = |uri: &str| {
        let same = |mut uri: Url| uri.set_port(target.port()).is_ok() && uri == target;
        !oauth.options.exact_redirect && web::is_loopback(&target) && Url::parse(uri).is_ok_and(same)
    };
    let registered = match client.redirect_uris.as_slice() {
        [] => web::is_loopback(&target),
        uris => uris.iter().any(|uri| uri == given || on_any_port(uri)),
    };
    require(registered, unregistered).map(|()| target)
}

fn new_code(oauth: Oauth, params: &Parameters, target: &Url) -> Result<String, OauthError> {
    let param = |name: &str| params.get(name).cloned().unwrap_or_default();
    require(param("response_type") == "code", ("unsupported_response_type", "Only `code` is supported"))?;
    let pkce = param("code_challenge_method") == "S256" && !param("code_challenge").is_empty();
    require(pkce, ("invalid_request", "PKCE with S256 is required"))?;
    oauth.check_resource(params)?;
    require(!oauth.options.deny, ("access_denied", "The person refused"))?;

    let code = format!("mock-code-{}", random_id());
    let issued = Code {
        grant: oauth.new_grant(&param("client_id"), params),
        redirect_uri: params.get("redirect_uri").cloned().unwrap_or_else(|| target.to_string()),
        challenge: param("code_challenge"),
    };
    oauth.request.server.journal.grants().codes.insert(code.clone(), issued);
    Ok(code)
}
