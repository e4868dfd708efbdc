//! Legal, unique and lasting names for the servers' tools.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::connections::{ServerSnapshot, Tool};

/// The longest function name that model APIs take.
const MAX_FUNCTION: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Naming {
    pub prefix: &'static str,
    /// The ASCII characters that are kept beside letters, digits and `_`.
    pub also_kept: &'static str,
    pub max_id: Option<usize>,
    pub max_namespace: Option<usize>,
}

impl Naming {
    /// Replaces each character that is not kept with `_`.
    pub fn clean(&self, text: &str) -> String {
        text.chars().map(|c| if c.is_ascii_alphanumeric() || self.also_kept.contains(c) { c } else { '_' }).collect()
    }

    fn namespace(&self, server: &str) -> String {
        let full = format!("{}{}", self.prefix, self.clean(server));
        match self.max_namespace {
            Some(max) if full.len() > max => with_suffix(&full, &format!("__{}", digest(&[server], 6)), max),
            _ => full,
        }
    }

    /// The plain name in round 0, and one with another hashed suffix in each later round.
    fn candidate(&self, server: &str, tool: &str, round: usize) -> Name {
        let fit = |plain: String, max: usize| {
            if round == 0 && plain.len() <= max {
                plain
            } else {
                with_suffix(&plain, &format!("_{}", digest(&[server, tool, &round.to_string()], 4)), max)
            }
        };
        let function = self.clean(tool);
        let id = format!("{}{}__{function}", self.prefix, self.clean(server));
        Name {
            id: fit(id, self.max_id.unwrap_or(usize::MAX)),
            namespace: self.namespace(server),
            function: fit(function, MAX_FUNCTION),
        }
    }

    /// The first candidate that has no spelling in `taken`, which it then joins.
    fn claim(&self, server: &str, tool: &str, taken: &mut HashSet<String>) -> Name {
        let mut candidates = (0..).map(|round| self.candidate(server, tool, round));
        let free = candidates.find(|name| !name.spellings().iter().any(|spelling| taken.contains(spelling)));
        let name = free.expect("the rounds do not end");
        taken.extend(name.spellings());
        name
    }
}

fn with_suffix(name: &str, suffix: &str, max: usize) -> String {
    format!("{}{suffix}", &name[..name.floor_char_boundary(max.saturating_sub(suffix.len()))])
}

fn digest(parts: &[&str], bytes: usize) -> String {
    hex::encode(&Sha256::digest(parts.join("\0"))[..bytes])
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Name {
    id: String,
    namespace: String,
    function: String,
}

impl Name {
    /// The two ways in which a model may call the tool. An id holds no dot, so they cannot be confused.
    fn spellings(&self) -> [String; 2] {
        [self.id.clone(), format!("{}.{}", self.namespace, self.function)]
    }
}

/// Every name given so far, by server and tool. A name is never given to a second tool, even after the first has gone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolNames(BTreeMap<String, BTreeMap<String, Name>>);

impl ToolNames {
    fn spellings(&self) -> HashSet<String> {
        self.0.values().flat_map(BTreeMap::values).flat_map(Name::spellings).collect()
    }
}

/// A tool under the names that the model knows it by.
#[derive(Debug, Clone, PartialEq)]
pub struct Registered {
    pub id: String,
    /// With `function`, the name in an API that groups tools.
    pub namespace: String,
    pub function: String,
    pub server: String,
    pub tool: Arc<Tool>,
}

/// The tools of all servers at one moment.
#[derive(Debug, Clone, Default)]
pub struct Catalog(Vec<Registered>);

impl Catalog {
    /// Names the tools that `names` does not know yet, in order, and records them there.
    pub fn new(servers: &[Arc<ServerSnapshot>], naming: &Naming, names: &mut ToolNames) -> Self {
        let mut taken = None;
        let mut tools = Vec::new();
        for server in servers {
            for tool in &server.tools {
                let known = names.0.get(&server.name).and_then(|given| given.get(&tool.name)).cloned();
                let Name { id, namespace, function } = known.unwrap_or_else(|| {
                    let name = naming.claim(&server.name, &tool.name, taken.get_or_insert_with(|| names.spellings()));
                    names.0.entry(server.name.clone()).or_default().insert(tool.name.clone(), name.clone());
                    name
                });
                tools.push(Registered { id, namespace, function, server: server.name.clone(), tool: tool.clone() });
            }
        }
        Self(tools)
    }

    pub fn tools(&self) -> &[Registered] {
        &self.0
    }

    /// By id or by `<namespace>.<function>`.
    pub fn find(&self, name: &str) -> Option<&Registered> {
        let grouped = name.split_once('.');
        self.0.iter().find(|tool| tool.id == name || grouped == Some((&tool.namespace, &tool.function)))
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, btree_set};
    use proptest::prelude::*;

    use super::*;
    use crate::connections::Status;

    const GROUPED: Naming = Naming { prefix: "mcp__", also_kept: "", max_id: None, max_namespace: Some(31) };
    const FLAT: Naming = Naming { prefix: "mcp__", also_kept: "-", max_id: Some(64), max_namespace: None };

    fn server(name: &str, tools: impl IntoIterator<Item: AsRef<str>>) -> Arc<ServerSnapshot> {
        let tools = tools.into_iter().map(|tool| Arc::new(Tool { name: tool.as_ref().to_owned(), ..Tool::default() }));
        Arc::new(ServerSnapshot { tools: tools.collect(), ..ServerSnapshot::new(name, Status::Connected) })
    }

    #[test]
    fn the_first_of_a_clash_keeps_the_plain_name() {
        let catalog =
            Catalog::new(&[server("my-issues", ["issue.get", "issue-get"])], &GROUPED, &mut ToolNames::default());
        let [first, later] = catalog.tools() else { panic!("two tools were listed") };
        assert_eq!(first.id, "mcp__my_issues__issue_get");
        assert_eq!(later.id.strip_prefix("mcp__my_issues__issue_get_").map(str::len), Some(8));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn names_are_legal_route_to_their_tool_and_survive_a_resume(
            listed in btree_map("(x{60})?[a_.é-]{1,3}", btree_set("(x{70})?[a_.é-]{1,3}", 0..8), 1..6),
            naming in prop::sample::select(&[GROUPED, FLAT]),
        ) {
            let mut servers: Vec<_> = listed.iter().map(|(name, tools)| server(name, tools)).collect();
            let mut names = ToolNames::default();
            let catalog = Catalog::new(&servers, &naming, &mut names);
            prop_assert_eq!(catalog.tools().len(), listed.values().map(|tools| tools.len()).sum::<usize>());

            servers.reverse();
            let mut saved = serde_json::from_str(&serde_json::to_string(&names).unwrap()).unwrap();
            let resumed = Catalog::new(&servers, &naming, &mut saved);
            for tool in catalog.tools() {
                let limits = [(&tool.id, naming.max_id), (&tool.namespace, naming.max_namespace), (&tool.function, Some(MAX_FUNCTION))];
                for (name, max) in limits {
                    prop_assert!(name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_' || (b == b'-' && naming == FLAT)));
                    prop_assert!(max.is_none_or(|max| name.len() <= max));
                }
                prop_assert_eq!(catalog.find(&tool.id), Some(tool));
                prop_assert_eq!(catalog.find(&format!("{}.{}", tool.namespace, tool.function)), Some(tool));
                prop_assert_eq!(resumed.find(&tool.id), Some(tool));
            }
        }
    }
}
