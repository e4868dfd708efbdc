//! One turn: ask the model, approve and run its calls, and repeat until it answers in text.

use std::collections::HashSet;
use std::io::{self, IsTerminal};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::connections::{CallError, ConnectionManager, Tool};
use crate::json::Json;
use crate::model::{
    Message, Model, ModelError, Offered, Purpose, Reply, Request, ToolCall, ToolDefinition, ToolResult,
};
use crate::naming::{Catalog, Naming, Registered, ToolNames};
use crate::output::{Block, Output};
use crate::schema;

/// A line for each call in the message, so that a person sees what runs. A script on a pipe gets only the answer.
pub fn call_notices(message: &Message) -> Vec<String> {
    match message {
        Message::Assistant { calls, .. } if io::stdout().is_terminal() => {
            calls.iter().map(|call| format!("Calling {}", call.name)).collect()
        }
        _ => Vec::new(),
    }
}

/// The history and the tool names, which are all that a resumed session needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub history: Vec<Message>,
    pub names: ToolNames,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Offer {
    Loaded,
    /// Callable, but shown to the model only once a [`Block::ToolReference`] has named it.
    Deferred,
    /// Neither shown nor callable.
    Hidden,
}

/// A dialect's part in a turn.
pub trait Policy {
    /// Decides on a call, asking the person if the rules say so. The error is the text that the model gets.
    async fn approve(&self, call: &ToolCall, tool: &Registered) -> Result<(), String>;

    fn offer(&self, _tool: &Registered) -> Offer {
        Offer::Loaded
    }

    /// The host's own tools, whose calls need no approval.
    fn builtins(&self, catalog: &Catalog) -> Vec<ToolDefinition>;

    async fn run_builtin(&self, call: &ToolCall, catalog: &Catalog) -> Output;

    /// Text for the model, placed before the last prompt of each request.
    fn reminder(&self, _catalog: &Catalog) -> Option<String> {
        None
    }

    fn unknown_tool(&self, name: &str) -> String;

    fn call_failed(&self, tool: &Registered, error: &CallError) -> String;

    /// Sees each of the model's messages and each set of results, as they happen.
    fn observe(&self, _message: &Message) {}
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TurnError {
    #[error(transparent)]
    Model(#[from] ModelError),
    #[error("the model was still calling tools after {0} steps")]
    TooManySteps(usize),
}

#[derive(Debug, Clone, Copy)]
pub struct Turn<'a> {
    pub connections: &'a ConnectionManager,
    pub naming: &'a Naming,
    pub model: &'a Model,
    pub max_steps: usize,
}

/// How one call of the model is to be answered.
enum Plan<'a> {
    Refuse(String),
    Builtin,
    Call(&'a Registered, &'a Json),
}

impl Turn<'_> {
    /// The model's final text. Servers that are still starting are not waited for; their tools join when they can.
    ///
    /// Dropping the future interrupts the turn: calls are cancelled, and the history stays valid.
    pub async fn run(
        &self,
        conversation: &mut Conversation,
        prompt: &str,
        policy: &impl Policy,
    ) -> Result<String, TurnError> {
        let Conversation { history, names } = conversation;
        self.connections.expire_lists(history.is_empty());
        history.push(Message::User(prompt.to_owned()));
        for _ in 0..self.max_steps {
            self.connections.up_to_date().await;
            let catalog = Catalog::new(&self.connections.servers(), self.naming, names);
            let builtins = policy.builtins(&catalog);
            let tools = offered(&catalog, history, policy);
            let request = Request {
                history,
                reminder: policy.reminder(&catalog),
                builtins: &builtins,
                tools,
                catalog: &catalog,
                purpose: Purpose::Turn,
            };
            let Reply { text, mut calls } = self.model.ask(&request).await?;
            for call in &mut calls {
                if let Some(tool) = catalog.find(&call.name) {
                    call.name.clone_from(&tool.id);
                }
            }
            policy.observe(history.push_mut(Message::Assistant { text: text.clone(), calls: calls.clone() }));
            if calls.is_empty() {
                return Ok(text);
            }

            // Every call has a result in the history from the start, whenever the turn is dropped.
            let interrupted = |call: &ToolCall| ToolResult {
                call_id: call.id.clone(),
                name: call.name.clone(),
                output: Output::error("the call was interrupted"),
            };
            let message = history.push_mut(Message::Results(calls.iter().map(interrupted).collect()));
            if let Message::Results(results) = message {
                self.run_calls(&calls, results, &catalog, &builtins, policy).await;
            }
            policy.observe(message);
        }
        Err(TurnError::TooManySteps(self.max_steps))
    }

    /// Approves one by one, since a person can answer only one question at a time, then runs all at once.
    async fn run_calls(
        &self,
        calls: &[ToolCall],
        results: &mut [ToolResult],
        catalog: &Catalog,
        builtins: &[ToolDefinition],
        policy: &impl Policy,
    ) {
        let running = FuturesUnordered::new();
        for (call, result) in calls.iter().zip(results) {
            let plan = plan(call, catalog, builtins, policy).await;
            running.push(async move {
                result.output = match plan {
                    Plan::Refuse(reason) => Output::error(reason),
                    Plan::Builtin => policy.run_builtin(call, catalog).await,
                    Plan::Call(tool, arguments) => {
                        match self.connections.call_tool(&tool.server, &tool.tool.name, arguments.clone()).await {
                            Ok(result) => checked(&tool.tool, &result),
                            Err(error) => Output::error(policy.call_failed(tool, &error)),
                        }
                    }
                };
            });
        }
        running.collect::<()>().await;
    }
}

async fn plan<'a>(
    call: &'a ToolCall,
    catalog: &'a Catalog,
    builtins: &[ToolDefinition],
    policy: &impl Policy,
) -> Plan<'a> {
    let Some(arguments) = call.arguments.as_object() else {
        return Plan::Refuse("the arguments are not a JSON object".to_owned());
    };
    match catalog.find(&call.name).filter(|tool| policy.offer(tool) != Offer::Hidden) {
        Some(tool) => policy.approve(call, tool).await.map_or_else(Plan::Refuse, |()| Plan::Call(tool, arguments)),
        None if builtins.iter().any(|builtin| builtin.name == call.name) => Plan::Builtin,
        None => Plan::Refuse(policy.unknown_tool(&call.name)),
    }
}

/// The result, unless it claims success with data that breaks the tool's own schema.
fn checked(tool: &Tool, result: &Value) -> Output {
    let promised =
        tool.output_schema.as_ref().zip(result.get("structuredContent")).filter(|_| result["isError"] != true);
    match promised.and_then(|(schema, data)| schema::violation(schema, data)) {
        Some(violation) => Output::error(format!("the result does not match the tool's output schema: {violation}")),
        None => Output::of_tool(result),
    }
}

fn offered<'a>(catalog: &'a Catalog, history: &[Message], policy: &impl Policy) -> Vec<Offered<'a>> {
    let results = history.iter().flat_map(|message| match message {
        Message::Results(results) => results.as_slice(),
        _ => &[],
    });
    let found: HashSet<&str> = (results.flat_map(|result| &result.output.blocks))
        .filter_map(|block| match block {
            Block::ToolReference(id) => Some(id.as_str()),
            _ => None,
        })
        .collect();
    let offer = |tool: &'a Registered| match policy.offer(tool) {
        Offer::Loaded => Some(Offered { tool, deferred: false }),
        Offer::Deferred => found.contains(tool.id.as_str()).then_some(Offered { tool, deferred: true }),
        Offer::Hidden => None,
    };
    catalog.tools().iter().filter_map(offer).collect()
}
