//! A stored grant in use: read for each request, refreshed, and revoked.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use http::StatusCode;
use rmcp::transport::auth::WWWAuthenticateParams;
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::client::{AuthClient, MAX_BODY_BYTES};
use crate::credential::{Credential, Grant, Secret};
use crate::failure::Failure;
use crate::files::FileError;
use crate::spec::Remote;
use crate::{lifetime, net};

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
        let auth_client = AuthClient { server: Url::parse(&remote.url).ok()?, extra_roots: remote.extra_roots.clone() };
        Some(Self { credential: remote.credential.clone()?, auth_client })
    }

    /// The stored grant, unless it was given for another server that once had this one's name.
    pub(crate) fn grant(&self) -> Option<Grant> {
        self.credential.load().filter(|grant| {
            grant.server_url.trim_end_matches('/') == self.auth_client.server.as_str().trim_end_matches('/')
        })
    }

    /// The access token, and whether its time is up.
    pub(crate) fn current(&self) -> Option<(String, bool)> {
        self.grant().map(|grant| (grant.access_token.clone(), grant.is_expired()))
    }

    /// A token other than `stale`: one that another call or process has stored meanwhile, or else a refreshed one.
    pub(crate) async fn replace(&self, stale: Option<String>) -> Option<String> {
        self.grant()?;
        let tokens = self.clone();
        // The old refresh token is spent once it is sent, so the new one is stored even if the caller gives up.
        let refresh = lifetime::spawn_to_completion(async move {
            let _lock = tokens.credential.lock_refresh().await?;
            let mut grant = tokens.grant()?;
            if Some(&grant.access_token) == stale.as_ref() {
                let refresh_token = grant.refresh_token.as_deref()?;
                let form =
                    [("grant_type", "refresh_token"), ("refresh_token", refresh_token), ("resource", &grant.resource)];
                let answer = tokens.auth_client.post_as_client(&grant, &grant.token_endpoint, &form).await.ok()?;
                grant.accept(serde_json::from_slice(&answer).ok()?);
                tokens.credential.update(|stored| *stored = Some(grant.clone())).ok()?;
            }
            Some(grant.access_token)
        });
        refresh.await.ok()?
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
        let auth_client = AuthClient { server, extra_roots: remote.extra_roots.clone() };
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

impl AuthClient {
    /// Posts a form with the client authentication of RFC 6749, section 2.3.1. rmcp can neither revoke nor, without
    /// running discovery again, refresh with the right `resource`.
    async fn post_as_client(&self, grant: &Grant, endpoint: &str, form: &[(&str, &str)]) -> Result<Vec<u8>, Failure> {
        let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
        let mut request = self.request(http::Method::POST, endpoint)?.header(http::header::ACCEPT, "application/json");
        let mut form = form.to_vec();
        match &grant.client_secret {
            Some(Secret::Basic(secret)) => {
                request = request.basic_auth(encoded(&grant.client_id), Some(encoded(secret)))
            }
            Some(Secret::Post(secret)) => {
                form.extend([("client_id", grant.client_id.as_str()), ("client_secret", secret)])
            }
            None => form.push(("client_id", &grant.client_id)),
        }
        net::body(net::successful(request.form(&form).send().await?).await?, MAX_BODY_BYTES).await
    }
}
