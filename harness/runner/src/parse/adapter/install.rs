//! Where a pinned copy of a host comes from.

use schemars::JsonSchema;
use serde::Deserialize;

/// A pinned copy, from either npm or PyPI.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Install {
    /// The package and its exact version, as `NAME@VERSION`.
    pub npm: Option<String>,
    /// The package and its exact version, as `NAME==VERSION`.
    pub pypi: Option<String>,
    /// The executable, inside the install folder.
    pub bin: String,
    /// Whether the package's install scripts run. For PyPI, `false` allows only wheels. Default true.
    pub scripts: Option<bool>,
    /// For PyPI: the oldest Python that will do, such as `"3.12"`.
    pub python: Option<String>,
    /// More packages to install beside the pinned version, written like the package itself.
    #[serde(default)]
    pub with: Vec<String>,
}

impl Install {
    /// The package's name and version, if exactly one registry is named.
    pub fn pin(&self) -> Option<(&str, &str)> {
        match (&self.npm, &self.pypi) {
            (Some(npm), None) => npm.rsplit_once('@'),
            (None, Some(pypi)) => pypi.split_once("=="),
            _ => None,
        }
    }
}
