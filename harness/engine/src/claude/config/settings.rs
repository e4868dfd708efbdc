//! The members of `settings.json` and `~/.claude.json` that bear on MCP.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::precedence::Decisions;
use super::rules::Rules;
use crate::json::Json;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    #[serde(flatten)]
    pub approvals: Approvals,
    pub permissions: Permissions,
    pub plugin_configs: HashMap<String, PluginConfig>,
    pub managed_mcp_servers: Json,
    /// Read only to say that it does not belong here.
    pub mcp_servers: Json,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Approvals {
    enable_all_project_mcp_servers: bool,
    pub enabled_mcpjson_servers: Vec<String>,
    disabled_mcpjson_servers: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Permissions {
    pub allow: Rules,
    pub ask: Rules,
    pub deny: Rules,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct PluginConfig {
    pub options: Json,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    pub mcp_servers: Json,
    pub projects: HashMap<String, ProjectState>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProjectState {
    pub mcp_servers: Json,
    pub has_trust_dialog_accepted: bool,
    pub disabled_mcp_servers: HashSet<String>,
    #[serde(flatten)]
    pub approvals: Approvals,
}

impl Approvals {
    /// A file that is not `trusted` can reject servers but not approve them.
    pub fn add_to(&self, decisions: &mut Decisions, trusted: bool) {
        decisions.rejected.extend(self.disabled_mcpjson_servers.iter().cloned());
        if trusted {
            decisions.approve_all |= self.enable_all_project_mcp_servers;
            decisions.approved.extend(self.enabled_mcpjson_servers.iter().cloned());
        }
    }
}

impl Permissions {
    /// Rules that are not `trusted` can restrict but not allow.
    pub fn extend(&mut self, other: Self, trusted: bool) {
        self.ask.extend(other.ask.written());
        self.deny.extend(other.deny.written());
        if trusted {
            self.allow.extend(other.allow.written());
        }
    }
}
