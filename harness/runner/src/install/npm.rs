//! The `npm` on the user's `PATH`, with the user's own registry and settings.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use crate::child;
use crate::error::{Doing, Error, Result};
use crate::text::abridged;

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

impl Npm {
    pub fn find(interrupted: &CancellationToken) -> Result<Self> {
        let missing = |_| Error::Harness("npm is not on PATH; install Node.js, which comes with it".to_owned());
        Ok(Self { program: which::which("npm").map_err(missing)?, interrupted: interrupted.clone() })
    }

    /// `spec` is `PACKAGE@VERSION`.
    pub(super) fn install(&self, spec: &str, folder: &Path, run_scripts: bool) -> Result<()> {
        let mut npm = Command::new(&self.program);
        npm.args(["install", "--no-audit", "--no-fund", "--save-exact", "--loglevel=error", "--prefix"]).arg(folder);
        npm.arg(format!("--ignore-scripts={}", !run_scripts)).arg(spec);
        self.output(&mut npm, &format!("install {spec}")).map(drop)
    }

    pub fn published_versions(&self, package: &str) -> Result<Vec<String>> {
        self.view(package, "versions")
    }

    /// The version that a tag such as `latest` stands for.
    pub(super) fn tagged_version(&self, package: &str, tag: &str) -> Result<String> {
        let version = self.view(&format!("{package}@{tag}"), "version")?.pop();
        version.ok_or_else(|| Error::Input(format!("{package} has no tag `{tag}`")))
    }

    fn view(&self, spec: &str, field: &str) -> Result<Vec<String>> {
        let what = format!("look up {spec}");
        let json = self.output(Command::new(&self.program).args(["view", spec, field, "--json"]), &what)?;
        if json.trim().is_empty() {
            return Ok(Vec::new());
        }
        Ok(match serde_json::from_str(&json).doing(what)? {
            Versions::One(version) => vec![version],
            Versions::Many(versions) => versions,
        })
    }

    fn output(&self, npm: &mut Command, what: &str) -> Result<String> {
        let finished = child::run(npm, &self.interrupted)?;
        if !finished.status.success() {
            let said = abridged(finished.stderr.trim(), 2000);
            return Err(Error::Harness(format!("npm could not {what} ({})\n{said}", finished.status)));
        }
        Ok(finished.stdout)
    }
}
