//! The servers of one session: how each is started, and how its startup ended.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use super::child_env::{Platform, child_env};
use super::config::entry::{Framing, ServerConfig, Transport};
use super::environment::Environment;
use super::host::Host;
use super::oauth::credential;
use super::wording::{self, Row};
use crate::connections::{ConnectionManager, List, ServerSnapshot, Status};
use crate::failure::Failure;
use crate::spec::{self, Attempt, Budgets, Client, Remote, ServerSpec};

const PROBE: Duration = Duration::from_secs(5);
const METHOD_NOT_FOUND: i32 = -32601;

pub struct Servers {
    pub connections: ConnectionManager,
    entries: Vec<ServerConfig>,
    /// The reason for each server that did not start. Set once, when startup ends.
    failures: OnceCell<HashMap<String, String>>,
}

impl Servers {
    /// Starts the host's servers, and the session's `own`, in the background.
    pub fn start(host: &Host, own: &[ServerConfig], session_id: &str, cwd: &Path) -> Self {
        let own = if host.problem.is_some() { &[] } else { own };
        let (connections, mut entries) = (ConnectionManager::default(), Vec::new());
        for (group, signs_in) in [(&host.configured[..], true), (&host.approved[..], false), (own, false)] {
            for entry in group.iter().filter(|entry| entry.enabled) {
                connections.add(server_spec(entry, signs_in, session_id, cwd, host.environment));
            }
            entries.extend_from_slice(group);
        }
        Self { connections, entries, failures: OnceCell::new() }
    }

    /// Waits for startup to end, and says which servers it left unavailable, and why.
    pub async fn unavailable(&self) -> Vec<(&ServerConfig, &str)> {
        if self.failures.get().is_none() {
            self.connections.settled(None, |_| true).await;
            let servers = self.connections.servers();
            let failures = servers.iter().filter_map(|server| Some((server.name.clone(), failure(server)?)));
            self.failures.get_or_init(|| failures.collect());
            // The core keeps a server connected when only a list failed.
            for server in servers.iter().filter(|server| failed_list(server).is_some()) {
                self.connections.stop(&server.name).await;
            }
        }
        self.entries.iter().filter_map(|entry| Some((entry, self.startup_failure(entry)?.as_str()))).collect()
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.entries.iter().map(|entry| {
            let Some(server) = self.connections.server(&entry.name) else {
                return Row { entry, status: "stopped", tools: Vec::new(), error: None };
            };
            let error = self.startup_failure(entry).cloned().or_else(|| failure(&server));
            let status = match server.status {
                Status::Starting => "starting",
                Status::Reconnecting => "reconnecting",
                Status::Interrupted => "interrupted",
                Status::Closed => "closed",
                Status::Connected if error.is_none() => "connected",
                // Only a server whose list failed is ever stopped while its session lasts.
                Status::Connected | Status::Stopped | Status::Failed(_) | Status::NeedsSignIn => "failed",
            };
            Row { entry, status, tools: server.tools.iter().map(|tool| tool.name.clone()).collect(), error }
        })
    }

    fn startup_failure(&self, entry: &ServerConfig) -> Option<&String> {
        self.failures.get()?.get(&entry.name)
    }
}

fn failure(server: &ServerSnapshot) -> Option<String> {
    match &server.status {
        Status::Failed(failure) => Some(wording::startup_failure(&server.name, failure)),
        Status::NeedsSignIn => Some(wording::startup_failure(&server.name, &Failure::NeedsSignIn { scope: None })),
        Status::Interrupted => Some("the startup was interrupted.".to_owned()),
        _ => failed_list(server).map(|failure| wording::startup_failure(&server.name, failure)),
    }
}

/// A server that declines to list its resources or prompts, or has no such method, is still of use.
fn failed_list(server: &ServerSnapshot) -> Option<&Failure> {
    match server.list_failure.as_ref()? {
        (List::Resources | List::Prompts, Failure::Rejected { .. }) => None,
        (List::Tools, Failure::Rejected { code: METHOD_NOT_FOUND, .. }) => None,
        (_, failure) => Some(failure),
    }
}

fn server_spec(
    entry: &ServerConfig,
    signs_in: bool,
    session_id: &str,
    cwd: &Path,
    environment: &Environment,
) -> ServerSpec {
    let transport = match &entry.transport {
        Transport::Stdio(program) => spec::Transport::Stdio(spec::Stdio {
            command: program.command.clone(),
            args: program.args.clone(),
            env: child_env(Platform::CURRENT, &environment.places.variables, &program.env, session_id),
            cwd: program.cwd.as_ref().map_or_else(|| cwd.to_owned(), |configured| cwd.join(configured)),
            attempts: attempts(program.framing),
        }),
        Transport::Http { url, headers } => spec::Transport::Http(Remote {
            headers: headers.clone(),
            credential: signs_in.then(|| credential(&entry.name, environment)),
            ..Remote::new(url)
        }),
    };
    let client = Client { protocol: "2025-06-18".to_owned(), ..Client::new("hostcheck-engine-muse", "1.3.0") };
    let budgets = Budgets { startup: entry.startup_timeout, call: Some(entry.tool_timeout), idle: None };
    ServerSpec { budgets, ..ServerSpec::new(&entry.name, transport, client) }
}

fn attempts(framing: Framing) -> Vec<Attempt> {
    let content_length = Attempt { framing: spec::Framing::ContentLength, ..Attempt::LINES };
    match framing {
        Framing::LineDelimitedJson => vec![Attempt::LINES],
        Framing::ContentLength => vec![content_length],
        Framing::Auto => vec![
            Attempt { budget: Some(PROBE), ..Attempt::LINES },
            Attempt { budget: Some(PROBE), ..content_length },
            Attempt { only_after_timeouts: true, ..Attempt::LINES },
        ],
    }
}
