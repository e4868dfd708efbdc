//! Whether a tool may run, and who is asked.

use serde::Deserialize;
use serde_json::json;

use super::config::entry::{Policy, ToolPermission};
use super::config::layer::ConfiguredServer;
use super::config::settings::Permissions;
use super::config::source::Source;
use super::console::print_prompt;
use crate::connections::ConnectionManager;
use crate::json::Json;
use crate::model::ToolCall;
use crate::naming::Registered;
use crate::output::Output;
use crate::terminal::Input;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Hidden,
    Denied,
    Ask,
    Allowed,
}

pub enum Approver<'a> {
    Nobody,
    Person(&'a Input),
    /// `--permission-prompt-tool`
    Tool(Registered),
}

#[derive(Deserialize)]
#[serde(tag = "behavior", rename_all = "lowercase")]
enum Answer {
    Allow,
    Deny { message: String },
}

/// The strictest of everything that names the tool; with nothing, ask.
pub fn access(server: &ConfiguredServer, permissions: &Permissions, tool: &Registered) -> Access {
    let options = &server.entry.options;
    let permission = options.tool_permissions.get(&tool.tool.name).copied();
    // A shared file must not be able to approve its own tools.
    let policies =
        options.tools.iter().filter(|policy| server.source == Source::Session && policy.name == tool.tool.name);
    let policy = |wanted| policies.clone().any(|policy| policy.permission_policy == Some(wanted));
    if permission == Some(ToolPermission::Blocked) || permissions.deny.matches(tool) {
        Access::Hidden
    } else if policy(Policy::Deny) {
        Access::Denied
    } else if permission == Some(ToolPermission::Ask) || policy(Policy::Ask) || permissions.ask.matches(tool) {
        Access::Ask
    } else if policy(Policy::Allow) || permissions.allow.matches(tool) {
        Access::Allowed
    } else {
        Access::Ask
    }
}

impl Approver<'_> {
    /// The error is what the model is told.
    pub async fn ask(&self, connections: &ConnectionManager, call: &ToolCall) -> Result<(), String> {
        match self {
            Self::Nobody => {
                Err(format!("Claude requested permissions to use {}, but you haven't granted it yet.", call.name))
            }
            Self::Person(input) => {
                print_prompt(&format!("Allow {} {}? [y/N] ", call.name, call.arguments));
                let yes = input.line().await.is_some_and(|answer| matches!(answer.trim(), "y" | "yes"));
                yes.then_some(()).ok_or_else(|| format!("The user declined the call to {}.", call.name))
            }
            Self::Tool(approver) => {
                let question = [
                    ("tool_name", json!(call.name)),
                    ("input", json!(call.arguments)),
                    ("tool_use_id", json!(call.id)),
                ];
                let question: Json = question.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
                let result = connections.call_tool(&approver.server, &approver.tool.name, question).await;
                let result = result.map_err(|error| format!("The permission prompt tool failed: {error}"))?;
                match serde_json::from_str(&Output::of_tool(&result).to_text()) {
                    Ok(Answer::Allow) => Ok(()),
                    Ok(Answer::Deny { message }) => Err(message),
                    Err(error) => Err(format!("The permission prompt tool gave no valid answer: {error}")),
                }
            }
        }
    }
}
