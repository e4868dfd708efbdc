//! Checks the names that a script refers to. A rule with a mistyped name would never act, and a test would pass idly.

use std::collections::HashSet;

use super::action::Action;
use super::catalogue::{Tool, fits_template};
use super::content::Content;
use super::methods::SERVER_METHODS;
use super::rule::{Rule, Trigger};
use super::settings::{INITIAL_STATE, Settings};
use crate::util::ensure;

/// The most edits by which a name can differ from a known one and count as a typo of it.
const TYPO_DISTANCE: usize = 2;

pub fn check(script: &Settings) -> Result<(), String> {
    let names = Names::of(script);
    for rule in script.rules() {
        rule.tool.iter().try_for_each(|name| names.tool(name))?;
        rule.state.iter().try_for_each(|name| names.state(name))?;
        rule.path.iter().try_for_each(|path| names.path(path))?;
        names.params(&rule)?;
        rule.actions.iter().try_for_each(|action| names.action(action))?;
    }
    script.completions.keys().try_for_each(|name| names.argument(name))?;
    let mut scoped_tools = script.oauth.iter().flat_map(|oauth| oauth.tool_scopes.keys());
    scoped_tools.try_for_each(|name| names.tool(name)).map_err(|problem| format!("`tool_scopes`: {problem}"))
}

/// The names that a script defines.
struct Names<'a> {
    script: &'a Settings,
    /// From `tools` and `add_tools`.
    catalogue: HashSet<String>,
    /// Those, and the tools in scripted lists.
    listed: HashSet<String>,
    content: Content<'a>,
}

impl<'a> Names<'a> {
    fn of(script: &'a Settings) -> Self {
        let catalogue = script.every_tool().flat_map(Tool::names).collect();
        Self { script, catalogue, listed: script.tool_names().collect(), content: script.content() }
    }

    fn tool(&self, name: &str) -> Result<(), String> {
        // A list that is written as raw bytes may be in pieces, so its names are not known.
        let is_raw = |action: &Action| matches!(action, Action::Raw(_) | Action::RawHex(_));
        let has_raw_list = self.script.rule.iter().any(|rule| {
            matches!(&rule.on, Trigger::Method(method) if method == "tools/list")
                && rule.actions.iter().any(is_raw)
                && rule.actions.iter().any(|action| matches!(action, Action::End))
        });
        ensure(has_raw_list || self.listed.contains(name), &format!("the mock has no tool `{name}`"))
    }

    fn argument(&self, name: &str) -> Result<(), String> {
        let of_prompt = self.script.prompts.iter().any(|prompt| prompt.arguments.iter().any(|it| it == name));
        let of_template = self.script.resource_templates.iter().any(|template| template.contains(name));
        let problem = format!("`completions`: no prompt or template has an argument `{name}`");
        ensure(of_prompt || of_template || self.content.mentions(name), &problem)
    }

    fn state(&self, name: &str) -> Result<(), String> {
        let is_set = self.script.actions().any(|action| matches!(action, Action::SetState(set) if set == name));
        ensure(is_set || name == INITIAL_STATE, &format!("no rule sets the state `{name}`"))
    }

    /// A rule may serve a path of its own, so only a near miss of an OAuth endpoint is refused.
    fn path(&self, path: &str) -> Result<(), String> {
        let Some(oauth) = self.script.oauth.as_ref().filter(|_| !self.content.mentions(path)) else { return Ok(()) };
        let endpoints =
            ["authorize", "token", "register", "revoke"].map(|name| format!("{}/{name}", oauth.endpoint_path));
        refuse_typo("path", path, &endpoints.each_ref().map(String::as_str))
    }

    /// The tool, prompt, resource or cursor that a rule's `params` select.
    fn params(&self, rule: &Rule) -> Result<(), String> {
        let (Trigger::Method(method), Some(params)) = (&rule.on, &rule.params) else { return Ok(()) };
        let script = self.script;
        let require = |key: &str, kind: &str, is_defined: &dyn Fn(&str) -> bool| {
            let Some(name) = params[key].as_str() else { return Ok(()) };
            // A scripted list or a link in a result can offer a name too.
            ensure(is_defined(name) || self.content.mentions(name), &format!("the mock has no {kind} `{name}`"))
        };
        match method.as_str() {
            "tools/call" => params["name"].as_str().map_or(Ok(()), |name| self.tool(name)),
            "prompts/get" => require("name", "prompt", &|name| script.prompts.iter().any(|it| it.name == name)),
            "resources/read" | "resources/subscribe" | "resources/unsubscribe" => require("uri", "resource", &|uri| {
                let fits = |template: &String| fits_template(template, uri);
                script.resources.iter().any(|it| it.uri == uri) || script.resource_templates.iter().any(fits)
            }),
            list if list.ends_with("/list") => require("cursor", "cursor", &|cursor| {
                let page = cursor.strip_prefix("page-").and_then(|number| number.parse::<usize>().ok());
                let is_numbered = script.page_size.is_some() && page > Some(script.cursors.len() + 1);
                is_numbered || script.cursors.iter().any(|own| own == cursor)
            }),
            _ => Ok(()),
        }
    }

    fn action(&self, action: &Action) -> Result<(), String> {
        match action {
            Action::RemoveTools(names) => names
                .iter()
                .try_for_each(|name| ensure(self.catalogue.contains(name), &format!("the mock has no tool `{name}`"))),
            // Scripts send unknown methods on purpose, so only a near miss is refused.
            Action::Notify(notify) => refuse_typo("method", &notify.method, SERVER_METHODS),
            Action::Request(request) => refuse_typo("method", &request.method, SERVER_METHODS),
            _ => Ok(()),
        }
    }
}

fn refuse_typo(kind: &str, name: &str, known: &[&str]) -> Result<(), String> {
    let nearest = known.iter().map(|known| (strsim::osa_distance(known, name), known)).min();
    match nearest {
        Some((1..=TYPO_DISTANCE, meant)) => Err(format!("unknown {kind} `{name}`; did you mean `{meant}`?")),
        _ => Ok(()),
    }
}
