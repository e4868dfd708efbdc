//! The page's "Precedence" section: which entry of which source becomes a server.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::Value;

use super::diagnostic::{Diagnostic, Origin, Problem};
use super::endpoint::Endpoint;
use super::entry::Entry;
use super::expand::{Env, PluginVars, expand};
use super::names;
use super::source::Source;
use crate::json::Json;

/// One `mcpServers` object. Among the layers of one source, the earlier wins.
#[derive(Clone, Debug)]
pub struct Layer {
    pub origin: Origin,
    pub servers: Json,
    pub plugin: Option<Plugin>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plugin {
    pub name: String,
    /// Synced from claude.ai, as opposed to named on the command line.
    pub synced: bool,
    pub vars: PluginVars,
}

/// What the person has decided about single servers.
#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub approve_all: bool,
    pub approved: HashSet<String>,
    pub rejected: HashSet<String>,
    pub disabled: HashSet<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConfiguredServer {
    pub name: String,
    pub source: Source,
    /// For display: references may stand for secrets.
    pub written: Entry,
    pub entry: Entry,
    pub plugin: Option<Plugin>,
    pub hold: Option<Hold>,
}

/// Why a server is listed but not started.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hold {
    PendingApproval,
    Disabled,
    NotConfigured,
    OptionInHelper,
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Highest source first.
    pub servers: IndexMap<String, ConfiguredServer>,
    pub diagnostics: Vec<Diagnostic>,
    /// For each name whose scopes disagree on the endpoint, all its definitions.
    pub conflicts: Vec<Vec<ConfiguredServer>>,
}

impl Layer {
    pub fn new(origin: Origin, servers: Json) -> Self {
        Self { origin, servers, plugin: None }
    }

    /// The server of one entry, and the warnings about it.
    fn server(&self, key: &str, value: &Value, env: &Env) -> Result<(ConfiguredServer, Vec<Problem>), Problem> {
        let source = self.origin.source;
        names::check(key)?;
        let (written, ignored) = Entry::parse(value)?;
        if !source.admits(written.kind) {
            return Err(Problem::WrongSource(written.kind.name()));
        }
        let expanded = expand(&written, env, self.plugin.as_ref().map(|plugin| &plugin.vars));
        let found = |list: Vec<String>| (!list.is_empty()).then_some(list);
        let warnings = [
            found(expanded.missing).map(Problem::MissingVariables),
            found(written.hidden_whitespace()).map(Problem::Whitespace),
            found(ignored).map(Problem::IgnoredFields),
        ];
        let name = match &self.plugin {
            Some(plugin) => format!("plugin:{}:{key}", plugin.name),
            None if source == Source::Connector => format!("claude.ai {key}"),
            None => key.to_owned(),
        };
        let hold = if expanded.entry.remote().is_some_and(|remote| remote.url.is_empty()) {
            Some(Hold::NotConfigured)
        } else {
            expanded.option_in_helper.then_some(Hold::OptionInHelper)
        };
        let server =
            ConfiguredServer { name, source, written, entry: expanded.entry, plugin: self.plugin.clone(), hold };
        Ok((server, warnings.into_iter().flatten().collect()))
    }
}

pub fn resolve(mut layers: Vec<Layer>, decisions: &Decisions, env: &Env) -> Config {
    layers.sort_by_key(|layer| layer.origin.source);
    let mut config = Config::default();
    let mut scoped: IndexMap<String, Vec<ConfiguredServer>> = IndexMap::new();
    let mut taken = HashSet::new();
    let mut pending = Vec::new();
    for layer in &layers {
        // Kept apart until the layer ends: one file may run one command twice, with different `env`.
        let mut endpoints = Vec::new();
        for (key, value) in &layer.servers {
            let mut report = |problem| config.diagnostics.push(layer.origin.report(Some(key), problem));
            let Ok((mut server, warnings)) = layer.server(key, value, env).map_err(&mut report) else { continue };
            warnings.into_iter().for_each(report);
            if server.source.is_scope() {
                scoped.entry(server.name.clone()).or_default().push(server.clone());
            }
            if server.source == Source::Project {
                if decisions.rejected.contains(key) {
                    continue;
                }
                if !decisions.approve_all && !decisions.approved.contains(key) {
                    pending.push(ConfiguredServer { hold: Some(Hold::PendingApproval), ..server });
                    continue;
                }
            }
            let endpoint = Endpoint::of(&server.entry);
            if config.servers.contains_key(&server.name)
                || (server.source.matches_by_endpoint() && taken.contains(&endpoint))
            {
                continue;
            }
            if decisions.disabled.contains(&server.name) {
                server.hold = Some(Hold::Disabled);
            }
            if server.hold.is_none() {
                endpoints.push(endpoint);
            }
            config.servers.insert(server.name.clone(), server);
        }
        taken.extend(endpoints);
    }
    // An entry that nobody approved must not displace the person's own.
    for server in pending {
        config.servers.entry(server.name.clone()).or_insert(server);
    }
    config.conflicts = scoped.into_values().filter(|definitions| disagree(definitions)).collect();
    config
}

fn disagree(definitions: &[ConfiguredServer]) -> bool {
    definitions.windows(2).any(|pair| Endpoint::of(&pair[0].entry) != Endpoint::of(&pair[1].entry))
}
