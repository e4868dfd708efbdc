//! Writing a case's files into its sandbox, and nowhere else.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::Path;

use crate::parse::layout::Layout;
use crate::parse::scenario::{Content, FileEntry};

const HEAD: &str = "ref: refs/heads/main\n";
/// Modes are always set, so that the caller's umask changes no verdict.
const FILE_MODE: u32 = 0o644;
const FOLDER_MODE: u32 = 0o755;

pub struct SandboxWriter<'a> {
    pub layout: &'a Layout,
    /// The executable that a mock's command links to.
    pub hostcheck: &'a Path,
}

/// Refuses a path that leads outside the sandbox once links are followed, which a host can arrange.
pub fn confine(layout: &Layout, path: &Path) -> io::Result<()> {
    let real = path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok()).unwrap_or_default();
    if real.starts_with(layout.root()) {
        return Ok(());
    }
    Err(io::Error::new(io::ErrorKind::PermissionDenied, "the path leads out of the sandbox"))
}

impl SandboxWriter<'_> {
    pub fn write(&self, entry: &FileEntry) -> io::Result<()> {
        let path = self.layout.absolute(&entry.path);
        match &entry.content {
            Content::Text(text) => return self.file(&path, text.as_bytes(), entry.mode),
            Content::Bytes(bytes) => return self.file(&path, bytes, entry.mode),
            Content::Symlink(target) => return self.link(&path, Path::new(target)),
            Content::Mock(_) => return self.link(&path, self.hostcheck),
            Content::Removed => return self.remove(&path),
            Content::Folder => self.folder(&path)?,
            Content::Repository => self.repository(&path)?,
            Content::WorktreeOf(repository) => self.worktree(&path, &self.layout.absolute(repository))?,
        }
        fs::set_permissions(&path, Permissions::from_mode(entry.mode.unwrap_or(FOLDER_MODE)))
    }

    /// With the folders above it.
    pub fn folder(&self, path: &Path) -> io::Result<()> {
        confine(self.layout, path)?;
        let missing: Vec<&Path> = path.ancestors().take_while(|folder| !folder.exists()).collect();
        fs::create_dir_all(path)?;
        missing.iter().try_for_each(|folder| fs::set_permissions(folder, Permissions::from_mode(FOLDER_MODE)))
    }

    fn file(&self, path: &Path, bytes: &[u8], mode: Option<u32>) -> io::Result<()> {
        self.folder(path.parent().unwrap_or(path))?;
        let real = if path.is_symlink() { path.canonicalize()? } else { path.to_owned() };
        confine(self.layout, &real)?;
        // Without waiting, in case a host left a pipe here.
        let no_wait = rustix::fs::OFlags::NONBLOCK.bits() as i32;
        let mut file = File::options().write(true).create(true).truncate(true).custom_flags(no_wait).open(real)?;
        file.write_all(bytes)?;
        file.set_permissions(Permissions::from_mode(mode.unwrap_or(FILE_MODE)))
    }

    fn link(&self, path: &Path, target: &Path) -> io::Result<()> {
        self.folder(path.parent().unwrap_or(path))?;
        if path.symlink_metadata().is_ok() {
            fs::remove_file(path)?;
        }
        symlink(target, path)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        confine(self.layout, path.parent().unwrap_or(path))?;
        match path.symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
            Ok(_) => fs::remove_file(path),
            Err(_) => Ok(()),
        }
    }

    /// The least that Git takes for a repository, so that no `git` is needed.
    fn repository(&self, path: &Path) -> io::Result<()> {
        let git = path.join(".git");
        self.file(&git.join("HEAD"), HEAD.as_bytes(), None)?;
        ["objects", "refs"].iter().try_for_each(|folder| self.folder(&git.join(folder)))
    }

    fn worktree(&self, path: &Path, repository: &Path) -> io::Result<()> {
        self.repository(repository)?;
        let name = path.file_name().unwrap_or_default();
        let (record, pointer) = (repository.join(".git/worktrees").join(name), path.join(".git"));
        let files = [
            (pointer.clone(), format!("gitdir: {}\n", record.display())),
            (record.join("gitdir"), format!("{}\n", pointer.display())),
            (record.join("commondir"), "../..\n".to_owned()),
            (record.join("HEAD"), "ref: refs/heads/linked\n".to_owned()),
        ];
        files.iter().try_for_each(|(path, text)| self.file(path, text.as_bytes(), None))
    }
}
