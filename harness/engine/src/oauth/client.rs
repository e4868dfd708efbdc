//! Requests to an authorization server. They carry none of the MCP server's configured headers.

use std::path::PathBuf;
use std::time::Duration;

use http::{Method, StatusCode};
use reqwest::{RequestBuilder, Response};
use rmcp::transport::auth::{OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::dpop;
use crate::credential::{Grant, Secret};
use crate::failure::Failure;
use crate::net;
use crate::signing_key::SigningKey;

pub(crate) const MAX_BODY_BYTES: usize = 1 << 20;
pub(crate) const REQUEST_BUDGET: Duration = Duration::from_secs(30);

#[derive(Debug, Clone)]
pub(crate) struct AuthClient {
    /// The MCP server on whose word these requests are made.
    pub(crate) server: Url,
    pub(crate) extra_roots: Option<PathBuf>,
    /// With this, each POST carries a DPoP proof.
    pub(crate) proof_key: Option<SigningKey>,
}

impl AuthClient {
    pub(crate) fn new(server: Url, extra_roots: Option<PathBuf>) -> Self {
        Self { server, extra_roots, proof_key: None }
    }

    /// With a new key for DPoP, if that is wanted.
    pub(crate) fn with_proofs_if(&self, is_wanted: bool) -> Result<Self, Failure> {
        Ok(Self { proof_key: is_wanted.then(SigningKey::generate).transpose()?, ..self.clone() })
    }

    /// A server chooses these URLs, so each must be https or loopback, and no address more private than the server's.
    pub(crate) fn admit(&self, url: &str) -> Result<Url, Failure> {
        let url = Url::parse(url).map_err(|_| Failure::InvalidUrl)?;
        let protected = url.scheme() == "https" || (url.scheme() == "http" && net::is_loopback(&url));
        let is_more_private = net::is_loopback(&url) && !net::is_loopback(&self.server);
        if protected && !is_more_private && OAuthAddressPolicy::new(&self.server).allows_url(&url) {
            Ok(url)
        } else {
            Err(Failure::Protocol(format!(
                "refusing to use {url} for a sign-in: it is not https, or not a public address"
            )))
        }
    }

    pub(crate) fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, Failure> {
        let url = self.admit(url)?;
        Ok(net::client(&url, self.extra_roots.as_deref())?.request(method, url).timeout(REQUEST_BUDGET))
    }

    /// A request that is refused for want of a DPoP nonce is sent once more.
    async fn send(&self, request: RequestBuilder) -> Result<Response, Failure> {
        let (client, request) = request.build_split();
        let request = request?;
        let Some(key) = self.proof_key.as_ref().filter(|_| request.method() == Method::POST) else {
            return Ok(client.execute(request).await?);
        };
        let attempt = async || {
            let mut request = request.try_clone().expect("its body is no stream");
            let proof = dpop::proof(key, request.method(), request.url(), None)?;
            request.headers_mut().insert(dpop::HEADER, proof);
            Ok::<_, Failure>(client.execute(request).await?)
        };
        let response = attempt().await?;
        if dpop::keep_nonce(&response) && response.status() == StatusCode::BAD_REQUEST {
            return attempt().await;
        }
        Ok(response)
    }

    /// Posts a form with the client authentication of RFC 6749, section 2.3.1. rmcp can neither revoke nor, without
    /// running discovery again, refresh with the right `resource`.
    pub(super) async fn post_as_client(
        &self,
        grant: &Grant,
        endpoint: &str,
        form: &[(&str, &str)],
    ) -> Result<Vec<u8>, Failure> {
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
        net::body(net::successful(self.send(request.form(&form)).await?).await?, MAX_BODY_BYTES).await
    }
}

impl OAuthHttpClient for AuthClient {
    fn execute(&self, operation: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let (head, body) = operation.request.into_parts();
            let mut request = self.request(head.method, &head.uri.to_string())?.headers(head.headers);
            if !body.is_empty() {
                request = request.body(body);
            }
            let response = self.send(request).await?;
            let mut answer = http::Response::new(Vec::new());
            *answer.status_mut() = response.status();
            *answer.headers_mut() = response.headers().clone();
            // Discovery also GETs the MCP endpoint, where an event stream would never end.
            let kind = response.headers().get(http::header::CONTENT_TYPE);
            if kind.is_none_or(|kind| !kind.as_bytes().starts_with(b"text/event-stream")) {
                *answer.body_mut() = net::body(response, MAX_BODY_BYTES).await?;
            }
            Ok(answer)
        })
    }
}
