//! Where the dialect's files are.

use std::path::{Path, PathBuf};

use crate::files::repository_root;
use crate::sandbox::{GuardError, Sandbox};

pub const MANAGED_DIR: &str = "/etc/claude-code";
pub const PROJECT_FILE: &str = ".mcp.json";

#[derive(Clone, Debug)]
pub struct Places {
    pub sandbox: Sandbox,
    /// `~/.claude`
    pub config_dir: PathBuf,
    /// `~/.claude.json`
    pub state_file: PathBuf,
    pub cwd: PathBuf,
    /// The repository's root, or `cwd` outside one.
    pub project: PathBuf,
}

impl Places {
    pub fn find(cwd: PathBuf) -> Result<Self, GuardError> {
        let moved = std::env::var_os("CLAUDE_CONFIG_DIR").map(PathBuf::from);
        let sandbox = Sandbox::enter(moved.as_deref().as_slice())?;
        Ok(Self {
            state_file: moved.as_deref().unwrap_or(sandbox.home()).join(".claude.json"),
            config_dir: moved.unwrap_or_else(|| sandbox.home().join(".claude")),
            project: repository_root(&cwd).unwrap_or_else(|| cwd.clone()),
            cwd,
            sandbox,
        })
    }

    /// This project's key under `projects` in the state file.
    pub fn project_key(&self) -> String {
        text(&self.project)
    }
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
