//! What the model is offered in a turn, and the built-in tools.

use serde::Deserialize;
use serde_json::{Value, json};

use super::config::precedence::Config;
use super::config::settings::Permissions;
use super::host::Host;
use super::permissions::{Access, Approver, access};
use crate::connections::{CallError, ConnectionManager, Status};
use crate::failure::Failure;
use crate::model::{Message, ToolCall, ToolDefinition};
use crate::naming::{Catalog, Registered};
use crate::output::{Block, Output};
use crate::turn::{Offer, Policy};

const SEARCH: &str = "ToolSearch";
const LIST_RESOURCES: &str = "ListMcpResourcesTool";
const READ_RESOURCE: &str = "ReadMcpResourceTool";
/// The `_meta` key with which a server's author asks for a tool to be loaded upfront.
const AUTHOR_MARK: &str = "anthropic/alwaysLoad";

pub struct Tools<'a> {
    config: &'a Config,
    permissions: &'a Permissions,
    connections: &'a ConnectionManager,
    approver: Approver<'a>,
    observe: &'a dyn Fn(&Message),
    defers: bool,
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments")]
enum Builtin {
    #[serde(rename = "ToolSearch")]
    Search { query: String },
    #[serde(rename = "ListMcpResourcesTool")]
    ListResources { server: Option<String> },
    #[serde(rename = "ReadMcpResourceTool")]
    ReadResource { server: String, uri: String },
}

impl<'a> Tools<'a> {
    pub fn new(
        host: &Host,
        config: &'a Config,
        permissions: &'a Permissions,
        connections: &'a ConnectionManager,
        approver: Approver<'a>,
        observe: &'a dyn Fn(&Message),
    ) -> Self {
        Self {
            config,
            permissions,
            connections,
            approver,
            observe,
            defers: host.var("ENABLE_TOOL_SEARCH") != Some("false"),
        }
    }

    fn access(&self, tool: &Registered) -> Access {
        access(&self.config.servers[&tool.server], self.permissions, tool)
    }

    fn deferred<'c>(&self, catalog: &'c Catalog) -> Vec<&'c Registered> {
        catalog.tools().iter().filter(|tool| matches!(self.offer(tool), Offer::Deferred)).collect()
    }

    fn search(&self, query: &str, catalog: &Catalog) -> Output {
        let matches = |tool: &&Registered| match query.strip_prefix("select:") {
            Some(names) => names.split(',').any(|name| name.trim() == tool.id),
            None => {
                let text =
                    format!("{} {}", tool.id, tool.tool.description.as_deref().unwrap_or_default()).to_lowercase();
                query.to_lowercase().split_whitespace().any(|word| text.contains(word))
            }
        };
        let found = self.deferred(catalog).into_iter().filter(matches);
        let blocks: Vec<_> = found.map(|tool| Block::ToolReference(tool.id.clone())).collect();
        if blocks.is_empty() {
            Output::text("No matching deferred tools found")
        } else {
            Output { blocks, is_error: false }
        }
    }
}

impl Policy for Tools<'_> {
    async fn approve(&self, call: &ToolCall, tool: &Registered) -> Result<(), String> {
        match self.access(tool) {
            Access::Allowed => Ok(()),
            Access::Ask => self.approver.ask(self.connections, call).await,
            Access::Denied | Access::Hidden => Err(format!("Permission to use {} has been denied.", tool.id)),
        }
    }

    fn offer(&self, tool: &Registered) -> Offer {
        let marked = tool.tool.meta.get(AUTHOR_MARK) == Some(&Value::Bool(true));
        let upfront = self.config.servers[&tool.server].entry.options.always_load.unwrap_or(marked);
        match self.access(tool) {
            Access::Hidden => Offer::Hidden,
            _ if self.defers && !upfront => Offer::Deferred,
            _ => Offer::Loaded,
        }
    }

    fn builtins(&self, catalog: &Catalog) -> Vec<ToolDefinition> {
        let mut tools = Vec::new();
        if !self.deferred(catalog).is_empty() {
            tools.push(definition(
                SEARCH,
                "Loads deferred tools, by keywords or by select:NAME,NAME.",
                &["query"],
                &[],
            ));
        }
        if self.connections.servers().iter().any(|server| server.has_resources) {
            tools.push(definition(LIST_RESOURCES, "Lists the resources of MCP servers.", &[], &["server"]));
            tools.push(definition(READ_RESOURCE, "Reads one resource of an MCP server.", &["server", "uri"], &[]));
        }
        tools
    }

    async fn run_builtin(&self, call: &ToolCall, catalog: &Catalog) -> Output {
        match serde_json::from_value(json!({ "name": call.name, "arguments": call.arguments })) {
            Ok(Builtin::Search { query }) => self.search(&query, catalog),
            Ok(Builtin::ListResources { server: wanted }) => {
                let mut listed = json!({});
                for server in self.connections.servers() {
                    if server.has_resources && wanted.as_ref().is_none_or(|name| *name == server.name) {
                        let templates = self.connections.resource_templates(&server.name).await;
                        listed[&server.name] = json!({ "resources": server.resources, "templates": templates });
                    }
                }
                Output::text(listed.to_string())
            }
            Ok(Builtin::ReadResource { server, uri }) => match self.connections.read_resource(&server, &uri).await {
                Ok(result) => Output::of_resource(&result),
                Err(error) => Output::error(error.to_string()),
            },
            Err(error) => Output::error(format!("Invalid input: {error}")),
        }
    }

    fn reminder(&self, catalog: &Catalog) -> Option<String> {
        let names: Vec<_> = self.deferred(catalog).iter().map(|tool| tool.id.as_str()).collect();
        (!names.is_empty())
            .then(|| format!("The following deferred tools are now available via {SEARCH}:\n{}", names.join("\n")))
    }

    fn unknown_tool(&self, name: &str) -> String {
        format!("<tool_use_error>Error: No such tool available: {name}</tool_use_error>")
    }

    fn call_failed(&self, tool: &Registered, error: &CallError) -> String {
        let subject = format!("MCP server \"{}\" tool \"{}\"", tool.server, tool.tool.name);
        match error {
            CallError::Failed(Failure::TimedOut(limit)) => format!("{subject} timed out after {limit:?}"),
            CallError::Failed(Failure::NeedsSignIn { .. }) | CallError::NotConnected(Status::NeedsSignIn) => {
                format!("{subject} needs authentication: run `claude mcp login {}`", tool.server)
            }
            other => format!("{subject} failed: {other}"),
        }
    }

    fn observe(&self, message: &Message) {
        (self.observe)(message);
    }
}

fn definition(name: &str, description: &str, required: &[&str], optional: &[&str]) -> ToolDefinition {
    let properties = required.iter().chain(optional).map(|name| (*name, json!({ "type": "string" })));
    let schema = [("type", json!("object")), ("properties", properties.collect()), ("required", json!(required))];
    ToolDefinition {
        name: name.to_owned(),
        description: description.to_owned(),
        input_schema: schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(),
    }
}
