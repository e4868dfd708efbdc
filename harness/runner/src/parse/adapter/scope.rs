//! A host's config file for one scope.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// `path` and `key` are needed, here or in an adapter that this one extends.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScopeFile {
    pub path: String,
    /// Where the servers go.
    pub key: Vec<String>,
    /// The rest of the file.
    pub content: Map<String, Value>,
}
