//! From a spec to a finished handshake: framing attempts, the discovery probe, and the fall-back to `initialize`.

use std::sync::Arc;
use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{ErrorCode, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle};

use super::client_session::ClientSession;
use super::deadline::within;
use super::handler::RequestHandler;
use super::interceptor::{Events, Interceptor};
use crate::failure::Failure;
use crate::spec::{Framing, ServerSpec, Stdio, Transport};
use crate::transport::channel::Channel;
use crate::transport::child::Child;
use crate::transport::endpoint::Endpoint;
use crate::transport::{http, sse, websocket};

const MODERN: ProtocolVersion = ProtocolVersion::V_2026_07_28;

/// An open connection and what must be stopped with it.
pub(super) struct Connection {
    pub(super) session: ClientSession,
    service: RunningService<RoleClient, RequestHandler>,
    child: Option<Child>,
}

/// A failed start, with the end of the child's stderr.
pub(super) struct StartFailure {
    pub(super) failure: Failure,
    pub(super) stderr: String,
}

impl Connection {
    pub(super) async fn open(spec: &ServerSpec) -> Result<Self, StartFailure> {
        let budget = spec.budgets.startup;
        let remote = async {
            match &spec.transport {
                Transport::Http(remote) => over_http(spec, Arc::new(Endpoint::new(remote).await?)).await,
                Transport::Sse(remote) => {
                    let endpoint = Arc::new(Endpoint::new(remote).await?);
                    initialize(spec, sse::open(endpoint).await?).await
                }
                Transport::WebSocket(remote) => {
                    let endpoint = Endpoint::new(remote).await?;
                    initialize(spec, websocket::open(&endpoint).await?).await
                }
                Transport::Stdio(_) => unreachable!("a child has a budget for each attempt"),
            }
        };
        match &spec.transport {
            Transport::Stdio(stdio) => over_stdio(spec, stdio).await,
            _ => within(budget, remote).await.map_err(|failure| StartFailure { failure, stderr: String::new() }),
        }
    }

    pub(super) async fn stderr_tail(&mut self, spec: &ServerSpec) -> String {
        match (&mut self.child, &spec.transport) {
            (Some(child), Transport::Stdio(stdio)) => child.stderr_tail(stdio).await,
            _ => String::new(),
        }
    }

    pub(super) async fn close(mut self) {
        self.session.end().await;
        let _ = self.service.close().await;
        if let Some(child) = self.child {
            child.stop().await;
        }
    }
}

async fn handshake(
    spec: &ServerSpec,
    channel: Box<dyn Channel>,
    mode: ClientLifecycleMode,
    probe_wait: Option<Duration>,
) -> Result<Connection, Failure> {
    let (handler, events) = (RequestHandler::new(&spec.client)?, Events::default());
    let transport = Interceptor::new(channel, events.clone(), probe_wait);
    let service = serve_client_with_lifecycle(handler.clone(), transport, mode).await?;
    let session = ClientSession::new(service.peer().clone(), handler, events);
    // The offer is the latest revision that the dialect speaks, though rmcp knows later ones.
    match session.revision().filter(|it| it.has_initialize() && it.as_str() > spec.client.protocol.as_str()) {
        Some(later) => Err(Failure::UnsupportedVersion(later.as_str().to_owned())),
        None => Ok(Connection { session, service, child: None }),
    }
}

async fn initialize(spec: &ServerSpec, channel: Box<dyn Channel>) -> Result<Connection, Failure> {
    handshake(spec, channel, ClientLifecycleMode::Initialize, None).await
}

async fn discover(spec: &ServerSpec, channel: Box<dyn Channel>) -> Result<Connection, Failure> {
    handshake(spec, channel, ClientLifecycleMode::Discover { preferred_versions: vec![MODERN] }, None).await
}

/// Whether the refusal of `initialize` shows a modern server, which must have missed the probe's deadline.
fn was_only_slow(failure: &Failure) -> bool {
    matches!(failure, Failure::Rejected { code, .. } if ErrorCode(*code) == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION)
}

/// The probe never takes more than half of the budget, so that the fall-back has time too.
fn probe_wait(spec: &ServerSpec, budget: Duration) -> Option<Duration> {
    spec.discover.map(|wait| wait.min(budget / 2))
}

/// Whether a probe that ended in `failure` could have met a server that only knows `initialize`.
fn may_be_legacy(failure: &Failure) -> bool {
    match failure {
        Failure::Rejected { code, .. } => {
            ![ErrorCode::HEADER_MISMATCH, ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY].contains(&ErrorCode(*code))
        }
        Failure::UnsupportedVersion(offered) => ProtocolVersion::KNOWN_VERSIONS
            .iter()
            .any(|known| known.has_initialize() && offered.contains(known.as_str())),
        Failure::Http { status, .. } => *status != 401,
        Failure::Closed | Failure::TimedOut(_) | Failure::Protocol(_) => true,
        _ => false,
    }
}

async fn over_http(spec: &ServerSpec, endpoint: Arc<Endpoint>) -> Result<Connection, Failure> {
    let open = || http::open(endpoint.clone(), spec.budgets.startup);
    if let Some(wait) = probe_wait(spec, spec.budgets.startup) {
        match within(wait, discover(spec, open())).await {
            Err(failure) if may_be_legacy(&failure) => {}
            outcome => return outcome,
        }
    }
    match initialize(spec, open()).await {
        Err(failure) if spec.discover.is_some() && was_only_slow(&failure) => discover(spec, open()).await,
        outcome => outcome,
    }
}

async fn over_stdio(spec: &ServerSpec, stdio: &Stdio) -> Result<Connection, StartFailure> {
    let mut failures = Vec::new();
    let mut spoke = false;
    let mut last_child: Option<Child> = None;
    for attempt in &stdio.attempts {
        if attempt.only_after_timeouts && !failures.iter().all(|failure| matches!(failure, Failure::TimedOut(_))) {
            continue;
        }
        // One process at a time: with many slow servers, overlapping ones would use up the host's file descriptors.
        if let Some(earlier) = last_child.take() {
            earlier.stop().await;
        }
        let budget = attempt.budget.map_or(spec.budgets.startup, |budget| budget.min(spec.budgets.startup));
        let started = start_child(spec, stdio, attempt.framing, probe_wait(spec, budget), &mut last_child);
        let failure = match within(budget, started).await {
            Ok(connection) => return Ok(Connection { child: last_child, ..connection }),
            Err(failure) => failure,
        };
        spoke |= last_child.as_ref().is_some_and(Child::spoke);
        if !could_be_framing(&failure) {
            failures = vec![failure];
            break;
        }
        failures.push(failure);
    }
    let stderr = match &mut last_child {
        Some(child) => child.stderr_tail(stdio).await,
        None => String::new(),
    };
    Err(StartFailure { failure: overall_failure(failures, spoke), stderr })
}

/// One attempt. The process is left in `child`, so that it can be asked about a failure or a timeout.
async fn start_child(
    spec: &ServerSpec,
    stdio: &Stdio,
    framing: Framing,
    probe_wait: Option<Duration>,
    child: &mut Option<Child>,
) -> Result<Connection, Failure> {
    let mut spawn = || {
        let (spawned, channel) = Child::spawn(stdio, framing)?;
        *child = Some(spawned);
        Ok::<_, Failure>(channel)
    };
    if probe_wait.is_some() {
        // `Auto` falls back on the same process after an error or silence. Only one that the probe broke is replaced.
        let mode = ClientLifecycleMode::Auto { preferred_versions: vec![MODERN], legacy_version: None };
        match handshake(spec, spawn()?, mode, probe_wait).await {
            Err(failure) if was_only_slow(&failure) => return discover(spec, spawn()?).await,
            Err(failure) if !matches!(failure, Failure::Rejected { .. }) && may_be_legacy(&failure) => {}
            outcome => return outcome,
        }
    }
    initialize(spec, spawn()?).await
}

fn could_be_framing(failure: &Failure) -> bool {
    match failure {
        Failure::Rejected { code, .. } => ErrorCode(*code) == ErrorCode::PARSE_ERROR,
        Failure::Closed | Failure::TimedOut(_) | Failure::Protocol(_) => true,
        _ => false,
    }
}

/// A server that was silent and failed the same way every time has a fault that no framing explains.
fn overall_failure(mut failures: Vec<Failure>, spoke: bool) -> Failure {
    let Some(last) = failures.pop() else { return Failure::Framing };
    let alike = failures.iter().all(|earlier| std::mem::discriminant(earlier) == std::mem::discriminant(&last));
    if failures.is_empty() || (alike && !spoke) { last } else { Failure::Framing }
}
