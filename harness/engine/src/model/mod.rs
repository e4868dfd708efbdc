//! Clients for the two model APIs, over server-sent events.

mod anthropic;
mod completion;
mod endpoint;
mod responses;
mod types;

use std::sync::Arc;

pub use self::endpoint::{Api, Model};
pub use self::types::{Message, ModelError, ToolCall, ToolDefinition, ToolResult};
pub(crate) use self::types::{Offered, Purpose, Reply, Request};
use crate::naming::Catalog;
use crate::sampling::{Completion, Prompt, Sampler};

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

    async fn complete(self, prompt: Prompt) -> Result<Completion, String> {
        let (history, tools, purpose) = completion::request_parts(prompt);
        let request = Request {
            history: &history,
            reminder: None,
            builtins: &tools,
            tools: Vec::new(),
            catalog: &Catalog::default(),
            purpose,
        };
        self.ask(&request).await.map(completion::of_reply).map_err(|error| error.to_string())
    }
}
