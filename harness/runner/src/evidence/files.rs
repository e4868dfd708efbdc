//! The sandbox's files at one moment.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::bytes::Bytes;
use crate::disk;
use crate::parse::layout::without_dots;

/// The largest file that a check reads or that evidence keeps.
pub const MAX_FILE_BYTES: u64 = 16 * disk::MIB;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Files {
    /// The files that the checks named when the case ran.
    pub named: BTreeMap<PathBuf, FileState>,
    /// For each text that a check searched for, the file that holds it, or why there could be no search.
    pub searches: BTreeMap<String, Result<Option<PathBuf>, String>>,
    /// The same for the searches among the files that another user could read.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub exposures: BTreeMap<String, Result<Option<PathBuf>, String>>,
    /// The host's log, in a case that checks it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<Vec<LogFile>>,
    /// Everything, when the evidence is kept, so that an edited check can name any file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tree: Option<Tree>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct LogFile {
    pub path: PathBuf,
    pub content: Bytes,
    /// Its mode, or that of a folder above it in the host's home, keeps other users out.
    pub is_private: bool,
}

/// What is at a path.
#[derive(Clone, Serialize, Deserialize)]
pub struct FileState {
    /// Something is there, if only a link that leads nowhere.
    pub exists: bool,
    pub is_symlink: bool,
    /// Of the file behind any link, as is the content.
    pub mode: Option<u32>,
    pub content: Result<Bytes, Unreadable>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Unreadable {
    /// In words that are the same on every system, for goldens.
    pub kind: String,
    pub message: String,
}

impl From<io::Error> for Unreadable {
    fn from(error: io::Error) -> Self {
        Self { kind: error.kind().to_string(), message: error.to_string() }
    }
}

/// The evidence lacks something that a check asks about. It says what.
#[derive(Debug)]
pub struct NotKept(pub String);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tree {
    pub root: PathBuf,
    pub nodes: BTreeMap<PathBuf, Node>,
    /// The folder of the files' contents.
    #[serde(skip)]
    pub blobs: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Node {
    /// `blob` names its content, unless that was too large or could not be read.
    File {
        mode: u32,
        blob: Option<String>,
    },
    Folder {
        mode: u32,
    },
    Link {
        target: PathBuf,
    },
    /// A socket, a pipe or a device.
    Special {
        mode: u32,
    },
    /// A folder that could not be listed.
    Locked,
}

impl Files {
    pub fn state(&self, path: &Path) -> Result<Cow<'_, FileState>, NotKept> {
        if let Some(state) = self.named.get(path) {
            return Ok(Cow::Borrowed(state));
        }
        let from_tree = self.tree.as_ref().and_then(|tree| tree.state(path));
        from_tree.map(Cow::Owned).ok_or_else(|| NotKept(format!("the content of {}", path.display())))
    }

    pub fn search(&self, text: &str) -> Result<Result<Option<PathBuf>, String>, NotKept> {
        if let Some(outcome) = self.searches.get(text) {
            return Ok(outcome.clone());
        }
        let from_tree = self.tree.as_ref().and_then(|tree| tree.search(text));
        from_tree.map(Ok).ok_or_else(|| NotKept("the content of every file".to_owned()))
    }
}

/// These methods return `None` where the tree does not hold the answer.
impl Tree {
    fn state(&self, path: &Path) -> Option<FileState> {
        let own = self.nodes.get(&self.resolve(path.parent()?)?.join(path.file_name()?));
        let (mode, content) = match self.nodes.get(&self.resolve(path)?) {
            None => (None, Err(io::Error::from(rustix::io::Errno::NOENT))),
            Some(Node::File { mode, blob }) => (Some(*mode), Ok(Bytes(self.blob(blob.as_ref()?)?))),
            Some(Node::Folder { mode } | Node::Special { mode }) => (Some(*mode), Err(disk::not_a_regular_file())),
            Some(Node::Link { .. } | Node::Locked) => return None,
        };
        let is_symlink = matches!(own, Some(Node::Link { .. }));
        Some(FileState { exists: own.is_some(), is_symlink, mode, content: content.map_err(Unreadable::from) })
    }

    /// The path with every link followed, if it stays in the sandbox.
    fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINKS {
            let not_a_folder = |above: &Path| self.nodes.get(above).filter(|node| !matches!(node, Node::Folder { .. }));
            match path.ancestors().find_map(|above| Some((above, not_a_folder(above)?))) {
                Some((link, Node::Link { target })) => {
                    path = without_dots(&link.parent()?.join(target).join(path.strip_prefix(link).ok()?));
                }
                Some((file, _)) if file != path => return None,
                _ => return path.starts_with(&self.root).then_some(path),
            }
        }
        None
    }

    fn search(&self, text: &str) -> Option<Option<PathBuf>> {
        for (path, node) in &self.nodes {
            match node {
                Node::File { blob, .. } => {
                    if memchr::memmem::find(&self.blob(blob.as_ref()?)?, text.as_bytes()).is_some() {
                        return Some(Some(path.clone()));
                    }
                }
                Node::Locked => return None,
                Node::Folder { .. } | Node::Link { .. } | Node::Special { .. } => {}
            }
        }
        Some(None)
    }

    fn blob(&self, name: &str) -> Option<Vec<u8>> {
        // Evidence may come from someone else, and must not name a file outside its folder.
        let is_digest = name.bytes().all(|byte| byte.is_ascii_hexdigit());
        disk::read_regular(&self.blobs.join(name), 2 * MAX_FILE_BYTES).ok().filter(|_| is_digest)
    }
}
