//! What is sent to a model and what comes back, whatever its API.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::failure::Failure;
use crate::json::Json;
use crate::naming::{Catalog, Registered};
use crate::output::Output;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(String),
    Assistant { text: String, calls: Vec<ToolCall> },
    Results(Vec<ToolResult>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    /// The id of a registered tool; otherwise the name that the model used.
    pub name: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub output: Output,
}

/// One of the host's own tools.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    pub input_schema: Json,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    #[error("the model request failed: {0}")]
    Request(#[from] Failure),
    #[error("the model reported an error: {0}")]
    Reported(String),
    #[error("the model's reply could not be read: {0}")]
    Unreadable(String),
}

/// Everything that one request shows the model.
pub(crate) struct Request<'a> {
    pub(crate) history: &'a [Message],
    /// Shown just before the last prompt.
    pub(crate) reminder: Option<String>,
    pub(crate) builtins: &'a [ToolDefinition],
    pub(crate) tools: Vec<Offered<'a>>,
    pub(crate) catalog: &'a Catalog,
    pub(crate) purpose: Purpose,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Turn,
    /// A completion for a server. Its tools take the place of the host's own.
    Sampling {
        max_tokens: u32,
        /// Without one, the request has no list of tools.
        tool_choice: Option<ToolChoice>,
    },
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ToolChoice {
    Auto,
    Required,
    None,
}

pub(crate) struct Offered<'a> {
    pub(crate) tool: &'a Registered,
    /// Offered only because a tool search found it.
    pub(crate) deferred: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
}

impl Request<'_> {
    /// Each message, with the reminder beside the last prompt.
    pub(super) fn messages(&self) -> impl Iterator<Item = (&Message, Option<&str>)> {
        let last_prompt = self.history.iter().rposition(|message| matches!(message, Message::User(_)));
        let reminder = move |index| self.reminder.as_deref().filter(|_| Some(index) == last_prompt);
        self.history.iter().enumerate().map(move |(index, message)| (message, reminder(index)))
    }
}
