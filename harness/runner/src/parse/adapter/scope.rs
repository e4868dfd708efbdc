//! A host's config file for one scope.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::parse::config_format::ConfigFormat;
use crate::parse::template::sole_name;

/// `path` and `key` are needed, here or in an adapter that this one extends.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScopeFile {
    /// Its extension gives the format: `.jsonc`, `.toml`, `.yaml` or `.yml`, and otherwise JSON.
    pub path: String,
    /// Where the servers go.
    pub key: Vec<String>,
    pub shape: Shape,
    /// The rest of the file.
    pub content: Map<String, Value>,
}

/// How a file holds its servers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// A table of entries by name.
    #[default]
    Map,
    /// A list of entries, each with a field for its name.
    List,
}

impl ScopeFile {
    pub fn format(&self) -> ConfigFormat {
        ConfigFormat::of(&self.path)
    }

    /// The whole file is the list of servers, so it has no place for anything else.
    pub fn is_bare_list(&self) -> bool {
        self.shape == Shape::List && self.key.is_empty()
    }
}

impl Shape {
    pub fn arrange(self, servers: Map<String, Value>) -> Value {
        match self {
            Self::Map => servers.into(),
            Self::List => servers.into_values().collect(),
        }
    }
}

/// The part of a `[server.*]` table that gives the server's name: the fields that are just `{{server}}`.
pub fn name_fields(template: &Map<String, Value>) -> Map<String, Value> {
    let naming = |field: &Value| match field {
        Value::String(text) => (sole_name(text) == Some("server")).then(|| field.clone()),
        Value::Object(inner) => Some(name_fields(inner)).filter(|found| !found.is_empty()).map(Value::from),
        _ => None,
    };
    template.iter().filter_map(|(key, field)| Some((key.clone(), naming(field)?))).collect()
}
