//! The versions of one host that searches have installed.

use std::fs::{self, File};
use std::path::PathBuf;

use crate::error::{Doing, Result};
use crate::install::{Installation, Package, cache_folder, open_lock};

pub struct Cache {
    pub folder: PathBuf,
    /// Shared among all searches that use the folder.
    lock: File,
}

impl Cache {
    pub fn open(package: &Package) -> Result<Self> {
        let folder = cache_folder()?.join("bisect").join(&package.host);
        let lock = open_lock(&folder).and_then(|lock| lock.lock_shared().map(|()| lock));
        Ok(Self { lock: lock.doing(format_args!("use {}", folder.display()))?, folder })
    }

    /// While another search runs, the cleaning is left to that one.
    pub fn remove_all_but(self, kept: &[Installation]) {
        if self.lock.unlock().is_err() || self.lock.try_lock().is_err() {
            return;
        }
        for path in fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            if !kept.iter().any(|installation| installation.folder == path) {
                let _ = if path.is_dir() { Installation::remove(&path) } else { fs::remove_file(&path) };
            }
        }
    }
}
