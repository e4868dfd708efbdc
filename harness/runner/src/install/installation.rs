//! One version of a host in one folder, which is there whole or not at all.

use std::env;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::installer::Installer;
use super::npm::{NODE, link_node};
use super::pip::INTERPRETER;
use super::registry::Registry;
use crate::error::{Doing, Error, Result};

/// The file that names the package and version in a finished folder.
const STAMP: &str = "installed";

pub struct Installation {
    pub folder: PathBuf,
    /// The package and its version, as its registry spells them.
    pub spec: String,
    /// More packages, spelled the same way.
    pub(super) with: Vec<String>,
    pub(super) registry: Registry,
    pub(super) bin: String,
    pub(super) run_scripts: bool,
}

/// hostcheck's folder in the user's cache. The XDG specification has a relative path ignored.
pub fn cache_folder() -> Result<PathBuf> {
    let absolute = |variable| env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let cache = cache.ok_or_else(|| Error::Input("there is no cache folder; set XDG_CACHE_HOME or HOME".to_owned()))?;
    Ok(cache.join("hostcheck"))
}

/// A file to lock for the sake of `folder`. It lies beside the folder, so that it outlasts it.
pub fn open_lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(parent_of(folder))?;
    File::options().create(true).append(true).open(parent_of(folder).join(hidden_name(folder, "lock")))
}

fn parent_of(folder: &Path) -> &Path {
    folder.parent().unwrap_or(Path::new("."))
}

fn hidden_name(folder: &Path, suffix: &str) -> String {
    format!(".{}.{suffix}", folder.file_name().unwrap_or_default().display())
}

impl Installation {
    pub fn program(&self) -> PathBuf {
        self.folder.join(&self.bin)
    }

    pub fn is_complete(&self) -> bool {
        let Ok(place) = self.folder.canonicalize() else { return false };
        let is_stamped = fs::read_to_string(place.join(STAMP)).is_ok_and(|stamp| stamp == self.stamp(&place));
        let has_lost_python = self.registry == Registry::Pypi && !place.join(INTERPRETER).is_file();
        is_stamped && self.program().is_file() && !has_lost_python
    }

    fn specs(&self) -> Vec<String> {
        [&self.spec].into_iter().chain(&self.with).cloned().collect()
    }

    /// A virtual environment works only in the place that it was made for, so its stamp names that too.
    fn stamp(&self, place: &Path) -> String {
        let specs = self.specs().join(" ");
        match self.registry {
            Registry::Npm => specs,
            Registry::Pypi => format!("{specs} in {}", place.display()),
        }
    }

    /// Installs beside the folder and then renames, so that a failure leaves what was there.
    pub fn install(&self, installer: &dyn Installer) -> Result<()> {
        let what = format!("install {} in {}", self.spec, self.folder.display());
        let lock = open_lock(&self.folder).doing(&what)?;
        lock.lock().doing(&what)?;
        // Another process may have done the work while this one waited.
        if self.is_complete() {
            return Ok(());
        }
        let parent = parent_of(&self.folder).canonicalize().doing(&what)?;
        let place = parent.join(self.folder.file_name().unwrap_or_default());
        let draft = self.fresh_draft(&parent).doing(&what)?;
        let new = draft.path().join("new");
        fs::create_dir(&new).doing(&what)?;
        installer.install(&self.specs(), &new, &place, self.run_scripts)?;
        if self.registry == Registry::Npm && self.bin == NODE {
            link_node(&new)?;
        }
        if !new.join(&self.bin).is_file() {
            return Err(Error::Harness(format!("{} has no {} once it is installed", self.spec, self.bin)));
        }
        fs::write(new.join(STAMP), self.stamp(&place)).doing(&what)?;
        if self.folder.exists() {
            fs::rename(&self.folder, draft.path().join("old")).doing(&what)?;
        }
        fs::rename(new, &self.folder).doing(&what)
    }

    /// The stamp goes first, so that a folder that is half removed does not count as installed.
    pub(crate) fn remove(folder: &Path) -> io::Result<()> {
        let _ = fs::remove_file(folder.join(STAMP));
        fs::remove_dir_all(folder)
    }

    /// Also removes the drafts of installs that were killed. The caller holds the lock, so none is in use.
    fn fresh_draft(&self, parent: &Path) -> io::Result<tempfile::TempDir> {
        let prefix = hidden_name(&self.folder, "draft-");
        for entry in fs::read_dir(parent)?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(&prefix) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        tempfile::Builder::new().prefix(&prefix).tempdir_in(parent)
    }
}
