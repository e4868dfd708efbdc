//! Installing pinned npm packages under `target/`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::error::Result;
use crate::workspace;

/// Installs `packages` (each `NAME@VERSION`) in `target/<folder>` unless they are there, and returns that folder.
pub fn install(folder: &str, packages: &[&str], run_scripts: bool) -> Result<PathBuf> {
    let prefix = workspace::root().join("target").join(folder);
    workspace::install_once(&prefix, packages, || {
        fs::create_dir_all(&prefix)?;
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--no-fund", "--save-exact", "--loglevel=error", "--prefix"]).arg(&prefix);
        workspace::run(npm.arg(format!("--ignore-scripts={}", !run_scripts)).args(packages))
    })?;
    Ok(prefix)
}
