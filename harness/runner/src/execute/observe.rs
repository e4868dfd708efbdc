//! Reading a sandbox's files into evidence.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::access::is_readable_by_others;
use super::files::confine;
use crate::disk::{self, MIB};
use crate::evidence::{Bytes, FileState, Files, MAX_FILE_BYTES, Node, Secrets, Store, Tree, Unreadable};
use crate::parse::layout::Layout;

/// A larger file cannot be cleared of holding a text, so the check fails. It may be sparse, and endless to read.
const MAX_SEARCHED_BYTES: u64 = 2048 * MIB;
const SEARCH_CHUNK_BYTES: u64 = MIB;
/// A smaller file is always read again, because it may change twice within one tick of the clock.
const MIN_UNCHANGED_BYTES: u64 = 256 << 10;
/// A host that makes more files is unpacking a program. Its tree is not kept.
const MAX_TREE_NODES: usize = 20_000;

/// The files at these paths, and a search for each of these texts.
pub fn named_files<'a>(
    layout: &Layout,
    paths: impl IntoIterator<Item = &'a String>,
    texts: impl IntoIterator<Item = &'a String>,
) -> Files {
    let state = |path: &String| {
        let path = layout.absolute(path);
        let state = file_state(layout, &path);
        (path, state)
    };
    let search = |text: &String| (text.clone(), search(layout, text, |_| true).map_err(|cause| cause.to_string()));
    Files {
        named: paths.into_iter().map(state).collect(),
        searches: texts.into_iter().map(search).collect(),
        ..Files::default()
    }
}

/// The first file that holds the text and that another user could read.
pub fn exposure(layout: &Layout, text: &str) -> Result<Option<PathBuf>, String> {
    search(layout, text, |file| is_readable_by_others(layout, file)).map_err(|cause| cause.to_string())
}

fn file_state(layout: &Layout, path: &Path) -> FileState {
    let own = fs::symlink_metadata(path).ok();
    let content = confine(layout, path).and_then(|()| disk::read_regular(path, MAX_FILE_BYTES));
    FileState {
        exists: own.is_some(),
        is_symlink: own.is_some_and(|metadata| metadata.is_symlink()),
        mode: fs::metadata(path).ok().as_ref().map(mode),
        content: content.map(Bytes).map_err(Unreadable::from),
    }
}

fn mode(metadata: &Metadata) -> u32 {
    metadata.permissions().mode() & 0o7777
}

/// The first file in the sandbox that `counts` and holds the text.
fn search(layout: &Layout, text: &str, counts: impl Fn(&Path) -> bool) -> io::Result<Option<PathBuf>> {
    for path in disk::files_below(layout.root())?.into_iter().filter(|path| counts(path)) {
        match holds(&path, text.as_bytes()) {
            Ok(true) => return Ok(Some(path)),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(io::Error::other(format!("{}: {error}", path.display())));
            }
            _ => {}
        }
    }
    Ok(None)
}

fn holds(path: &Path, text: &[u8]) -> io::Result<bool> {
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_file() {
        return Ok(false);
    }
    if metadata.len() > MAX_SEARCHED_BYTES {
        return Err(io::Error::other(format!("larger than the limit of {} MiB", MAX_SEARCHED_BYTES / MIB)));
    }
    let (file, mut window) = (disk::open_regular(path)?, Vec::new());
    while (&file).take(SEARCH_CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        if memchr::memmem::find(&window, text).is_some() {
            return Ok(true);
        }
        // The end stays, since the text may begin in it.
        window.drain(..window.len().saturating_sub(text.len()));
    }
    Ok(false)
}

/// Copies a sandbox's whole tree into the store, as often as it is asked to.
pub struct TreeKeeper<'a> {
    store: &'a Store,
    secrets: &'a Secrets,
    /// The large files that are stored already: each one's inode, size and time of change, and its blob.
    stored: HashMap<PathBuf, ([i64; 4], String)>,
}

impl<'a> TreeKeeper<'a> {
    pub fn new(store: &'a Store, secrets: &'a Secrets) -> Self {
        Self { store, secrets, stored: HashMap::new() }
    }

    /// It follows no links. Nothing, if the tree is too large. It fails only if the store cannot be written.
    pub fn keep(&mut self, layout: &Layout) -> io::Result<Option<Tree>> {
        let mut tree = Tree { root: layout.root().to_owned(), blobs: self.store.blobs(), ..Tree::default() };
        let mut paths = vec![tree.root.clone()];
        while let Some(path) = paths.pop() {
            let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
            let node = if metadata.is_dir() {
                let entries = fs::read_dir(&path).map(|entries| paths.extend(entries.flatten().map(|it| it.path())));
                entries.map_or(Node::Locked, |()| Node::Folder { mode: mode(&metadata) })
            } else if metadata.is_file() {
                Node::File { mode: mode(&metadata), blob: self.keep_file(&path, &metadata)? }
            } else {
                fs::read_link(&path).map_or(Node::Special { mode: mode(&metadata) }, |target| Node::Link { target })
            };
            // JSON cannot hold a name that is not text, so the folder counts as not fully known.
            let is_text =
                path.to_str().is_some() && !matches!(&node, Node::Link { target } if target.to_str().is_none());
            tree.nodes.insert(path.to_string_lossy().as_ref().into(), if is_text { node } else { Node::Locked });
            if tree.nodes.len() > MAX_TREE_NODES {
                return Ok(None);
            }
        }
        Ok(Some(tree))
    }

    fn keep_file(&mut self, path: &Path, metadata: &Metadata) -> io::Result<Option<String>> {
        let stamp = [metadata.ino() as i64, metadata.len() as i64, metadata.ctime(), metadata.ctime_nsec()];
        if let Some((_, blob)) = self.stored.get(path).filter(|(stored, _)| *stored == stamp) {
            return Ok(Some(blob.clone()));
        }
        let Ok(content) = disk::read_regular(path, MAX_FILE_BYTES) else { return Ok(None) };
        let blob = self.store.write_blob(&self.secrets.mask_bytes(&content, &mut []))?;
        if metadata.len() >= MIN_UNCHANGED_BYTES {
            self.stored.insert(path.to_owned(), (stamp, blob.clone()));
        }
        Ok(Some(blob))
    }
}
