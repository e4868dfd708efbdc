//! Reading the host's log into evidence.

use std::path::PathBuf;

use super::access::is_readable_by_others;
use super::files::confine;
use crate::disk;
use crate::evidence::{Bytes, LogFile, MAX_FILE_BYTES};
use crate::parse::layout::Layout;

/// The files at these paths, and below those that are folders. A path with nothing at it is an empty log.
pub fn read(layout: &Layout, paths: &[String]) -> Vec<LogFile> {
    let inside = paths.iter().map(|path| layout.absolute(path)).filter(|path| confine(layout, path).is_ok());
    let files = inside.flat_map(|path| disk::files_below(&path).unwrap_or_else(|_| vec![path]));
    files.filter_map(|path| read_file(layout, path)).collect()
}

fn read_file(layout: &Layout, path: PathBuf) -> Option<LogFile> {
    let content = confine(layout, &path).and_then(|()| disk::read_regular(&path, MAX_FILE_BYTES)).ok()?;
    Some(LogFile { content: Bytes(content), is_private: !is_readable_by_others(layout, &path), path })
}
