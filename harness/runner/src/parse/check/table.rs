//! A table of checks, and the common checks of mocks, the model and files.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::count::Count;
use super::event::EventCheck;
use super::log::LogCheck;
use super::pattern::Pattern;
use super::text::Text;
use super::usage::UsageCheck;
use crate::parse::fill::fill_fields;
use crate::parse::key_path::KeyPath;
use crate::parse::one_or_many::OneOrMany;

/// A table of checks, all of which must hold.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Checks {
    /// The one rule that a failure in this table blames.
    pub rule: Option<String>,
    /// In a probe, the capability that this table measures.
    pub capability: Option<String>,
    /// Judge all steps so far, not this one alone.
    pub whole_run: bool,
    pub exit: Option<Count>,
    /// How long the step took.
    pub ms: Option<Count>,
    /// What the running host and all that it started hold at the end of the step.
    pub usage: UsageCheck,
    /// How much more they hold than at the end of the step before, or with `whole_run` of the first.
    pub growth: UsageCheck,
    /// Standard output followed by standard error.
    pub output: Option<Text>,
    pub stdout: Option<Text>,
    pub stderr: Option<Text>,
    /// What the terminal shows at the end of the step.
    pub screen: Option<Text>,
    /// In an `inventory` step, the part of the screen that is the list; without such a part, the output.
    pub server_list: Option<Text>,
    /// The titles that the host has given the terminal's window, one on each line.
    pub window_title: Option<Text>,
    /// What the host has put on the terminal's clipboard, one on each line.
    pub clipboard: Option<Text>,
    /// The words on the screen that it showed at the end of no earlier step, one on each line.
    pub new_words: Option<Text>,
    /// The screen, with a line break wherever its colours or its emphasis change.
    pub spans: Option<Text>,
    /// Where the hyperlinks on the screen lead, one on each line.
    pub links: Option<Text>,
    pub log: Option<LogCheck>,
    /// Each matches some line of standard output.
    pub json: OneOrMany<Pattern>,
    /// None matches any line of standard output.
    pub no_json: OneOrMany<Pattern>,
    pub mock: IndexMap<String, MockCheck>,
    pub model: Option<ModelCheck>,
    pub file: OneOrMany<FileCheck>,
    /// No file in the sandbox holds any of these.
    pub not_on_disk: OneOrMany<String>,
    /// No file in the sandbox that another user could read holds any of these.
    pub private_on_disk: OneOrMany<String>,
    pub event: OneOrMany<EventCheck>,
    /// At least one of these tables holds.
    pub any: Vec<Checks>,
}

fill_fields!(Checks {
    rule,
    capability,
    whole_run,
    exit,
    ms,
    usage,
    growth,
    output,
    stdout,
    stderr,
    screen,
    server_list,
    window_title,
    clipboard,
    new_words,
    spans,
    links,
    log,
    json,
    no_json,
    mock,
    model,
    file,
    not_on_disk,
    private_on_disk,
    event,
    any
});

impl Checks {
    /// The one rule or capability that it is about, if it names one.
    pub fn subject(&self) -> Option<&String> {
        self.rule.as_ref().or(self.capability.as_ref())
    }

    /// This table and all its alternatives, each with its place.
    pub fn with_alternatives(&self, at: KeyPath) -> Vec<(KeyPath, &Self)> {
        let mut tables = Vec::new();
        for (index, alternative) in self.any.iter().enumerate() {
            tables.extend(alternative.with_alternatives(at.key("any").index(index)));
        }
        tables.push((at, self));
        tables
    }

    pub fn reads_output(&self) -> bool {
        let as_text = self.output.is_some() || self.stdout.is_some() || self.stderr.is_some();
        as_text || self.server_list.is_some() || !self.json.is_empty() || !self.no_json.is_empty()
    }

    pub fn reads_terminal(&self) -> bool {
        let Self { screen, window_title, clipboard, new_words, spans, links, .. } = self;
        [screen, window_title, clipboard, new_words, spans, links].iter().any(|check| check.is_some())
    }

    pub fn reads_usage(&self) -> bool {
        self.usage.checks_something() || self.growth.checks_something()
    }

    pub fn checks_nothing(&self) -> bool {
        let of_process = self.exit.is_some() || self.ms.is_some() || self.reads_output() || self.reads_terminal();
        let of_journal = !self.mock.is_empty() || self.model.is_some() || !self.event.is_empty();
        let of_disk = !self.not_on_disk.is_empty() || !self.private_on_disk.is_empty();
        let of_files = !self.file.is_empty() || of_disk || self.log.is_some();
        !(of_process || of_journal || of_files || self.reads_usage()) && self.any.is_empty()
    }

    /// Whether a host that does not talk to the scripted model cannot be judged by this table.
    pub fn needs_model(&self) -> bool {
        self.model.is_some() || self.event.iter().any(EventCheck::needs_model)
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MockCheck {
    /// It was started or contacted.
    pub started: Option<bool>,
    pub starts: Option<Count>,
    /// Its processes that are still alive.
    pub running: Option<Count>,
    /// It was asked for its tools.
    pub listed: Option<bool>,
    /// Exactly these tools were called, in order.
    pub called: Option<Vec<String>>,
    /// The arguments of each call.
    pub arguments: Option<Vec<Pattern>>,
    pub args: Option<Vec<String>>,
    pub cwd: Option<Text>,
    pub env: IndexMap<String, Text>,
    /// Exactly these variables were set.
    pub env_names: Option<BTreeSet<String>>,
    /// On every MCP request over HTTP.
    pub headers: IndexMap<String, Text>,
}

fill_fields!(MockCheck { started, starts, running, listed, called, arguments, args, cwd, env, env_names, headers });

impl MockCheck {
    pub fn checks_nothing(&self) -> bool {
        let of_starts = self.starts.is_some() || self.running.is_some() || self.concerns_a_start();
        let of_messages = self.listed.is_some() || self.called.is_some() || self.arguments.is_some();
        !(self.started.is_some() || of_starts || of_messages) && self.headers.is_empty()
    }

    /// Whether it holds only of a mock that was started or contacted.
    pub fn demands_contact(&self) -> bool {
        let counts_some = [self.starts, self.running].into_iter().flatten().any(|count| !count.admits(0));
        let is_reached = self.started == Some(true) || self.listed == Some(true) || !self.headers.is_empty();
        counts_some || is_reached || self.concerns_a_start() || self.demands_a_call()
    }

    pub fn demands_a_call(&self) -> bool {
        self.called.iter().flatten().next().is_some() || self.arguments.iter().flatten().next().is_some()
    }

    pub fn concerns_a_start(&self) -> bool {
        self.args.is_some() || self.cwd.is_some() || self.env_names.is_some() || !self.env.is_empty()
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelCheck {
    /// The conversation that the other keys are about: `main` (the default), or a sub-agent such as `agent-1`.
    pub conversation: Option<String>,
    pub requests: Option<Count>,
    /// `MOCK/TOOL`, or a name as the model sees it.
    pub offered: OneOrMany<String>,
    pub not_offered: OneOrMany<String>,
    /// What the host returned for each call, in order.
    pub results: Vec<ResultCheck>,
    /// The text of all requests.
    pub text: Option<Text>,
}

fill_fields!(ModelCheck { conversation, requests, offered, not_offered, results, text });

impl ModelCheck {
    /// Whether it asks about the content of the host's requests.
    pub fn reads_requests(&self) -> bool {
        !self.offered.is_empty() || !self.not_offered.is_empty() || self.text.is_some()
    }

    pub fn checks_nothing(&self) -> bool {
        self.requests.is_none() && self.results.is_empty() && !self.reads_requests()
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResultCheck {
    pub text: Option<Text>,
    /// Judged only where the model API has such a flag.
    pub is_error: Option<bool>,
    /// The model is told that the call failed, by that flag or in words.
    pub failed: Option<bool>,
}

fill_fields!(ResultCheck { text, is_error, failed });

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileCheck {
    pub path: String,
    pub exists: Option<bool>,
    /// Its bytes differ from those at the step's start.
    pub changed: Option<bool>,
    pub text: Option<Text>,
    pub json: Option<Pattern>,
    pub mode: Option<u32>,
    /// The path itself is a symbolic link.
    pub symlink: Option<bool>,
}

fill_fields!(FileCheck { path, exists, changed, text, json, mode, symlink });

impl FileCheck {
    pub fn reads_content(&self) -> bool {
        self.text.is_some() || self.json.is_some()
    }

    pub fn checks_nothing(&self) -> bool {
        [self.exists, self.changed, self.symlink] == [None; 3] && self.mode.is_none() && !self.reads_content()
    }
}
