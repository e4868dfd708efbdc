//! The socket beside a link, at which the link's mock listens.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use crate::util::random_id;

/// The longest path that fits a socket address on every system.
const MAX_ADDRESS: usize = 100;

pub fn path(link: &Path) -> PathBuf {
    let mut path = link.as_os_str().to_owned();
    path.push(".sock");
    path.into()
}

pub fn bind(link: &Path) -> io::Result<UnixListener> {
    by_short_path(&path(link), |path| UnixListener::bind(path))
}

pub fn connect(link: &Path) -> io::Result<UnixStream> {
    by_short_path(&path(link), |path| UnixStream::connect(path))
}

/// Reaches a socket whose path is too long through a shorter name for its folder.
fn by_short_path<T>(socket: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let too_long = socket.as_os_str().len() > MAX_ADDRESS;
    let (true, Some(folder), Some(name)) = (too_long, socket.parent(), socket.file_name()) else { return open(socket) };
    let open_in = |alias: &Path| open(&alias.join(name));
    if cfg!(target_os = "linux") { alias_in_proc(folder, open_in) } else { alias_in_tmp(folder, open_in) }
}

fn alias_in_proc<T>(folder: &Path, open_in: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = std::fs::File::open(folder)?;
    open_in(Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())))
}

/// Not in `TMPDIR`, which on macOS is itself long.
fn alias_in_tmp<T>(folder: &Path, open_in: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let alias = PathBuf::from(format!("/tmp/hostcheck-{}", random_id()));
    std::os::unix::fs::symlink(std::path::absolute(folder)?, &alias)?;
    let opened = open_in(&alias);
    std::fs::remove_file(alias).and(opened)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_in_tmp_reaches_a_deep_folder_and_is_removed() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("x".repeat(120));
        std::fs::create_dir(&folder).unwrap();
        let bind = |alias: &Path| Ok((UnixListener::bind(alias.join("docs.sock"))?, alias.to_owned()));
        let (_listener, alias) = alias_in_tmp(&folder, bind).unwrap();
        assert!(!alias.is_symlink());
        connect(&folder.join("docs")).unwrap();
    }
}
