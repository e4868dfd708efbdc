//! The members of a `settings.json` that bear on MCP, and how several such files add up.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::entry::Strings;
use super::precedence::Decisions;
use super::rules::Rules;
use super::source::Source;
use crate::json::Json;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct Settings {
    pub enable_all_project_mcp_servers: Option<bool>,
    pub enabled_mcpjson_servers: Vec<String>,
    pub disabled_mcpjson_servers: Vec<String>,
    /// The elements of both lists are read one by one, so that a bad one does not void the others.
    pub denied_mcp_servers: Vec<Value>,
    pub allowed_mcp_servers: Option<Vec<Value>>,
    pub allow_managed_mcp_servers_only: bool,
    pub permissions: Permissions,
    pub env: Json,
    pub enabled_plugins: Json,
    pub plugin_configs: HashMap<String, PluginConfig>,
    pub managed_mcp_servers: Json,
    /// Read only to say that it does not belong here.
    pub mcp_servers: Value,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct Permissions {
    pub allow: Rules,
    pub ask: Rules,
    pub deny: Rules,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct PluginConfig {
    pub options: Json,
}

/// The sum of all settings.
#[derive(Debug, Default)]
pub struct Merged {
    pub decisions: Decisions,
    pub permissions: Permissions,
    /// The `env` that references can read, and that every command passes on to servers.
    pub env: Strings,
    /// With the project's `env` too, which only the servers of a session get.
    pub session_env: Strings,
    pub enabled_plugins: Json,
    pub plugin_configs: HashMap<String, PluginConfig>,
}

/// How far the settings files in a project count.
#[derive(Clone, Copy, Debug)]
pub struct Trust {
    /// Without this, they cannot approve a server or a tool, set a variable or enable a plugin.
    pub trusted: bool,
    /// A command that never asks for trust takes their variables and plugins anyway.
    pub never_asks: bool,
    /// The person's own, local files approve servers anyway.
    pub local_approves: bool,
}

/// `files` go from the lowest to the highest.
pub fn merge(files: Vec<(Source, Settings)>, trust: Trust) -> Merged {
    let Trust { trusted, never_asks, local_approves } = trust;
    let managed_allowlist_only =
        files.iter().any(|(source, settings)| *source == Source::Managed && settings.allow_managed_mcp_servers_only);
    let mut merged = Merged { decisions: Decisions { trusted, ..Decisions::default() }, ..Merged::default() };
    let mut local_approve_all = false;
    for (source, settings) in files {
        let decisions = &mut merged.decisions;
        decisions.rejected.extend(settings.disabled_mcpjson_servers);
        decisions.policy.deny(&settings.denied_mcp_servers);
        if let Some(allowed) = &settings.allowed_mcp_servers
            && (source == Source::Managed || !managed_allowlist_only)
        {
            decisions.policy.allow(allowed);
        }
        merged.permissions.ask.extend(settings.permissions.ask.written());
        merged.permissions.deny.extend(settings.permissions.deny.written());

        let is_the_projects = matches!(source, Source::Project | Source::Local);
        let env = settings.env.iter().map(|(name, value)| (name.clone(), as_text(value)));
        if !is_the_projects || trusted || never_asks {
            merged.session_env.extend(env.clone());
            merged.enabled_plugins.extend(settings.enabled_plugins);
        }
        if is_the_projects && !trusted {
            if source == Source::Local && local_approves {
                local_approve_all = settings.enable_all_project_mcp_servers.unwrap_or(local_approve_all);
                decisions.approved.extend(settings.enabled_mcpjson_servers);
            }
            continue;
        }
        decisions.approve_all = settings.enable_all_project_mcp_servers.unwrap_or(decisions.approve_all);
        decisions.approved.extend(settings.enabled_mcpjson_servers);
        merged.permissions.allow.extend(settings.permissions.allow.written());
        merged.plugin_configs.extend(settings.plugin_configs);
        if !is_the_projects {
            merged.env.extend(env);
        }
    }
    // Without trust, the local files do not rank among the others: either side can approve, and neither can refuse.
    merged.decisions.approve_all |= local_approve_all;
    merged
}

/// A string as it is, an array's elements joined with commas, and any other value as JSON.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(elements) => elements.iter().map(as_text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}
