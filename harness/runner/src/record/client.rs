//! A connection to a real server.

use std::error::Error;
use std::fs::File;
use std::process::Stdio;
use std::time::Duration;

use reqwest::redirect::{Attempt, Policy};
use rmcp::model::{ClientConfig, ClientRequest, CustomRequest, ErrorData, ProtocolVersion};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService, ServiceError};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, transport::StreamableHttpClientTransport};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tokio::process::{Child, Command};
use tokio::time::timeout;
use url::{Host, Url};

use super::options::{Header, Target};
use super::verbatim::{Tap, TappedHttp};

/// The revision that is asked for in `initialize`.
pub const USUAL_REVISION: &str = "2025-11-25";
/// How long a server gets to end its session, and then to exit.
const GRACE: Duration = Duration::from_secs(2);
const MAX_REDIRECTS: usize = 10;

/// Its text may hold a secret.
pub type Failure = Box<dyn Error>;

pub struct Client {
    service: RunningService<RoleClient, ClientConfig>,
    process: Option<ProcessGroup>,
    tap: Tap,
    timeout: Duration,
}

/// A launcher such as `npx` has children of its own, which end with it.
struct ProcessGroup(Child, Option<Pid>);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        let _ = self.1.map(|leader| kill_process_group(leader, Signal::KILL));
    }
}

impl Client {
    /// A server that refuses `initialize` gets a second connection, by the rules of 2026-07-28.
    pub async fn connect(target: &Target, stderr: &File, limit: Duration) -> Result<Self, Failure> {
        match Self::open(target, stderr, limit, ClientLifecycleMode::Initialize).await {
            Err(refusal) if is_refusal(&refusal) => {
                let modern = ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::V_2026_07_28] };
                Self::open(target, stderr, limit, modern).await.map_err(|_| refusal)
            }
            outcome => outcome,
        }
    }

    async fn open(target: &Target, stderr: &File, limit: Duration, mode: ClientLifecycleMode) -> Result<Self, Failure> {
        let identity = json!({ "name": "hostcheck", "version": env!("CARGO_PKG_VERSION") });
        let info = json!({ "protocolVersion": USUAL_REVISION, "capabilities": {}, "clientInfo": identity });
        let info: ClientConfig = serde_json::from_value(info)?;
        let tap = Tap::default();
        let (service, process) = match target {
            Target::Http { url, headers } => {
                let headers = headers.iter().map(|Header(name, value)| (name.clone(), value.clone())).collect();
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
                let http = TappedHttp { client: http_client(url)?, tap: tap.clone() };
                let transport = StreamableHttpClientTransport::with_client(http, config);
                (timeout(limit, info.serve_with_lifecycle(transport, mode)).await, None)
            }
            Target::Stdio { program, args } => {
                let mut command = Command::new(program);
                command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stderr.try_clone()?);
                let mut child = command.process_group(0).spawn()?;
                let pipes =
                    child.stdout.take().map(|out| tap.on_lines(out)).zip(child.stdin.take()).expect("both are piped");
                let leader = child.id().and_then(|id| Pid::from_raw(id as i32));
                let group = ProcessGroup(child, leader);
                (timeout(limit, info.serve_with_lifecycle(pipes, mode)).await, Some(group))
            }
        };
        Ok(Self { service: service.map_err(|_| late("the handshake", limit))??, process, tap, timeout: limit })
    }

    /// The result of the handshake.
    pub fn introduction(&self) -> Value {
        let Some(info) = self.service.peer_info() else { return Value::Null };
        json!({
            "revision": info.protocol_version,
            "capabilities": info.capabilities,
            "instructions": info.instructions,
        })
    }

    /// The inner error is the server's answer. rmcp's typed requests would refuse a whole list for one odd tool.
    pub async fn request(&self, method: &str, params: Value) -> Result<Result<Value, ErrorData>, Failure> {
        let request = ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)));
        let exchange = async {
            let pending = self.service.send_request_with_option(request, Default::default()).await?;
            let id = pending.id.clone();
            pending.await_response().await?;
            self.tap.take_result(&id).ok_or(ServiceError::UnexpectedResponse)
        };
        match timeout(self.timeout, exchange).await {
            Ok(Ok(result)) => Ok(Ok(result)),
            Ok(Err(ServiceError::McpError(error))) => Ok(Err(error)),
            Ok(Err(other)) => Err(format!("{method} failed: {other}").into()),
            Err(_) => Err(late(method, self.timeout)),
        }
    }

    pub async fn close(self) {
        let _ = timeout(GRACE, self.service.cancel()).await;
        if let Some(mut process) = self.process {
            let _ = timeout(GRACE, process.0.wait()).await;
        }
    }
}

/// As opposed to a server that did not start, ended or kept silent.
fn is_refusal(failure: &Failure) -> bool {
    failure.downcast_ref().is_some_and(|error| !matches!(error, ClientInitializeError::ConnectionClosed(_)))
}

fn late(what: &str, limit: Duration) -> Failure {
    format!("{what} got no answer in {} s; --timeout allows more", limit.as_secs()).into()
}

fn http_client(url: &Url) -> reqwest::Result<reqwest::Client> {
    #[allow(deprecated, reason = "ring builds quickly and lacks only post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Another origin must not see the headers.
    let origin = url.origin();
    let within_origin = move |attempt: Attempt| {
        let follows = attempt.url().origin() == origin && attempt.previous().len() <= MAX_REDIRECTS;
        if follows { attempt.follow() } else { attempt.stop() }
    };
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };
    let builder = reqwest::Client::builder().redirect(Policy::custom(within_origin));
    let builder = if url.scheme() == "http" { builder.tls_certs_only([]) } else { builder };
    if is_loopback { builder.no_proxy() } else { builder }.build()
}
