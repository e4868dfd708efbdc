//! The authorization code flow, on rmcp's discovery, registration and code exchange.

mod callback;

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fmt, io};

use http::header::{ACCEPT, AUTHORIZATION};
use rmcp::transport::auth::{
    AuthError, AuthorizationCallback, AuthorizationManager, AuthorizationMetadata, OAuthClientConfig,
    WWWAuthenticateParams,
};
use serde_json::{Value, json};
use url::Url;

use self::callback::Callback;
use crate::credential::Grant;
use crate::failure::{Failure, root_cause};
use crate::files::FileError;
use crate::oauth::client::{AuthClient, REQUEST_BUDGET};
use crate::oauth::extensions::Extensions;
use crate::oauth::tokens::{Tokens, add_scopes};
use crate::spec::{Client, Remote};
use crate::terminal::Input;
use crate::transport::endpoint::{self, Endpoint};

const APPROVAL_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct LoginOptions {
    pub client_name: String,
    /// Used in place of registration.
    pub client_id: Option<String>,
    /// If empty, the discovered scopes and those that a 403 has asked for.
    pub scopes: Vec<String>,
    pub callback_port: Option<u16>,
    /// The name of loopback in the redirect URI; `127.0.0.1` by default.
    pub callback_host: Option<&'static str>,
    /// The authorization server's metadata, in place of discovery.
    pub metadata_url: Option<String>,
    /// Refuse to begin without `client_id`.
    pub forbid_registration: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum LoginError {
    #[error("a client id is needed, since dynamic client registration is turned off")]
    RegistrationForbidden,
    #[error("the client id belongs to {0}, but the server now names another authorization server; log out to use it")]
    IssuerChanged(String),
    #[error("the authorization server offers no registration, so it needs a client id")]
    NoRegistration,
    #[error("the authorization server refused: {0}")]
    Denied(String),
    #[error("no authorization response came within {} minutes", APPROVAL_TIMEOUT.as_secs() / 60)]
    TimedOut,
    #[error(transparent)]
    Store(#[from] FileError),
    #[error("{0}")]
    Other(String),
}

impl From<Failure> for LoginError {
    fn from(failure: Failure) -> Self {
        Self::Other(failure.to_string())
    }
}

impl From<AuthError> for LoginError {
    fn from(error: AuthError) -> Self {
        match &error {
            AuthError::DiscoveryRequestFailed { .. } => Self::Other(format!("{error}: {}", root_cause(&error))),
            _ => Self::Other(error.to_string()),
        }
    }
}

fn other(what: &str, error: impl fmt::Display) -> LoginError {
    LoginError::Other(format!("{what}: {error}"))
}

/// A sign-in that is waiting for the person.
pub struct Login {
    url: Url,
    callback: Callback,
    manager: AuthorizationManager,
    metadata: AuthorizationMetadata,
    tokens: Tokens,
    /// Complete but for the tokens.
    grant: Grant,
}

impl Login {
    /// Finds the authorization server, identifies the client to it, and listens for the callback.
    pub async fn begin(remote: &Remote, options: LoginOptions) -> Result<Self, LoginError> {
        if options.forbid_registration && options.client_id.is_none() {
            return Err(LoginError::RegistrationForbidden);
        }
        let tokens = Tokens::of(remote).ok_or(Failure::InvalidUrl)?;
        let callback = Callback::listen(options.callback_host.unwrap_or("127.0.0.1"), options.callback_port).await;
        let callback = callback.map_err(|error| other("the callback port could not be opened", error))?;
        let challenge = match tokens.last_challenge() {
            Some(challenge) => challenge,
            None => provoke_challenge(remote, &options.client_name).await?,
        };

        let extensions = Extensions::load(&tokens.credential)?;
        let auth_client = tokens.auth_client.with_proofs_if(extensions.dpop)?;
        let server = &auth_client.server;
        let mut manager = auth_client.manager().await?;
        let metadata = find_metadata(&manager, &auth_client, &options, &challenge).await?;
        admit_page(&auth_client, &metadata.authorization_endpoint)?;
        if let Some(earlier) = tokens.grant().filter(|earlier| options.client_id.as_ref() == Some(&earlier.client_id))
            && let Some(issuer) = earlier.issuer.filter(|issuer| metadata.issuer.as_ref() != Some(issuer))
        {
            return Err(LoginError::IssuerChanged(issuer));
        }
        manager.set_metadata(metadata.clone());

        let mut scopes = options.scopes.clone();
        if scopes.is_empty() {
            let challenged = WWWAuthenticateParams::parse(&challenge, server).scope.unwrap_or_default();
            scopes = manager.select_initial_scopes(&challenged.split_whitespace().collect::<Vec<_>>()).await;
            // Stepping up must not lose what was granted before.
            if let Some(earlier) = tokens.grant().filter(|earlier| !earlier.missing_scopes.is_empty()) {
                add_scopes(&mut scopes, earlier.scopes.iter().chain(&earlier.missing_scopes));
            }
        }
        let requested: Vec<_> = scopes.iter().map(String::as_str).collect();
        let client = identify(&mut manager, &metadata, options, extensions, callback.url.as_str(), &requested).await?;
        let url = Url::parse(&manager.get_authorization_url(&requested).await?).map_err(AuthError::from)?;

        let resource = parameter(&url, "resource").unwrap_or_default();
        let grant =
            Grant { resource, scopes, ..auth_client.new_grant(&metadata, client.client_id, client.client_secret) };
        Ok(Self { url, callback, manager, metadata, tokens, grant })
    }

    /// The page on which the person approves.
    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Opens that page with the program that `BROWSER` names, or else `xdg-open`.
    pub fn open_browser(&self) -> io::Result<()> {
        let browser = env::var_os("BROWSER").filter(|browser| !browser.is_empty()).unwrap_or_else(|| "xdg-open".into());
        let mut command = Command::new(browser);
        command.arg(self.url()).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        tokio::process::Command::from(command).spawn().map(drop)
    }

    /// Waits for the callback or, with `paste`, for its URL to be typed with echo off; then stores the grant.
    pub async fn finish(mut self, paste: Option<&Input>) -> Result<(), LoginError> {
        let pasted = async { Some(Url::parse(paste?.secret_line().await?.trim())) };
        let redirect = tokio::select! {
            visited = self.callback.redirect() => visited.map_err(|error| other("the callback failed", error))?,
            Some(typed) = pasted => typed.map_err(|error| other("that is not the redirect URL", error))?,
            () = tokio::time::sleep(APPROVAL_TIMEOUT) => return Err(LoginError::TimedOut),
        };
        if parameter(&redirect, "state") != parameter(&self.url, "state") {
            return Err(LoginError::Other(
                "the authorization response has the wrong state, so it is not for this sign-in".into(),
            ));
        }
        if let Some(error) = parameter(&redirect, "error") {
            // rmcp checks `iss` on a code. An error from elsewhere must not be shown as this server's either (RFC 9207).
            let required = self.metadata.additional_fields.get("authorization_response_iss_parameter_supported");
            let genuine = match parameter(&redirect, "iss") {
                Some(issuer) => Some(issuer) == self.metadata.issuer,
                None => required != Some(&Value::Bool(true)),
            };
            let foreign = || LoginError::Other("the authorization response does not name the expected issuer".into());
            return Err(if genuine { LoginError::Denied(error) } else { foreign() });
        }
        let AuthorizationCallback { code, csrf_token, issuer, .. } =
            AuthorizationCallback::from_redirect_url(redirect.as_str())?;
        let issued = self.manager.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref()).await?;
        self.grant.accept(
            serde_json::from_value(json!(issued)).map_err(|error| other("the token response is not valid", error))?,
        );
        let _lock = self.tokens.credential.lock_refresh().await;
        Ok(self.tokens.credential.update(|stored| *stored = Some(self.grant))?)
    }
}

/// The program that opens the page may well be a shell script.
fn admit_page(auth_client: &AuthClient, endpoint: &str) -> Result<(), Failure> {
    auth_client.admit(endpoint)?;
    if endpoint.contains(|character: char| character.is_whitespace() || "`$|;<>\\'\"".contains(character)) {
        return Err(Failure::Protocol("refusing to open an authorization URL that holds shell syntax".to_owned()));
    }
    Ok(())
}

fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// Sends a request without a token, to get the server's challenge. Discovery would use GET for that, which many
/// servers answer with 405 and no challenge.
async fn provoke_challenge(remote: &Remote, client_name: &str) -> Result<String, Failure> {
    let mut endpoint = Endpoint::new(remote).await?;
    endpoint.headers.remove(AUTHORIZATION);
    let Client { name, version, protocol, capabilities, .. } = Client::new(client_name, env!("CARGO_PKG_VERSION"));
    let client_info = json!({ "name": name, "version": version });
    let params = json!({ "protocolVersion": protocol, "capabilities": capabilities, "clientInfo": client_info });
    let request = (endpoint.client.post(endpoint.url).headers(endpoint.headers))
        .header(ACCEPT, "application/json, text/event-stream")
        .json(&json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }))
        .timeout(REQUEST_BUDGET);
    Ok(endpoint::challenge(&request.send().await?))
}

async fn find_metadata(
    manager: &AuthorizationManager,
    auth_client: &AuthClient,
    options: &LoginOptions,
    challenge: &str,
) -> Result<AuthorizationMetadata, LoginError> {
    let metadata: AuthorizationMetadata = if let Some(url) = &options.metadata_url {
        auth_client.document_at(url).await?
    } else {
        let found = manager.resolve_metadata_from_challenge(Some(challenge).filter(|it| !it.is_empty())).await?;
        if !found.source.is_discovered() {
            // The default endpoints of 2025-03-26, which have no metadata to check.
            return Ok(found.metadata);
        }
        found.metadata
    };
    // rmcp goes on when the metadata is silent about PKCE; the specification says to refuse.
    if metadata.code_challenge_methods_supported.is_none() {
        return Err(AuthError::PkceUnsupported.into());
    }
    Ok(metadata)
}

/// A configured client, else a metadata document, else a fresh registration. None is ever reused, so none goes stale.
async fn identify(
    manager: &mut AuthorizationManager,
    metadata: &AuthorizationMetadata,
    options: LoginOptions,
    extensions: Extensions,
    redirect_uri: &str,
    scopes: &[&str],
) -> Result<OAuthClientConfig, LoginError> {
    let takes_documents =
        metadata.additional_fields.get("client_id_metadata_document_supported") == Some(&Value::Bool(true));
    let secret = extensions.client_secret.filter(|_| options.client_id.is_some());
    match options.client_id.or(extensions.client_metadata_url.filter(|_| takes_documents)) {
        Some(id) => {
            let mut client = OAuthClientConfig::new(id, redirect_uri);
            client.client_secret = secret;
            manager.configure_client(client.clone())?;
            Ok(client)
        }
        None if metadata.registration_endpoint.is_none() => Err(LoginError::NoRegistration),
        None => Ok(manager.register_client(&options.client_name, redirect_uri, scopes).await?),
    }
}
