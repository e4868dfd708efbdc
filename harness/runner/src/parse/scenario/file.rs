//! One entry of a scenario's file tree.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::parse::fill::{Fill, Filled, Lookup, fill_fields};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
pub struct FileEntry {
    pub path: String,
    #[schemars(skip)]
    pub content: Content,
    pub mode: Option<u32>,
}

#[derive(Clone, Debug)]
pub enum Content {
    Text(String),
    Bytes(Vec<u8>),
    Symlink(String),
    Mock(String),
    Folder,
    Repository,
    WorktreeOf(String),
    Removed,
}

/// A path and exactly one kind of content.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Written {
    /// Relative to `{{project}}` unless absolute.
    path: String,
    text: Option<String>,
    hex: Option<String>,
    symlink: Option<String>,
    /// Another command that starts this mock.
    mock: Option<String>,
    #[serde(default)]
    dir: bool,
    /// The root of a Git repository.
    #[serde(default)]
    git: bool,
    /// A linked worktree of this repository.
    worktree_of: Option<String>,
    #[serde(default)]
    remove: bool,
    mode: Option<u32>,
}

impl TryFrom<Written> for FileEntry {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let decoded = written.hex.map(|digits| hex::decode(digits.split_whitespace().collect::<String>()));
        let kinds = [
            written.text.map(Content::Text),
            decoded.transpose().map_err(|cause| format!("bad `hex`: {cause}"))?.map(Content::Bytes),
            written.symlink.map(Content::Symlink),
            written.mock.map(Content::Mock),
            written.dir.then_some(Content::Folder),
            written.git.then_some(Content::Repository),
            written.worktree_of.map(Content::WorktreeOf),
            written.remove.then_some(Content::Removed),
        ];
        let mut given = kinds.into_iter().flatten();
        let (Some(content), None) = (given.next(), given.next()) else {
            return Err("give exactly one of text, hex, symlink, mock, dir, git, worktree_of and remove".into());
        };
        match (written.mode, &content) {
            (Some(_), Content::Symlink(_) | Content::Mock(_) | Content::Removed) => {
                Err("`mode` applies only to files and folders".into())
            }
            (Some(0o1000..), _) => Err("`mode` is at most 0o777; write it in octal, as 0o600".into()),
            (mode, _) => Ok(Self { path: written.path, content, mode }),
        }
    }
}

fill_fields!(FileEntry { path, content, mode });

impl Fill for Content {
    fn fill(&mut self, lookup: &mut Lookup<'_>) -> Filled {
        match self {
            Self::Text(text) | Self::Symlink(text) | Self::WorktreeOf(text) => text.fill(lookup),
            Self::Bytes(_) | Self::Mock(_) | Self::Folder | Self::Repository | Self::Removed => Ok(()),
        }
    }
}

impl FileEntry {
    pub fn new(path: impl Into<String>, content: Content) -> Self {
        Self { path: path.into(), content, mode: None }
    }
}
