//! What ends a command or a turn.

use std::path::PathBuf;

use super::diagnostic::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sandbox(#[from] crate::sandbox::GuardError),
    #[error(transparent)]
    File(#[from] crate::files::FileError),
    #[error("malformed settings file at {}: {error}", file.display())]
    MalformedSettings { file: PathBuf, error: serde_json::Error },
    #[error("unsupported settings schema version {found} at {}", file.display())]
    SchemaVersion { file: PathBuf, found: u64 },
    #[error("MCP configuration error in {0}")]
    Configuration(#[from] Diagnostic),
    #[error("agent loop failed: {0}")]
    Turn(#[from] TurnFailure),
    #[error("{0}")]
    Failed(String),
}

#[derive(Debug, thiserror::Error)]
pub enum TurnFailure {
    #[error("invalid run configuration: {0}")]
    Configuration(String),
    #[error(transparent)]
    Model(#[from] crate::turn::TurnError),
}
