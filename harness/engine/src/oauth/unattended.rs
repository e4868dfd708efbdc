//! Grants that need no person: client credentials, enterprise-managed authorization, and a JWT from elsewhere.

use std::fmt::Display;
use std::path::Path;

use oauth2::ClientSecret;
use rmcp::transport::auth::enterprise::{EmaAuthorizationServer, EmaClientAuthentication, EmaExchangeRequest};
use rmcp::transport::auth::{AuthorizationManager, ClientCredentialsConfig, WWWAuthenticateParams};
use serde_json::json;

use super::client::AuthClient;
use super::extensions::{Extensions, IdentityProvider, UnattendedGrant};
use crate::credential::{Grant, Issued, Secret};
use crate::failure::Failure;
use crate::signing_key::SigningKey;

const JWT_GRANT: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
const ASSERTION_LIFE_S: u64 = 60;

fn failed(cause: impl Display) -> Failure {
    Failure::Protocol(format!("no token could be obtained: {cause}"))
}

/// `challenge` is that of the server's refusal, if there has been one.
pub(crate) async fn obtain(
    auth_client: &AuthClient,
    settings: &Extensions,
    kind: &UnattendedGrant,
    challenge: Option<&str>,
) -> Result<Grant, Failure> {
    let mut manager = auth_client.manager().await.map_err(failed)?;
    if let Some(issuer) = &settings.issuer {
        manager.set_expected_issuer(issuer).map_err(failed)?;
    }
    let metadata = manager.resolve_metadata_from_challenge(challenge).await.map_err(failed)?.metadata;
    let mut grant = auth_client.new_grant(&metadata, settings.client_id.clone(), settings.client_secret.clone());
    manager.set_metadata(metadata);
    let challenged = WWWAuthenticateParams::parse(challenge.unwrap_or_default(), &auth_client.server).scope;
    grant.scopes = manager.select_initial_scopes(&Vec::from_iter(challenged.iter().flat_map(|it| it.split(' ')))).await;
    grant.resource = grant.server_url.trim_end_matches('/').to_owned();

    let issued = match (kind, &settings.signing_key) {
        (UnattendedGrant::ClientCredentials, Some(key)) => by_key(auth_client, &grant, key).await?,
        (UnattendedGrant::ClientCredentials, None) => by_secret(manager, &grant, settings).await?,
        (UnattendedGrant::Enterprise(provider), _) => by_identity_provider(auth_client, &grant, provider).await?,
        (UnattendedGrant::Assertion { jwt }, _) => {
            ask(auth_client, &grant, &[("grant_type", JWT_GRANT), ("assertion", jwt)]).await?
        }
    };
    grant.accept(issued);
    Ok(grant)
}

async fn by_secret(mut manager: AuthorizationManager, grant: &Grant, settings: &Extensions) -> Result<Issued, Failure> {
    let config = ClientCredentialsConfig::ClientSecret {
        client_id: grant.client_id.clone(),
        client_secret: settings.client_secret.clone().ok_or_else(|| failed("there is neither a secret nor a key"))?,
        scopes: grant.scopes.clone(),
        resource: Some(grant.resource.clone()),
    };
    manager.configure_client_credentials(&config).map_err(failed)?;
    serde_json::from_value(json!(manager.exchange_client_credentials(&config).await.map_err(failed)?)).map_err(failed)
}

/// RFC 7523, section 2.2. rmcp has this only with a second library of cryptography.
async fn by_key(auth_client: &AuthClient, grant: &Grant, key: &Path) -> Result<Issued, Failure> {
    let (id, now) = (&grant.client_id, jsonwebtoken::get_current_timestamp());
    let (jti, exp) = (uuid::Uuid::new_v4(), now + ASSERTION_LIFE_S);
    let claims = json!({ "iss": id, "sub": id, "aud": grant.issuer, "jti": jti, "iat": now, "exp": exp });
    let assertion = SigningKey::read(key)?.sign(&claims)?;
    let form = [
        ("grant_type", "client_credentials"),
        ("client_assertion_type", JWT_ASSERTION),
        ("client_assertion", &assertion),
    ];
    ask(auth_client, grant, &form).await
}

async fn ask(auth_client: &AuthClient, grant: &Grant, form: &[(&str, &str)]) -> Result<Issued, Failure> {
    let scope = grant.scopes.join(" ");
    let mut form = [form, &[("resource", &grant.resource)]].concat();
    form.extend((!scope.is_empty()).then_some(("scope", scope.as_str())));
    let answer = auth_client.post_as_client(grant, &grant.token_endpoint, &form).await.map_err(failed)?;
    serde_json::from_slice(&answer).map_err(failed)
}

async fn by_identity_provider(
    auth_client: &AuthClient,
    grant: &Grant,
    provider: &IdentityProvider,
) -> Result<Issued, Failure> {
    let discovery = format!("{}/.well-known/openid-configuration", provider.issuer.trim_end_matches('/'));
    let token_endpoint = auth_client.document_at::<ProviderMetadata>(&discovery).await?.token_endpoint;
    let client_there = provider.client_id.as_ref().unwrap_or(&grant.client_id);
    let identity_provider = EmaAuthorizationServer::new(&provider.issuer, token_endpoint, client_there);

    let authentication = match grant.client_secret.clone() {
        Some(Secret::Basic(secret)) => EmaClientAuthentication::ClientSecretBasic(ClientSecret::new(secret)),
        Some(Secret::Post(secret)) => EmaClientAuthentication::ClientSecretPost(ClientSecret::new(secret)),
        None => EmaClientAuthentication::None,
    };
    let issuer = grant.issuer.as_ref().ok_or_else(|| failed("the authorization server names no issuer"))?;
    let server = EmaAuthorizationServer::new(issuer, &grant.token_endpoint, &grant.client_id)
        .with_client_authentication(authentication);
    let request = EmaExchangeRequest::new_with_id_token(identity_provider, server, &grant.resource, &provider.id_token);
    let token = request.with_scopes(&grant.scopes).exchange(auth_client, auth_client).await.map_err(failed)?;
    let expires_in = token.expires_in.map(|life| life.as_secs());
    Ok(Issued { access_token: token.access_token.into_secret(), expires_in, ..Issued::default() })
}

#[derive(serde::Deserialize)]
struct ProviderMetadata {
    token_endpoint: String,
}
