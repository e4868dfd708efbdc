//! Checks of the host's log: its standard error, and the files that its adapter names.

use schemars::JsonSchema;
use serde::Deserialize;

use super::text::Text;
use crate::parse::fill::fill_fields;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LogCheck {
    /// Some line matches this.
    pub line: Text,
    /// No line holds this.
    pub lacks: Option<String>,
    /// Other users can read no file that has a matching line.
    #[serde(default)]
    pub private: bool,
}

fill_fields!(LogCheck { line, lacks, private });
