//! Clients for the two model APIs, over server-sent events.

mod anthropic;
mod endpoint;
mod responses;
mod types;

pub use self::endpoint::{Api, Model};
pub use self::types::{Message, ModelError, ToolCall, ToolDefinition, ToolResult};
pub(crate) use self::types::{Offered, Reply, Request};

impl Model {
    pub(crate) async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        match self.api {
            Api::Anthropic => anthropic::ask(self, request).await,
            Api::Responses { builtin_namespace } => responses::ask(self, builtin_namespace, request).await,
        }
    }
}
