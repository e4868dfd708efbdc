//! The top-level keys of a script.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::action::Action;
use super::catalogue::{Prompt, Resource, Tool};
use super::content::Content;
use super::http::{HttpOptions, HttpReply, Status};
use super::oauth::OauthOptions;
use super::revision::{LEGACY, is_modern};
use super::rule::{Delay, Exit, Hang, Rule, Trigger};
use super::table::Validated;
use crate::signal::Signal;

pub const INITIAL_STATE: &str = "initial";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MockScript")]
pub struct Settings {
    pub tools: Vec<Validated<Tool>>,
    pub resources: Vec<Validated<Resource>>,
    /// URI templates.
    pub resource_templates: Vec<String>,
    pub prompts: Vec<Validated<Prompt>>,
    /// The values that `completion/complete` suggests, by the name of an argument of a prompt or a template.
    pub completions: BTreeMap<String, Vec<String>>,
    /// Items on each page of a list.
    pub page_size: Option<NonZeroUsize>,
    /// The cursors of the second and later pages.
    pub cursors: Vec<String>,
    pub instructions: Option<String>,
    /// The name that the server gives itself, in place of the mock's.
    pub server_name: Option<String>,
    /// The URIs of the icons of the server, and of each tool, resource and prompt.
    pub icons: Vec<String>,
    /// The caching hints of 2026-07-28.
    pub cache: CacheHints,
    /// The capabilities to declare, in place of those that the lists imply.
    pub capabilities: Option<Value>,
    /// The protocol revisions spoken. By default, all that begin with `initialize`.
    pub versions: Option<Vec<String>>,
    /// Refuse requests that come before `initialize`.
    pub require_initialize: bool,
    pub framing: Framing,
    pub wrong_framing: WrongFraming,
    /// Ends each line on stdout and in event streams.
    pub line_ending: LineEnding,
    /// Written to stderr at the start.
    pub stderr: Option<String>,
    pub delay: Option<Validated<Delay>>,
    pub hang: Option<Validated<Hang>>,
    pub exit: Option<Validated<Exit>>,
    /// Answer every request to the MCP endpoints with this HTTP status.
    pub status: Option<Status>,
    pub ignore_eof: bool,
    pub ignore_signals: Vec<Signal>,
    /// The time between the end of stdin and the exit.
    pub linger_ms: Option<u64>,
    /// Run as the child of a launcher that passes no signal on.
    pub launcher: bool,
    /// Its port takes the framing of stdio in place of HTTP.
    pub tcp: bool,
    pub http: Validated<HttpOptions>,
    /// Ask for OAuth, and serve the authorization server.
    pub oauth: Option<Validated<OauthOptions>>,
    pub rule: Vec<Validated<Rule>>,
}

impl Settings {
    /// The short keys as rules, then the script's own.
    pub fn rules(&self) -> Vec<Rule> {
        let rule = |on, action| Rule { on, actions: vec![action], ..Rule::default() };
        // These describe what the server is like, and are no event that a host must meet.
        let habit = |on, action| Rule { optional: true, ..rule(on, action) };
        let reply = |status| HttpReply { status, headers: Validated::default(), body: None, json: None };
        let short = [
            self.stderr.clone().map(|text| habit(Trigger::Start, Action::Stderr(text))),
            self.linger_ms.map(|ms| habit(Trigger::Eof, Action::DelayMs(ms))),
            self.delay.as_deref().map(Delay::rule),
            self.hang.as_deref().map(Hang::rule),
            self.exit.as_deref().map(Exit::rule),
            self.status.map(|status| rule(Trigger::Http(None), Action::Http(Validated(reply(status))))),
            self.ignore_eof.then(|| habit(Trigger::Eof, Action::Hang)),
        ];
        short.into_iter().flatten().chain(self.rule.iter().map(|rule| rule.0.clone())).collect()
    }

    /// The revisions spoken, newest first.
    pub fn versions(&self) -> Vec<&str> {
        let Some(versions) = &self.versions else { return LEGACY.to_vec() };
        let mut versions: Vec<_> = versions.iter().map(String::as_str).collect();
        versions.sort_unstable_by(|a, b| b.cmp(a));
        versions
    }

    pub fn speaks_modern(&self) -> bool {
        self.versions().into_iter().any(is_modern)
    }

    pub fn speaks_legacy(&self) -> bool {
        !self.versions().into_iter().all(is_modern)
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> {
        self.rule.iter().flat_map(|rule| &rule.actions)
    }

    /// The name in each `barrier:NAME` trigger.
    pub fn barrier_triggers(&self) -> impl Iterator<Item = String> {
        self.rules().into_iter().filter_map(|rule| match rule.on {
            Trigger::Barrier(name) => Some(name),
            _ => None,
        })
    }

    /// The tools listed at first, and those that rules add.
    pub fn every_tool(&self) -> impl Iterator<Item = &Tool> {
        let added = self.actions().flat_map(|action| match action {
            Action::AddTools(tools) => tools.as_slice(),
            _ => &[],
        });
        self.tools.iter().chain(added).map(|tool| &tool.0)
    }

    /// The names of [`Self::every_tool`], and those in scripted lists.
    pub fn tool_names(&self) -> impl Iterator<Item = String> {
        let renamed = self.every_tool().filter_map(|tool| Some(tool.extra.get("name")?.as_str()?.to_owned()));
        self.every_tool().flat_map(Tool::names).chain(renamed).chain(self.actions().flat_map(Action::listed_tools))
    }

    /// All that the script can make the mock send.
    pub(super) fn content(&self) -> Content<'_> {
        let replies = |rule: &Rule| rule.actions.iter().filter(|action| matches!(action, Action::Reply)).count();
        let most_replies = self.rule.iter().map(|rule| replies(rule)).fold(1, usize::max);
        let tools = self.every_tool().map(|tool| usize::from(tool.count())).sum::<usize>();
        let usual_answers = Content::default()
            .text(&self.icons)
            .times(1 + tools + self.resources.len() + self.prompts.len())
            .literal(&self.server_name)
            .text(&self.instructions)
            .json(&self.capabilities)
            .literal(self.resource_templates.iter().chain(&self.cursors))
            .literal(self.completions.values().flatten())
            .with(self.every_tool().map(Tool::content))
            .with(self.resources.iter().map(|resource| resource.content()))
            .with(self.prompts.iter().map(|prompt| prompt.content()));
        // The added tools are among the usual answers.
        let other_actions = self.actions().filter(|action| !matches!(action, Action::AddTools(_)));
        usual_answers
            .times(most_replies)
            .text(&self.stderr)
            .text(self.exit.iter().flat_map(|exit| &exit.stderr))
            .with(other_actions.map(Action::content))
            .with(self.oauth.iter().map(|oauth| oauth.content()))
            .with([self.http.content()])
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MockCache")]
pub struct CacheHints {
    pub ttl_ms: i64,
    pub scope: CacheScope,
    /// Send no `ttlMs`.
    pub omit_ttl: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CacheScope {
    #[default]
    Private,
    Public,
}

/// The framing that a stdio mock reads and writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Framing {
    #[default]
    Line,
    ContentLength,
    /// Answer each message in its own framing.
    Both,
}

/// What a stdio mock does about bytes in another framing.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum WrongFraming {
    #[default]
    Ignore,
    /// Send a parse error, in the mock's own framing.
    Error,
    /// Exit with code 1.
    Exit,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LineEnding {
    #[default]
    Lf,
    Crlf,
    Cr,
}

impl LineEnding {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Lf => "\n",
            Self::Crlf => "\r\n",
            Self::Cr => "\r",
        }
    }
}
