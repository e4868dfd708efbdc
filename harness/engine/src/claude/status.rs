//! One server's state, as people and controlling programs see it.

use std::sync::Arc;

use serde_json::{Value, json};

use super::config::entry::{Entry, Target};
use super::config::layer::{ConfiguredServer, Hold};
use crate::connections::{ConnectionManager, ServerSnapshot, Status};

const MASK: &str = "[redacted]";

pub struct Row<'a> {
    pub server: &'a ConfiguredServer,
    pub live: Option<Arc<ServerSnapshot>>,
    pub state: State,
}

#[derive(Debug, PartialEq)]
pub enum State {
    Connected,
    /// Connected, but one of its lists could not be read.
    Degraded(String),
    Connecting,
    Failed(String),
    NeedsAuth,
    PendingApproval,
    Disabled,
    NotConfigured,
    NotChecked,
    InProcess,
}

impl<'a> Row<'a> {
    pub fn new(server: &'a ConfiguredServer, connections: &ConnectionManager) -> Self {
        let live = connections.server(&server.name);
        let state = match (server.hold, &live) {
            (Some(Hold::PendingApproval), _) => State::PendingApproval,
            (Some(Hold::Disabled), _) => State::Disabled,
            (Some(Hold::NotConfigured), _) => State::NotConfigured,
            (Some(Hold::UntrustedFolder), _) => State::NotChecked,
            (Some(Hold::WebSocketFragment), _) => State::Failed("a WebSocket's URL cannot have a fragment".to_owned()),
            (Some(Hold::UnsendableHeader), _) => {
                State::Failed("a header has whitespace around its name, or a character beyond Latin-1".to_owned())
            }
            (Some(Hold::OptionInHelper), _) => {
                State::Failed("headersHelper is a shell command, so it cannot refer to ${user_config.*}".to_owned())
            }
            (None, None) => State::InProcess,
            (None, Some(live)) => State::of(live),
        };
        Self { server, live, state }
    }

    pub fn tool_names(&self) -> Vec<&str> {
        self.live.iter().flat_map(|live| &live.tools).map(|tool| tool.name.as_str()).collect()
    }

    /// As in the `init` event.
    pub fn summary(&self) -> Value {
        json!({ "name": self.server.name, "status": self.state.keyword(), "source": self.server.source })
    }

    /// As in the answer to `mcp_status`.
    pub fn details(&self) -> Value {
        let mut details = self.summary();
        details["scope"] = json!(self.server.source);
        details["config"] = json!(masked(&self.server.written));
        if let Some(issue) = self.state.issue() {
            details["error"] = json!(issue);
        }
        if let Some(info) = self.live.as_ref().and_then(|live| live.info.as_ref()) {
            details["serverInfo"] = json!({ "name": info.name, "version": info.version });
            details["tools"] = self.tool_names().into_iter().map(|name| json!({ "name": name })).collect();
        }
        details
    }
}

impl State {
    fn of(live: &ServerSnapshot) -> Self {
        let failed = |reason: String| match live.stderr.lines().rfind(|line| !line.trim().is_empty()) {
            Some(last) => Self::Failed(format!("{reason} (stderr: {last})")),
            None => Self::Failed(reason),
        };
        match (&live.status, &live.list_failure) {
            (Status::Connected, None) => Self::Connected,
            (Status::Connected, Some((list, failure))) => {
                Self::Degraded(format!("{} fetch failed — {failure}", format!("{list:?}").to_lowercase()))
            }
            (Status::Starting | Status::Reconnecting, _) => Self::Connecting,
            (Status::NeedsSignIn, _) => Self::NeedsAuth,
            (Status::Failed(failure), _) => failed(failure.to_string()),
            (Status::Closed | Status::Stopped | Status::Interrupted, _) => failed("Connection closed".to_owned()),
        }
    }

    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Connected | Self::Degraded(_) => "connected",
            Self::Connecting | Self::PendingApproval | Self::NotChecked | Self::InProcess => "pending",
            Self::Failed(_) | Self::NotConfigured => "failed",
            Self::NeedsAuth => "needs-auth",
            Self::Disabled => "disabled",
        }
    }

    pub fn issue(&self) -> Option<&str> {
        match self {
            Self::Degraded(issue) | Self::Failed(issue) => Some(issue),
            _ => None,
        }
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Connected => f.write_str("✔ Connected"),
            Self::Degraded(issue) => write!(f, "! Connected · {issue}"),
            Self::Connecting => f.write_str("… Connecting"),
            Self::Failed(issue) => write!(f, "✘ Failed to connect — {issue}"),
            Self::NeedsAuth => f.write_str("! Needs authentication"),
            Self::PendingApproval => f.write_str("⏸ Pending approval (approve via /mcp enable)"),
            Self::Disabled => f.write_str("⊘ Disabled for this project (re-enable via /mcp enable)"),
            Self::NotConfigured => f.write_str("- Not configured"),
            Self::NotChecked => f.write_str("- Not checked, since this folder is not trusted"),
            Self::InProcess => f.write_str("- Served by the SDK host"),
        }
    }
}

/// The entry without the values that may be secrets.
pub fn masked(entry: &Entry) -> Entry {
    let mut entry = entry.clone();
    let secrets: Vec<_> = match &mut entry.target {
        Target::Process(process) => process.env.values_mut().collect(),
        Target::Remote(remote) => {
            remote.headers.values_mut().chain(remote.ide.as_mut().and_then(|ide| ide.auth_token.as_mut())).collect()
        }
        Target::InProcess(_) => Vec::new(),
    };
    secrets.into_iter().for_each(|secret| *secret = MASK.to_owned());
    entry
}
