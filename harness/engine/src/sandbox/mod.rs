//! The only way in which the engine writes files: inside a scratch folder, atomically and under locks.

mod atomic;
mod guard;
mod lock;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::{env, fs};

pub use self::atomic::NewFile;
use self::guard::Guard;
pub use self::guard::GuardError;
pub(crate) use self::lock::Lock;
use crate::files::{self, FileError};

/// Proof that the host's folders lie inside the folder named by `HOSTCHECK_SANDBOX`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sandbox {
    guard: Guard,
    home: PathBuf,
}

impl Sandbox {
    /// Checks `HOSTCHECK_SANDBOX`, `HOME` and each of `folders`, which need not exist yet.
    pub fn enter(folders: &[&Path]) -> Result<Self, GuardError> {
        let path = |name| {
            let value = env::var_os(name).filter(|value| !value.is_empty());
            value.map(PathBuf::from).ok_or_else(|| GuardError(format!("{name} is not set")))
        };
        Self::at(&path("HOSTCHECK_SANDBOX")?, &path("HOME")?, folders)
    }

    /// Like [`Sandbox::enter`], with the two folders given instead of read from the environment.
    pub fn at(root: &Path, home: &Path, folders: &[&Path]) -> Result<Self, GuardError> {
        let checked = [&[home], folders].concat();
        let guard = Guard::new(root, guard::account_home().as_deref(), &checked)?;
        Ok(Self { guard, home: home.to_owned() })
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    /// Whether the sandbox lies somewhere below `folder`.
    pub(crate) fn is_below(&self, folder: &Path) -> bool {
        self.guard.root.parent().is_some_and(|parent| parent.starts_with(folder))
    }

    /// Creates the folder and its parents.
    pub fn create_dir(&self, path: &Path) -> Result<(), FileError> {
        fs::create_dir_all(self.guard.admit(path)?).map_err(|error| FileError::new(path, error))
    }

    /// A locked, atomic read-modify-write that keeps the file's mode and any symlink to it.
    ///
    /// `edit` gets the present text, if any, and returns the new text, or `None` to leave the file alone.
    pub fn update<E: From<FileError>>(
        &self,
        path: &Path,
        new: NewFile,
        edit: impl FnOnce(Option<&str>) -> Result<Option<String>, E>,
    ) -> Result<(), E> {
        let _lock = self.lock(path, "lock")?;
        match edit(files::read_text(path)?.as_deref())? {
            Some(text) => Ok(self.write(path, new, text)?),
            None => Ok(()),
        }
    }

    /// Replaces the file atomically, keeping its mode and any symlink to it.
    pub fn write(&self, path: &Path, new: NewFile, bytes: impl AsRef<[u8]>) -> Result<(), FileError> {
        atomic::replace(&self.guard.admit(path)?, new, bytes.as_ref()).map_err(|cause| FileError::new(path, cause))
    }

    /// Blocks until this process holds the sidecar `.NAME.<suffix>` of the file.
    pub(crate) fn lock(&self, path: &Path, suffix: &str) -> Result<Lock, FileError> {
        let target = self.guard.admit(path)?;
        let name = target.file_name().unwrap_or_default().to_string_lossy();
        let sidecar =
            self.guard.admit(&target.with_file_name(format!(".{}.{suffix}", name.trim_start_matches('.'))))?;
        Lock::take(sidecar).map_err(|error| FileError::new(path, error))
    }
}
