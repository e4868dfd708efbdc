//! What the OAuth endpoints share.

use axum::http::Method;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use super::error::{OauthError, require};
use crate::event::{Event, Parameters};
use crate::grants::Grant;
use crate::request::Request;
use crate::script::oauth::{Client, OauthOptions, ResourceMetadata};
use crate::util::random_id;
use crate::web;

/// A request, and the options of the mock that it came to.
#[derive(Clone, Copy)]
pub struct Oauth<'a> {
    pub request: &'a Request,
    pub options: &'a OauthOptions,
}

impl<'a> Oauth<'a> {
    pub fn of(request: &'a Request) -> Option<Self> {
        Some(Self { request, options: request.server.script.oauth.as_deref()? })
    }

    pub fn record(self, event: Event) {
        self.request.server.record(event);
    }

    pub fn own_issuer(self) -> String {
        format!("{}{}", self.request.origin, self.options.issuer_path)
    }

    /// The URL of an endpoint, such as `token`.
    pub fn endpoint(self, name: &str) -> String {
        format!("{}{}/{name}", self.request.origin, self.options.endpoint_path)
    }

    pub fn other_issuer(self) -> Option<String> {
        self.request.server.state().issuer.clone().or_else(|| self.options.issuer.clone())
    }

    /// The resource identifier of the endpoint at this path.
    pub fn resource(self, path: &str) -> String {
        match &self.options.resource {
            Some(resource) => self.request.tokens().text(resource),
            None if self.options.resource_metadata == ResourceMetadata::Root => self.request.origin.clone(),
            None => format!("{}{path}", self.request.origin),
        }
    }

    pub fn client(self, id: &str) -> Result<Client, OauthError> {
        let server = &self.request.server;
        let scripted = self.options.clients.iter().find(|client| client.id == id).map(|client| client.0.clone());
        let by_document = self.options.client_id_documents && id.starts_with("https://");
        scripted
            .or_else(|| server.journal.grants().clients.get(&(server.name.clone(), id.to_owned())).cloned())
            .or_else(|| by_document.then(|| Client::public(id)))
            .ok_or(("invalid_client", "The client is not registered"))
    }

    /// What this server allows a client that asks with these parameters.
    pub fn new_grant(self, client_id: &str, params: &Parameters) -> Grant {
        let mut scopes = split_scopes(params.get("scope"));
        scopes.retain(|scope| !self.options.withhold_scopes.contains(scope));
        Grant {
            id: random_id(),
            mock: self.request.server.name.clone(),
            issuer: self.own_issuer(),
            client_id: client_id.to_owned(),
            scopes,
            resource: params.get("resource").cloned(),
            key: None,
        }
    }

    pub fn check_resource(self, params: &Parameters) -> Result<(), OauthError> {
        let agrees = params.get("resource") == Some(&self.resource("/mcp"));
        require(agrees || !self.options.strict_resource, ("invalid_target", "`resource` is not the advertised one"))
    }
}

/// SHA-256 in the Base64 of URLs, as PKCE and DPoP write it.
pub fn digest(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}

pub fn split_scopes(scope: Option<&String>) -> Vec<String> {
    scope.iter().flat_map(|scope| scope.split_whitespace()).map(str::to_owned).collect()
}

/// The parameters in the query or the form.
pub fn parameters(request: &Request) -> Parameters {
    if request.parts.method == Method::GET { request.query.clone() } else { web::parameters(&request.body) }
}
