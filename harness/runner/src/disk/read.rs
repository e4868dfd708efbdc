//! Bounded reads.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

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

pub fn read_regular(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    read_bounded(open_regular(path)?, limit)
}

/// Opens a file that a host may have swapped for a pipe or a device.
pub fn open_regular(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(not_a_regular_file()) }
}

pub fn not_a_regular_file() -> io::Error {
    io::Error::other("not a regular file")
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
