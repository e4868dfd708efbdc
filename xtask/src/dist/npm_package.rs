//! An npm package for this platform. Its command is the binary itself, so no launcher stands between it and a signal.

use std::env::consts::{ARCH, OS};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::release::{LICENSE, LICENSE_FILES, NAME, Release, SUMMARY, VERSION, tar, write_executable};
use crate::error::Result;
use crate::workspace;

pub fn build(release: &Release, dist: &Path) -> Result<PathBuf> {
    let os = if OS == "macos" { "darwin" } else { OS };
    let cpu = match ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => return Err(format!("npm's name for the processor {other} is not known").into()),
    };
    let manifest = json!({
        "name": NAME,
        "version": VERSION,
        "description": SUMMARY,
        "license": LICENSE,
        "bin": { "hostcheck": "bin/hostcheck" },
        "os": [os],
        "cpu": [cpu],
    });
    let folder = dist.join("package");
    write_executable(&folder.join("bin"), "hostcheck", &release.binary)?;
    fs::write(folder.join("package.json"), format!("{manifest:#}\n"))?;
    workspace::copy(&["README.md"], &folder)?;
    workspace::copy(&LICENSE_FILES, &folder)?;
    let file = format!("{NAME}-{VERSION}-{os}-{cpu}.tgz");
    tar(dist, "package", &file)?;
    fs::remove_dir_all(folder)?;
    Ok(dist.join(file))
}
