//! Where the dialect's files are.

use std::path::{Path, PathBuf};

use crate::files::{main_checkout, repository_root};

pub const MANAGED_DIR: &str = "/etc/claude-code";
pub const PROJECT_FILE: &str = ".mcp.json";

/// Only paths: whoever holds this and no `Sandbox` can read the config but not write it.
#[derive(Clone, Debug)]
pub struct Places {
    pub managed_dir: PathBuf,
    pub home: PathBuf,
    /// `~/.claude`
    pub config_dir: PathBuf,
    /// `~/.claude.json`
    pub state_file: PathBuf,
    pub cwd: PathBuf,
    /// The repository's root, or `cwd` outside one.
    pub project: PathBuf,
    /// The project, or in a linked worktree the main checkout, whose local scope, trust and local settings it shares.
    pub main_checkout: PathBuf,
    /// The folders whose `.mcp.json` counts, nearest first.
    pub project_folders: Vec<PathBuf>,
}

impl Places {
    pub fn new(home: &Path, cwd: PathBuf) -> Self {
        let moved = moved_config_dir();
        let project = repository_root(&cwd).unwrap_or_else(|| cwd.clone());
        Self {
            managed_dir: MANAGED_DIR.into(),
            home: home.to_owned(),
            state_file: moved.as_deref().unwrap_or(home).join(".claude.json"),
            config_dir: moved.unwrap_or_else(|| home.join(".claude")),
            main_checkout: main_checkout(&project).unwrap_or_else(|| project.clone()),
            project,
            project_folders: cwd.ancestors().map(Path::to_owned).collect(),
            cwd,
        }
    }

    /// The managed file that, when it exists, is the only source beside the managed settings.
    pub fn exclusive_file(&self) -> PathBuf {
        self.managed_dir.join("managed-mcp.json")
    }

    /// The working directory and the folders above it, up to the repository's root if there is one.
    pub fn enclosing_folders(&self) -> impl Iterator<Item = &Path> {
        let root = repository_root(&self.cwd);
        self.cwd.ancestors().take_while(move |folder| root.as_ref().is_none_or(|root| folder.starts_with(root)))
    }

    /// This project's key under `projects` in the state file.
    pub fn project_key(&self) -> String {
        text(&self.main_checkout)
    }
}

pub fn moved_config_dir() -> Option<PathBuf> {
    std::env::var_os("CLAUDE_CONFIG_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from)
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
