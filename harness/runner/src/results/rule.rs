//! A rule, as the results describe it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The revisions of MCP, oldest first. They are dates, so they also sort as text.
pub const REVISIONS: [&str; 5] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Must,
    Should,
    Vendor,
    Practice,
    /// Reported, but no part of a conformance claim.
    Undocumented,
}

impl Level {
    pub fn label(self) -> &'static str {
        match self {
            Self::Must => "MUST",
            Self::Should => "SHOULD",
            Self::Vendor => "vendor",
            Self::Practice => "practice",
            Self::Undocumented => "undocumented",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Rule {
    pub id: String,
    pub level: Level,
    pub statement: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Where the source can be read. Reports link to it if it is an http or https address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<String>,
    /// The host version since which it holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// The revisions of MCP in which it binds. Empty for a rule that binds in all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<String>,
}

impl Rule {
    pub fn binds_in(&self, revision: &str) -> bool {
        self.revisions.is_empty() || self.revisions.iter().any(|own| own == revision)
    }
}
