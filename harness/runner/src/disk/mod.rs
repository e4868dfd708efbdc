//! Bounded reads and all-or-nothing writes.

mod guard;
mod place;

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use self::guard::{Output, check_outputs};
use self::place::Place;
pub use self::place::is_stream;
use crate::error::{Doing, Error, Result};

pub const MIB: u64 = 1 << 20;

/// Reads at most `limit` bytes and refuses a longer input.
fn read_bounded(file: File, limit: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("larger than the limit of {} MiB", limit / MIB));
    let size = file.metadata()?.len();
    if size > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

/// Reads a file that a host may have swapped for a pipe or a device.
pub fn read_regular(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let file = File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    read_bounded(file, limit)
}

/// Reads a user's text file, the same whether it was saved with a BOM or CRLF.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    read_as_saved(path, limit).map(as_saved_on_unix)
}

/// Reads a user's text file with its BOM and line endings.
pub fn read_as_saved(path: &Path, limit: u64) -> Result<String> {
    let bytes = File::open(path).and_then(|file| read_bounded(file, limit)).map_err(|e| Error::input_at(path, e))?;
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.iter().filter(|byte| **byte == b'\n').count() + 1;
        Error::Input(format!("{}:{line}: not valid UTF-8; save the file as UTF-8", path.display()))
    })
}

pub fn as_saved_on_unix(mut text: String) -> String {
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    if text.contains('\r') { text.replace("\r\n", "\n") } else { text }
}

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
        let folder = target.parent().unwrap_or(Path::new("/"));
        fs::create_dir_all(folder)?;
        let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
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

fn write_buffered(file: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut buffered = BufWriter::new(file);
    write(&mut buffered)?;
    buffered.flush()
}

/// Every entry below `root` that is not a folder, sorted. Links to folders are not followed.
pub fn files_below(root: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut files, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() { &mut folders } else { &mut files }.push(entry.path());
        }
    }
    files.sort();
    Ok(files)
}
