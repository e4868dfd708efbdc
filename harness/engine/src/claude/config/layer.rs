//! One object of servers, and the server that each of its entries describes.

use serde_json::Value;

use super::diagnostic::{Origin, Problem};
use super::entry::{Entry, Kind, Target};
use super::expand::{Env, PluginVars, References, expand};
use super::names::{self, BadName};
use super::parse::parse;
use super::source::Source;
use crate::json::{Json, shown_key};
use crate::spec::is_unsendable;

/// Where the managed settings hold servers.
pub const MANAGED_KEY: &str = "managedMcpServers";

/// Among the layers of one source, the earlier wins.
#[derive(Clone, Debug)]
pub struct Layer {
    pub origin: Origin,
    /// The keys that lead to `servers` in the file.
    pub keys: Vec<String>,
    pub servers: Json,
    pub plugin: Option<Plugin>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plugin {
    pub name: String,
    /// Synced from claude.ai.
    pub synced: bool,
    pub state: PluginState,
    pub vars: PluginVars,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PluginState {
    Enabled,
    /// Installed, but not in `enabledPlugins`.
    SwitchedOff,
    /// Its manifest is not valid, so none of its servers loads.
    Broken,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConfiguredServer {
    pub name: String,
    pub source: Source,
    /// For display: references may stand for secrets.
    pub written: Entry,
    pub entry: Entry,
    pub references: References,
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
    UnsendableHeader,
    WebSocketFragment,
    /// Only in the `mcp` commands, which do not ask for trust.
    UntrustedFolder,
}

impl Layer {
    /// A layer whose servers stand under `mcpServers`.
    pub fn new(origin: Origin, servers: Json) -> Self {
        Self { origin, keys: vec!["mcpServers".to_owned()], servers, plugin: None }
    }

    pub fn server_name(&self, key: &str) -> String {
        match &self.plugin {
            Some(plugin) => format!("plugin:{}:{key}", plugin.name),
            None if self.origin.source == Source::Connector => format!("claude.ai {key}"),
            None => key.to_owned(),
        }
    }

    /// The server of one entry, unless it is invalid, and all errors and warnings about it.
    pub fn server(
        &self,
        key: &str,
        value: &Value,
        env: &Env,
        trusted: bool,
    ) -> (Option<ConfiguredServer>, Vec<Problem>) {
        let source = self.origin.source;
        let mut problems = Vec::new();
        match names::check(key) {
            // A plugin's prefix keeps its servers apart from the built-in ones.
            Err(BadName::Reserved) if self.plugin.is_some() => {}
            checked => problems.extend(checked.err().map(Problem::Name)),
        }
        let (written, ignored) = match parse(value) {
            Ok(parsed) => parsed,
            Err(errors) => {
                problems.extend(errors.into_iter().map(Problem::Entry));
                return (None, problems);
            }
        };
        if !source.admits(written.kind) {
            problems.push(Problem::WrongSource(written.kind.name()));
        }
        let is_https = written.remote().is_some_and(|remote| remote.url.starts_with("https://"));
        if self.keys == [MANAGED_KEY] && !is_https {
            problems.push(Problem::ManagedWithoutHttps);
        }
        let (mut entry, references) = expand(&written, env, self.plugin.as_ref().map(|plugin| &plugin.vars));
        problems.extend(non_empty(references.undeclared_options.iter().cloned()).map(Problem::UndeclaredOptions));
        problems.extend(non_empty(references.unset_options.iter().cloned()).map(Problem::UnsetOptions));
        if !problems.is_empty() {
            return (None, problems);
        }

        problems.extend(non_empty(references.missing.iter().cloned()).map(Problem::MissingVariables));
        problems.extend(non_empty(written.hidden_whitespace()).map(Problem::Whitespace));
        problems.extend(non_empty(ignored.iter().map(|field| shown_key(field))).map(Problem::IgnoredFields));
        if let Target::Remote(remote) = &mut entry.target
            && matches!(source, Source::Project | Source::Local)
            && !trusted
            && remote.headers_helper.take().is_some()
        {
            problems.push(Problem::UntrustedHelper);
        }
        let hold = if entry.remote().is_some_and(|remote| remote.url.is_empty()) {
            Some(Hold::NotConfigured)
        } else if entry.remote().is_some_and(|it| it.headers_helper.is_none() && it.headers.iter().any(is_unsendable)) {
            // A helper may still replace the header, so with one this is decided when the host connects.
            Some(Hold::UnsendableHeader)
        } else if matches!(entry.kind, Kind::Ws | Kind::WsIde) && entry.remote().is_some_and(|it| it.url.contains('#'))
        {
            Some(Hold::WebSocketFragment)
        } else {
            references.option_in_helper.then_some(Hold::OptionInHelper)
        };
        let (name, plugin) = (self.server_name(key), self.plugin.clone());
        (Some(ConfiguredServer { name, source, written, entry, references, plugin, hold }), problems)
    }
}

fn non_empty(names: impl IntoIterator<Item = String>) -> Option<Vec<String>> {
    Some(Vec::from_iter(names)).filter(|names| !names.is_empty())
}
