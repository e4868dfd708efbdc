//! Where a pinned copy of a host comes from.

use schemars::JsonSchema;
use serde::Deserialize;

/// A pinned copy from npm.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Install {
    /// The package and its exact version.
    pub npm: String,
    /// The executable, inside the install folder.
    pub bin: String,
    /// Whether the package's install scripts run. Default true.
    pub scripts: Option<bool>,
}
