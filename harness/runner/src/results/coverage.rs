//! What a run did not test, and what it measured of its hosts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A rule that a case cites and that it did not test, or tested only in part.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Untested {
    pub rule: String,
    pub why: Why,
    pub message: String,
    /// The keys that the adapter lacks, all of which the case needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub adapter_keys: Vec<String>,
    /// Other checks of the rule were judged, and count.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partly: bool,
    /// For a rule of another revision, whether the host kept it all the same.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<bool>,
}

impl Untested {
    pub fn new(rule: &str, why: Why, message: impl Into<String>) -> Self {
        Self {
            rule: rule.to_owned(),
            why,
            message: message.into(),
            adapter_keys: Vec::new(),
            partly: false,
            held: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    /// It does not concern this host: it is about a capability, system or version that the host does not have, or a
    /// promise that its vendor does not make.
    NotApplicable,
    /// It does not bind in the revision of MCP that the connection spoke.
    OtherRevision,
    /// It may concern the host, but the case did not get there.
    NotReached,
}

/// Something that a host may or may not be able to do, which a run measures.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Capability {
    pub id: String,
    /// A phrase that completes "needs ...".
    pub meaning: String,
    /// Its section of the support matrix. One without a group is not shown there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<CapabilityGroup>,
    /// Its row's heading there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CapabilityGroup {
    Revisions,
    Transports,
    Capabilities,
    Config,
    Limits,
}
