//! The servers of one plugin folder.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use super::diagnostic::Problem;
use super::expand::PluginVars;
use super::places::{PROJECT_FILE, text};
use super::precedence::{Layer, Plugin};
use super::reader::{Reader, origin};
use super::settings::PluginConfig;
use super::source::Source;
use crate::json::Json;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    name: Option<String>,
    mcp_servers: Json,
    user_config: IndexMap<String, DeclaredOption>,
}

#[derive(Deserialize)]
struct DeclaredOption {
    default: Option<Value>,
}

impl Reader<'_> {
    pub(super) fn plugin(&mut self, root: &Path, synced: bool, configs: &HashMap<String, PluginConfig>) {
        if !root.is_dir() {
            let problem = Problem::Unreadable("it is not a folder".to_owned());
            return self.diagnostics.push(origin(Source::Plugin, root).report(None, problem));
        }
        let manifest_file = root.join(".claude-plugin/plugin.json");
        let manifest: Manifest = self.read(Source::Plugin, &manifest_file).unwrap_or_default();
        let name = manifest.name.unwrap_or_else(|| text(root.file_name().unwrap_or_default().as_ref()));
        let market = if synced { "synced" } else { "inline" };
        let chosen = configs.get(&format!("{name}@{market}"));
        let options = manifest.user_config.into_iter().map(|(key, declared)| {
            let value = match chosen.and_then(|config| config.options.get(&key)).or(declared.default.as_ref()) {
                Some(Value::String(text)) => text.clone(),
                Some(other) => other.to_string(),
                None => String::new(),
            };
            (key, value)
        });
        let folder = format!("{name}-{market}").replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
        let vars = PluginVars {
            root: text(root),
            data: text(&self.places.config_dir.join("plugins/data").join(folder)),
            project_dir: text(&self.places.project),
            options: options.collect(),
        };
        let plugin = Some(Plugin { name, synced, vars });
        let inline = Layer::new(origin(Source::Plugin, &manifest_file), manifest.mcp_servers);
        let file = self.server_file(Source::Plugin, &root.join(PROJECT_FILE));
        self.layers.extend([inline].into_iter().chain(file).map(|layer| Layer { plugin: plugin.clone(), ..layer }));
    }
}
