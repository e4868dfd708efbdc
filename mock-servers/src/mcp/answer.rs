//! What a well-behaved server answers.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::message::*;
use super::server::McpServer;
use super::session::Session;
use super::task::Task;
use crate::marker;
use crate::script::action::Action;
use crate::script::catalogue::{ListedTool, Omitted, Prompt, Resource, fits_template};
use crate::script::log::Level;
use crate::script::revision::{has_tasks, is_modern};
use crate::script::settings::Settings;
use crate::script::task::{TaskOptions, TaskSupport};
use crate::script::text::Tokens;
use crate::util::object;

/// The most values that one answer to `completion/complete` may hold.
const MAX_COMPLETIONS: usize = 100;

/// Whether a message is served by the rules of 2026-07-28.
pub fn is_modern_message(script: &Settings, message: &Message) -> bool {
    let stated = message.meta(META_VERSION).and_then(Value::as_str);
    let states_modern = stated.is_some_and(|version| is_modern(version) || !script.versions().contains(&version));
    script.speaks_modern() && (states_modern || message.is("server/discover") || !script.speaks_legacy())
}

/// Why a modern server cannot serve a request at all.
pub fn modern_error(script: &Settings, request: &Message) -> Option<RpcError> {
    let supported = script.versions();
    let unsupported = |requested: &Value| RpcError {
        code: UNSUPPORTED_VERSION,
        message: format!("Unsupported protocol version; this server speaks {}", supported.join(", ")),
        data: Some(json!({ "supported": supported, "requested": requested })),
    };
    let declared = request.meta(META_CAPABILITIES).is_some_and(Value::is_object);
    match request.meta(META_VERSION).and_then(Value::as_str) {
        None if request.is("initialize") => Some(unsupported(&request.params()["protocolVersion"])),
        Some(version) if !is_modern(version) || !supported.contains(&version) => Some(unsupported(&version.into())),
        Some(_) if declared => None,
        _ => {
            Some(RpcError::new(INVALID_PARAMS, "`_meta` must state the protocol version and the client's capabilities"))
        }
    }
}

pub fn text_result(text: String) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

pub struct Responder<'a> {
    pub server: &'a McpServer,
    pub session: &'a Session,
    pub request: &'a Message,
    pub modern: bool,
    pub tokens: Tokens<'a>,
}

impl Responder<'_> {
    fn script(&self) -> &Settings {
        &self.server.script
    }

    fn mock(&self) -> &str {
        &self.server.name
    }

    pub fn usual(&self) -> Result<Value, RpcError> {
        let (script, method) = (self.script(), self.request.method().unwrap_or_default());
        let opening = matches!(method, "initialize" | "ping" | "server/discover");
        if script.require_initialize && !self.modern && !opening && self.session.state().version.is_none() {
            return Err(RpcError::new(INVALID_REQUEST, "The session is not initialized"));
        }
        let has = |capability| self.implied_capabilities().contains_key(capability) || self.declares(capability);
        let params = self.request.params();
        match method {
            "initialize" if !self.modern => Ok(self.initialize()),
            "server/discover" if self.modern => {
                Ok(self.with_capabilities(json!({ "supportedVersions": script.versions(), "capabilities": null })))
            }
            "ping" if !self.modern => Ok(json!({})),
            "logging/setLevel" if !self.modern && has("logging") => self.set_log_level(),
            "completion/complete" if has("completions") => Ok(self.suggest()),
            "tools/list" if has("tools") => {
                self.page("tools", &self.server.state().tools, |tool| self.define_tool(tool))
            }
            "tools/call" if has("tools") => self.call_tool(),
            "tasks/get" if self.runs_tasks() => Ok(self.server.state().task(params)?.poll(&self.tokens)),
            "tasks/cancel" if self.runs_tasks() => self.server.state().task(params)?.cancel(),
            "tasks/result" if self.runs_tasks() && !self.modern => self.server.state().task(params)?.outcome(),
            "tasks/list" if self.runs_tasks() && !self.modern => {
                let state = self.server.state();
                let kept = Vec::from_iter(state.tasks.iter().filter(|task| !task.is_forgotten()));
                self.page("tasks", &kept, |task| task.listed())
            }
            "tasks/update" if self.runs_tasks() && self.modern => {
                Ok(self.server.state().task(params)?.update(&params["inputResponses"]))
            }
            "resources/list" if has("resources") => {
                self.page("resources", &script.resources, |resource| self.with_icons(define_resource(resource)))
            }
            "resources/templates/list" if has("resources") => {
                let define = |template: &String| json!({ "uriTemplate": template, "name": template });
                self.page("resourceTemplates", &script.resource_templates, define)
            }
            "resources/read" if has("resources") => self.read_resource(),
            "resources/subscribe" | "resources/unsubscribe" if !self.modern && has("resources") => Ok(json!({})),
            "prompts/list" if has("prompts") => self.page("prompts", &script.prompts, |p| self.define_prompt(p)),
            "prompts/get" if has("prompts") => self.get_prompt(),
            _ => Err(RpcError::new(METHOD_NOT_FOUND, "Method not found")),
        }
    }

    /// Adds what 2026-07-28 demands of a result, unless the script gave it.
    pub fn complete(&self, mut result: Value) -> Value {
        let Some(members) = result.as_object_mut().filter(|_| self.modern) else { return result };
        let method = self.request.method().unwrap_or_default();
        let cacheable = method.ends_with("/list") || matches!(method, "server/discover" | "resources/read");
        if members.entry("resultType").or_insert("complete".into()) == "complete" && cacheable {
            let hints = self.script().cache;
            if !hints.omit_ttl {
                members.entry("ttlMs").or_insert(hints.ttl_ms.into());
            }
            members.entry("cacheScope").or_insert(json!(hints.scope));
        }
        members.entry("_meta").or_insert_with(|| json!({ META_SERVER: self.server_info() }));
        result
    }

    fn server_info(&self) -> Value {
        let name = self.script().server_name.as_deref().unwrap_or(self.mock());
        self.with_icons(json!({ "name": name, "version": "1.0.0" }))
    }

    fn with_icons(&self, mut definition: Value) -> Value {
        let icons = &self.script().icons;
        if !icons.is_empty() {
            definition["icons"] = icons.iter().map(|uri| json!({ "src": self.tokens.text(uri) })).collect();
        }
        definition
    }

    fn runs_tasks(&self) -> bool {
        self.script().every_tool().any(|tool| tool.task.is_some())
    }

    fn declares(&self, capability: &str) -> bool {
        self.script().capabilities.as_ref().is_some_and(|declared| declared.get(capability).is_some())
    }

    fn implied_capabilities(&self) -> Map<String, Value> {
        let script = self.script();
        let resources = !script.resources.is_empty() || !script.resource_templates.is_empty();
        let prompts = !script.prompts.is_empty();
        let tools = !(resources || prompts) || script.every_tool().next().is_some();
        let lists = [("tools", tools), ("resources", resources), ("prompts", prompts)];
        let lists = lists.into_iter().filter(|list| list.1).map(|list| (list.0, json!({ "listChanged": true })));
        let tasks = self.runs_tasks().then(|| match self.modern {
            true => ("extensions", json!({ TASKS_EXTENSION: {} })),
            false => ("tasks", json!({ "list": {}, "cancel": {}, "requests": { "tools": { "call": {} } } })),
        });
        let logs = script.actions().any(|action| matches!(action, Action::Log(_)));
        let utilities = [("completions", !script.completions.is_empty()), ("logging", logs)];
        let utilities = utilities.into_iter().filter(|utility| utility.1).map(|utility| (utility.0, json!({})));
        lists.chain(tasks).chain(utilities).map(|(name, settings)| (name.to_owned(), settings)).collect()
    }

    fn with_capabilities(&self, mut result: Value) -> Value {
        let script = self.script();
        result["capabilities"] = script.capabilities.clone().unwrap_or_else(|| self.implied_capabilities().into());
        if let Some(instructions) = &script.instructions {
            result["instructions"] = self.tokens.text(instructions).into();
        }
        result
    }

    fn initialize(&self) -> Value {
        let requested = &self.request.params()["protocolVersion"];
        let legacy: Vec<_> = self.script().versions().into_iter().filter(|version| !is_modern(version)).collect();
        let version = legacy.iter().find(|version| requested == *version).or(legacy.first());
        self.with_capabilities(
            json!({ "protocolVersion": version, "capabilities": null, "serverInfo": self.server_info() }),
        )
    }

    fn page<T>(&self, key: &str, items: &[T], define: impl Fn(&T) -> Value) -> Result<Value, RpcError> {
        let script = self.script();
        let mut pages = items.chunks(script.page_size.map_or(usize::MAX, usize::from));
        let cursor =
            |page: usize| script.cursors.get(page - 1).cloned().unwrap_or_else(|| format!("page-{}", page + 1));
        let page = match self.request.params()["cursor"].as_str() {
            None => 0,
            Some(given) => {
                let numbered = || given.strip_prefix("page-")?.parse::<usize>().ok()?.checked_sub(1);
                let page = script.cursors.iter().position(|own| own == given).map(|at| at + 1).or_else(numbered);
                page.filter(|page| (1..pages.len()).contains(page) && cursor(*page) == given)
                    .ok_or_else(|| RpcError::new(INVALID_PARAMS, "Unknown cursor"))?
            }
        };
        let listed = pages.nth(page).unwrap_or_default().iter().map(define).collect();
        let mut result = object([(key, Some(listed))]);
        if pages.len() > 0 {
            result["nextCursor"] = cursor(page + 1).into();
        }
        Ok(result)
    }

    fn define_tool(&self, ListedTool { name, script: tool }: &ListedTool) -> Value {
        let about = tool.description.as_deref().unwrap_or("A tool of a mock server.");
        let description = format!("{} {}", marker::write(self.mock(), name), self.tokens.text(about));
        let expand = |value: &Option<Value>| value.as_ref().map(|value| self.tokens.json(value));
        let any = || json!({ "type": "object", "properties": { "text": { "type": "string" } } });
        let kept = |member, value| (!tool.omit.contains(&member)).then_some(value);
        let task = tool.task.as_ref().filter(|_| !self.modern);
        let mut definition = self.with_icons(object([
            ("name", Some(name.as_str().into())),
            ("description", kept(Omitted::Description, description.into())),
            ("inputSchema", kept(Omitted::InputSchema, expand(&tool.input_schema).unwrap_or_else(any))),
            ("outputSchema", expand(&tool.output_schema)),
            ("annotations", tool.read_only.map(|hint| json!({ "readOnlyHint": hint }))),
            ("execution", task.map(|task| json!({ "taskSupport": task.support }))),
            ("_meta", expand(&tool.meta)),
        ]));
        for (key, value) in &tool.extra {
            definition[key] = self.tokens.json(value);
        }
        definition
    }

    /// Names the mock and the item, and echoes the arguments.
    fn echo(&self, name: &str, verb: &str) -> String {
        let arguments = self.request.params().get("arguments").map_or("no arguments".to_owned(), Value::to_string);
        format!("{}/{name} {verb} with {arguments}", self.mock())
    }

    fn call_tool(&self) -> Result<Value, RpcError> {
        let name = self.request.params()["name"].as_str().unwrap_or_default();
        let tool = self.server.state().tools.iter().find(|tool| tool.name == name).map(|tool| tool.script.clone());
        let tool = tool.ok_or_else(|| RpcError::new(INVALID_PARAMS, format!("Unknown tool: {name}")))?;
        let result = match (&tool.result, &tool.text) {
            (Some(result), _) => self.tokens.json(result),
            (_, Some(text)) => text_result(self.tokens.text(text)),
            _ => text_result(self.echo(name, "called")),
        };
        match &tool.task {
            Some(options) => self.run_as_task(options, result),
            None => Ok(result),
        }
    }

    /// Begins a task if the host asks for one, or has declared the extension.
    fn run_as_task(&self, options: &TaskOptions, result: Value) -> Result<Value, RpcError> {
        let is_accepted = if self.modern {
            self.request.meta(META_CAPABILITIES).is_some_and(|it| it["extensions"].get(TASKS_EXTENSION).is_some())
        } else if self.session.state().version.as_deref().is_some_and(has_tasks) {
            self.request.params()["task"].is_object()
        } else {
            return Ok(result);
        };
        const REFUSAL: &str = "This tool runs only as a task";
        match options.support {
            _ if is_accepted => {
                let tasks = &mut self.server.state().tasks;
                let task = Task::new(tasks.len() + 1, options, self.modern, result);
                Ok(tasks.push_mut(task).created())
            }
            TaskSupport::Optional => Ok(result),
            TaskSupport::Required if self.modern => {
                let data = json!({ "requiredCapabilities": { "extensions": { TASKS_EXTENSION: {} } } });
                Err(RpcError { data: Some(data), ..RpcError::new(MISSING_CAPABILITY, REFUSAL) })
            }
            TaskSupport::Required => Err(RpcError::new(METHOD_NOT_FOUND, REFUSAL)),
        }
    }

    fn read_resource(&self) -> Result<Value, RpcError> {
        let uri = self.request.params()["uri"].as_str().unwrap_or_default();
        let from_template = Resource { uri: uri.to_owned(), name: None, mime_type: None, text: None, blob: None };
        let fits = self.script().resource_templates.iter().any(|template| fits_template(template, uri));
        let listed = self.script().resources.iter().map(|resource| &resource.0).find(|resource| resource.uri == uri);
        let Some(resource) = listed.or(fits.then_some(&from_template)) else {
            let code = if self.modern { INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
            return Err(RpcError { data: Some(json!({ "uri": uri })), ..RpcError::new(code, "Resource not found") });
        };
        let content = match (&resource.blob, &resource.text) {
            (Some(blob), _) => ("blob", Some(blob.as_str().into())),
            (_, Some(text)) => ("text", Some(self.tokens.text(text).into())),
            _ => ("text", Some(format!("{}/{uri} read", self.mock()).into())),
        };
        Ok(json!({ "contents": [object([("uri", Some(uri.into())), mime_type(resource), content])] }))
    }

    fn set_log_level(&self) -> Result<Value, RpcError> {
        let level = Level::deserialize(&self.request.params()["level"]);
        self.session.state().log_level = Some(level.map_err(|_| RpcError::new(INVALID_PARAMS, "Unknown log level"))?);
        Ok(json!({}))
    }

    /// The argument's values that begin with what has been typed.
    fn suggest(&self) -> Value {
        let argument = &self.request.params()["argument"];
        let [name, typed] = ["name", "value"].map(|key| argument[key].as_str().unwrap_or_default());
        let known = self.script().completions.get(name).into_iter().flatten();
        let fitting: Vec<_> = known.filter(|value| value.starts_with(typed)).collect();
        let (total, values) = (fitting.len(), &fitting[..fitting.len().min(MAX_COMPLETIONS)]);
        json!({ "completion": { "values": values, "total": total, "hasMore": total > values.len() } })
    }

    fn define_prompt(&self, prompt: &Prompt) -> Value {
        let arguments: Vec<_> = prompt.arguments.iter().map(|name| json!({ "name": name })).collect();
        let description = self.tokens.text(prompt.description.as_deref().unwrap_or("A prompt of a mock server."));
        self.with_icons(json!({ "name": prompt.name, "description": description, "arguments": arguments }))
    }

    fn get_prompt(&self) -> Result<Value, RpcError> {
        let name = self.request.params()["name"].as_str().unwrap_or_default();
        let prompt = self.script().prompts.iter().find(|prompt| prompt.name == name);
        let prompt = prompt.ok_or_else(|| RpcError::new(INVALID_PARAMS, format!("Unknown prompt: {name}")))?;
        let text = prompt.text.as_ref().map_or_else(|| self.echo(name, "fetched"), |text| self.tokens.text(text));
        Ok(json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": text } }] }))
    }
}

fn define_resource(resource: &Resource) -> Value {
    object([
        ("uri", Some(resource.uri.as_str().into())),
        ("name", Some(resource.name.as_deref().unwrap_or(&resource.uri).into())),
        ("description", Some("A resource of a mock server.".into())),
        mime_type(resource),
    ])
}

fn mime_type(resource: &Resource) -> (&'static str, Option<Value>) {
    ("mimeType", resource.mime_type.as_deref().map(Value::from))
}
