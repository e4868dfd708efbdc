//! How failures and the inventory read.

use super::config::entry::ServerConfig;
use crate::connections::{CallError, Status};
use crate::failure::Failure;

/// What `/mcp` shows of a server.
pub struct Row<'a> {
    pub entry: &'a ServerConfig,
    pub status: &'static str,
    pub tools: Vec<String>,
    pub error: Option<String>,
}

pub fn startup_failure(server: &str, failure: &Failure) -> String {
    match failure {
        Failure::CommandNotFound(_) => "the configured command is unavailable.".to_owned(),
        Failure::Spawn(_) | Failure::Unreachable(_) | Failure::InvalidUrl => {
            "the process could not be started or the server could not be reached.".to_owned()
        }
        Failure::Closed => "the transport closed unexpectedly.".to_owned(),
        Failure::TimedOut(_) => "the startup operation timed out.".to_owned(),
        Failure::Framing => "message framing could not be negotiated.".to_owned(),
        Failure::NeedsSignIn { .. } => format!("it {}", sign_in(server, "restart")),
        other => format!("initialization failed: {other}."),
    }
}

/// What the model is told when a call, read or fetch brings no result.
pub fn call_failure(server: &str, error: &CallError) -> String {
    match error {
        CallError::Failed(Failure::TimedOut(_)) => "tool timed out".to_owned(),
        CallError::Failed(Failure::NeedsSignIn { .. }) | CallError::NotConnected(Status::NeedsSignIn) => {
            format!("MCP server `{server}` {}", sign_in(server, "try again"))
        }
        other => format!("MCP server `{server}` failed: {other}"),
    }
}

fn sign_in(server: &str, then: &str) -> String {
    format!("requires an OAuth sign-in; run `muse mcp login {server}` and {then}.")
}

/// The lines of `/mcp`.
pub fn inventory<'a>(problem: Option<&str>, rows: impl Iterator<Item = Row<'a>>) -> Vec<String> {
    let field = |label: &str, value: &str| format!("{label:<10}{value}");
    let mut lines = Vec::from_iter(problem.map(|problem| field("ERROR", problem)));
    for Row { entry, status, tools, error } in rows {
        if !lines.is_empty() {
            lines.push(String::new());
        }
        lines.extend([field("SERVER", &entry.name), field("STATUS", status)]);
        lines.extend(entry.required.then(|| field("REQUIRED", "yes")));
        lines.push(field("TOOLS", &if tools.is_empty() { "(none)".to_owned() } else { tools.join(", ") }));
        lines.extend(error.map(|error| field("ERROR", &error)));
    }
    if lines.is_empty() {
        lines.push("No MCP servers configured.".to_owned());
    }
    lines
}
