//! The dialect's part in a turn: approving calls, and the built-in tools that reach resources and prompts.

use std::cell::RefCell;
use std::collections::HashSet;

use serde::Deserialize;
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use super::approval::{Effect, Mode, Rules};
use super::console::say;
use super::wording::call_failure;
use crate::connections::{CallError, ConnectionManager};
use crate::json::Json;
use crate::model::{Message, ToolCall, ToolDefinition};
use crate::naming::{Catalog, Registered};
use crate::output::Output;
use crate::turn::{Policy, call_notices};

const READ_RESOURCE: &str = "read_mcp_resource";
const GET_PROMPT: &str = "get_mcp_prompt";

/// A call that waits for a person's answer.
pub struct Question {
    pub call: ToolCall,
    pub reply: oneshot::Sender<Answer>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    AllowOnce,
    AllowSession,
    Abort,
}

pub struct Approvals {
    /// `None` turns approval off, rules included.
    mode: Option<Mode>,
    /// `None` where there is no one to ask.
    questions: Option<mpsc::UnboundedSender<Question>>,
    allowed_for_session: RefCell<HashSet<String>>,
}

impl Approvals {
    pub fn new(mode: Option<Mode>, questions: Option<mpsc::UnboundedSender<Question>>) -> Self {
        Self { mode, questions, allowed_for_session: RefCell::default() }
    }

    async fn ask(&self, call: &ToolCall) -> Result<(), &'static str> {
        if self.allowed_for_session.borrow().contains(&call.name) {
            return Ok(());
        }
        let questions = self.questions.as_ref().ok_or("it needs approval, and a headless run cannot ask")?;
        let (reply, answer) = oneshot::channel();
        // A question that is not delivered, or not answered, drops `reply`.
        let _ = questions.send(Question { call: call.clone(), reply });
        match answer.await {
            Ok(Answer::AllowOnce) => {}
            Ok(Answer::AllowSession) => drop(self.allowed_for_session.borrow_mut().insert(call.name.clone())),
            Ok(Answer::Abort) | Err(_) => return Err("the user did not approve it"),
        }
        Ok(())
    }
}

pub struct Tools<'a> {
    pub connections: &'a ConnectionManager,
    pub rules: &'a Rules,
    pub approvals: &'a Approvals,
}

#[derive(Deserialize)]
struct ReadResource {
    server: String,
    uri: String,
}

#[derive(Deserialize)]
struct GetPrompt {
    server: String,
    name: String,
    #[serde(default)]
    arguments: Json,
}

impl Tools<'_> {
    async fn builtin(&self, call: &ToolCall) -> Result<Output, String> {
        let invalid = |error| format!("invalid arguments for `{}`: {error}", call.name);
        if call.name == READ_RESOURCE {
            let ReadResource { server, uri } = Deserialize::deserialize(&call.arguments).map_err(invalid)?;
            let result = self.connections.read_resource(&server, &uri).await;
            Ok(Output::of_resource(&result.map_err(|error| call_failure(&server, &error))?))
        } else {
            let GetPrompt { server, name, arguments } = Deserialize::deserialize(&call.arguments).map_err(invalid)?;
            let result = self.connections.get_prompt(&server, &name, arguments).await;
            Ok(Output::of_prompt(&result.map_err(|error| call_failure(&server, &error))?))
        }
    }
}

impl Policy for Tools<'_> {
    async fn approve(&self, call: &ToolCall, tool: &Registered) -> Result<(), String> {
        let Some(mode) = self.approvals.mode else { return Ok(()) };
        let verdict = match self.rules.effect(mode, &tool.id, tool.tool.read_only) {
            Effect::Allow => Ok(()),
            Effect::Prompt => self.approvals.ask(call).await,
            Effect::Deny => Err("the approval policy denies it"),
        };
        verdict.map_err(|cause| format!("`{}` was not run: {cause}", tool.id))
    }

    fn builtins(&self, _: &Catalog) -> Vec<ToolDefinition> {
        let (mut resources, mut prompts) = (Vec::new(), Vec::new());
        for server in self.connections.servers() {
            resources.extend(server.resources.iter().map(|it| json!({ "server": server.name, "uri": it.uri })));
            if server.has_resources && server.resources.is_empty() {
                resources.push(json!({ "server": server.name }));
            }
            prompts.extend(server.prompts.iter().map(|it| json!({ "server": server.name, "name": it.name })));
        }
        let text = json!({ "type": "string" });
        let read = json!({ "server": text, "uri": text });
        let get = json!({ "server": text, "name": text, "arguments": { "type": "object" } });
        [(READ_RESOURCE, "Reads an MCP resource", resources, read), (GET_PROMPT, "Fetches an MCP prompt", prompts, get)]
            .into_iter()
            .filter(|(_, _, listed, _)| !listed.is_empty())
            .map(|(name, purpose, listed, properties)| ToolDefinition {
                name: name.to_owned(),
                description: format!("{purpose}. Available: {}", json!(listed)),
                input_schema: Json::from_iter([("type".into(), "object".into()), ("properties".into(), properties)]),
            })
            .collect()
    }

    async fn run_builtin(&self, call: &ToolCall, _: &Catalog) -> Output {
        self.builtin(call).await.unwrap_or_else(Output::error)
    }

    fn unknown_tool(&self, name: &str) -> String {
        format!("tool unavailable: unknown tool `{name}`")
    }

    fn call_failed(&self, tool: &Registered, error: &CallError) -> String {
        call_failure(&tool.server, error)
    }

    fn observe(&self, message: &Message) {
        if self.approvals.questions.is_some() {
            call_notices(message).iter().for_each(say);
        }
    }
}
