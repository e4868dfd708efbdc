//! The action `log`: a message for the host's log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::table::Validate;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MockLog")]
pub struct Log {
    /// A text, or any JSON.
    pub data: Value,
    #[serde(default)]
    pub level: Level,
    pub logger: Option<String>,
}

impl Validate for Log {
    const SHORT: Option<&'static str> = Some("data");
}

/// From the least severe to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "MockLogLevel")]
pub enum Level {
    Debug,
    #[default]
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}
