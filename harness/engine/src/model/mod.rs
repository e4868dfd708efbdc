//! Clients for the two model APIs, over server-sent events.

mod anthropic;
mod endpoint;
mod responses;
mod types;

use std::sync::Arc;

use rmcp::model::Role;

pub use self::endpoint::{Api, Model};
pub use self::types::{Message, ModelError, ToolCall, ToolDefinition, ToolResult};
pub(crate) use self::types::{Offered, Purpose, Reply, Request};
use crate::naming::Catalog;
use crate::sampling::{Prompt, Sampler};

impl Model {
    pub(crate) async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        match self.api {
            Api::Anthropic => anthropic::ask(self, request).await,
            Api::Responses { builtin_namespace } => responses::ask(self, builtin_namespace, request).await,
        }
    }

    /// Serves servers' sampling requests with this model.
    pub fn sampler(self) -> Sampler {
        Sampler { model: self.name.clone(), complete: Arc::new(move |prompt| Box::pin(self.clone().complete(prompt))) }
    }

    async fn complete(self, Prompt { messages, max_tokens }: Prompt) -> Result<String, String> {
        let history = Vec::from_iter(messages.into_iter().map(|(role, text)| match role {
            Role::User => Message::User(text),
            Role::Assistant => Message::Assistant { text, calls: Vec::new() },
        }));
        let request = Request {
            history: &history,
            reminder: None,
            builtins: &[],
            tools: Vec::new(),
            catalog: &Catalog::default(),
            purpose: Purpose::Sampling { max_tokens },
        };
        self.ask(&request).await.map(|reply| reply.text).map_err(|error| error.to_string())
    }
}
