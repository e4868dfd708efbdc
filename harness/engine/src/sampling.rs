//! A server's request for a completion from the host's model. Text and tools are served, and no media.

#![expect(deprecated, reason = "2026-07-28 deprecates sampling, and still specifies it")]

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use futures::future::BoxFuture;
use rmcp::model::{
    CreateMessageRequestParams, ErrorData, Role, SamplingMessage, SamplingMessageContentBlock as Content, Tool,
    ToolChoiceMode, ToolResultContent, ToolUseContent,
};
use serde::Deserialize;
use serde_json::{Value, json};

pub struct Prompt {
    pub messages: Vec<Said>,
    pub max_tokens: u32,
    pub tools: Vec<Tool>,
    pub tool_choice: ToolChoiceMode,
}

/// A message of a valid request.
pub enum Said {
    User(String),
    Assistant(Completion),
    Results(Vec<ToolResultContent>),
}

pub struct Completion {
    pub text: String,
    pub calls: Vec<ToolUseContent>,
}

type Complete = dyn Fn(Prompt) -> BoxFuture<'static, Result<Completion, String>> + Send + Sync;

/// The model that serves such requests.
#[derive(Clone)]
pub struct Sampler {
    pub model: String,
    pub complete: Arc<Complete>,
}

impl Sampler {
    /// The result of `sampling/createMessage`.
    pub(crate) async fn answer(&self, params: &Value) -> Result<Value, ErrorData> {
        let prompt = prompt(params).map_err(|problem| ErrorData::invalid_params(problem, None))?;
        let completion = (self.complete)(prompt).await.map_err(|cause| ErrorData::internal_error(cause, None))?;
        let (content, reason) = match completion {
            Completion { text, calls } if calls.is_empty() => (json!(Content::text(text)), "endTurn"),
            Completion { text, calls } => {
                let said = (!text.is_empty()).then(|| Content::text(text));
                (json!(Vec::from_iter(said.into_iter().chain(calls.into_iter().map(Content::ToolUse)))), "toolUse")
            }
        };
        Ok(json!({ "role": "assistant", "content": content, "model": self.model, "stopReason": reason }))
    }
}

fn prompt(params: &Value) -> Result<Prompt, String> {
    let request = CreateMessageRequestParams::deserialize(params).map_err(|error| error.to_string())?;
    let messages: Vec<_> = request.messages.iter().map(said).collect::<Result<_, _>>()?;
    if !answers_each_call(&messages) {
        return Err("each use of a tool needs its result in the next message".to_owned());
    }
    let tool_choice = request.tool_choice.and_then(|choice| choice.mode).unwrap_or_default();
    Ok(Prompt { messages, max_tokens: request.max_tokens, tools: request.tools.unwrap_or_default(), tool_choice })
}

fn said(message: &SamplingMessage) -> Result<Said, &'static str> {
    let (mut texts, mut calls, mut results) = (Vec::new(), Vec::new(), Vec::new());
    for block in message.content.iter() {
        match (block, &message.role) {
            (Content::Text(block), _) => texts.push(block.text.as_str()),
            (Content::ToolUse(call), Role::Assistant) => calls.push(call.clone()),
            (Content::ToolResult(result), Role::User) => results.push(result.clone()),
            _ => return Err("a message holds media, or content that does not suit its role"),
        }
    }
    match message.role {
        Role::Assistant => Ok(Said::Assistant(Completion { text: texts.join("\n"), calls })),
        Role::User if results.is_empty() => Ok(Said::User(texts.join("\n"))),
        Role::User if texts.is_empty() => Ok(Said::Results(results)),
        Role::User => Err("a message mixes the results of tools with other content"),
    }
}

fn answers_each_call(messages: &[Said]) -> bool {
    let mut open = BTreeSet::new();
    for message in messages {
        let (answered, made) = match message {
            Said::User(_) => Default::default(),
            Said::Assistant(said) => (BTreeSet::new(), said.calls.iter().map(|call| &call.id).collect()),
            Said::Results(results) => (results.iter().map(|result| &result.tool_use_id).collect(), BTreeSet::new()),
        };
        if std::mem::replace(&mut open, made) != answered {
            return false;
        }
    }
    open.is_empty()
}

impl fmt::Debug for Sampler {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Sampler({})", self.model)
    }
}

impl PartialEq for Sampler {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.complete, &other.complete)
    }
}
