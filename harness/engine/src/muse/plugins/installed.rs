//! Installed plugins, and the review state of the servers in them.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::package::{self, Definition, Endpoint, Package};
use crate::files::FileError;
use crate::muse::config::entry::{Program, ServerConfig, Transport};
use crate::muse::console::note;
use crate::muse::error::Error;
use crate::muse::places::Places;
use crate::muse::settings::Settings;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    ReviewNeeded,
    TrustedEnabled,
    TrustedDisabled,
    Modified,
}

pub struct PluginServer {
    pub plugin: String,
    pub id: String,
    pub hash: String,
    pub server: ServerConfig,
}

impl PluginServer {
    pub fn stable_id(&self) -> String {
        format!("plugin:{}:mcp_server:{}", self.plugin, self.id)
    }

    pub fn state(&self, settings: &Settings) -> State {
        let reviews = settings.members.runtime_capabilities.as_ref();
        match reviews.and_then(|reviews| reviews.get(&self.stable_id())) {
            None => State::ReviewNeeded,
            Some(review) if review.trusted_definition_hash.as_ref() != Some(&self.hash) => State::Modified,
            Some(review) if review.enabled == Some(true) => State::TrustedEnabled,
            Some(_) => State::TrustedDisabled,
        }
    }

    /// Whether a configured server has taken its name.
    pub fn is_displaced_by(&self, configured: &[ServerConfig]) -> bool {
        configured.iter().any(|server| server.name == self.server.name)
    }

    /// Whether `name` is its bare id or the name under which it runs.
    pub fn goes_by(&self, name: &str) -> bool {
        name == self.id || name == self.server.name
    }
}

/// The servers of every installed plugin, whatever their state. A damaged plugin is reported and left out.
pub fn installed(places: &Places) -> Result<Vec<PluginServer>, Error> {
    let mut servers = Vec::new();
    for root in package_roots(places)? {
        match servers_in(&root) {
            Ok(found) => servers.extend(found),
            Err(error) => note(format!("warning: {error}")),
        }
    }
    Ok(servers)
}

/// The folder of each installed plugin, sorted.
pub fn package_roots(places: &Places) -> Result<Vec<PathBuf>, FileError> {
    let folder = packages(places);
    let roots: Result<Vec<_>, _> = match fs::read_dir(&folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        listed => listed.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()),
    };
    let mut roots = roots.map_err(package::at(&folder))?;
    roots.sort();
    Ok(roots)
}

pub fn servers_in(root: &Path) -> Result<Vec<PluginServer>, Error> {
    let package = Package::read(root)?;
    let hash = package.hash();
    let of_definition = |definition: &Definition| PluginServer {
        plugin: package.id.clone(),
        id: definition.id.clone(),
        hash: hash.clone(),
        server: server(&package.id, definition, root),
    };
    Ok(package.servers.iter().map(of_definition).collect())
}

fn server(plugin: &str, definition: &Definition, root: &Path) -> ServerConfig {
    let transport = match &definition.endpoint {
        Endpoint::Http { url } => Transport::Http { url: url.clone(), headers: Vec::new() },
        Endpoint::Stdio { command } => Transport::Stdio(Program {
            command: command[0].clone(),
            args: command[1..].to_vec(),
            env: [("MUSE_PLUGIN_ID".into(), plugin.into()), ("MUSE_PLUGIN_ROOT".into(), root.into())].into(),
            cwd: Some(root.to_owned()),
            ..Program::default()
        }),
    };
    ServerConfig::new(format!("plugin:{plugin}:{}", definition.id), transport)
}

pub fn packages(places: &Places) -> PathBuf {
    places.data_dir.join("plugins/packages")
}
