//! `cargo xtask hosts`: the real hosts, at the versions that their adapters pin.

use std::fs;
use std::process::{Command, ExitCode};

use crate::error::Result;
use crate::workspace;

/// The bundled hosts whose adapters say where they come from.
pub fn pinned_names() -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(workspace::root().join("harness/hosts"))? {
        let path = entry?.path();
        if toml::from_str::<toml::Table>(&fs::read_to_string(&path)?)?.contains_key("install") {
            names.push(path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
        }
    }
    names.sort();
    Ok(names)
}

/// No names means all.
pub fn install(names: &[String]) -> Result<ExitCode> {
    let hostcheck = workspace::build(&["--bin", "hostcheck"])?;
    let names = if names.is_empty() { pinned_names()? } else { names.to_vec() };
    for name in names {
        let mut install = Command::new(&hostcheck);
        let status = install.arg("--corpus").arg(workspace::root()).args(["host", "install", &name]).status()?;
        if !status.success() {
            return Ok(ExitCode::from(status.code().map_or(3, |code| code as u8)));
        }
    }
    Ok(ExitCode::SUCCESS)
}
