//! A Python on the user's `PATH`, and the pip of its virtual environments, with the user's own index and settings.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use tokio_util::sync::CancellationToken;

use super::installer::{Installer, output};
use super::registry::Registry;
use crate::error::{Doing, Error, Result};
use crate::version::compare;

/// A virtual environment's link to the Python that made it.
pub const INTERPRETER: &str = "bin/python";

pub struct Pip {
    python: PathBuf,
    interrupted: CancellationToken,
}

impl Pip {
    /// Takes the first `python3` or `python` that is new enough, or else the oldest such `python3.N`.
    pub fn find(oldest: &str, interrupted: &CancellationToken) -> Result<Self> {
        let names = ["python3".to_owned(), "python".to_owned()].into_iter();
        let names = names.chain((8..30).map(|minor| format!("python3.{minor}")));
        let mut too_old = None;
        for python in names.flat_map(|name| which::which_all(name).into_iter().flatten()) {
            // A version manager's stand-in fails for a version that is not switched on.
            let Ok(said) = output(Command::new(&python).arg("--version"), "", interrupted) else { continue };
            let version = said.trim().trim_start_matches("Python ");
            if compare(version, oldest).is_some_and(|order| order.is_ge()) {
                return Ok(Self { python, interrupted: interrupted.clone() });
            }
            too_old.get_or_insert(format!(" ({} is {version})", python.display()));
        }
        let found = too_old.unwrap_or_default();
        Err(Error::Harness(format!("there is no Python {oldest} or later on PATH{found}; install one")))
    }

    /// Makes a virtual environment, and returns the command that runs its pip.
    fn in_new_environment(&self, folder: &Path) -> Result<Command> {
        // `-I` keeps out `PYTHONPATH`, whose packages pip would take for installed.
        let failure = format!("{} could not make a virtual environment", self.python.display());
        output(Command::new(&self.python).args(["-I", "-m", "venv"]).arg(folder), &failure, &self.interrupted)?;
        let mut pip = Command::new(folder.join(INTERPRETER));
        pip.args(["-I", "-m", "pip", "--disable-pip-version-check", "--no-input"]);
        Ok(pip)
    }
}

impl Installer for Pip {
    fn install(&self, specs: &[String], draft: &Path, destination: &Path, run_scripts: bool) -> Result<()> {
        let mut pip = self.in_new_environment(draft)?;
        pip.args(["install", "--quiet"]).args((!run_scripts).then_some("--only-binary=:all:")).args(specs);
        output(&mut pip, &format!("pip could not install {}", specs.join(" ")), &self.interrupted)?;
        point_scripts_at(destination, draft).doing(format_args!("prepare the scripts in {}", draft.display()))
    }

    /// pip knows the order of PEP 440. It leaves out versions that were withdrawn, or that need another Python.
    fn published_versions(&self, package: &str) -> Result<Vec<String>> {
        let name = package.split_once('[').map_or(package, |(name, _extras)| name);
        // The Python on `PATH` need not have a pip of its own.
        let scratch = tempfile::tempdir().doing("make a temporary folder")?;
        let mut pip = self.in_new_environment(scratch.path())?;
        let failure = format!("pip could not look up {name}");
        let said = output(pip.args(["index", "versions", "--pre", name]), &failure, &self.interrupted)?;
        let newest_first = said.lines().find_map(|line| line.strip_prefix("Available versions: "));
        let newest_first = newest_first.ok_or_else(|| Error::Harness(format!("{failure}: it listed no versions")))?;
        Ok(newest_first.rsplit(", ").map(str::to_owned).collect())
    }

    /// PyPI has no tags, so this is only asked for `latest`.
    fn tagged_version(&self, package: &str, _: &str) -> Result<Option<String>> {
        Ok(self.published_versions(package)?.into_iter().rfind(|version| Registry::Pypi.is_release(version)))
    }
}

/// The scripts of a virtual environment name its Python by an absolute path, which the rename would break.
fn point_scripts_at(destination: &Path, draft: &Path) -> io::Result<()> {
    let (old, new) = (draft.to_string_lossy(), destination.to_string_lossy());
    for entry in fs::read_dir(draft.join("bin"))? {
        let entry = entry?;
        if entry.file_type()?.is_file()
            && let Ok(script) = String::from_utf8(fs::read(entry.path())?)
            && script.contains(&*old)
        {
            fs::write(entry.path(), script.replace(&*old, &new))?;
        }
    }
    Ok(())
}
