//! The official conformance suite and reference server, pinned, and a safe place to run them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode};

use crate::error::Result;
use crate::{npm, workspace};

const SUITE: &str = "@modelcontextprotocol/conformance@0.2.0-alpha.12";
const EVERYTHING: &str = "@modelcontextprotocol/server-everything@2026.8.31";
const MIN_NODE: u32 = 22;

/// Returns the folder that holds both.
pub fn install() -> Result<PathBuf> {
    require_node()?;
    npm::install("official", &[SUITE, EVERYTHING], false)
}

fn require_node() -> Result<()> {
    let version = workspace::output(Command::new("node").arg("--version")).unwrap_or_else(|_| "none".to_owned());
    match version.trim_start_matches('v').split('.').next().and_then(|major| major.parse().ok()) {
        Some(MIN_NODE..) => Ok(()),
        _ => Err(format!("the official suite needs Node {MIN_NODE} or later on PATH; found {}", version.trim()).into()),
    }
}

pub fn suite(installed: &Path) -> PathBuf {
    installed.join("node_modules/.bin/conformance")
}

pub fn everything(installed: &Path) -> PathBuf {
    installed.join("node_modules/.bin/mcp-server-everything")
}

/// The engine's core as a client that the suite can run.
pub fn build_client() -> Result<PathBuf> {
    workspace::build(&["--example", "official-client"])
}

/// The suite runs its client through a shell.
pub fn quoted(program: &Path) -> String {
    format!("'{}'", program.to_string_lossy().replace('\'', r"'\''"))
}

/// Runs another task of this program in a loopback-only network.
pub fn continue_isolated(task: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<ExitCode> {
    // Both packages listen on every interface. The process namespace ends whatever they leave running.
    let isolated = || {
        let mut unshare = Command::new("unshare");
        unshare.args(["--user", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]);
        unshare.args(["sh", "-c", r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#, "sh"]);
        unshare
    };
    workspace::run(isolated().arg("true"))
        .map_err(|cause| format!("this needs Linux with user namespaces, `unshare` and `ip`: {cause}"))?;
    let status = isolated().arg(std::env::current_exe()?).arg(task).args(args).status()?;
    Ok(ExitCode::from(status.code().map_or(3, |code| code as u8)))
}

/// A server that is killed when this is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
