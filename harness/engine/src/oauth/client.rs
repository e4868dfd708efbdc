//! Requests to an authorization server. They carry none of the MCP server's configured headers.

use std::path::PathBuf;
use std::time::Duration;

use http::Method;
use reqwest::RequestBuilder;
use rmcp::transport::auth::{OAuthAddressPolicy, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest};
use url::{Host, Url};

use crate::failure::Failure;
use crate::net;

pub(crate) const MAX_BODY_BYTES: usize = 1 << 20;
pub(crate) const REQUEST_BUDGET: Duration = Duration::from_secs(30);

#[derive(Debug, Clone)]
pub(crate) struct AuthClient {
    /// The MCP server on whose word these requests are made.
    pub(crate) server: Url,
    pub(crate) extra_roots: Option<PathBuf>,
}

impl AuthClient {
    /// A server chooses these URLs, so each must be https or loopback, and no address more private than the server's.
    pub(crate) fn admit(&self, url: &str) -> Result<Url, Failure> {
        let url = Url::parse(url).map_err(|_| Failure::InvalidUrl)?;
        let loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        let protected = url.scheme() == "https" || (url.scheme() == "http" && loopback);
        if protected && OAuthAddressPolicy::new(&self.server).allows_url(&url) {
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
}

impl OAuthHttpClient for AuthClient {
    fn execute(&self, operation: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let (head, body) = operation.request.into_parts();
            let mut request = self.request(head.method, &head.uri.to_string())?.headers(head.headers);
            if !body.is_empty() {
                request = request.body(body);
            }
            let response = request.send().await.map_err(Failure::from)?;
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
