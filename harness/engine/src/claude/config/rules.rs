//! A list of permission rules. Each names a tool, a server (`mcp__docs`) or a prefix (`mcp__docs__*`).

use indexmap::IndexSet;
use serde::Deserialize;

use super::names::NAMING;
use crate::naming::Registered;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Rules {
    /// A set, since settings hold a rule for each server and every tool is checked.
    all: IndexSet<String>,
    prefixes: Vec<String>,
}

impl From<Vec<String>> for Rules {
    fn from(written: Vec<String>) -> Self {
        let mut rules = Self::default();
        rules.extend(&written);
        rules
    }
}

impl Rules {
    pub fn extend<'a>(&mut self, rules: impl IntoIterator<Item = &'a String>) {
        for rule in rules {
            self.all.insert(rule.clone());
            self.prefixes.extend(rule.strip_suffix('*').map(str::to_owned));
        }
    }

    pub fn written(&self) -> &IndexSet<String> {
        &self.all
    }

    pub fn matches(&self, tool: &Registered) -> bool {
        self.all.contains(&tool.id)
            || self.all.contains(&format!("{}{}", NAMING.prefix, NAMING.clean(&tool.server)))
            || self.prefixes.iter().any(|prefix| tool.id.starts_with(prefix))
    }
}
