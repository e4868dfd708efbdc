//! Scenario files: their shape, their variants, and what makes one valid.

mod file;
mod placeholder;
mod server;
mod step;
mod validate;
mod variants;

use std::sync::Arc;

use hostcheck_mocks::Script;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

pub use self::file::{Content, FileEntry};
pub use self::placeholder::{Placeholders, PortUse};
pub use self::server::{Scope, ScopeChanges, Server, Transport};
pub use self::step::{Browse, Capture, Intent, Signal, Step};
use crate::check::Witness;
use crate::error::Result;
use crate::halt::Halt;
use crate::rules::Rulebook;
use crate::shapes::{EnvChanges, Expression};
use crate::source::{Source, Tree};
use crate::template::fill_table;

/// Scenarios that wait longer than this run only with `--slow`.
const SLOW_ABOVE_S: f64 = 20.0;

/// One behaviour of a host, and how to observe it.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub title: String,
    /// The ids of the rules that it tests.
    pub rules: Vec<String>,
    /// Needed only when no cited rule has a dialect.
    pub dialect: Option<String>,
    /// Features that the adapter must declare.
    #[serde(default)]
    pub needs: Vec<String>,
    pub os: Option<Os>,
    /// Seconds that a correct host spends waiting.
    #[serde(default)]
    pub waits_s: f64,
    #[serde(default)]
    pub env: EnvChanges,
    pub cwd: Option<String>,
    /// `false` leaves out the adapter's `trust` setting.
    pub trusted: Option<bool>,
    /// More text to replace with a named placeholder in the golden.
    #[serde(default)]
    pub redact: IndexMap<String, Expression>,
    #[serde(default)]
    pub mock: IndexMap<String, Script>,
    #[serde(default)]
    pub file: Vec<FileEntry>,
    #[serde(default)]
    pub server: IndexMap<String, Server>,
    #[serde(default)]
    pub scope: IndexMap<Scope, ScopeChanges>,
    pub step: Vec<Step>,
    /// The variables of each variant.
    #[serde(default)]
    pub variant: IndexMap<String, IndexMap<String, Value>>,
    /// Variables with a case for each of their values.
    #[serde(default)]
    pub each: IndexMap<String, Vec<Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Os {
    Linux,
    Macos,
    Windows,
}

impl Os {
    /// As `std::env::consts::OS` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::Macos => "macos",
            Self::Windows => "windows",
        }
    }
}

/// One variant of a scenario: enough to select and schedule it. The rest is read again when it runs.
#[derive(Clone, Debug)]
pub struct Case {
    pub id: String,
    pub title: String,
    pub rules: Vec<String>,
    pub dialect: Option<String>,
    pub needs: Vec<String>,
    pub os: Option<Os>,
    pub waits_s: f64,
    pub has_golden: bool,
    /// Its mocks make megabytes of text.
    pub is_bulky: bool,
    pub signs_in: bool,
    pub source: Arc<Source>,
    variant: usize,
}

impl Case {
    /// Reads and validates every variant of a file. `least` is the evidence that it must ask for.
    pub fn load_all(id: &str, source: Source, rulebook: &Rulebook, least: Witness) -> Result<Vec<Self>> {
        let source = Arc::new(source);
        let mut tree = source.tree()?;
        let mut cases = Vec::new();
        for (variant, variables) in variants::take(&source, &mut tree)?.iter().enumerate() {
            let mut placeholders = Placeholders::samples();
            let scenario = instantiate(&source, variables.applied_to(&source, &tree)?, &mut placeholders)
                .map_err(|halt| crate::error::Error::Input(halt.to_string()))?;
            let dialect = validate::validate(&scenario, rulebook, placeholders.layout(), least)
                .map_err(|(at, cause)| source.error_at(&at, variables.blame(cause)))?;
            cases.push(Self {
                id: variables.case_id(id),
                has_golden: scenario.step.iter().any(Step::is_pinned),
                is_bulky: false,
                signs_in: scenario.step.iter().any(|step| matches!(step.intent(), Ok(Intent::Login(_)))),
                title: scenario.title,
                rules: scenario.rules,
                dialect,
                needs: scenario.needs,
                os: scenario.os,
                waits_s: scenario.waits_s,
                source: Arc::clone(&source),
                variant,
            });
        }
        Ok(cases)
    }

    /// A scenario of the harness's own, which tests no rule.
    pub fn probe(name: &str, text: String) -> Self {
        Self {
            id: name.to_owned(),
            title: name.to_owned(),
            rules: Vec::new(),
            dialect: None,
            needs: Vec::new(),
            os: None,
            waits_s: 0.0,
            has_golden: false,
            is_bulky: false,
            signs_in: false,
            source: Arc::new(Source { name: name.to_owned(), text }),
            variant: 0,
        }
    }

    pub fn is_slow(&self) -> bool {
        self.waits_s > SLOW_ABOVE_S
    }

    pub fn applies_to(&self, dialect: Option<&str>) -> bool {
        self.dialect.is_none() || self.dialect.as_deref() == dialect
    }

    /// The scenario with this variant's variables and the given placeholder values.
    pub fn scenario(&self, placeholders: &mut Placeholders<'_>) -> Result<Scenario, Halt> {
        let mut tree = self.source.tree()?;
        let variants = variants::take(&self.source, &mut tree)?;
        instantiate(&self.source, variants[self.variant].applied_to(&self.source, &tree)?, placeholders)
    }
}

fn instantiate(source: &Source, mut tree: Tree<'_>, placeholders: &mut Placeholders<'_>) -> Result<Scenario, Halt> {
    let mocks = tree.get_ref().get("mock").and_then(|mocks| mocks.get_ref().as_table());
    placeholders.mocks = mocks.into_iter().flat_map(|mocks| mocks.keys()).map(ToString::to_string).collect();
    fill_table(tree.get_mut(), &source.text, &mut |name| placeholders.value(name)).map_err(
        |(span, halt)| match halt {
            Halt::Harness(cause) => source.error(span, cause).into(),
            other => other,
        },
    )?;
    Ok(source.deserialize(tree)?)
}
