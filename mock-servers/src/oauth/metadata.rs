//! The metadata of the protected resource (RFC 9728) and of the authorization server (RFC 8414).

use axum::http::StatusCode;
use axum::response::Response;
use serde_json::{Map, Value, json};

use super::context::Oauth;
use super::{jwt, token};
use crate::event::{ClientAuth, Document, Event};
use crate::script::oauth::{Dpop, ResourceMetadata, ServerMetadata};
use crate::util::object;
use crate::web;

const RESOURCE: &str = "/.well-known/oauth-protected-resource";
const OAUTH: &str = "/.well-known/oauth-authorization-server";
const OIDC: &str = "/.well-known/openid-configuration";
/// A path for the resource metadata that is not well-known, so a host can find it only through the challenge.
pub const POINTED_AT: &str = "/resource-metadata";

/// The `resource_metadata` of a challenge.
pub fn pointer(Oauth { request, options }: Oauth) -> Option<String> {
    let place = match options.resource_metadata {
        ResourceMetadata::HeaderAndPath => RESOURCE,
        ResourceMetadata::Header => POINTED_AT,
        _ => return None,
    };
    let path = match request.path() {
        "/" => "",
        "/messages" => "/sse",
        path => path,
    };
    Some(format!("{}{place}{path}", request.origin))
}

pub fn serve(oauth: Oauth) -> Option<Response> {
    let (path, options) = (oauth.request.path(), oauth.options);
    let (document, body) = if path.starts_with(RESOURCE) || path.starts_with(POINTED_AT) {
        let endpoint = match options.resource_metadata {
            ResourceMetadata::HeaderAndPath => path.strip_prefix(RESOURCE),
            ResourceMetadata::Header => path.strip_prefix(POINTED_AT),
            ResourceMetadata::Path => path.strip_prefix(RESOURCE).filter(|rest| rest.len() > 1),
            ResourceMetadata::Root => path.strip_prefix(RESOURCE).filter(|rest| rest.is_empty()),
            ResourceMetadata::None => None,
        };
        (Document::Resource, endpoint.map(|endpoint| resource_document(oauth, endpoint)))
    } else {
        let issuer = &options.issuer_path;
        let place = match options.server_metadata {
            ServerMetadata::Oauth => Some(format!("{OAUTH}{issuer}")),
            ServerMetadata::Oidc => Some(format!("{OIDC}{issuer}")),
            ServerMetadata::OidcAppended => Some(format!("{issuer}{OIDC}")),
            ServerMetadata::None => None,
        };
        let found = place.iter().chain(&options.metadata_path).any(|place| place == path);
        if !found && !path.contains(OAUTH) && !path.contains(OIDC) {
            return None;
        }
        (Document::Server, found.then(|| server_document(oauth)))
    };
    oauth.record(Event::OauthMetadata { document, path: path.to_owned(), found: body.is_some() });
    Some(web::json(StatusCode::OK, body?))
}

fn scopes(oauth: Oauth) -> (&'static str, Option<Value>) {
    ("scopes_supported", Some(&oauth.options.scopes).filter(|scopes| !scopes.is_empty()).map(|scopes| json!(scopes)))
}

fn dpop_algorithms(oauth: Oauth) -> (&'static str, Option<Value>) {
    ("dpop_signing_alg_values_supported", (oauth.options.dpop != Dpop::Off).then(|| json!(jwt::ALGORITHMS)))
}

fn resource_document(oauth: Oauth, path: &str) -> Value {
    let document = object([
        ("resource", Some(oauth.resource(path).into())),
        ("authorization_servers", Some(json!([oauth.other_issuer().unwrap_or_else(|| oauth.own_issuer())]))),
        ("bearer_methods_supported", Some(json!(["header"]))),
        ("dpop_bound_access_tokens_required", (oauth.options.dpop != Dpop::Off).then_some(true.into())),
        dpop_algorithms(oauth),
        scopes(oauth),
    ]);
    amend(oauth, document, &oauth.options.resource_extra)
}

fn server_document(oauth: Oauth) -> Value {
    let options = oauth.options;
    let endpoint = |name: &str| Value::from(oauth.endpoint(name));
    let oidc = matches!(options.server_metadata, ServerMetadata::Oidc | ServerMetadata::OidcAppended);
    let takes_keys = options.clients.iter().any(|client| client.key.is_some());
    let mut any_auth = vec![ClientAuth::None, ClientAuth::ClientSecretBasic, ClientAuth::ClientSecretPost];
    any_auth.extend(takes_keys.then_some(ClientAuth::PrivateKeyJwt));
    let document = object([
        ("issuer", Some(oauth.own_issuer().into())),
        ("authorization_endpoint", Some(endpoint("authorize"))),
        ("token_endpoint", Some(endpoint("token"))),
        ("registration_endpoint", options.registration.then(|| endpoint("register"))),
        ("revocation_endpoint", options.revocation.then(|| endpoint("revoke"))),
        ("response_types_supported", Some(json!(["code"]))),
        ("grant_types_supported", Some(token::grant_types(options).into())),
        ("code_challenge_methods_supported", Some(json!(["S256"]))),
        ("token_endpoint_auth_methods_supported", Some(json!(options.client_auth.map_or(any_auth, |only| vec![only])))),
        ("token_endpoint_auth_signing_alg_values_supported", takes_keys.then(|| json!(jwt::ALGORITHMS))),
        dpop_algorithms(oauth),
        ("authorization_response_iss_parameter_supported", Some(true.into())),
        ("client_id_metadata_document_supported", options.client_id_documents.then_some(true.into())),
        scopes(oauth),
        // OpenID Connect requires these, and some clients check.
        ("jwks_uri", oidc.then(|| endpoint("jwks"))),
        ("subject_types_supported", oidc.then(|| json!(["public"]))),
        ("id_token_signing_alg_values_supported", oidc.then(|| json!(["RS256"]))),
    ]);
    amend(oauth, document, &options.server_extra)
}

fn amend(oauth: Oauth, mut document: Value, extra: &Map<String, Value>) -> Value {
    if let Value::Object(members) = &mut document {
        members.extend(extra.iter().map(|(key, value)| (key.clone(), oauth.request.tokens().json(value))));
        members.retain(|_, value| !value.is_null());
    }
    document
}
