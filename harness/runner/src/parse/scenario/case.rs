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
use super::step::{HostCommand, Intent, Step};
use crate::parse::config_kind::Scope;
use crate::parse::env::EnvChanges;
use crate::parse::expression::Expression;
use crate::parse::fill::{Fill, Lookup, fill_fields};
use crate::parse::source::Source;

/// Scenarios that wait longer than this run only with `--slow`.
const SLOW_ABOVE_S: f64 = 20.0;

#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub title: String,
    pub rules: Vec<String>,
    pub dialect: Option<String>,
    pub needs: Vec<String>,
    pub os: Option<Os>,
    pub waits_s: f64,
    pub redact: IndexMap<String, Expression>,
    pub mocks: IndexMap<String, MockScript>,
    pub setup: Setup,
    pub steps: Vec<Step>,
    /// The names of all placeholders in it.
    pub placeholders: BTreeSet<String>,
    /// A digest of all that decides what is executed. An edit to its checks leaves it as it is.
    pub fingerprint: String,
    pub source: Arc<Source>,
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

impl Case {
    pub fn is_slow(&self) -> bool {
        self.waits_s > SLOW_ABOVE_S
    }

    /// Whether a host of this dialect runs it. A case without a dialect is portable, and runs on all.
    pub fn applies_to(&self, dialect: Option<&str>) -> bool {
        self.dialect.is_none() || self.dialect.as_deref() == dialect
    }

    pub fn has_golden(&self) -> bool {
        self.steps.iter().any(|step| step.observation.is_pinned())
    }

    pub fn signs_in(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.intent, Intent::Start(HostCommand::Login(_), _)))
    }
}
