//! The sources of servers, and what each may hold.

use serde::Serialize;

use super::entry::Kind;

/// Highest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Managed,
    /// What the host itself registers for a connected editor.
    #[serde(rename = "dynamic")]
    Ide,
    /// Passed in by `--mcp-config` or `mcp_set_servers`.
    #[serde(rename = "dynamic")]
    Session,
    Local,
    Project,
    User,
    Plugin,
    #[serde(rename = "claudeai")]
    Connector,
}

impl Source {
    pub fn matches_by_endpoint(self) -> bool {
        matches!(self, Self::Plugin | Self::Connector)
    }

    pub fn scope_name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn is_scope(self) -> bool {
        matches!(self, Self::Local | Self::Project | Self::User)
    }

    pub fn admits(self, kind: Kind) -> bool {
        match kind {
            Kind::Sdk => self == Self::Session,
            Kind::SseIde | Kind::WsIde => self == Self::Ide,
            Kind::ClaudeaiProxy => self == Self::Connector,
            Kind::Stdio | Kind::Http | Kind::Sse | Kind::Ws => !matches!(self, Self::Ide | Self::Connector),
        }
    }
}
