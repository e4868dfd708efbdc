//! Rules and features, as declared in `rules.toml` files.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::key_path::KeyPath;
use super::source::Source;
use crate::error::{Result, suggestion};
use crate::results::{Level, Rule};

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
    /// The dialects that the files declare.
    pub dialects: BTreeSet<String>,
}

impl Rulebook {
    pub fn add(&mut self, source: &Source) -> Result<()> {
        let file: RulesFile = source.parse()?;
        for (id, declared) in file.rule {
            let refuse = |cause| source.error_at(&KeyPath::of("rule").key(&id), format!("rule `{id}` {cause}"));
            if self.rules.contains_key(&id) {
                return Err(refuse("is declared twice"));
            }
            if declared.since.as_ref().is_some_and(|since| !since.starts_with(|first: char| first.is_ascii_digit())) {
                return Err(refuse("has a `since` that is no version, such as \"1.4.0\""));
            }
            let rule = Rule {
                level: declared.level.or(file.level).ok_or_else(|| refuse("has no `level`"))?,
                statement: declared.statement,
                source: declared.source.or_else(|| file.source.clone()),
                url: None,
                revisions: Vec::new(),
                dialect: file.dialect.clone(),
                since: declared.since,
                id: id.clone(),
            };
            self.rules.insert(id, rule);
        }
        self.features.extend(file.feature);
        self.dialects.extend(file.dialect);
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
