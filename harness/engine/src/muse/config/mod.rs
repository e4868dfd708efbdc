//! From settings and project files to the servers of one process.
//!
//! A problem falls in one of three classes. A settings file that cannot be loaded stops the process
//! (`Settings::load`). Any error of this module disables MCP and leaves the model usable. A server that does not
//! start fails alone.

pub mod entry;
mod expand;
pub mod layer;
pub mod merge;

use std::path::PathBuf;

use self::entry::ServerConfig;
use self::layer::Layer;
use super::diagnostic::Diagnostic;
use super::places::Places;
use crate::json::Json;

pub const PROJECT_FILE: &str = ".mcp.json";

pub struct Config {
    /// Lowest first.
    pub layers: Vec<Layer>,
    /// The entries of all layers, merged.
    pub merged: Json,
    /// Sorted by name. None may be started if a diagnostic is an error.
    pub servers: Vec<ServerConfig>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Merges the settings' layer, with what was found in it, and the `.mcp.json` of each of `directories`.
pub fn load(settings: (Layer, Vec<Diagnostic>), directories: &[PathBuf], places: &Places) -> Config {
    let (mut layers, mut diagnostics) = (vec![settings.0], settings.1);
    for directory in directories {
        layers.extend(Layer::project(&directory.join(PROJECT_FILE), &mut diagnostics));
    }
    let mut merged = Json::new();
    for layer in &layers {
        merge::merge(&mut merged, &layer.servers);
        diagnostics.extend(layer.repeated_keys());
    }
    merged.sort_keys();

    let mut config = Config { layers, merged, servers: Vec::new(), diagnostics };
    for (name, entry) in &config.merged {
        let (server, remarks) = ServerConfig::parse(name, entry, places);
        config.servers.extend(server);
        for remark in remarks {
            let file = config.supplier(name, &remark.keys).file.clone();
            config.diagnostics.push(remark.in_entry(&file, name));
        }
    }
    config
}

impl Config {
    /// The layer whose value won the merge, for the value that `keys` lead to inside the entry of `server`.
    pub fn supplier(&self, server: &str, keys: &[String]) -> &Layer {
        self.layers.iter().rfind(|layer| layer.sets(server, keys)).unwrap_or(&self.layers[0])
    }

    pub fn first_error(&self) -> Option<&Diagnostic> {
        self.diagnostics.iter().find(|diagnostic| diagnostic.is_error())
    }
}
