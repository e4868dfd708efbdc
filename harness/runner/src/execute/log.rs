//! Reading the host's log into evidence.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::files::confine;
use crate::disk;
use crate::evidence::{Bytes, LogFile, MAX_FILE_BYTES};
use crate::parse::layout::Layout;

const READ_BY_OTHERS: u32 = 0o044;
const ENTERED_BY_OTHERS: u32 = 0o011;

/// The files at these paths, and below those that are folders. A path with nothing at it is an empty log.
pub fn read(layout: &Layout, paths: &[String]) -> Vec<LogFile> {
    let inside = paths.iter().map(|path| layout.absolute(path)).filter(|path| confine(layout, path).is_ok());
    let files = inside.flat_map(|path| disk::files_below(&path).unwrap_or_else(|_| vec![path]));
    files.filter_map(|path| read_file(layout, path)).collect()
}

fn read_file(layout: &Layout, path: PathBuf) -> Option<LogFile> {
    let content = confine(layout, &path).and_then(|()| disk::read_regular(&path, MAX_FILE_BYTES)).ok()?;
    Some(LogFile { content: Bytes(content), is_private: is_private(layout, &path), path })
}

/// The sandbox and the folders directly in it, such as the home, are the runner's doing and do not count.
fn is_private(layout: &Layout, file: &Path) -> bool {
    let forbids = |path: &Path, bits: u32| fs::metadata(path).is_ok_and(|it| it.permissions().mode() & bits == 0);
    let is_of_host = |folder: &&Path| folder.strip_prefix(layout.root()).is_ok_and(|below| below.iter().count() > 1);
    let mut folders = file.ancestors().skip(1).take_while(is_of_host);
    forbids(file, READ_BY_OTHERS) || folders.any(|folder| forbids(folder, ENTERED_BY_OTHERS))
}
