//! A server's request for a completion from the host's model. Only text is served, and no tools.

#![expect(deprecated, reason = "2026-07-28 deprecates sampling, and still specifies it")]

use std::fmt;
use std::sync::Arc;

use futures::future::BoxFuture;
use rmcp::model::{CreateMessageRequestParams, ErrorData, Role};
use serde::Deserialize;
use serde_json::{Value, json};

pub struct Prompt {
    pub messages: Vec<(Role, String)>,
    pub max_tokens: u32,
}

type Complete = dyn Fn(Prompt) -> BoxFuture<'static, Result<String, String>> + Send + Sync;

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
        let text = (self.complete)(prompt).await.map_err(|cause| ErrorData::internal_error(cause, None))?;
        Ok(json!({ "role": "assistant", "content": { "type": "text", "text": text }, "model": self.model }))
    }
}

fn prompt(params: &Value) -> Result<Prompt, String> {
    let request = CreateMessageRequestParams::deserialize(params).map_err(|error| error.to_string())?;
    if request.tools.is_some() || request.tool_choice.is_some() {
        return Err("sampling with tools was not declared".to_owned());
    }
    let mut messages = Vec::new();
    for message in request.messages {
        let texts = message.content.iter().map(|block| block.as_text().map(|block| block.text.as_str()));
        let texts: Vec<_> = texts.collect::<Option<_>>().ok_or("a message holds something other than text")?;
        messages.push((message.role.clone(), texts.join("\n")));
    }
    Ok(Prompt { messages, max_tokens: request.max_tokens })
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
