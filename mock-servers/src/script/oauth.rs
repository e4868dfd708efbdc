//! The `oauth` table of a script.

use std::collections::BTreeMap;

use jsonwebtoken::jwk::Jwk;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::content::Content;
use super::table::{Validate, Validated};
use crate::event::ClientAuth;
use crate::util::ensure;

/// The client that is registered unless a script lists its own, for a host that can only be given a client id.
const USUAL_CLIENT: &str = "hostcheck";

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MockOauth")]
pub struct OauthOptions {
    /// Whether a request without a token is refused.
    pub required: bool,
    /// Bearer tokens that are accepted without a sign-in.
    pub tokens: Vec<String>,
    pub resource_metadata: ResourceMetadata,
    /// The resource identifier, in place of the URL that the host used.
    pub resource: Option<String>,
    /// Demand exactly that identifier in authorization and token requests.
    pub strict_resource: bool,
    /// `scopes_supported` in both metadata documents.
    pub scopes: Vec<String>,
    /// `scope` in the challenge of a 401.
    pub challenge_scope: Option<String>,
    /// The scopes, separated by spaces, that calling a tool needs.
    pub tool_scopes: BTreeMap<String, String>,
    /// Scopes that are never granted.
    pub withhold_scopes: Vec<String>,
    /// Members to set in the resource metadata; `"%null%"` removes one.
    pub resource_extra: Map<String, Value>,
    /// The URL of another authorization server.
    pub issuer: Option<String>,
    /// The path in this mock's own issuer URL.
    pub issuer_path: String,
    pub server_metadata: ServerMetadata,
    /// One more path at which the server metadata is served.
    pub metadata_path: Option<String>,
    /// What comes before `/authorize`, `/token`, `/register` and `/revoke`.
    pub endpoint_path: String,
    /// Members to set in the server metadata; `"%null%"` removes one.
    pub server_extra: Map<String, Value>,
    pub registration: bool,
    /// Accept an https URL as a client id. The document is not fetched.
    pub client_id_documents: bool,
    /// Clients that are registered beforehand.
    pub clients: Vec<Validated<Client>>,
    /// The only way in which clients may authenticate.
    pub client_auth: Option<ClientAuth>,
    /// Give tokens to clients with a secret or a key that ask on their own behalf.
    pub client_credentials: bool,
    /// The issuer URL of the identity provider whose grants are accepted.
    pub identity_provider: Option<String>,
    /// The ID tokens that this mock, as an identity provider, exchanges for grants.
    pub id_tokens: Vec<String>,
    pub dpop: Dpop,
    /// Compare the port of a loopback redirect URI too.
    pub exact_redirect: bool,
    /// The person refuses.
    pub deny: bool,
    /// Parameters to set in the redirect to the client; `"%null%"` removes one.
    pub callback: BTreeMap<String, String>,
    /// The life of an access token, in seconds as on the wire.
    pub expires_in: u32,
    pub refresh: Refresh,
    pub revocation: bool,
}

impl Default for OauthOptions {
    fn default() -> Self {
        Self {
            required: true,
            tokens: Vec::new(),
            resource_metadata: ResourceMetadata::HeaderAndPath,
            resource: None,
            strict_resource: false,
            scopes: Vec::new(),
            challenge_scope: None,
            tool_scopes: BTreeMap::new(),
            withhold_scopes: Vec::new(),
            resource_extra: Map::new(),
            issuer: None,
            issuer_path: String::new(),
            server_metadata: ServerMetadata::Oauth,
            metadata_path: None,
            endpoint_path: "/oauth".to_owned(),
            server_extra: Map::new(),
            registration: true,
            client_id_documents: false,
            clients: vec![Validated(Client::public(USUAL_CLIENT))],
            client_auth: None,
            client_credentials: false,
            identity_provider: None,
            id_tokens: Vec::new(),
            dpop: Dpop::Off,
            exact_redirect: false,
            deny: false,
            callback: BTreeMap::new(),
            expires_in: 3600,
            refresh: Refresh::Rotating,
            revocation: true,
        }
    }
}

impl OauthOptions {
    pub(super) fn content(&self) -> Content<'_> {
        let extra = self.resource_extra.values().chain(self.server_extra.values());
        Content::default().text(&self.resource).text(self.callback.values()).json(extra)
    }
}

impl Validate for OauthOptions {
    fn check(&self) -> Result<(), String> {
        let is_path = |path: &String| path.is_empty() || (path.starts_with('/') && !path.ends_with('/'));
        let mut paths = [&self.issuer_path, &self.endpoint_path].into_iter().chain(&self.metadata_path);
        ensure(paths.all(is_path), "a path must begin with `/` and must not end with one")?;
        let fits_challenge = |scope: &String| scope.chars().all(|c| matches!(c, ' '..='~') && !"\"\\".contains(c));
        let mut scopes = self.challenge_scope.iter().chain(self.tool_scopes.values());
        ensure(scopes.all(fits_challenge), "a scope holds only printable ASCII, without quotes or backslashes")?;
        self.content().check()
    }
}

/// Where the protected resource metadata can be found.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResourceMetadata {
    /// At the well-known URL with the endpoint's path, to which the challenge points.
    HeaderAndPath,
    /// Only where the challenge points.
    Header,
    Path,
    Root,
    None,
}

/// Where the authorization server metadata can be found.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ServerMetadata {
    Oauth,
    /// OpenID Connect discovery, with the issuer's path after the well-known part.
    Oidc,
    /// OpenID Connect discovery, with the issuer's path before it.
    OidcAppended,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Refresh {
    /// Each use gives a new token and retires the old one.
    Rotating,
    /// As `rotating`, and a second use revokes every token of the sign-in.
    SingleUse,
    /// One token lasts, and refreshes do not repeat it.
    Reusable,
    None,
}

/// Whether tokens are bound to a key of the client's, by RFC 9449.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dpop {
    Off,
    /// The token endpoint and the MCP endpoints demand a proof with each request.
    Required,
    /// As `required`, and each proof must hold this mock's nonce.
    Nonce,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockClient")]
pub struct Client {
    pub id: String,
    pub secret: Option<String>,
    /// The public key of the assertions with which it authenticates.
    pub key: Option<PublicKey>,
    /// Without any, every loopback URI is accepted.
    #[serde(default)]
    pub redirect_uris: Vec<String>,
}

/// A JSON Web Key.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(rename = "MockPublicKey")]
pub struct PublicKey(Map<String, Value>);

impl PublicKey {
    pub fn jwk(&self) -> Option<Jwk> {
        serde_json::from_value(self.0.clone().into()).ok()
    }
}

impl Client {
    pub fn public(id: &str) -> Self {
        Self { id: id.to_owned(), secret: None, key: None, redirect_uris: Vec::new() }
    }
}

impl Validate for Client {
    const SHORT: Option<&'static str> = Some("id");

    fn check(&self) -> Result<(), String> {
        ensure(self.secret.is_none() || self.key.is_none(), "a client has a `secret` or a `key`, not both")?;
        ensure(self.key.as_ref().is_none_or(|key| key.jwk().is_some()), "`key` is not a JSON Web Key")
    }
}
