//! Reads every source into layers.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::diagnostic::Origin;
use super::expand::Env;
use super::places::{MANAGED_DIR, PROJECT_FILE, Places};
use super::precedence::{Config, Decisions, Layer, resolve};
use super::reader::{Reader, origin, read_json};
use super::settings::{Permissions, Settings, State};
use super::source::Source;
use crate::files::{FileError, directory_chain};
use crate::json::Json;

/// What the command line and the controlling program add to the files.
#[derive(Clone, Debug, Default)]
pub struct Given {
    /// Servers from `mcp_set_servers`.
    pub set_servers: Json,
    /// Servers from `--mcp-config`.
    pub flag_layers: Vec<Layer>,
    pub only_given: bool,
    pub plugin_dirs: Vec<PathBuf>,
    pub settings: Settings,
}

/// Fails only on the state file: going on without it would start servers that were switched off.
pub fn load(places: &Places, given: &Given, env: &Env) -> Result<(Config, Permissions), FileError> {
    let mut state: State = read_json(&places.state_file)?.unwrap_or_default();
    let project = state.projects.remove(&places.project_key()).unwrap_or_default();
    let trusted = project.has_trust_dialog_accepted;
    let mut reader = Reader { places, layers: Vec::new(), diagnostics: Vec::new() };

    let managed_file = Path::new(MANAGED_DIR).join("managed-settings.json");
    let mut managed = reader.settings(Source::Managed, &managed_file);
    let managed_servers = std::mem::take(&mut managed.managed_mcp_servers);
    let mut decisions = Decisions { disabled: project.disabled_mcp_servers, ..Decisions::default() };
    project.approvals.add_to(&mut decisions, true);
    let mut permissions = Permissions::default();
    let mut plugin_configs = HashMap::new();
    for (settings, trusted) in [
        (reader.settings(Source::User, &places.config_dir.join("settings.json")), true),
        (reader.settings(Source::Project, &places.project.join(".claude/settings.json")), trusted),
        (reader.settings(Source::Local, &places.project.join(".claude/settings.local.json")), trusted),
        (given.settings.clone(), true),
        (managed, true),
    ] {
        settings.approvals.add_to(&mut decisions, trusted);
        permissions.extend(settings.permissions, trusted);
        if trusted {
            plugin_configs.extend(settings.plugin_configs);
        }
    }

    reader.layers.push(Layer::new(origin(Source::Managed, &managed_file), managed_servers));
    if let Some(exclusive) = exclusive_file() {
        reader.add_file(Source::Managed, &exclusive);
    } else {
        let request = Origin { source: Source::Session, location: "mcp_set_servers".to_owned() };
        reader.layers.push(Layer::new(request, given.set_servers.clone()));
        reader.layers.extend(given.flag_layers.iter().cloned());
        if !given.only_given {
            reader.layers.push(Layer::new(origin(Source::Local, &places.state_file), project.mcp_servers));
            for dir in directory_chain(&places.cwd).iter().rev() {
                reader.add_file(Source::Project, &dir.join(PROJECT_FILE));
            }
            reader.layers.push(Layer::new(origin(Source::User, &places.state_file), state.mcp_servers));
            for dir in &given.plugin_dirs {
                reader.plugin(&places.cwd.join(dir), false, &plugin_configs);
            }
            for dir in folders_in(&places.config_dir.join("plugins/synced")) {
                reader.plugin(&dir, true, &plugin_configs);
            }
            reader.add_file(Source::Connector, &places.config_dir.join("connectors.json"));
        }
    }

    let mut config = resolve(reader.layers, &decisions, env);
    config.diagnostics.extend(reader.diagnostics);
    config.diagnostics.sort_by_key(|diagnostic| diagnostic.origin.source);
    Ok((config, permissions))
}

/// The managed file that, when it exists, is the only source beside the managed settings.
pub fn exclusive_file() -> Option<PathBuf> {
    Some(Path::new(MANAGED_DIR).join("managed-mcp.json")).filter(|path| path.exists())
}

fn folders_in(dir: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<_> = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    folders.sort();
    folders
}
