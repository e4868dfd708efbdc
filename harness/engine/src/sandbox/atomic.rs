//! Replacing a file so that a reader sees either all of the old content or all of the new.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::files::Cause;

/// The mode that a file gets if it has to be created.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NewFile {
    Private = 0o600,
    Shared = 0o644,
}

pub(super) fn create_parent(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().ok_or(ErrorKind::IsADirectory)?;
    fs::create_dir_all(parent)?;
    Ok(parent)
}

pub(super) fn replace(target: &Path, new: NewFile, bytes: &[u8]) -> Result<(), Cause> {
    let permissions = match fs::metadata(target) {
        Ok(metadata) if !metadata.is_file() => return Err(Cause::NotAFile),
        Ok(metadata) if metadata.permissions().readonly() => return Err(Cause::ReadOnly),
        Ok(metadata) => metadata.permissions(),
        Err(_) => Permissions::from_mode(new as u32),
    };
    let mut file = tempfile::NamedTempFile::new_in(create_parent(target)?)?;
    file.write_all(bytes)?;
    file.as_file().set_permissions(permissions)?;
    file.persist(target).map_err(io::Error::from)?;
    Ok(())
}
