//! The `npm` on the user's `PATH`, with the user's own registry and settings.

use std::cmp::Ordering;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::installer::{Installer, output};
use crate::error::{Doing, Error, Result};
use crate::version::compare;

/// The `bin` of a library, which has no executable of its own.
pub(super) const NODE: &str = "node";

pub struct Npm {
    program: PathBuf,
    interrupted: CancellationToken,
}

/// npm prints a list of one as its only element.
#[derive(Deserialize)]
#[serde(untagged)]
enum Versions {
    One(String),
    Many(Vec<String>),
}

/// Gives the folder a Node of its own, as a virtual environment has a Python. A driver finds the packages beside it.
pub(super) fn link_node(folder: &Path) -> Result<()> {
    let node = which::which(NODE).doing("find node on PATH")?;
    std::os::unix::fs::symlink(node, folder.join(NODE)).doing("link to node")
}

impl Npm {
    pub fn find(interrupted: &CancellationToken) -> Result<Self> {
        let missing = |_| Error::Harness("npm is not on PATH; install Node.js, which comes with it".to_owned());
        Ok(Self { program: which::which("npm").map_err(missing)?, interrupted: interrupted.clone() })
    }

    fn view(&self, spec: &str, field: &str) -> Result<Vec<String>> {
        let mut npm = Command::new(&self.program);
        npm.args(["view", spec, field, "--json"]);
        let json = output(&mut npm, &format!("npm could not look up {spec}"), &self.interrupted)?;
        if json.trim().is_empty() {
            return Ok(Vec::new());
        }
        Ok(match serde_json::from_str(&json).doing(format_args!("look up {spec}"))? {
            Versions::One(version) => vec![version],
            Versions::Many(versions) => versions,
        })
    }
}

impl Installer for Npm {
    /// npm's links are relative, so the destination plays no part.
    fn install(&self, specs: &[String], draft: &Path, _: &Path, run_scripts: bool) -> Result<()> {
        let mut npm = Command::new(&self.program);
        npm.args(["install", "--no-audit", "--no-fund", "--save-exact", "--loglevel=error", "--prefix"]).arg(draft);
        npm.arg(format!("--ignore-scripts={}", !run_scripts)).args(specs);
        output(&mut npm, &format!("npm could not install {}", specs.join(" ")), &self.interrupted).map(drop)
    }

    fn published_versions(&self, package: &str) -> Result<Vec<String>> {
        let mut versions = self.view(package, "versions")?;
        versions.sort_by(|a, b| compare(a, b).unwrap_or(Ordering::Equal));
        Ok(versions)
    }

    fn tagged_version(&self, package: &str, tag: &str) -> Result<Option<String>> {
        Ok(self.view(&format!("{package}@{tag}"), "version")?.pop())
    }
}
