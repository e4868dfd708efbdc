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

use self::entry::{Remark, ServerConfig};
use self::layer::Layer;
use super::diagnostic::Diagnostic;
use super::environment::Environment;
use crate::json::Json;

/// The servers of the settings merged with the `.mcp.json` of each of `directories`, sorted by name.
pub fn servers(
    settings: Layer,
    directories: &[PathBuf],
    environment: &Environment,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<ServerConfig>, Diagnostic> {
    let mut layers = vec![settings];
    for directory in directories {
        layers.extend(Layer::project(&directory.join(".mcp.json"), warnings)?);
    }
    let mut merged = Json::new();
    for layer in &layers {
        merge::merge(&mut merged, &layer.servers);
    }
    merged.sort_keys();

    let mut servers = Vec::new();
    for (name, entry) in &merged {
        let locate = |remark| locate_in_layers(&layers, name, &remark);
        let (server, ignored) = ServerConfig::parse(name, entry, environment).map_err(locate)?;
        warnings.extend(ignored.into_iter().map(locate));
        servers.push(server);
    }
    Ok(servers)
}

/// One entry of the settings on its own, so that a fault in another entry does not stand in the way of signing in.
pub fn settings_server(
    layer: &Layer,
    name: &str,
    environment: &Environment,
) -> Result<Option<ServerConfig>, Diagnostic> {
    let parsed = layer.servers.get(name).map(|entry| ServerConfig::parse(name, entry, environment)).transpose();
    let parsed = parsed.map_err(|remark| Diagnostic::about_server(&layer.file, name, &remark.message))?;
    Ok(parsed.map(|(server, _ignored)| server))
}

/// Names the file whose value won the merge.
fn locate_in_layers(layers: &[Layer], server: &str, remark: &Remark) -> Diagnostic {
    let winner = layers.iter().rfind(|layer| layer.sets(server, &remark.keys)).unwrap_or(&layers[0]);
    Diagnostic::about_server(&winner.file, server, &remark.message)
}
