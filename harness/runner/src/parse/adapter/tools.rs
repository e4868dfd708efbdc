//! The `[tools]` table of an adapter: how a model reaches what the host does not offer directly.

use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::Arc;

use hostcheck_mocks::access::{self, Access, HostCall};
use hostcheck_mocks::{Call, Listing};
use regex_lite::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::parse::expression::Expression;
use crate::parse::key_path::{KeyPath, Mistake, require};
use crate::parse::template::{braced, fill_json, names_in};

/// How a model reaches what the host does not offer directly.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    /// The stages of a search for the tools that the host defers.
    pub search: Vec<SearchStage>,
    pub code: Option<Code>,
    pub delegate: Option<Delegate>,
    pub resources: Resources,
    /// The call with which a turn must end, whenever the host offers its tool.
    pub finish: Option<Finish>,
    /// Matches a passage that takes back the tools which it names, although requests still list them.
    pub withdrawn: Option<Expression>,
    /// A request whose latest messages match one of these is a side request.
    pub asides: Vec<Expression>,
}

/// One call of the host's tool search.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchStage {
    pub tool: String,
    /// With `{{names}}`.
    pub arguments: Value,
    /// Finds what to search for: in the request at the first stage, and later in the results of the stage before.
    pub names: Option<Expression>,
    /// Joins the names into one string. Without it they are a list.
    pub separator: Option<String>,
    /// The most names that one call may hold.
    pub batch: Option<NonZeroUsize>,
    /// The host names every tool that it defers, so there is nothing to find when it names none.
    #[serde(default)]
    pub only_announced: bool,
}

/// The host's tool that runs code, in which MCP tools are functions.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Code {
    pub tool: String,
    /// With `{{name}}` and `{{arguments}}`.
    pub arguments: Value,
    /// Matches each function that the host describes, with the groups `name`, `description` and `schema`.
    pub definition: Expression,
}

/// The host's tool that starts a sub-agent.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Delegate {
    pub tool: String,
    /// With `{{task}}`.
    pub arguments: Value,
    /// The call returns before the sub-agent has finished.
    #[serde(default)]
    pub background: bool,
    pub finish: Option<Finish>,
}

/// The call with which a conversation must end, in place of a final text.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Finish {
    pub tool: String,
    pub arguments: Value,
}

/// The host's tools for a server's resources.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Resources {
    /// With `{{server}}` and `{{uri}}`.
    pub read: Option<ResourceTool>,
    /// With `{{server}}`.
    pub list: Option<ResourceTool>,
    /// For a host that does not show templates with `list`.
    pub templates: Option<ResourceTool>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResourceTool {
    pub tool: String,
    pub arguments: Value,
}

impl Resources {
    /// A `read` or a `list` as a call of the host's tool. The error is the key that the adapter lacks.
    pub fn spell_out(&self, call: &Call, server: &str) -> Result<Call, &'static str> {
        let tool = match call.list {
            None => self.read.as_ref().ok_or("tools.resources.read"),
            Some(Listing::Resources) => self.list.as_ref().ok_or("tools.resources.list"),
            Some(Listing::Templates) => self.templates.as_ref().or(self.list.as_ref()).ok_or("tools.resources.list"),
        }?;
        let values = [("server", server.into()), ("uri", call.read.as_deref().into())];
        let arguments = (host_call(&tool.tool, &tool.arguments).arguments)(&values);
        Ok(Call { name: Some(tool.tool.clone()), arguments: Some(arguments), ..call.clone() })
    }

    fn check(&self, at: &KeyPath) -> Result<(), Mistake> {
        if let Some(read) = &self.read {
            check_arguments(&read.arguments, &["server", "uri"], &["uri"], &at.key("read"))?;
        }
        for (key, tool) in [("list", &self.list), ("templates", &self.templates)] {
            tool.iter().try_for_each(|tool| check_arguments(&tool.arguments, &["server"], &[], &at.key(key)))?;
        }
        Ok(())
    }
}

impl Tools {
    pub fn check(&self) -> Result<(), Mistake> {
        let at = KeyPath::of("tools");
        for (index, stage) in self.search.iter().enumerate() {
            let needed: &[&str] = if stage.names.is_some() { &["names"] } else { &[] };
            check_arguments(&stage.arguments, &["names"], needed, &at.key("search").index(index))?;
        }
        if let Some(code) = &self.code {
            let (at, both) = (at.key("code"), ["name", "arguments"]);
            check_arguments(&code.arguments, &both, &both, &at)?;
            for group in ["name", "description"] {
                let is_there = code.definition.capture_names().any(|name| name == Some(group));
                require(is_there, &at.key("definition"), &format!("it needs a group `(?<{group}>...)`"))?;
            }
        }
        self.resources.check(&at.key("resources"))?;
        self.finish.iter().try_for_each(|finish| check_arguments(&finish.arguments, &[], &[], &at.key("finish")))?;
        let Some(delegate) = &self.delegate else { return Ok(()) };
        let at = at.key("delegate");
        check_arguments(&delegate.arguments, &["task"], &["task"], &at)?;
        delegate.finish.iter().try_for_each(|finish| check_arguments(&finish.arguments, &[], &[], &at.key("finish")))
    }

    /// In the terms of the scripted model.
    pub fn access(&self) -> Access {
        let stage = |stage: &SearchStage| access::SearchStage {
            call: host_call(&stage.tool, &stage.arguments),
            names: stage.names.as_deref().cloned(),
            separator: stage.separator.clone(),
            batch: stage.batch.map_or(usize::MAX, NonZeroUsize::get),
            only_announced: stage.only_announced,
        };
        let code = |code: &Code| access::Code {
            call: host_call(&code.tool, &code.arguments),
            definition: Regex::clone(&code.definition),
        };
        let finish = |finish: &Finish| host_call(&finish.tool, &finish.arguments);
        let delegation = |delegate: &Delegate| access::Delegation {
            call: host_call(&delegate.tool, &delegate.arguments),
            background: delegate.background,
            finish: delegate.finish.as_ref().map(finish),
        };
        Access {
            search: self.search.iter().map(stage).collect(),
            code: self.code.as_ref().map(code),
            delegation: self.delegate.as_ref().map(delegation),
            finish: self.finish.as_ref().map(finish),
            withdrawn: self.withdrawn.as_deref().cloned(),
            asides: self.asides.iter().map(|aside| Regex::clone(aside)).collect(),
        }
    }
}

fn check_arguments(arguments: &Value, valid: &[&str], needed: &[&str], at: &KeyPath) -> Result<(), Mistake> {
    let (used, at) = (names_in(arguments), at.key("arguments"));
    for name in &used {
        require(valid.contains(&name.as_str()), &at, &format!("there is no placeholder `{name}` here"))?;
    }
    let is_used = |name: &str| used.iter().any(|used| used == name);
    needed.iter().try_for_each(|name| require(is_used(name), &at, &format!("they must hold {}", braced(name))))
}

fn host_call(tool: &str, template: &Value) -> HostCall {
    let template = template.clone();
    let arguments = move |values: &[(&str, Value)]| {
        let mut value =
            |name: &str| Ok::<_, Infallible>(values.iter().find(|(it, _)| *it == name).map(|(_, it)| it.clone()));
        let Ok(filled) = fill_json(&template, &mut value);
        filled.unwrap_or_else(|| json!({}))
    };
    HostCall { tool: tool.to_owned(), arguments: Arc::new(arguments) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_hold_the_placeholders_of_their_table_and_no_others() {
        for (table, cause) in [
            ("search = [{ tool = 's', names = 'x', arguments.query = 'all' }]", "they must hold {{names}}"),
            ("search = [{ tool = 's', arguments.query = '{{task}}' }]", "there is no placeholder `task` here"),
            ("resources.read = { tool = 'r', arguments.server = '{{server}}' }", "they must hold {{uri}}"),
            ("resources.list = { tool = 'l', arguments.of = '{{uri}}' }", "there is no placeholder `uri` here"),
            ("delegate = { tool = 'd', arguments.prompt = 'go' }", "they must hold {{task}}"),
            (
                "code = { tool = 'c', arguments = '{{name}}({{arguments}})', definition = '(?<name>x)' }",
                "it needs a group `(?<description>...)`",
            ),
        ] {
            assert_eq!(toml::from_str::<Tools>(table).unwrap().check().unwrap_err().1, cause);
        }
    }

    #[test]
    fn templates_are_listed_with_the_resources_unless_they_have_a_tool() {
        let resources: Resources = toml::from_str("list = { tool = 'ls', arguments.of = '{{server}}' }").unwrap();
        let call = resources.spell_out(&Call { list: Some(Listing::Templates), ..Call::default() }, "docs").unwrap();
        assert_eq!((call.name.as_deref(), call.arguments), (Some("ls"), Some(json!({ "of": "docs" }))));
        let read = Call { read: Some("docs://guide".into()), ..Call::default() };
        assert_eq!(resources.spell_out(&read, "docs").unwrap_err(), "tools.resources.read");
    }

    #[test]
    fn arguments_are_json_within_code_and_are_not_filled_again() {
        let call = host_call("run", &json!({ "code": "{{name}}({{arguments}})", "raw": "{{arguments}}" }));
        let filled = (call.arguments)(&[("name", json!("f")), ("arguments", json!({ "a": "{{name}}" }))]);
        assert_eq!(filled, json!({ "code": r#"f({"a":"{{name}}"})"#, "raw": { "a": "{{name}}" } }));
    }
}
