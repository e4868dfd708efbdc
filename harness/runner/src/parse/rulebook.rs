//! Rules, features and capabilities, as declared in `rules.toml` files.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::check::Checks;
use super::key_path::KeyPath;
use super::source::Source;
use crate::error::{Result, suggestion};
use crate::results::{Capability, CapabilityGroup, Level, REVISIONS, Rule};

/// A `rules.toml` file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RulesFile {
    /// Scenarios that cite these rules run only on hosts of this dialect.
    dialect: Option<String>,
    /// The default for the rules below.
    level: Option<Level>,
    /// The default for the rules below.
    source: Option<String>,
    /// The default for the rules below.
    #[serde(default)]
    revisions: Vec<String>,
    #[serde(default)]
    rule: IndexMap<String, Declared>,
    /// Promises that adapters can declare and scenarios can need, each with a phrase that completes "needs ...".
    #[serde(default)]
    feature: IndexMap<String, String>,
    /// What scenarios can need and a probe measures.
    #[serde(default)]
    capability: IndexMap<String, DeclaredCapability>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Declared {
    statement: String,
    level: Option<Level>,
    source: Option<String>,
    /// The host version since which the rule holds.
    since: Option<String>,
    /// Where the source can be read.
    url: Option<String>,
    /// The revisions of MCP in which the rule binds. Default all.
    revisions: Option<Vec<String>>,
    /// Checks of events that are judged over the whole of every case.
    always: Option<Checks>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DeclaredCapability {
    /// A phrase that completes "needs ...".
    meaning: String,
    /// Its section of the support matrix.
    group: Option<CapabilityGroup>,
    /// Its row's heading there.
    label: Option<String>,
}

/// The rule that a host breaks by sending a malformed message. The mocks check it in every case.
pub const WELL_FORMED: &str = "mcp.rpc.well-formed";

/// A rule that is checked in every case.
#[derive(Clone, Debug)]
pub struct Invariant {
    pub rule: Rule,
    pub checks: Checks,
}

#[derive(Debug, Default)]
pub struct Rulebook {
    pub rules: IndexMap<String, Rule>,
    /// All that a scenario can need, capabilities included, each with its meaning.
    pub features: IndexMap<String, String>,
    pub capabilities: IndexMap<String, Capability>,
    pub invariants: Arc<Vec<Invariant>>,
    /// The dialects that the files declare.
    pub dialects: BTreeSet<String>,
}

impl Rulebook {
    /// With `replaces`, what the file declares takes the place of anything earlier of that name.
    pub fn add(&mut self, source: &Source, replaces: bool) -> Result<()> {
        let file: RulesFile = source.parse()?;
        for (id, declared) in file.rule {
            let refuse = |cause: &str| source.error_at(&KeyPath::of("rule").key(&id), format!("rule `{id}` {cause}"));
            if self.rules.contains_key(&id) && !replaces {
                return Err(refuse("is declared twice"));
            }
            if declared.since.as_ref().is_some_and(|since| !since.starts_with(|first: char| first.is_ascii_digit())) {
                return Err(refuse("has a `since` that is no version, such as \"1.4.0\""));
            }
            let revisions = declared.revisions.unwrap_or_else(|| file.revisions.clone());
            if let Some(unknown) = revisions.iter().find(|revision| !REVISIONS.contains(&revision.as_str())) {
                return Err(refuse(&format!("names `{unknown}`, which is none of {}", REVISIONS.join(", "))));
            }
            let rule = Rule {
                level: declared.level.or(file.level).ok_or_else(|| refuse("has no `level`"))?,
                statement: declared.statement,
                source: declared.source.or_else(|| file.source.clone()),
                url: declared.url,
                revisions,
                dialect: file.dialect.clone(),
                since: declared.since,
                id: id.clone(),
            };
            if let Some(checks) = declared.always {
                if !is_about_events_alone(&checks) {
                    return Err(refuse("has an `always` that is not made of `event` checks without mocks' names"));
                }
                let invariants = Arc::make_mut(&mut self.invariants);
                invariants.retain(|earlier| earlier.rule.id != id);
                invariants.push(Invariant { rule: rule.clone(), checks });
            }
            self.rules.insert(id, rule);
        }
        for (id, DeclaredCapability { meaning, group, label }) in file.capability {
            if self.capabilities.contains_key(&id) && !replaces {
                let cause = format!("capability `{id}` is declared twice");
                return Err(source.error_at(&KeyPath::of("capability").key(&id), cause));
            }
            self.features.insert(id.clone(), meaning.clone());
            self.capabilities.insert(id.clone(), Capability { id, meaning, group, label });
        }
        self.features.extend(file.feature);
        self.dialects.extend(file.dialect);
        Ok(())
    }

    pub fn rule(&self, id: &str) -> Result<&Rule, String> {
        self.rules.get(id).ok_or_else(|| format!("unknown rule `{id}`{}", suggestion(id, self.rules.keys())))
    }

    /// Whether a probe measures it, as opposed to an adapter's declaring it.
    pub fn is_measured(&self, feature: &str) -> bool {
        self.capabilities.contains_key(feature)
    }

    pub fn is_checked_in_every_case(&self, rule: &str) -> bool {
        rule == WELL_FORMED || self.invariants.iter().any(|invariant| invariant.rule.id == rule)
    }

    pub fn feature(&self, name: &str) -> Result<&str, String> {
        let unknown = || format!("unknown feature `{name}`{}", suggestion(name, self.features.keys()));
        self.features.get(name).map(String::as_str).ok_or_else(unknown)
    }
}

/// Such checks mean the same in every case.
fn is_about_events_alone(checks: &Checks) -> bool {
    checks.with_alternatives(KeyPath::default()).into_iter().all(|(_, table)| {
        let rest = Checks { event: Default::default(), any: Vec::new(), ..table.clone() };
        let names_a_mock = table.event.iter().any(|check| check.mocks().next().is_some());
        !table.checks_nothing() && rest.checks_nothing() && !names_a_mock
    })
}
