//! The guard that keeps the engine away from a person's real settings.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use nix::unistd::{Uid, User};

use crate::files::{Cause, FileError};

/// The empty file that the runner puts in the root of each sandbox that it makes.
const MARKER: &str = ".hostcheck";

/// The folder outside which nothing may be written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Guard {
    pub(super) root: PathBuf,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "refusing to run: {0}. The engine reproduces faults that lose settings, so it runs only with its home and config \
     folders inside a scratch folder named by HOSTCHECK_SANDBOX; `hostcheck shell SCENARIO` sets one up."
)]
pub struct GuardError(pub(super) String);

impl Guard {
    /// Checks that `root` is a scratch folder, and that each of `folders` lies inside it.
    pub(super) fn new(root: &Path, account_home: Option<&Path>, folders: &[&Path]) -> Result<Self, GuardError> {
        let root = root.canonicalize().map_err(|error| GuardError(format!("{}: {error}", root.display())))?;
        // Inside the runner's sandbox, the account database gives the sandbox's home as the account's.
        let holds_real_home = account_home.is_some_and(|home| home.starts_with(&root)) && !is_marked(&root);
        if root.parent().is_none() || holds_real_home {
            return Err(GuardError(format!("{} holds your real home folder", root.display())));
        }
        let guard = Self { root };
        match folders.iter().find(|folder| guard.admit(folder).is_err()) {
            Some(folder) => Err(GuardError(format!("{} is not inside {}", folder.display(), guard.root.display()))),
            None => Ok(guard),
        }
    }

    /// Where `path` really is, if that is inside the sandbox.
    pub(super) fn admit(&self, path: &Path) -> Result<PathBuf, FileError> {
        match std::path::absolute(path).and_then(|path| resolve(&path)) {
            Ok(real) if real.starts_with(&self.root) => Ok(real),
            Ok(_) => Err(FileError::new(path, Cause::OutsideSandbox)),
            Err(error) => Err(FileError::new(path, error)),
        }
    }
}

/// The home folder of this account, whatever `HOME` says.
pub(super) fn account_home() -> Option<PathBuf> {
    let account = User::from_uid(Uid::current()).ok()??;
    account.dir.canonicalize().ok()
}

fn is_marked(root: &Path) -> bool {
    root.join(MARKER).symlink_metadata().is_ok_and(|marker| marker.is_file() && marker.len() == 0)
}

/// Like `canonicalize`, for a path whose end, or whose link's target, does not exist yet.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (path.canonicalize(), path.parent(), path.file_name()) {
        (Err(error), Some(parent), Some(name)) if error.kind() == ErrorKind::NotFound => {
            let parent = resolve(parent)?;
            match parent.join(name).read_link() {
                Ok(target) => resolve(&parent.join(target)),
                Err(_) => Ok(parent.join(name)),
            }
        }
        (result, ..) => result,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_root_that_holds_the_accounts_home_needs_the_marker() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let (home, marker) = (root.join("home"), root.join(".hostcheck"));
        let accepted = || Guard::new(&root, Some(&home), &[&home]).is_ok();
        fs::create_dir(&home).unwrap();
        assert!(!accepted());
        assert!(Guard::new(&root, Some(Path::new("/elsewhere")), &[&home]).is_ok());

        fs::write(home.join(".hostcheck"), "").unwrap();
        assert!(!accepted(), "a marker below the root does not count");
        fs::create_dir(&marker).unwrap();
        assert!(!accepted(), "a folder of that name is no marker");
        fs::remove_dir(&marker).unwrap();
        fs::write(&marker, "someone's notes").unwrap();
        assert!(!accepted(), "a file with content is no marker");

        fs::write(&marker, "").unwrap();
        assert!(accepted());
        assert!(Guard::new(&root, Some(&home), &[root.parent().unwrap()]).is_err(), "folders must still be inside");
    }
}
