//! One `mcpServers` entry: the page's "Server Options" table as types.

use std::num::NonZeroU64;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::json::shown_key;

pub const MIN_TIMEOUT_MS: u64 = 1000;

pub type Strings = IndexMap<String, String>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Stdio,
    #[serde(alias = "streamable-http")]
    Http,
    Sse,
    Ws,
    Sdk,
    SseIde,
    WsIde,
    ClaudeaiProxy,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Stdio => "stdio",
            Self::Http => "http",
            Self::Sse => "sse",
            Self::Ws => "ws",
            Self::Sdk => "sdk",
            Self::SseIde => "sse-ide",
            Self::WsIde => "ws-ide",
            Self::ClaudeaiProxy => "claudeai-proxy",
        }
    }
}

/// Serializes to the config as it is shown and written: normalised, and without the fields that the page hides.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: Kind,
    #[serde(flatten)]
    pub target: Target,
    #[serde(flatten)]
    pub options: Options,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Target {
    Process(Process),
    Remote(Box<Remote>),
    InProcess(InProcess),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Process {
    pub command: String,
    pub args: Vec<String>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub env: Strings,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Remote {
    pub url: String,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub headers: Strings,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers_helper: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth: Option<OAuth>,
    #[serde(flatten)]
    pub ide: Option<Ide>,
    #[serde(flatten)]
    pub connector: Option<Connector>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InProcess {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disable_auto_background: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OAuth {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub callback_port: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_server_metadata_url: Option<String>,
    /// Separated by spaces, as on the wire.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scopes: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Ide {
    pub ide_name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ide_running_in_windows: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth_token: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Connector {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub icon_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stateless: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub enterprise_managed: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Options {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout: Option<NonZeroU64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub always_load: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<ToolPolicy>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub tool_permissions: IndexMap<String, ToolPermission>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bare_elicitation_capability: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Comms,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolPolicy {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub permission_policy: Option<Policy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Policy {
    #[serde(rename = "always_allow")]
    Allow,
    #[serde(rename = "always_ask")]
    Ask,
    #[serde(rename = "always_deny")]
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ToolPermission {
    Allow,
    Ask,
    Blocked,
}

impl Options {
    /// The entry's own limit for one call, if it sets one that counts.
    pub fn call_limit(&self) -> Option<Duration> {
        self.timeout.map(NonZeroU64::get).filter(|ms| *ms >= MIN_TIMEOUT_MS).map(Duration::from_millis)
    }
}

impl Entry {
    pub fn remote(&self) -> Option<&Remote> {
        match &self.target {
            Target::Remote(remote) => Some(remote),
            _ => None,
        }
    }

    /// The places whose text starts or ends with whitespace.
    pub fn hidden_whitespace(&self) -> Vec<String> {
        let mut texts = Vec::new();
        let (label, map) = match &self.target {
            Target::Process(process) => {
                texts.push(("command".to_owned(), &process.command));
                texts.extend(process.args.iter().enumerate().map(|(index, arg)| (format!("args[{index}]"), arg)));
                ("env", &process.env)
            }
            Target::Remote(remote) => {
                texts.push(("url".to_owned(), &remote.url));
                ("headers", &remote.headers)
            }
            Target::InProcess(_) => return Vec::new(),
        };
        for (key, value) in map {
            let shown = shown_key(key);
            texts.push((format!("{label} name {shown:?}"), key));
            texts.push((format!("{label}.{shown}"), value));
        }
        texts.into_iter().filter(|(_, text)| text.trim() != *text).map(|(place, _)| place).collect()
    }
}
