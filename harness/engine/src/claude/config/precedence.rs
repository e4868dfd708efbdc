//! The page's "Precedence" section: which entry of which source becomes a server.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;

use super::diagnostic::{Diagnostic, Origin, Problem};
use super::endpoint::Endpoint;
use super::entry::{Strings, Target};
use super::expand::Env;
use super::layer::{ConfiguredServer, Hold, Layer, PluginState};
use super::policy::{Blocked, ServerPolicy};
use super::source::Source;

/// What the person, or their organization, has decided about the workspace and single servers.
#[derive(Clone, Debug, Default)]
pub struct Decisions {
    pub trusted: bool,
    pub approve_all: bool,
    pub approved: HashSet<String>,
    pub rejected: HashSet<String>,
    pub disabled: HashSet<String>,
    pub policy: ServerPolicy,
}

#[derive(Clone, Debug, Default)]
pub struct Config {
    /// Highest source first.
    pub servers: IndexMap<String, ConfiguredServer>,
    /// Every entry of every layer, with what became of it.
    pub entries: Vec<Resolution>,
    pub diagnostics: Vec<Diagnostic>,
    /// For each name whose scopes disagree on the endpoint, all its definitions.
    pub conflicts: Definitions,
    pub decisions: Decisions,
    /// What the settings add to the environment of servers.
    pub settings_env: Strings,
}

/// The entries of each name.
type Definitions = IndexMap<String, Vec<ConfiguredServer>>;

#[derive(Clone, Debug)]
pub struct Resolution {
    pub name: String,
    pub origin: Origin,
    /// The keys that lead to the entry in its file.
    pub keys: Vec<String>,
    /// `None` for an invalid entry.
    pub server: Option<ConfiguredServer>,
    pub problems: Vec<Problem>,
    pub outcome: Outcome,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It is the server of its name. It starts unless it has a [`Hold`].
    Chosen,
    Invalid,
    PluginNotLoaded(PluginState),
    Rejected,
    PendingApproval,
    /// The entry at this location has its name.
    SameName(String),
    /// The server of this name has its endpoint.
    SameEndpoint(String),
    Blocked(Blocked),
}

/// What higher entries have claimed.
#[derive(Default)]
struct Claims {
    /// The location of the entry that has each name.
    names: HashMap<String, String>,
    /// The name of the server that has each endpoint.
    endpoints: HashMap<Endpoint, String>,
    /// These join `endpoints` when their source ends. Among plugins, `drop_plugin_twins` decides.
    endpoints_of_this_source: Vec<(Endpoint, String)>,
}

/// The variables that references read.
#[derive(Default)]
pub struct Envs {
    pub usual: Env,
    /// A plugin is read later, when the project's `env` has been added too.
    pub of_plugins: Env,
}

pub fn resolve(mut layers: Vec<Layer>, decisions: Decisions, envs: &Envs) -> Config {
    layers.sort_by_key(|layer| layer.origin.source);
    let mut claims = Claims::default();
    let mut entries = Vec::new();
    for of_one_source in layers.chunk_by(|a, b| a.origin.source == b.origin.source) {
        for layer in of_one_source {
            entries.extend(claims.resolve_layer(layer, &decisions, envs));
        }
        // In reverse, so that an endpoint is known by the first name that it has.
        claims.endpoints.extend(claims.endpoints_of_this_source.drain(..).rev());
    }
    drop_plugin_twins(&mut entries, &layers);
    Config {
        servers: listed_servers(&entries),
        diagnostics: entries.iter().flat_map(diagnostics).collect(),
        conflicts: conflicts(&entries),
        entries,
        decisions,
        settings_env: Strings::new(),
    }
}

/// Of the plugins' servers that have one endpoint and the same `env`, only the first to be loaded stays.
fn drop_plugin_twins(entries: &mut [Resolution], layers: &[Layer]) {
    let is_chosen = |entry: &&mut Resolution| entry.outcome == Outcome::Chosen && entry.origin.source == Source::Plugin;
    let mut chosen: HashMap<_, _> = entries.iter_mut().filter(is_chosen).map(|it| (it.name.clone(), it)).collect();
    let mut first_names = HashMap::new();
    for name in plugin_names_as_loaded(layers) {
        let Some(entry) = chosen.remove(&name) else { continue };
        let Some(server) = entry.server.as_ref().filter(|server| server.hold.is_none()) else { continue };
        let env = match &server.entry.target {
            Target::Process(process) => BTreeMap::from_iter(process.env.clone()),
            Target::Remote(_) | Target::InProcess(_) => BTreeMap::new(),
        };
        let first = first_names.entry((Endpoint::of(&server.entry), env)).or_insert_with(|| name.clone());
        if *first != name {
            entry.outcome = Outcome::SameEndpoint(first.clone());
        }
    }
}

/// A plugin is loaded from its lowest layer up, and a name that comes again keeps its first place.
fn plugin_names_as_loaded(layers: &[Layer]) -> impl Iterator<Item = String> {
    let by_plugin = layers.chunk_by(|a, b| a.plugin == b.plugin).filter(|layers| layers[0].plugin.is_some());
    let as_loaded = by_plugin.flat_map(|layers| layers.iter().rev());
    as_loaded.flat_map(|layer| layer.servers.keys().map(|key| layer.server_name(key)))
}

impl Claims {
    fn resolve_layer(&mut self, layer: &Layer, decisions: &Decisions, envs: &Envs) -> Vec<Resolution> {
        let plugin_state = layer.plugin.as_ref().map_or(PluginState::Enabled, |plugin| plugin.state);
        let env = if layer.plugin.is_some() { &envs.of_plugins } else { &envs.usual };
        let mut entries = Vec::new();
        for (key, value) in &layer.servers {
            let (mut server, mut problems) = layer.server(key, value, env, decisions.trusted);
            let outcome = match (&mut server, plugin_state) {
                (None, PluginState::Enabled | PluginState::Broken) => Outcome::Invalid,
                (Some(server), PluginState::Enabled) => self.decide(server, &layer.origin, decisions),
                (_, state) => Outcome::PluginNotLoaded(state),
            };
            match outcome {
                Outcome::Blocked(blocked) => problems.push(Problem::Blocked(blocked)),
                Outcome::PluginNotLoaded(_) => problems.clear(),
                _ => {}
            }
            let keys = layer.keys.iter().chain([key]).cloned().collect();
            let (name, origin) = (layer.server_name(key), layer.origin.clone());
            entries.push(Resolution { name, origin, keys, server, problems, outcome });
        }
        entries
    }

    fn decide(&mut self, server: &mut ConfiguredServer, origin: &Origin, decisions: &Decisions) -> Outcome {
        let name = &server.name;
        // The organization's own entry needs no allowing, unless the person's variables can change what it reaches.
        let policy = if server.source == Source::Managed && !server.references.in_target {
            decisions.policy.check_denied(name, &server.entry)
        } else {
            decisions.policy.check(name, &server.entry)
        };
        if server.source == Source::Project {
            if decisions.rejected.contains(name) {
                return Outcome::Rejected;
            }
            if !decisions.approve_all && !decisions.approved.contains(name) {
                server.hold = Some(Hold::PendingApproval);
                return policy.map_or_else(Outcome::Blocked, |()| Outcome::PendingApproval);
            }
        }
        if let Some(location) = self.names.get(name) {
            return Outcome::SameName(location.clone());
        }
        let endpoint = Endpoint::of(&server.entry);
        if let Some(other) = self.endpoints.get(&endpoint).filter(|_| server.source.matches_by_endpoint()) {
            return Outcome::SameEndpoint(other.clone());
        }
        // A blocked entry still keeps lower ones from its name.
        self.names.insert(name.clone(), origin.location.clone());
        if let Err(blocked) = policy {
            return Outcome::Blocked(blocked);
        }
        if decisions.disabled.contains(name) {
            server.hold = Some(Hold::Disabled);
        }
        if server.hold.is_none() {
            self.endpoints_of_this_source.push((endpoint, name.clone()));
        }
        Outcome::Chosen
    }
}

fn listed_servers(entries: &[Resolution]) -> IndexMap<String, ConfiguredServer> {
    let mut servers = IndexMap::new();
    // An entry that nobody approved must not displace the person's own.
    for outcome in [Outcome::Chosen, Outcome::PendingApproval] {
        for server in entries.iter().filter(|entry| entry.outcome == outcome).flat_map(|entry| &entry.server) {
            servers.entry(server.name.clone()).or_insert_with(|| server.clone());
        }
    }
    servers
}

fn diagnostics(entry: &Resolution) -> impl Iterator<Item = Diagnostic> {
    let key = entry.keys.last().map(String::as_str);
    entry.problems.iter().map(move |problem| entry.origin.report(key, problem.clone()))
}

fn conflicts(entries: &[Resolution]) -> Definitions {
    let mut by_name = Definitions::new();
    for server in entries.iter().flat_map(|entry| &entry.server).filter(|server| server.source.is_scope()) {
        by_name.entry(server.name.clone()).or_default().push(server.clone());
    }
    let differ = |pair: &[ConfiguredServer]| Endpoint::of(&pair[0].entry) != Endpoint::of(&pair[1].entry);
    by_name.retain(|_, definitions| definitions.windows(2).any(differ));
    by_name
}
