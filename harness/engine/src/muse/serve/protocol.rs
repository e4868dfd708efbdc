//! The messages of the session protocol that the engine understands.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::muse::approval::Mode;
use crate::muse::config::entry::{Framing, Program, ServerConfig, Transport};
use crate::muse::tools::Answer;

pub const SESSION_MCP: &str = "sessionMcp";

#[derive(Deserialize)]
pub struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
}

impl Message {
    pub fn params<'a, T: Deserialize<'a>>(&'a self) -> Result<T, RpcError> {
        T::deserialize(&self.params).map_err(|error| RpcError::InvalidParams(error.to_string()))
    }
}

#[derive(Deserialize)]
pub struct Initialize {
    #[serde(default)]
    pub capabilities: Capabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Capabilities {
    pub requested_capabilities: Vec<String>,
}

/// The parameters of `session/start` and `session/resume`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Open {
    pub session_id: Option<Uuid>,
    pub workspace_root: Option<PathBuf>,
    pub approval_mode: Option<Mode>,
    #[serde(default)]
    pub config: Config,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Config {
    pub mcp_servers: IndexMap<String, SessionServer>,
}

#[derive(Deserialize)]
pub struct SessionServer {
    #[serde(default)]
    mode: ServerMode,
    #[serde(flatten)]
    endpoint: Endpoint,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
enum ServerMode {
    #[default]
    Required,
    Optional,
}

#[derive(Deserialize)]
#[serde(tag = "transport", rename_all = "camelCase")]
enum Endpoint {
    Stdio {
        command: String,
        #[serde(default)]
        args: Vec<String>,
        #[serde(default)]
        env: IndexMap<String, String>,
        #[serde(default, with = "WireFraming")]
        framing: Framing,
    },
    StreamableHttp {
        url: String,
        #[serde(default)]
        headers: IndexMap<String, String>,
    },
}

#[derive(Deserialize)]
#[serde(remote = "Framing", rename_all = "camelCase")]
enum WireFraming {
    Auto,
    LineDelimitedJson,
    ContentLength,
}

impl SessionServer {
    pub fn named(self, name: String) -> ServerConfig {
        let transport = match self.endpoint {
            Endpoint::Stdio { command, args, env, framing } => {
                let env = env.into_iter().map(|(name, value)| (name, value.into())).collect();
                Transport::Stdio(Program { command, args, env, cwd: None, framing })
            }
            Endpoint::StreamableHttp { url, headers } => Transport::Http { url, headers: Vec::from_iter(headers) },
        };
        ServerConfig { required: self.mode == ServerMode::Required, ..ServerConfig::new(name, transport) }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StartTurn {
    pub session_id: Uuid,
    pub input: Vec<TextPart>,
}

#[derive(Deserialize)]
pub struct TextPart {
    pub text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Decide {
    pub approval_id: Uuid,
    pub choice_id: Answer,
}

#[derive(Debug, thiserror::Error)]
pub enum RpcError {
    #[error("{0}")]
    Parse(serde_json::Error),
    #[error("`initialize` must come first")]
    NotInitialized,
    #[error("no such method")]
    MethodNotFound,
    #[error("{0}")]
    InvalidParams(String),
    #[error(transparent)]
    Internal(#[from] crate::files::FileError),
    #[error("per-session servers need the `{SESSION_MCP}` capability")]
    CapabilityRequired,
    #[error("no such session")]
    SessionNotFound,
    #[error("that session exists already")]
    SessionInUse,
    #[error("the name `{0}` belongs to a host or plugin server")]
    NameConflict(String),
    #[error("no such approval is pending")]
    ApprovalNotFound,
}

impl RpcError {
    pub fn to_error(&self) -> Value {
        let (code, kind) = match self {
            Self::Parse(_) => (-32700, "parseError"),
            Self::NotInitialized => (-32600, "notInitialized"),
            Self::MethodNotFound => (-32601, "methodNotFound"),
            Self::InvalidParams(_) => (-32602, "invalidParams"),
            Self::Internal(_) => (-32603, "internal"),
            Self::CapabilityRequired => (-32010, "capabilityRequired"),
            Self::SessionNotFound => (-32020, "sessionNotFound"),
            Self::SessionInUse => (-32021, "sessionInUse"),
            Self::NameConflict(_) => (-32030, "commandRejected"),
            Self::ApprovalNotFound => (-32050, "approvalNotFound"),
        };
        let mut data = json!({ "kind": kind });
        if let Self::NameConflict(_) = self {
            data["reason"] = "session_mcp_name_conflict".into();
        }
        json!({ "code": code, "message": self.to_string(), "data": data })
    }
}
