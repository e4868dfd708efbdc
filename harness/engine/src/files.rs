//! Reading configuration files and finding the repository. Writes go through [`crate::sandbox`].

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct FileError {
    pub path: PathBuf,
    pub cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("not a regular file")]
    NotAFile,
    #[error("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("the file is read-only")]
    ReadOnly,
    #[error("refusing to write outside HOSTCHECK_SANDBOX")]
    OutsideSandbox,
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl FileError {
    pub fn new(path: &Path, cause: impl Into<Cause>) -> Self {
        Self { path: path.to_owned(), cause: cause.into() }
    }

    /// The line of the fault, where it has one.
    pub fn line(&self) -> Option<usize> {
        match &self.cause {
            Cause::Json(error) if error.line() > 0 => Some(error.line()),
            _ => None,
        }
    }
}

/// The file's text without a byte-order mark, or `None` if it is missing or a dangling link.
pub fn read_text(path: &Path) -> Result<Option<String>, FileError> {
    read(path).map_err(|cause| FileError::new(path, cause))
}

fn read(path: &Path) -> Result<Option<String>, Cause> {
    // The type is checked before opening, which would block on a FIFO.
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        metadata => check_limits(&metadata?)?,
    }
    let text = io::read_to_string(File::open(path)?.take(MAX_FILE_BYTES))?;
    Ok(Some(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text)))
}

fn check_limits(metadata: &Metadata) -> Result<(), Cause> {
    match (metadata.is_file(), metadata.len()) {
        (false, _) => Err(Cause::NotAFile),
        (true, ..=MAX_FILE_BYTES) => Ok(()),
        (true, _) => Err(Cause::TooLarge),
    }
}

/// Parses what [`read_text`] returns.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, FileError> {
    read_text(path)?.map(|text| serde_json::from_str(&text).map_err(|error| FileError::new(path, error))).transpose()
}

/// The nearest of `dir` and its ancestors that holds a `.git` folder or, as a worktree does, a `.git` file.
pub fn repository_root(dir: &Path) -> Option<PathBuf> {
    dir.ancestors().find(|ancestor| ancestor.join(".git").exists()).map(Path::to_owned)
}

/// The main checkout of the repository, if `root` is a linked worktree of one.
pub fn main_checkout(root: &Path) -> Option<PathBuf> {
    let follow = |file: PathBuf, prefix| {
        let text = read_text(&file).ok()??;
        file.parent()?.join(text.trim().strip_prefix(prefix)?.trim()).canonicalize().ok()
    };
    let git_dir = follow(root.join(".git"), "gitdir:")?;
    let common_dir = follow(git_dir.join("commondir"), "")?;
    // Any folder can claim to be a worktree, and so borrow the repository's trust. The repository must agree.
    let is_registered = git_dir.parent()? == common_dir.join("worktrees")
        && follow(git_dir.join("gitdir"), "")? == root.canonicalize().ok()?.join(".git");
    common_dir.parent().filter(|_| is_registered && common_dir.ends_with(".git")).map(Path::to_owned)
}

/// Each directory from the repository root down to `dir`; only `dir` outside a repository.
pub fn directory_chain(dir: &Path) -> Vec<PathBuf> {
    let root = repository_root(dir).unwrap_or_else(|| dir.to_owned());
    let mut chain: Vec<_> = dir.ancestors().take_while(|step| step.starts_with(&root)).map(Path::to_owned).collect();
    chain.reverse();
    chain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_skips_a_byte_order_mark_and_refuses_what_is_no_config_file() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name: &str| dir.path().join(name);
        fs::write(path("marked"), "\u{feff}[1]").unwrap();
        File::create(path("huge")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
        std::os::unix::fs::symlink("nowhere", path("dangling")).unwrap();

        assert_eq!(read_json::<Vec<u8>>(&path("marked")).unwrap(), Some(vec![1]));
        assert_eq!(read_text(&path("dangling")).unwrap(), None);
        assert!(matches!(read_text(&path("huge")).unwrap_err().cause, Cause::TooLarge));
        assert!(matches!(read_text(dir.path()).unwrap_err().cause, Cause::NotAFile));
    }

    #[test]
    fn a_worktree_has_a_main_checkout_only_if_that_knows_of_it() {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let git_dir = root.join("main/.git/worktrees/linked");
        fs::create_dir_all(&git_dir).unwrap();
        fs::write(git_dir.join("commondir"), "../..\n").unwrap();
        fs::write(git_dir.join("gitdir"), format!("{}/linked/.git\n", root.display())).unwrap();
        for name in ["linked", "impostor"] {
            fs::create_dir(root.join(name)).unwrap();
            fs::write(root.join(name).join(".git"), "gitdir: ../main/.git/worktrees/linked\n").unwrap();
        }

        assert_eq!(main_checkout(&root.join("linked")), Some(root.join("main")));
        assert_eq!(main_checkout(&root.join("impostor")), None);
        assert_eq!(main_checkout(&root.join("main")), None);
    }

    #[test]
    fn the_chain_starts_at_the_nearest_repository() {
        let outer = tempfile::tempdir().unwrap();
        let worktree = outer.path().join("worktree");
        fs::create_dir_all(outer.path().join(".git")).unwrap();
        fs::create_dir_all(worktree.join("a/b")).unwrap();
        fs::write(worktree.join(".git"), "gitdir: ../.git/worktrees/worktree").unwrap();

        assert_eq!(
            directory_chain(&worktree.join("a/b")),
            [worktree.clone(), worktree.join("a"), worktree.join("a/b")]
        );
    }
}
