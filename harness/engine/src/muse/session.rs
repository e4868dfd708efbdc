//! One session's turns, whichever front end drives them.

use super::console::note;
use super::error::TurnFailure;
use super::host::Host;
use super::provider::Provider;
use super::record::Record;
use super::servers::Servers;
use super::tools::{Approvals, Tools};
use crate::naming::Naming;
use crate::turn::Turn;

const NAMING: Naming = Naming { prefix: "mcp__", also_kept: "", max_id: None, max_namespace: Some(31) };
const MAX_MODEL_STEPS: usize = 100;

pub struct Session<'a> {
    pub host: &'a Host<'a>,
    pub servers: Servers,
    pub approvals: Approvals,
}

impl Session<'_> {
    /// Waits for the servers, takes a turn and saves the session.
    pub async fn turn(&self, record: &mut Record, prompt: &str) -> Result<String, TurnFailure> {
        let Self { host, servers, approvals } = self;
        if let Some((server, reason)) = servers.unavailable().await.into_iter().find(|(server, _)| server.required) {
            let message = format!("Required MCP server `{}` failed during startup: {reason}", server.name);
            return Err(TurnFailure::Configuration(message));
        }
        let answer = match &host.provider {
            Provider::Echo => Ok(format!("echo: {prompt}")),
            Provider::Unconfigured => {
                return Err(TurnFailure::Configuration("no model; pass --base-url or --provider echo.".to_owned()));
            }
            Provider::Model(model) => {
                let turn =
                    Turn { connections: &servers.connections, naming: &NAMING, model, max_steps: MAX_MODEL_STEPS };
                let tools = Tools { connections: &servers.connections, rules: &host.rules, approvals };
                turn.run(&mut record.conversation, prompt, &tools).await
            }
        };
        if let Err(error) = record.save(host.environment) {
            note(format!("warning: the session was not saved: {error}"));
        }
        Ok(answer?)
    }
}
