//! What is asked of npm and of pip alike.

use std::path::Path;
use std::process::Command;

use tokio_util::sync::CancellationToken;

use crate::child;
use crate::error::{Error, Result};
use crate::text::abridged;

pub trait Installer {
    /// Installs these packages into `draft`, so that they work once it has been renamed to `destination`.
    fn install(&self, specs: &[String], draft: &Path, destination: &Path, run_scripts: bool) -> Result<()>;

    /// Oldest first.
    fn published_versions(&self, package: &str) -> Result<Vec<String>>;

    /// The version that a tag such as `latest` stands for.
    fn tagged_version(&self, package: &str, tag: &str) -> Result<Option<String>>;
}

/// What a command prints. `failure` begins the error, as in "npm could not install acme".
pub(super) fn output(command: &mut Command, failure: &str, interrupted: &CancellationToken) -> Result<String> {
    let finished = child::run(command, interrupted)?;
    if !finished.status.success() {
        let said = if finished.stderr.trim().is_empty() { &finished.stdout } else { &finished.stderr };
        return Err(Error::Harness(format!("{failure} ({})\n{}", finished.status, abridged(said.trim(), 2000))));
    }
    Ok(finished.stdout)
}
