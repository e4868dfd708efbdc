//! What is known about a server at one moment.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use crate::failure::Failure;
use crate::json::Json;
use crate::{kept, schema};

#[derive(Debug, Clone, PartialEq)]
pub struct ServerSnapshot {
    pub name: String,
    pub status: Status,
    pub info: Option<ServerInfo>,
    /// Whether it declares resources. It may have templates and list none.
    pub has_resources: bool,
    /// The three lists are kept while a lost connection may come back.
    pub tools: Vec<Arc<Tool>>,
    pub resources: Vec<Resource>,
    pub prompts: Vec<Prompt>,
    /// Since 2026-07-28, how long each list stays fresh.
    pub lifetimes: BTreeMap<List, Lifetime>,
    /// The first list that a connected server failed to give.
    pub list_failure: Option<(List, Failure)>,
    /// One sentence for each tool definition that could not be used.
    pub skipped_tools: Vec<String>,
    /// The end of the child's stderr, once it has failed or closed.
    pub stderr: String,
}

impl ServerSnapshot {
    /// A server of which only the status is known.
    pub fn new(name: impl Into<String>, status: Status) -> Self {
        Self {
            name: name.into(),
            status,
            info: None,
            has_resources: false,
            tools: Vec::new(),
            resources: Vec::new(),
            prompts: Vec::new(),
            lifetimes: BTreeMap::new(),
            list_failure: None,
            skipped_tools: Vec::new(),
            stderr: String::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Status {
    #[error("starting")]
    Starting,
    #[error("connected")]
    Connected,
    #[error("reconnecting")]
    Reconnecting,
    #[error("unavailable: {0}")]
    Failed(Failure),
    #[error("waiting for a sign-in")]
    NeedsSignIn,
    /// It was connected, and the connection was lost.
    #[error("closed")]
    Closed,
    /// The host switched it off.
    #[error("stopped")]
    Stopped,
    /// The host gave up on its start.
    #[error("interrupted")]
    Interrupted,
}

impl Status {
    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Starting | Self::Reconnecting)
    }
}

/// Why a tool call, resource read or prompt fetch gave no result.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    #[error("no such server")]
    UnknownServer,
    #[error("the server is {0}")]
    NotConnected(Status),
    #[error("timed out after {0:?} without progress")]
    Idle(Duration),
    #[error(transparent)]
    Failed(#[from] Failure),
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ServerInfo {
    pub name: String,
    pub version: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Lifetime {
    pub received: Instant,
    pub ttl: Duration,
}

impl Lifetime {
    /// A list that has no time to live still serves the first turn, for which it was fetched.
    pub(super) fn has_expired(&self, is_first_turn: bool) -> bool {
        self.received.elapsed() >= self.ttl && !(is_first_turn && self.ttl.is_zero())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum List {
    Tools,
    Resources,
    Prompts,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: Option<String>,
    /// The server's schema, adapted where a model API would refuse it.
    pub input_schema: Json,
    pub output_schema: Option<Value>,
    /// Whether the server set `readOnlyHint`.
    pub read_only: bool,
    pub requires_task: bool,
    pub meta: Json,
}

impl Tool {
    /// Only a name is needed: a definition that is odd in any other way still gives a usable tool.
    pub(super) fn parse(name: String, mut definition: Json) -> Self {
        let mut object = |key| match definition.remove(key) {
            Some(Value::Object(object)) => object,
            _ => Json::new(),
        };
        let (input_schema, annotations, meta) = (object("inputSchema"), object("annotations"), object("_meta"));
        Self {
            name,
            description: definition.get("description").and_then(Value::as_str).map(str::to_owned),
            input_schema: schema::for_models(input_schema),
            output_schema: definition.remove("outputSchema"),
            read_only: annotations.get("readOnlyHint") == Some(&Value::Bool(true)),
            requires_task: meta.get(kept::EXECUTION).is_some_and(|it| it["taskSupport"] == "required"),
            meta,
        }
    }

    /// MCP Apps lets a server keep a tool for its user interface alone.
    pub(super) fn is_for_model(&self) -> bool {
        let visibility = self.meta.get("ui").and_then(|ui| ui["visibility"].as_array());
        visibility.is_none_or(|callers| callers.contains(&"model".into()))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub uri: String,
    #[serde(default)]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mime_type: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct Prompt {
    pub name: String,
    pub description: Option<String>,
    #[serde(default)]
    pub arguments: Vec<PromptArgument>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
pub struct PromptArgument {
    pub name: String,
    #[serde(default)]
    pub required: bool,
}
