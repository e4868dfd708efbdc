//! A mock's behaviour, as data. `docs/mocks.md` is the reference.

pub mod action;
pub mod catalogue;
pub mod oauth;
pub mod rule;
pub mod table;
pub mod text;

use std::num::NonZeroUsize;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use action::{Action, HeaderValues, HttpReply, Status};
use catalogue::{Prompt, Resource, Tool};
use rule::{Delay, Exit, Hang, Rule, Trigger};
use table::{Check, Table, ensure};

/// The revisions that begin with `initialize`, newest first.
const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// The first revision that has no handshake. Revisions are dates, so they sort as text.
const MODERN: &str = "2026-07-28";

pub fn is_modern(version: &str) -> bool {
    version >= MODERN
}

/// How one mock server behaves. The default is a well-behaved server with no tools.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Script(pub(crate) Arc<Table<Keys>>);

impl Script {
    /// The name of every tool that the mock may come to list: at first, through `add_tools`, or in a scripted result.
    pub fn tool_names(&self) -> Vec<String> {
        distinct(self.0.tool_names())
    }

    /// The barriers that the script's triggers and `hold` actions wait for.
    pub fn barriers_awaited(&self) -> Vec<String> {
        let triggers = self.0.rules().into_iter().filter_map(|rule| match rule.on {
            Trigger::Barrier(name) => Some(name),
            _ => None,
        });
        let holds = self.0.actions().filter_map(|action| match action {
            Action::Hold(name) => Some(name.clone()),
            _ => None,
        });
        distinct(triggers.chain(holds))
    }

    /// The barriers that the script's `release` actions open.
    pub fn barriers_released(&self) -> Vec<String> {
        distinct(self.0.actions().filter_map(|action| match action {
            Action::Release(name) => Some(name.clone()),
            _ => None,
        }))
    }

    /// The sum of the sizes in its `%fill:N%` and `%lines:N%` tokens.
    pub fn generated_bytes(&self) -> usize {
        text::generated_bytes(&format!("{self:?}"))
    }
}

/// The names in their order, without repeats.
fn distinct(names: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MockScript")]
pub struct Keys {
    pub tools: Vec<Table<Tool>>,
    pub resources: Vec<Table<Resource>>,
    /// URI templates.
    pub resource_templates: Vec<String>,
    pub prompts: Vec<Table<Prompt>>,
    /// Items on each page of a list.
    pub page_size: Option<NonZeroUsize>,
    /// The cursors of the second and later pages.
    pub cursors: Vec<String>,
    pub instructions: Option<String>,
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
    pub delay: Option<Table<Delay>>,
    pub hang: Option<Table<Hang>>,
    pub exit: Option<Table<Exit>>,
    /// Answer every request to the MCP endpoints with this HTTP status.
    pub status: Option<Status>,
    pub ignore_eof: bool,
    pub ignore_signals: Vec<Signal>,
    /// The time between the end of stdin and the exit.
    pub linger_ms: Option<u64>,
    /// Run as the child of a launcher that passes no signal on.
    pub launcher: bool,
    pub http: Table<HttpOptions>,
    /// Ask for OAuth, and serve the authorization server.
    pub oauth: Option<Table<oauth::OauthOptions>>,
    pub rule: Vec<Table<Rule>>,
}

impl Keys {
    /// The short keys as rules, then the script's own.
    pub fn rules(&self) -> Vec<Rule> {
        let rule = |on, action| Rule { on, actions: vec![action], ..Rule::default() };
        let refusal = |status| HttpReply { status, headers: Table::default(), body: None, json: None };
        let short = [
            self.stderr.clone().map(|text| rule(Trigger::Start, Action::Stderr(text))),
            self.linger_ms.map(|ms| rule(Trigger::Eof, Action::DelayMs(ms))),
            self.delay.as_deref().map(Delay::rule),
            self.hang.as_deref().map(Hang::rule),
            self.exit.as_deref().map(Exit::rule),
            self.status.map(|status| rule(Trigger::Http(None), Action::Http(Table(refusal(status))))),
            self.ignore_eof.then(|| rule(Trigger::Eof, Action::Hang)),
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

    fn actions(&self) -> impl Iterator<Item = &Action> {
        self.rule.iter().flat_map(|rule| &rule.actions)
    }

    /// The tools listed at first, and those that rules add.
    pub fn every_tool(&self) -> impl Iterator<Item = Tool> {
        let added = self.actions().flat_map(|action| match action {
            Action::AddTools(tools) => tools.as_slice(),
            _ => &[],
        });
        self.tools.iter().chain(added).flat_map(|tool| tool.expand())
    }

    fn tool_names(&self) -> impl Iterator<Item = String> {
        let catalogue = self.every_tool().flat_map(|tool| {
            let renamed = tool.extra.get("name").and_then(Value::as_str).map(str::to_owned);
            [tool.name].into_iter().chain(renamed)
        });
        catalogue.chain(self.actions().flat_map(Action::listed_tools))
    }

    fn check_names(&self) -> Result<(), String> {
        let rules = self.rules();
        let tools: Vec<_> = self.every_tool().map(|tool| tool.name).collect();
        let removed = self.actions().flat_map(|action| match action {
            Action::RemoveTools(names) => names.as_slice(),
            _ => &[],
        });
        // A scripted list may hold any name.
        let listed_by_rule = rules.iter().any(|rule| {
            rule.on == Trigger::Method("tools/list".to_owned())
                && rule.actions.iter().any(|action| matches!(action, Action::Result(_) | Action::End))
        });
        for name in rules.iter().filter_map(|rule| rule.tool.as_ref()).filter(|_| !listed_by_rule).chain(removed) {
            ensure(tools.contains(name), &format!("the mock has no tool `{name}`"))?;
        }
        for name in self.oauth.iter().flat_map(|oauth| oauth.tool_scopes.keys()) {
            ensure(tools.contains(name), &format!("`tool_scopes`: the mock has no tool `{name}`"))?;
        }
        for state in rules.iter().filter_map(|rule| rule.state.as_ref()).filter(|state| *state != INITIAL_STATE) {
            let reachable = self.actions().any(|action| matches!(action, Action::SetState(set) if set == state));
            ensure(reachable, &format!("no rule sets the state `{state}`"))?;
        }
        Ok(())
    }
}

pub const INITIAL_STATE: &str = "initial";

impl Check for Keys {
    fn check(&self) -> Result<(), String> {
        ensure(!self.versions().is_empty(), "`versions` is empty")?;
        ensure(self.cursors.is_empty() || self.page_size.is_some(), "`cursors` needs `page_size`")?;
        let distinct = self.cursors.iter().collect::<std::collections::BTreeSet<_>>().len() == self.cursors.len();
        ensure(distinct, "`cursors` repeats a cursor; script a loop with a rule on the list")?;
        ensure(!self.ignore_eof || self.linger_ms.is_none(), "give `ignore_eof` or `linger_ms`, not both")?;
        let on_tokens = |action: &Action| {
            matches!(action, Action::ExpireTokens | Action::RevokeTokens | Action::ForgetClients | Action::SetIssuer(_))
        };
        ensure(self.oauth.is_some() || !self.actions().any(on_tokens), "actions on tokens and clients need `oauth`")?;
        text::check(&format!("{:?}", (&self.stderr, &self.instructions)))?;
        self.check_names()
    }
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

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schemars(rename = "MockSignal")]
pub enum Signal {
    Term,
    Int,
    Hup,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "MockHttp")]
pub struct HttpOptions {
    /// Answer each request with an event stream, not with JSON.
    pub stream: bool,
    /// Issue no session ids.
    pub stateless: bool,
    /// Answer 406 unless `Accept` lists what the specification demands.
    pub strict_accept: bool,
    /// Answer 400 unless `MCP-Protocol-Version` is the agreed version.
    pub strict_version: bool,
    /// One more path that serves streamable HTTP.
    pub path: Option<String>,
    /// What a legacy stream announces as its endpoint.
    pub endpoint: Option<String>,
    /// Set on every response of the MCP endpoints.
    pub headers: Table<HeaderValues>,
    /// Legal but rare syntax to use in event streams.
    pub sse: Vec<SseQuirk>,
}

impl Check for HttpOptions {
    fn check(&self) -> Result<(), String> {
        ensure(self.path.as_ref().is_none_or(|path| path.starts_with('/')), "`path` must begin with `/`")?;
        let names_session = self.endpoint.as_ref().is_none_or(|endpoint| endpoint.contains("%session%"));
        ensure(names_session, "`endpoint` must hold `%session%`")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum SseQuirk {
    /// Comment lines before and inside each event.
    Comments,
    /// An event with empty data before each message.
    EmptyEvents,
    /// Each message over several data lines.
    Multiline,
    /// An id on each event.
    Ids,
    /// No `event: message` line.
    Unnamed,
    /// No space after a field's colon.
    NoSpace,
}

fn yes() -> bool {
    true
}
