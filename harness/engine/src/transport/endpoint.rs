//! What the three remote transports share: the URL, the headers of this connection, and the bearer token.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use indexmap::IndexMap;
use reqwest::{RequestBuilder, Response};
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::AsyncReadExt;
use url::Url;

use crate::credential::Grant;
use crate::failure::Failure;
use crate::net;
use crate::oauth::dpop;
use crate::oauth::tokens::{Tokens, access_headers};
use crate::spec::{HeadersHelper, Remote, is_unsendable};

const HELPER_BUDGET: Duration = Duration::from_secs(10);
const MAX_HELPER_OUTPUT_BYTES: u64 = 1 << 20;

/// Headers that belong to the protocol, which a configured value must not replace.
const RESERVED: [&str; 6] =
    ["accept", "content-length", "content-type", "last-event-id", "mcp-protocol-version", "mcp-session-id"];

#[derive(Debug)]
pub(crate) struct Endpoint {
    pub(crate) url: Url,
    pub(crate) client: reqwest::Client,
    pub(crate) headers: HeaderMap,
    tokens: Option<Tokens>,
}

/// How one HTTP exchange went wrong.
#[derive(Debug)]
pub(super) enum ExchangeError {
    /// A 401 or 403, with its `WWW-Authenticate` header if it had one.
    Access {
        status: StatusCode,
        challenge: String,
        body: String,
    },
    SessionExpired,
    Failed(Failure),
}

/// Whether a request is worth spending the refresh token on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Refresh {
    Once,
    Never,
}

impl Endpoint {
    pub(crate) async fn new(remote: &Remote) -> Result<Self, Failure> {
        let mut url = Url::parse(&remote.url).map_err(|_| Failure::InvalidUrl)?;
        // A WebSocket starts as an HTTP request.
        if let Some(secure) = url.scheme().strip_prefix("ws") {
            url.set_scheme(&format!("http{secure}")).map_err(|()| Failure::InvalidUrl)?;
        }
        let client = net::client_presenting(remote.client_certificate.as_ref(), &url, remote.extra_roots.as_deref())?;
        let mut written: Headers = remote.headers.iter().cloned().collect();
        if let Some(helper) = &remote.headers_helper {
            written.extend(run_helper(helper).await.unwrap_or_default());
        }
        if let Some((name, _)) = written.iter().find(|header| remote.strict_headers && is_unsendable(*header)) {
            return Err(Failure::InvalidHeader(name.clone()));
        }
        let headers = header_map(&written)?;
        if headers.contains_key(AUTHORIZATION) {
            // A user and password in the URL would become a second such header.
            url.set_username("").and_then(|()| url.set_password(None)).map_err(|()| Failure::InvalidUrl)?;
        }
        let tokens = Tokens::of(remote).filter(|_| !headers.contains_key(AUTHORIZATION));
        Ok(Self { url, client, headers, tokens })
    }

    /// The headers in the form that rmcp takes.
    pub(super) fn custom_headers(&self) -> HashMap<HeaderName, HeaderValue> {
        self.headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect()
    }

    /// Runs `exchange` with the headers of the token that is stored now, and once more if a 401 is followed by a newer
    /// token. `method` and `url` are those of its request.
    pub(super) async fn authorized<T, F: Future<Output = Result<T, ExchangeError>>>(
        &self,
        refresh: Refresh,
        (method, url): (Method, &Url),
        exchange: impl Fn(HeaderMap) -> F,
    ) -> Result<T, ExchangeError> {
        let Some(tokens) = &self.tokens else { return exchange(HeaderMap::new()).await };
        let mut grant = tokens.grant();
        let expired = grant.as_ref().is_some_and(Grant::is_expired);
        if expired && refresh == Refresh::Once {
            grant = tokens.replace(grant.as_ref(), None).await.map_err(ExchangeError::Failed)?.or(grant);
        }
        let (mut may_refresh, mut may_ask_for_nonce) = (!expired && refresh == Refresh::Once, true);
        let outcome = loop {
            let access = |method| access_headers(grant.as_ref(), method, url).map_err(ExchangeError::Failed);
            let outcome = exchange(access(&method)?).await;
            let Err(ExchangeError::Access { status: StatusCode::UNAUTHORIZED, challenge, .. }) = &outcome else {
                break outcome;
            };
            if dpop::asks_for_nonce(challenge) && std::mem::take(&mut may_ask_for_nonce) {
                self.ask_for_nonce(url, access(&Method::POST)?).await;
            } else if std::mem::take(&mut may_refresh)
                && let Some(newer) =
                    tokens.replace(grant.as_ref(), Some(challenge)).await.map_err(ExchangeError::Failed)?
            {
                grant = Some(newer);
            } else {
                break outcome;
            }
        };
        outcome.map_err(|error| match error {
            ExchangeError::Access { status, challenge, body } => ExchangeError::Failed(
                tokens.challenged(status, &challenge).unwrap_or_else(|| net::http_failure(status.as_u16(), &body)),
            ),
            other => other,
        })
    }

    /// rmcp drops the header of a refusal that holds a DPoP nonce, so this provokes the same refusal.
    async fn ask_for_nonce(&self, url: &Url, access: HeaderMap) {
        let ping = serde_json::json!({ "jsonrpc": "2.0", "id": "nonce", "method": "ping" });
        let request = self.client.post(url.clone()).headers(self.headers.clone()).headers(access).json(&ping);
        if let Ok(refusal) = request.send().await {
            dpop::keep_nonce(&refusal);
        }
    }

    /// Sends the request with this connection's headers and token. Only a refusal of access counts as a failure.
    pub(super) async fn send(&self, request: impl Fn() -> RequestBuilder) -> Result<Response, Failure> {
        let planned = request().build()?;
        let exchange = async |access: HeaderMap| {
            let request = request().headers(self.headers.clone()).headers(access);
            let response = request.send().await.map_err(|error| ExchangeError::Failed(error.into()))?;
            match response.status() {
                status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => {
                    Err(ExchangeError::Access { status, challenge: challenge(&response), body: String::new() })
                }
                _ => Ok(response),
            }
        };
        Ok(self.authorized(Refresh::Once, (planned.method().clone(), planned.url()), exchange).await?)
    }
}

/// A request's headers and those of its token, in the form that rmcp takes.
pub(super) fn with_access(
    mut headers: HashMap<HeaderName, HeaderValue>,
    access: HeaderMap,
) -> HashMap<HeaderName, HeaderValue> {
    headers.extend(access.iter().map(|(name, value)| (name.clone(), value.clone())));
    headers
}

/// All of the response's `WWW-Authenticate` headers as one.
pub(crate) fn challenge(response: &Response) -> String {
    let values = response.headers().get_all(WWW_AUTHENTICATE).iter();
    values.filter_map(|value| value.to_str().ok()).collect::<Vec<_>>().join(", ")
}

impl From<StreamableHttpError<reqwest::Error>> for ExchangeError {
    fn from(error: StreamableHttpError<reqwest::Error>) -> Self {
        let access = |status, challenge| Self::Access { status, challenge, body: String::new() };
        let failure = match error {
            StreamableHttpError::AuthRequired(error) => {
                return access(StatusCode::UNAUTHORIZED, error.www_authenticate_header);
            }
            StreamableHttpError::InsufficientScope(error) => {
                return access(StatusCode::FORBIDDEN, error.www_authenticate_header);
            }
            StreamableHttpError::SessionExpired => return Self::SessionExpired,
            StreamableHttpError::Client(error) => error.into(),
            StreamableHttpError::HttpStatus(error) => net::http_failure(error.status, ""),
            StreamableHttpError::ServerDoesNotSupportSse => net::http_failure(405, ""),
            StreamableHttpError::UnexpectedServerResponse(text) => {
                status_in(&text).unwrap_or_else(|| Failure::Protocol(text.into_owned()))
            }
            StreamableHttpError::UnexpectedContentType(kind) => Failure::Protocol(format!(
                "the server answered with content type {}, not JSON or an event stream",
                kind.as_deref().unwrap_or("(none)")
            )),
            other => Failure::Protocol(other.to_string()),
        };
        match failure {
            Failure::Http { status: 401, body } => {
                Self::Access { status: StatusCode::UNAUTHORIZED, challenge: String::new(), body }
            }
            other => Self::Failed(other),
        }
    }
}

/// rmcp reports most statuses only as the text `HTTP 404 Not Found: body`.
fn status_in(text: &str) -> Option<Failure> {
    let (status, body) = text.strip_prefix("HTTP ")?.split_once(": ")?;
    Some(net::http_failure(status.get(..3)?.parse().ok()?, body))
}

impl From<ExchangeError> for Failure {
    fn from(error: ExchangeError) -> Self {
        match error {
            ExchangeError::Access { status, body, .. } => net::http_failure(status.as_u16(), &body),
            ExchangeError::SessionExpired => net::http_failure(404, "the session has expired"),
            ExchangeError::Failed(failure) => failure,
        }
    }
}

/// Headers by their names as written.
type Headers = IndexMap<String, String>;

/// The values of names that differ only in case are joined, as HTTP does with a repeated header.
fn header_map(headers: &Headers) -> Result<HeaderMap, Failure> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let invalid = || Failure::InvalidHeader(name.clone());
        let name = HeaderName::try_from(name.trim()).map_err(|_| invalid())?;
        let earlier = map.get(&name).map(HeaderValue::as_bytes);
        let values: Vec<_> = earlier.into_iter().chain([value.trim().as_bytes()]).collect();
        let value = HeaderValue::try_from(values.join(&b", "[..])).map_err(|_| invalid())?;
        if !RESERVED.contains(&name.as_str()) {
            map.try_insert(name, value).map_err(|_| invalid())?;
        }
    }
    Ok(map)
}

async fn run_helper(helper: &HeadersHelper) -> Option<Headers> {
    let mut shell = tokio::process::Command::new("/bin/sh")
        .args(["-c", &helper.command])
        .env_clear()
        .envs(&helper.env)
        .current_dir(&helper.cwd)
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let mut unfinished = KillGroup(shell.id().and_then(|id| Pid::from_raw(id.cast_signed())));
    let mut output = Vec::new();
    let finished = async {
        shell.stdout.take()?.take(MAX_HELPER_OUTPUT_BYTES).read_to_end(&mut output).await.ok()?;
        shell.wait().await.ok()
    };
    let status = tokio::time::timeout(HELPER_BUDGET, finished).await.ok()??;
    unfinished.0 = None;
    let printed: Headers = serde_json::from_slice(&output).ok()?;
    (status.success() && header_map(&printed).is_ok()).then_some(printed)
}

/// Ends a helper that is abandoned, with whatever its shell started.
struct KillGroup(Option<Pid>);

impl Drop for KillGroup {
    fn drop(&mut self) {
        if let Some(group) = self.0 {
            let _ = kill_process_group(group, Signal::KILL);
        }
    }
}
