//! A plugin package: its files, its manifest, and the hash to which an approval is bound.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::files::{Cause, FileError};
use crate::muse::error::Error;
use crate::sandbox::{NewFile, Sandbox};

pub const MANIFEST: &str = ".muse-plugin/plugin.json";
const MAX_BYTES: u64 = 64 << 20;

pub struct Package {
    pub id: String,
    pub servers: Vec<Definition>,
    files: BTreeMap<PathBuf, File>,
}

struct File {
    bytes: Vec<u8>,
    executable: bool,
}

#[derive(Deserialize)]
struct Manifest {
    name: String,
    #[serde(default)]
    capabilities: Capabilities,
}

#[derive(Default, Deserialize)]
struct Capabilities {
    #[serde(default, rename = "mcpServers")]
    mcp_servers: Vec<Definition>,
}

/// An entry has no `env`, `headers`, `cwd` or `args`: they are not read.
#[derive(Deserialize)]
pub struct Definition {
    pub id: String,
    #[serde(flatten)]
    pub endpoint: Endpoint,
}

#[derive(Deserialize)]
#[serde(tag = "transport", rename_all = "lowercase")]
pub enum Endpoint {
    Stdio { command: Vec<String> },
    Http { url: String },
}

impl Package {
    pub fn read(root: &Path) -> Result<Self, Error> {
        let invalid = |cause: &dyn std::fmt::Display| {
            Error::Failed(format!("invalid plugin manifest at {}: {cause}", root.join(MANIFEST).display()))
        };
        if !root.join(MANIFEST).is_file() {
            return Err(invalid(&"no such file"));
        }
        let files = read_tree(root)?;
        let text = files.get(Path::new(MANIFEST)).map(|file| file.bytes.as_slice()).unwrap_or_default();
        let manifest: Manifest = serde_json::from_slice(text).map_err(|error| invalid(&error))?;
        let servers = manifest.capabilities.mcp_servers;
        if let Some(id) = servers.iter().map(|server| &server.id).chain([&manifest.name]).find(|id| !is_id(id)) {
            return Err(invalid(&format!("`{id}` is not a valid id")));
        }
        if servers.iter().map(|server| &server.id).collect::<BTreeSet<_>>().len() < servers.len() {
            return Err(invalid(&"two servers have the same id"));
        }
        if servers.iter().any(|server| matches!(&server.endpoint, Endpoint::Stdio { command } if command.is_empty())) {
            return Err(invalid(&"`command` must not be empty"));
        }
        Ok(Self { id: manifest.name, servers, files })
    }

    /// Covers every file, the manifest among them: a changed script is as much a new definition as a changed command.
    pub fn hash(&self) -> String {
        let mut hash = Sha256::new();
        for (path, file) in &self.files {
            hash.update(Sha256::digest(path.as_os_str().as_encoded_bytes()));
            hash.update(Sha256::digest(&file.bytes));
        }
        format!("sha256:{}", hex::encode(hash.finalize()))
    }

    /// Replaces whatever is at `root`.
    pub fn write(&self, sandbox: &Sandbox, root: &Path) -> Result<(), FileError> {
        // Creating the folder first lets the guard refuse it before anything is deleted.
        sandbox.create_dir(root)?;
        fs::remove_dir_all(root).map_err(at(root))?;
        for (relative, file) in &self.files {
            let path = root.join(relative);
            sandbox.write(&path, NewFile::Shared, &file.bytes)?;
            if file.executable {
                fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).map_err(at(&path))?;
            }
        }
        Ok(())
    }
}

/// An id names a folder, so it can neither start with a dot nor hold a separator.
pub fn is_id(id: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    id.len() <= 80 && id.starts_with(plain) && id.chars().all(|c| plain(c) || "._-".contains(c))
}

/// A link is refused, since what it points to could change without changing the hash.
fn read_tree(root: &Path) -> Result<BTreeMap<PathBuf, File>, FileError> {
    let (mut files, mut total) = (BTreeMap::new(), 0);
    let mut pending = vec![PathBuf::new()];
    while let Some(relative) = pending.pop() {
        let path = root.join(&relative);
        let metadata = fs::symlink_metadata(&path).map_err(at(&path))?;
        if metadata.is_dir() {
            for entry in fs::read_dir(&path).map_err(at(&path))? {
                pending.push(relative.join(entry.map_err(at(&path))?.file_name()));
            }
            continue;
        }
        total += metadata.len();
        if !metadata.is_file() {
            return Err(FileError { path, cause: Cause::NotAFile });
        }
        if total > MAX_BYTES {
            return Err(at(root)(io::Error::other(format!("a plugin may hold at most {} MiB", MAX_BYTES >> 20))));
        }
        let executable = metadata.permissions().mode() & 0o100 != 0;
        files.insert(relative, File { bytes: fs::read(&path).map_err(at(&path))?, executable });
    }
    Ok(files)
}

pub fn at(path: &Path) -> impl Fn(io::Error) -> FileError {
    move |error| FileError { path: path.to_owned(), cause: Cause::Io(error) }
}
