//! A case: one variant of a scenario, typed and valid.

use std::collections::BTreeSet;
use std::sync::Arc;

use hostcheck_mocks::Script;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::file::FileEntry;
use super::server::{ScopeChanges, ServerEntry};
use super::step::{Intent, Observation, Step};
use crate::parse::check::Checks;
use crate::parse::config_kind::Scope;
use crate::parse::env::EnvChanges;
use crate::parse::expression::Expression;
use crate::parse::fill::{Fill, Lookup, fill_fields};
use crate::parse::rulebook::Invariant;
use crate::parse::source::Source;
use crate::results::Rule;

/// Scenarios that wait longer than this run only with `--slow`.
const SLOW_ABOVE_S: f64 = 20.0;

#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub title: String,
    pub rules: Vec<String>,
    /// Those of them that bind only in some revisions.
    pub revision_bound: Vec<Rule>,
    /// The rules that are checked in every case.
    pub invariants: Arc<Vec<Invariant>>,
    /// The capabilities that it measures. Only a probe has any.
    pub measures: Vec<String>,
    pub era: Option<Era>,
    /// Mocks with the default revisions also speak the one without a handshake.
    pub in_both_eras: bool,
    /// Its authorization servers take client ID metadata documents too, for a host that cannot register.
    pub takes_documents: bool,
    /// A failure of the handshake or of offering and calling tools is blamed in place of its rules.
    pub has_preconditions: bool,
    pub dialect: Option<String>,
    pub needs: Vec<String>,
    pub os: Option<Os>,
    pub private_network: bool,
    pub waits_s: f64,
    pub redact: IndexMap<String, Expression>,
    pub mocks: IndexMap<String, MockScript>,
    pub setup: Setup,
    pub steps: Vec<Step>,
    /// The execution that shows that what this one expects not to happen can happen.
    pub control: Option<Box<Case>>,
    /// In a control, the checks that end it as soon as they hold.
    pub goal: Option<Observation>,
    /// The names of all placeholders in it.
    pub placeholders: BTreeSet<String>,
    /// A digest of all that decides what is executed. An edit to its checks leaves it as it is.
    pub fingerprint: String,
    pub source: Arc<Source>,
    /// The files of the steps that it includes.
    pub included: Vec<Arc<Source>>,
}

/// What the host finds when it starts.
#[derive(Clone, Debug, Default)]
pub struct Setup {
    pub env: EnvChanges,
    pub cwd: Option<String>,
    pub trusted: Option<bool>,
    pub files: Vec<FileEntry>,
    pub servers: IndexMap<String, ServerEntry>,
    pub scopes: IndexMap<Scope, ScopeChanges>,
}

fill_fields!(Setup { env, cwd, trusted, files, servers, scopes });

impl Setup {
    /// The name under which the host knows the server that a step names.
    pub fn server_name<'a>(&'a self, key: &'a str) -> &'a str {
        self.servers.get(key).map_or(key, |server| server.name(key))
    }
}

/// A mock's script. The mocks know nothing of placeholders, so a script that has some also keeps its written form.
#[derive(Clone, Debug)]
pub struct MockScript {
    /// With sample values for any placeholders.
    pub script: Script,
    pub(super) template: Option<Value>,
}

impl MockScript {
    pub fn filled(&self, lookup: &mut Lookup<'_>) -> Result<Script, String> {
        let Some(template) = &self.template else { return Ok(self.script.clone()) };
        Script::deserialize(template.filled(lookup)?).map_err(|cause| cause.to_string())
    }
}

/// Spelled as in `std::env::consts::OS`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Os {
    Linux,
    Macos,
    Windows,
}

/// A group of revisions of MCP that connect in the same way.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Era {
    /// Those that begin with `initialize`.
    Handshake,
}

impl Case {
    pub fn is_probe(&self) -> bool {
        !self.measures.is_empty()
    }

    /// What its checks are about: its rules, or a probe's capabilities.
    pub fn subjects(&self) -> &[String] {
        if self.is_probe() { &self.measures } else { &self.rules }
    }

    /// The subjects that the `until` and `expect` tables of these steps are about.
    pub fn subjects_of<'a>(&self, steps: impl IntoIterator<Item = &'a Step>) -> Vec<String> {
        let tables = steps.into_iter().flat_map(|step| step.observation.tables()).map(|(_, table)| table);
        let named: Vec<Option<&String>> = tables.filter(|table| !table.checks_nothing()).map(Checks::subject).collect();
        let is_named = |subject: &&String| named.iter().any(|name| name.is_none_or(|name| name == *subject));
        self.subjects().iter().filter(is_named).cloned().collect()
    }

    /// The servers that have a mock behind them, each with that mock's name.
    pub fn mocked_servers(&self) -> impl Iterator<Item = (&str, &ServerEntry)> {
        let servers = self.setup.servers.iter().map(|(key, server)| (server.mock(key), server));
        servers.filter(|(mock, _)| self.mocks.contains_key(*mock))
    }

    pub fn is_slow(&self) -> bool {
        self.waiting_s() > SLOW_ABOVE_S
    }

    /// The seconds in which a correct host waits, or the steps pause.
    pub fn waiting_s(&self) -> f64 {
        let pause_s = |step: &Step| if let Intent::Pause(time) = step.intent { time.as_secs_f64() } else { 0.0 };
        self.waits_s + self.steps.iter().map(pause_s).sum::<f64>()
    }

    /// Whether a host of this dialect runs it. A case without a dialect is portable, and runs on all.
    pub fn applies_to(&self, dialect: Option<&str>) -> bool {
        self.dialect.is_none() || self.dialect.as_deref() == dialect
    }

    pub fn has_golden(&self) -> bool {
        self.steps.iter().any(|step| step.observation.is_pinned())
    }

    pub fn signs_in(&self) -> bool {
        self.steps.iter().any(|step| step.intent.name() == "login")
    }
}
