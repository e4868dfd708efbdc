//! An authorization server's metadata, and what it says about a client.

use std::sync::Arc;

use http::Method;
use rmcp::transport::auth::{AuthError, AuthorizationManager, AuthorizationMetadata};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::client::{AuthClient, MAX_BODY_BYTES};
use crate::credential::{Grant, Secret};
use crate::failure::Failure;
use crate::net;

impl AuthClient {
    /// rmcp's side of authorization, which makes its requests through this client.
    pub(crate) async fn manager(&self) -> Result<AuthorizationManager, AuthError> {
        AuthorizationManager::new_with_oauth_http_client(self.server.clone(), Arc::new(self.clone())).await
    }

    /// The metadata at a URL that the user gave.
    pub(crate) async fn document_at<T: DeserializeOwned>(&self, url: &str) -> Result<T, Failure> {
        let response = net::successful(self.request(Method::GET, url)?.send().await?).await?;
        serde_json::from_slice(&net::body(response, MAX_BODY_BYTES).await?)
            .map_err(|error| Failure::Protocol(format!("the authorization server's metadata is not valid: {error}")))
    }

    /// A grant of this server to this client, complete but for the tokens.
    pub(crate) fn new_grant(&self, metadata: &AuthorizationMetadata, id: String, secret: Option<String>) -> Grant {
        let extra = |key| metadata.additional_fields.get(key).unwrap_or(&Value::Null);
        let takes = |method: &str| {
            extra("token_endpoint_auth_methods_supported").as_array().is_some_and(|all| all.contains(&method.into()))
        };
        let by_method =
            if takes("client_secret_post") && !takes("client_secret_basic") { Secret::Post } else { Secret::Basic };
        Grant {
            server_url: self.server.to_string(),
            issuer: metadata.issuer.clone(),
            token_endpoint: metadata.token_endpoint.clone(),
            revocation_endpoint: extra("revocation_endpoint").as_str().map(str::to_owned),
            client_id: id,
            client_secret: secret.map(by_method),
            proof_key: self.proof_key.clone(),
            ..Grant::default()
        }
    }
}
