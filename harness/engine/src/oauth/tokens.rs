//! A stored grant in use: read for each request, refreshed, and revoked.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use rmcp::transport::auth::WWWAuthenticateParams;
use url::Url;

use super::client::AuthClient;
use super::extensions::Extensions;
use super::{dpop, unattended};
use crate::credential::{Credential, Grant};
use crate::failure::Failure;
use crate::files::FileError;
use crate::lifetime;
use crate::spec::Remote;

const REVOCATION_BUDGET: Duration = Duration::from_secs(5);

/// The last challenge from each server URL, which tells a sign-in in this process where to go and what to ask for.
static CHALLENGES: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

#[derive(Debug, Clone)]
pub(crate) struct Tokens {
    pub(crate) credential: Credential,
    pub(crate) auth_client: AuthClient,
}

impl Tokens {
    pub(crate) fn of(remote: &Remote) -> Option<Self> {
        let auth_client = AuthClient::new(Url::parse(&remote.url).ok()?, remote.extra_roots.clone());
        Some(Self { credential: remote.credential.clone()?, auth_client })
    }

    /// The stored grant, unless it was given for another server that once had this one's name.
    pub(crate) fn grant(&self) -> Option<Grant> {
        self.credential.load().filter(|grant| {
            grant.server_url.trim_end_matches('/') == self.auth_client.server.as_str().trim_end_matches('/')
        })
    }

    /// A grant with a token other than `stale`: one that another call or process has stored meanwhile, or else a new
    /// one. `challenge` is that of the refusal, if there was one.
    pub(crate) async fn replace(
        &self,
        stale: Option<&Grant>,
        challenge: Option<&str>,
    ) -> Result<Option<Grant>, Failure> {
        let settings = Extensions::load(&self.credential)?;
        if self.grant().is_none() && settings.grant.is_none() {
            return Ok(None);
        }
        let (tokens, challenge) = (self.clone(), challenge.map(str::to_owned));
        let stale = stale.map(|grant| grant.access_token.clone());
        // The old refresh token is spent once it is sent, so the new one is stored even if the caller gives up.
        let renewal = lifetime::spawn_to_completion(async move {
            let Some(_lock) = tokens.credential.lock_refresh().await else { return Ok(None) };
            let renewed = match (tokens.grant(), &settings.grant) {
                (Some(stored), _) if Some(&stored.access_token) != stale.as_ref() => return Ok(Some(stored)),
                (_, Some(kind)) => {
                    let auth_client = tokens.auth_client.with_proofs_if(settings.dpop)?;
                    Some(unattended::obtain(&auth_client, &settings, kind, challenge.as_deref()).await?)
                }
                (Some(stored), None) => tokens.refreshed(stored).await,
                (None, None) => None,
            };
            Ok(renewed.filter(|grant| tokens.credential.update(|stored| *stored = Some(grant.clone())).is_ok()))
        });
        renewal.await.unwrap_or(Ok(None))
    }

    async fn refreshed(&self, mut grant: Grant) -> Option<Grant> {
        let refresh_token = grant.refresh_token.as_deref()?;
        let form = [("grant_type", "refresh_token"), ("refresh_token", refresh_token), ("resource", &grant.resource)];
        let auth_client = AuthClient { proof_key: grant.proof_key.clone(), ..self.auth_client.clone() };
        let answer = auth_client.post_as_client(&grant, &grant.token_endpoint, &form).await.ok()?;
        grant.accept(serde_json::from_slice(&answer).ok()?);
        Some(grant)
    }

    /// The failure that a refusal stands for, if a sign-in could cure it.
    pub(crate) fn challenged(&self, status: StatusCode, challenge: &str) -> Option<Failure> {
        let params = WWWAuthenticateParams::parse(challenge, &self.auth_client.server);
        if status == StatusCode::FORBIDDEN {
            if !params.is_insufficient_scope() {
                return None;
            }
            let scopes = params.scope.iter().flat_map(|scope| scope.split_whitespace());
            // If this cannot be stored, the failure still names the scope.
            let _ = self.credential.update(|grant| {
                if let Some(grant) = grant {
                    add_scopes(&mut grant.missing_scopes, scopes);
                }
            });
        }
        CHALLENGES
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(self.auth_client.server.to_string(), challenge.to_owned());
        Some(Failure::NeedsSignIn { scope: params.scope.filter(|_| status == StatusCode::FORBIDDEN) })
    }

    pub(crate) fn last_challenge(&self) -> Option<String> {
        CHALLENGES.lock().unwrap_or_else(PoisonError::into_inner).remove(self.auth_client.server.as_str())
    }
}

/// The headers with which one request presents the grant's access token.
pub(crate) fn access_headers(grant: Option<&Grant>, method: &Method, url: &Url) -> Result<HeaderMap, Failure> {
    let mut headers = HeaderMap::new();
    let Some(grant) = grant else { return Ok(headers) };
    let key = grant.proof_key.as_ref().filter(|_| grant.is_bound);
    if let Some(key) = key {
        headers.insert(dpop::HEADER, dpop::proof(key, method, url, Some(&grant.access_token))?);
    }
    let value = format!("{} {}", if key.is_some() { "DPoP" } else { "Bearer" }, grant.access_token);
    let mut value = HeaderValue::try_from(value).map_err(|_| Failure::InvalidHeader(AUTHORIZATION.to_string()))?;
    value.set_sensitive(true);
    headers.insert(AUTHORIZATION, value);
    Ok(headers)
}

pub(crate) fn add_scopes(scopes: &mut Vec<String>, more: impl IntoIterator<Item: AsRef<str>>) {
    for scope in more {
        if !scopes.iter().any(|known| known == scope.as_ref()) {
            scopes.push(scope.as_ref().to_owned());
        }
    }
}

/// Revokes the grant if its server lets us, and removes it either way. Returns whether there was one.
pub async fn logout(remote: &Remote) -> Result<bool, FileError> {
    let Some(credential) = remote.credential.as_ref().filter(|credential| credential.is_stored()) else {
        return Ok(false);
    };
    let _lock = credential.lock_refresh().await;
    if let Some(grant) = credential.load()
        && let (Some(endpoint), Ok(server)) = (&grant.revocation_endpoint, Url::parse(&grant.server_url))
    {
        let auth_client = AuthClient::new(server, remote.extra_roots.clone());
        let revoke_both = async {
            for (token, kind) in
                [(grant.refresh_token.as_ref(), "refresh_token"), (Some(&grant.access_token), "access_token")]
            {
                if let Some(token) = token {
                    let _ = auth_client
                        .post_as_client(&grant, endpoint, &[("token", token), ("token_type_hint", kind)])
                        .await;
                }
            }
        };
        let _ = tokio::time::timeout(REVOCATION_BUDGET, revoke_both).await;
    }
    credential.update(|grant| *grant = None)?;
    Ok(true)
}
