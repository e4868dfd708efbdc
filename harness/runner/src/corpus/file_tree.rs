//! A folder of scenarios, goldens or adapters: on disk, or built into the binary.

use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry};
use walkdir::WalkDir;

use crate::disk;
use crate::error::{Error, Result};
use crate::parse::source::Source;

#[derive(Clone, Debug)]
pub enum FileTree {
    /// With the folder's name in the repository, for messages.
    Embedded(&'static str, &'static Dir<'static>),
    Folder(PathBuf),
}

/// The scenarios, goldens and adapters that come with hostcheck.
#[derive(Clone, Debug)]
pub struct Bundle {
    pub scenarios: FileTree,
    pub golden: FileTree,
    pub hosts: FileTree,
    /// The checkout that they are read from, unless they are built in.
    pub checkout: Option<PathBuf>,
}

impl Bundle {
    pub fn in_checkout(root: &Path) -> Self {
        let folder = |name| FileTree::Folder(root.strip_prefix(".").unwrap_or(root).join(name));
        Self {
            scenarios: folder("scenarios"),
            golden: folder("golden"),
            hosts: folder("harness/hosts"),
            checkout: Some(root.to_owned()),
        }
    }
}

impl FileTree {
    /// The files below `folder`, sorted, as paths from the tree's root. Hidden files and folders are left out.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let mut files = Vec::new();
        match self {
            Self::Embedded(_, root) => {
                let mut folders = Vec::from_iter(if folder.is_empty() { Some(*root) } else { root.get_dir(folder) });
                while let Some(folder) = folders.pop() {
                    folders.extend(folder.entries().iter().filter_map(DirEntry::as_dir));
                    files.extend(folder.files().map(|file| file.path().to_string_lossy().into_owned()));
                }
            }
            Self::Folder(root) if folder.is_empty() || root.join(folder).exists() => {
                for path in visible_files(&root.join(folder))? {
                    files.push(path.strip_prefix(root).unwrap_or(&path).to_string_lossy().into_owned());
                }
            }
            Self::Folder(_) => {}
        }
        files.retain(|file| !file.starts_with('.') && !file.contains("/."));
        files.sort_unstable();
        Ok(files)
    }

    pub fn has(&self, file: &str) -> bool {
        match self {
            Self::Embedded(_, root) => root.get_file(file).is_some(),
            Self::Folder(root) => root.join(file).symlink_metadata().is_ok(),
        }
    }

    pub fn read(&self, file: &str) -> Result<Option<Source>> {
        match self {
            Self::Embedded(_, root) => Ok(root.get_file(file).map(|found| Source {
                name: self.name(file),
                text: disk::as_saved_on_unix(String::from_utf8_lossy(found.contents()).into_owned()),
            })),
            Self::Folder(root) => self.has(file).then(|| Source::read(&root.join(file))).transpose(),
        }
    }

    /// The file's path as messages show it.
    pub fn name(&self, file: &str) -> String {
        match self {
            Self::Embedded(folder, _) => format!("{folder}/{file}"),
            Self::Folder(root) => root.join(file).display().to_string(),
        }
    }
}

/// Links to folders are followed. A link that leads nowhere, or in a circle, is an error: it may stand for scenarios.
fn visible_files(root: &Path) -> Result<Vec<PathBuf>> {
    let is_hidden = |path: &Path| path != root && path.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
    let mut files = Vec::new();
    for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(|entry| !is_hidden(entry.path())) {
        match entry {
            Ok(entry) if entry.file_type().is_dir() => {}
            Ok(entry) if entry.depth() == 0 => return Err(Error::input_at(root, "not a folder")),
            Ok(entry) => files.push(entry.into_path()),
            Err(error) if error.path().is_some_and(is_hidden) => {}
            Err(error) => {
                let cause = error.io_error().map_or("this link leads in a circle".to_owned(), ToString::to_string);
                return Err(Error::input_at(error.path().unwrap_or(root), cause));
            }
        }
    }
    Ok(files)
}
