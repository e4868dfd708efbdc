//! The lines of `--input-format stream-json`, and the answers to its control requests.

use serde::Deserialize;
use serde_json::{Value, json};

use super::config::source::Source;
use super::error::Error;
use super::session::Session;
use crate::json::Json;

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Line {
    User {
        message: UserMessage,
    },
    /// The request is parsed later, so that a bad one is answered under its id.
    ControlRequest {
        request_id: String,
        request: Value,
    },
}

#[derive(Deserialize)]
pub struct UserMessage {
    content: Content,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Content {
    Text(String),
    Blocks(Vec<TextBlock>),
}

#[derive(Deserialize)]
struct TextBlock {
    text: String,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case", rename_all_fields = "camelCase")]
enum Request {
    Initialize,
    Interrupt,
    McpStatus,
    McpSetServers { servers: Json },
    McpToggle { server_name: String, enabled: bool },
    McpReconnect { server_name: String },
    ReloadPlugins,
}

impl Line {
    pub fn is_interrupt(&self) -> bool {
        matches!(self, Self::ControlRequest { request, .. } if matches!(Request::deserialize(request), Ok(Request::Interrupt)))
    }
}

impl UserMessage {
    pub fn into_text(self) -> String {
        match self.content {
            Content::Text(text) => text,
            Content::Blocks(blocks) => blocks.into_iter().map(|block| block.text).collect::<Vec<_>>().join("\n"),
        }
    }
}

pub async fn answer(session: &mut Session, id: &str, request: Value) -> Value {
    let response = match handle(session, request).await {
        Ok(response) => json!({ "subtype": "success", "request_id": id, "response": response }),
        Err(error) => json!({ "subtype": "error", "request_id": id, "error": error.to_string() }),
    };
    json!({ "type": "control_response", "response": response })
}

async fn handle(session: &mut Session, request: Value) -> Result<Value, Error> {
    match serde_json::from_value(request).map_err(|error| format!("Invalid control request: {error}"))? {
        Request::Initialize | Request::Interrupt => {}
        Request::McpStatus => {
            session.wait_for_startup().await;
            return Ok(json!({ "mcpServers": Value::from_iter(session.rows().map(|row| row.details())) }));
        }
        Request::McpSetServers { servers } => return set_servers(session, servers).await,
        Request::McpToggle { server_name, enabled } => session.toggle(&server_name, enabled).await?,
        Request::McpReconnect { server_name } => session.reconnect(&server_name).await?,
        Request::ReloadPlugins => {
            session.reload().await?;
            session.connections.settled(None, |_| true).await;
        }
    }
    Ok(json!({}))
}

/// Replaces the servers of the previous such request.
async fn set_servers(session: &mut Session, servers: Json) -> Result<Value, Error> {
    session.host.refuse_if_managed("set MCP servers")?;
    let before = std::mem::replace(&mut session.host.given.set_servers, servers);
    session.reload().await?;
    let after = &session.host.given.set_servers;
    session.connections.settled(None, |name| after.contains_key(name)).await;

    let mut errors = Json::new();
    for diagnostic in &session.config.diagnostics {
        if let Some(name) = diagnostic.server.as_ref().filter(|name| after.contains_key(*name))
            && diagnostic.origin.source == Source::Session
            && diagnostic.problem.skips_entry()
        {
            errors.insert(name.clone(), json!(diagnostic.problem.to_string()));
        }
    }
    let added: Vec<_> =
        after.keys().filter(|name| !before.contains_key(*name) && !errors.contains_key(*name)).collect();
    let removed: Vec<_> = before.keys().filter(|name| !after.contains_key(*name)).collect();
    for row in session.rows().filter(|row| after.contains_key(&row.server.name)) {
        errors.extend(row.state.issue().map(|issue| (row.server.name.clone(), json!(issue))));
    }
    Ok(json!({ "added": added, "removed": removed, "errors": errors }))
}
