//! All-or-nothing writes.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use tempfile::NamedTempFile;

use super::place::{Place, is_stream};
use crate::error::{Doing, Result};

/// Replaces a file whole or not at all, keeping its mode and any symlink to it. A stream is added to.
pub fn write_atomically(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || -> io::Result<()> {
        let target = match Place::of(path)? {
            // Opened anew, a redirected stream would get a position of its own, and later lines would overwrite this.
            Place::Descriptor(1) => return write_buffered(io::stdout().lock(), write),
            Place::Descriptor(2) => return write_buffered(io::stderr().lock(), write),
            Place::Path(target) if !is_stream(path) => target,
            _ => return write_buffered(File::options().append(true).open(path)?, write),
        };
        let existing = fs::metadata(&target).ok().filter(fs::Metadata::is_file);
        let draft = draft_beside(&target)?;
        if let Some(metadata) = existing {
            draft.as_file().set_permissions(metadata.permissions())?;
        }
        write_buffered(draft.as_file(), write)?;
        draft.as_file().sync_all()?;
        draft.persist(&target)?;
        Ok(())
    };
    attempt().doing(format_args!("write {}", path.display()))
}

/// A temporary file that can be renamed to `target`. Its mode is what the caller's umask leaves.
pub fn draft_beside(target: &Path) -> io::Result<NamedTempFile> {
    let folder = target.parent().unwrap_or(Path::new("/"));
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

pub fn write_buffered(file: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut buffered = BufWriter::new(file);
    write(&mut buffered)?;
    buffered.flush()
}
