//! Rules and features, as declared in `rules.toml` files.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::{Result, suggestion};
pub use crate::results::{Level, Rule};
use crate::source::{KeyPath, Source};

/// The rule that a host breaks by sending a malformed message, in any scenario.
pub const WELL_FORMED: &str = "mcp.rpc.well-formed";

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
    #[serde(default)]
    rule: IndexMap<String, Declared>,
    /// What adapters can declare and scenarios can need, each with a phrase that completes "needs ...".
    #[serde(default)]
    feature: IndexMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Declared {
    statement: String,
    level: Option<Level>,
    source: Option<String>,
    /// The host version since which the rule holds.
    since: Option<String>,
}

#[derive(Debug, Default)]
pub struct Rulebook {
    pub rules: IndexMap<String, Rule>,
    pub features: IndexMap<String, String>,
}

impl Rulebook {
    pub fn add(&mut self, source: &Source) -> Result<()> {
        let file: RulesFile = source.parse()?;
        for (id, declared) in file.rule {
            let refuse = |cause| source.error_at(&KeyPath::of("rule").key(&id), format!("rule `{id}` {cause}"));
            if self.rules.contains_key(&id) {
                return Err(refuse("is declared twice"));
            }
            let rule = Rule {
                level: declared.level.or(file.level).ok_or_else(|| refuse("has no `level`"))?,
                statement: declared.statement,
                source: declared.source.or_else(|| file.source.clone()),
                url: None,
                dialect: file.dialect.clone(),
                since: declared.since,
                id: id.clone(),
            };
            self.rules.insert(id, rule);
        }
        self.features.extend(file.feature);
        Ok(())
    }

    pub fn rule(&self, id: &str) -> Result<&Rule, String> {
        self.rules.get(id).ok_or_else(|| format!("unknown rule `{id}`{}", suggestion(id, self.rules.keys())))
    }

    pub fn feature(&self, name: &str) -> Result<&str, String> {
        let unknown = || format!("unknown feature `{name}`{}", suggestion(name, self.features.keys()));
        self.features.get(name).map(String::as_str).ok_or_else(unknown)
    }
}
