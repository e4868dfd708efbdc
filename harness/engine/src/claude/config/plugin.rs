//! Finds plugins, and reads the servers of each.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::diagnostic::Problem;
use super::entry::Strings;
use super::expand::PluginVars;
use super::layer::{Layer, Plugin, PluginState};
use super::parse::{Invalid, parse};
use super::places::{PROJECT_FILE, Places, text};
use super::reader::{Reader, ServerFile, origin};
use super::settings::{Merged, PluginConfig, as_text};
use super::source::Source;
use crate::json::Json;

/// What stands for the marketplace in the id of a plugin that came from none.
const FROM_FLAG: &str = "inline";
const SYNCED: &str = "synced";

/// A plugin's folder, and how the host came to it.
struct Installation {
    root: PathBuf,
    /// For a plugin without a manifest.
    name: String,
    marketplace: String,
    enabled: bool,
}

/// `plugins/installed_plugins.json`, whose keys are `PLUGIN@MARKETPLACE`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Installed {
    plugins: IndexMap<String, Vec<InstalledCopy>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object")]
struct InstalledCopy {
    install_path: PathBuf,
    /// Set for a copy that was installed for one project.
    project_path: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    name: Option<String>,
    /// An object of servers, the path of a file, or an array of these.
    mcp_servers: Option<Value>,
    user_config: Option<IndexMap<String, DeclaredOption>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct DeclaredOption {
    default: Option<Value>,
    #[serde(default)]
    required: bool,
}

/// The layers of the plugins in `flag_dirs`, then of the installed ones, then of the synced ones.
pub(super) fn layers(reader: &mut Reader, places: &Places, settings: &Merged, flag_dirs: &[PathBuf]) -> Vec<Layer> {
    let mut found: Vec<_> = flag_dirs.iter().map(|dir| in_folder(places.cwd.join(dir), FROM_FLAG)).collect();
    found.extend(installed(reader, places, settings));
    found.extend(folders_in(&places.config_dir.join("plugins/synced")).into_iter().map(|dir| in_folder(dir, SYNCED)));

    let mut layers = Vec::new();
    for installation in found {
        let reported = reader.diagnostics.len();
        layers.extend(read_plugin(reader, places, settings, &installation));
        if !installation.enabled {
            // Its entries are wanted only to say why they do not load.
            reader.diagnostics.truncate(reported);
        }
    }
    layers
}

fn in_folder(root: PathBuf, marketplace: &str) -> Installation {
    let name = text(root.file_name().unwrap_or_default().as_ref());
    Installation { root, name, marketplace: marketplace.to_owned(), enabled: true }
}

fn folders_in(dir: &Path) -> Vec<PathBuf> {
    let mut folders: Vec<_> = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    folders.sort();
    folders
}

fn installed(reader: &mut Reader, places: &Places, settings: &Merged) -> Vec<Installation> {
    let file = |name| places.config_dir.join("plugins").join(name);
    let Some(Installed { plugins }) = reader.read(Source::Plugin, &file("installed_plugins.json")) else {
        return Vec::new();
    };
    let marketplaces: Json = reader.read(Source::Plugin, &file("known_marketplaces.json")).unwrap_or_default();
    let is_for_this_project = |copy: &&InstalledCopy| {
        copy.project_path.as_ref().is_some_and(|project| [&places.cwd, &places.main_checkout].contains(&project))
    };
    let mut found = Vec::new();
    for (id, copies) in &plugins {
        let copy = copies.iter().find(is_for_this_project).or(copies.iter().find(|copy| copy.project_path.is_none()));
        let (Some(copy), Some((name, marketplace))) = (copy, id.split_once('@')) else { continue };
        found.push(Installation {
            root: copy.install_path.clone(),
            name: name.to_owned(),
            marketplace: marketplace.to_owned(),
            enabled: settings.enabled_plugins.get(id) == Some(&true.into()) && marketplaces.contains_key(marketplace),
        });
    }
    found
}

fn read_plugin(reader: &mut Reader, places: &Places, settings: &Merged, installation: &Installation) -> Vec<Layer> {
    let Installation { root, marketplace, .. } = installation;
    if !root.is_dir() {
        reader.report(Source::Plugin, root, Problem::unreadable("it is not a folder"));
        return Vec::new();
    }
    let manifest_file = root.join(".claude-plugin/plugin.json");
    let reported = reader.diagnostics.len();
    let manifest: Option<Manifest> = reader.read(Source::Plugin, &manifest_file);
    if manifest.as_ref().is_some_and(|manifest| manifest.name.is_none()) {
        reader.report(Source::Plugin, &manifest_file, Problem::BadManifest("its manifest has no name"));
    }
    let manifest = manifest.unwrap_or_default();
    let layers = server_layers(reader, root, &manifest_file, manifest.mcp_servers);
    let mut faults = reader.diagnostics[reported..].iter().filter(|it| !matches!(it.problem, Problem::Repeated(_)));
    let is_broken = faults.any(|fault| fault.origin.location == text(&manifest_file));

    let name = manifest.name.unwrap_or_else(|| installation.name.clone());
    let data_folder = format!("{name}-{marketplace}").replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let chosen = settings.plugin_configs.get(&format!("{name}@{marketplace}"));
    let is_unset = |(key, declared): &(&String, &DeclaredOption)| {
        declared.required && declared.default.is_none() && chosen.is_none_or(|it| !it.options.contains_key(*key))
    };
    let vars = PluginVars {
        unset_options: manifest.user_config.iter().flatten().filter(is_unset).map(|(key, _)| key.clone()).collect(),
        root: text(root),
        data: text(&places.config_dir.join("plugins/data").join(data_folder)),
        project_dir: text(&places.project),
        options: manifest.user_config.map(|declared| options(declared, chosen)),
    };
    let state = match (installation.enabled, is_broken) {
        (false, _) => PluginState::SwitchedOff,
        (true, true) => PluginState::Broken,
        (true, false) => PluginState::Enabled,
    };
    let plugin = Some(Plugin { name, synced: marketplace == SYNCED, state, vars });
    layers.into_iter().map(|layer| Layer { plugin: plugin.clone(), ..layer }).collect()
}

/// Highest first: what the manifest declares, from last to first, and then the plugin's `.mcp.json`.
fn server_layers(reader: &mut Reader, root: &Path, manifest_file: &Path, declared: Option<Value>) -> Vec<Layer> {
    let declared = match declared {
        Some(Value::Array(several)) => several,
        one => Vec::from_iter(one),
    };
    let mut layers = Vec::new();
    let mut files_read = Vec::new();
    for item in declared.into_iter().rev().chain([format!("./{PROJECT_FILE}").into()]) {
        match item {
            Value::Object(servers) => {
                if servers.values().any(voids_manifest) {
                    let problem = Problem::BadManifest("an entry in its manifest is not valid");
                    reader.report(Source::Plugin, manifest_file, problem);
                }
                layers.push(Layer::new(origin(Source::Plugin, manifest_file), servers));
            }
            Value::String(path) if path.starts_with("./") => {
                let file = root.join(&path["./".len()..]);
                if !file.exists() && !file.ends_with(PROJECT_FILE) {
                    reader.report(
                        Source::Plugin,
                        &file,
                        Problem::unreadable("the manifest names it, but it is missing"),
                    );
                } else if !files_read.contains(&file) {
                    layers.extend(server_file(reader, &file));
                    files_read.push(file);
                }
            }
            _ => {
                let problem = Problem::BadManifest("mcpServers takes objects of servers, and paths that start with ./");
                reader.report(Source::Plugin, manifest_file, problem);
            }
        }
    }
    layers
}

/// The page says that a `url` without `type` costs only its entry. Any other fault in a manifest costs the plugin.
fn voids_manifest(entry: &Value) -> bool {
    parse(entry).is_err_and(|errors| errors.iter().any(|error| !matches!(error, Invalid::UrlWithoutType { .. })))
}

/// In a plugin's file, the `mcpServers` around the entries may be left out.
fn server_file(reader: &mut Reader, path: &Path) -> Option<Layer> {
    let ServerFile { mcp_servers, mut other } = reader.read(Source::Plugin, path)?;
    let origin = origin(Source::Plugin, path);
    other.shift_remove("$schema");
    Some(match mcp_servers {
        Some(servers) => Layer::new(origin, servers),
        None => Layer { keys: Vec::new(), ..Layer::new(origin, other) },
    })
}

/// Each declared option with its chosen value, or else its default, or else the empty string.
fn options(declared: IndexMap<String, DeclaredOption>, chosen: Option<&PluginConfig>) -> Strings {
    let with_value = |(key, declared): (String, DeclaredOption)| {
        let value = chosen.and_then(|config| config.options.get(&key)).or(declared.default.as_ref());
        (key, value.map(as_text).unwrap_or_default())
    };
    declared.into_iter().map(with_value).collect()
}
