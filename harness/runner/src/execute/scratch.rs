//! Temporary folders that go away whatever a host did to them.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

pub struct Scratch {
    path: PathBuf,
    pub keep: bool,
}

impl Scratch {
    /// A new folder in `base`, in which files can be run.
    pub fn in_temp_folder(base: &Path) -> io::Result<Self> {
        // A host pads its tables to the length of a sandbox's path, so users' goldens depend on that length.
        let made =
            tempfile::Builder::new().prefix("hostcheck-").rand_bytes(4).permissions(private()).tempdir_in(base)?;
        let scratch = Self { path: made.keep(), keep: false };
        // Scenarios write scripts, which a folder that is mounted `noexec` would keep a host from starting.
        let script = tempfile::NamedTempFile::new_in(&scratch.path)?;
        script.as_file().set_permissions(private())?;
        rustix::fs::access(script.path(), Access::EXEC_OK)
            .map_err(|_| io::Error::other("no program can run from it"))?;
        Ok(scratch)
    }

    pub fn at(path: PathBuf) -> io::Result<Self> {
        fs::create_dir(&path)?;
        fs::set_permissions(&path, private())?;
        Ok(Self { path, keep: false })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !self.keep {
            remove(&self.path);
        }
    }
}

pub fn remove(folder: &Path) {
    if fs::remove_dir_all(folder).is_err() {
        unlock(folder);
        let _ = fs::remove_dir_all(folder).or_else(|_| fs::remove_file(folder));
    }
}

/// Makes every folder removable again. It follows no links.
fn unlock(root: &Path) {
    let mut paths = vec![root.to_owned()];
    while let Some(path) = paths.pop() {
        if path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            let _ = fs::set_permissions(&path, private());
            paths.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
        }
    }
}

fn private() -> Permissions {
    Permissions::from_mode(0o700)
}
