//! The hosts' view of the file system, made of mounts that only they see. Nothing real is ever written.

use std::ffi::OsStr;
use std::fs::{self, DirEntry, File, Permissions};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{io, thread};

use rustix::mount::{self, MountFlags, MountPropagationFlags as Propagation, UnmountFlags};
use rustix::thread::{LinkNameSpaceType, UnshareFlags, move_into_link_name_space};

use super::namespaces::{unshare, unshare_unprivileged};
use crate::os::backend::PrivateRoot;
use crate::os::upward::is_searched_for;

const ACCOUNTS: &str = "/etc/passwd";
/// The folder in the private root that holds each worker's own list of accounts.
const ACCOUNTS_FOLDER: &str = "hostcheck-accounts";

/// A root with the machine's folders, in which the run's folder lies at the top. Whatever is in `/tmp` or around
/// `TMPDIR` is then no longer above a sandbox, and what a host could find in `/` itself is left out.
pub fn build(run_folder: &Path, needed: &[PathBuf]) -> io::Result<PrivateRoot> {
    // On a thread of its own, so that the runner's view stays as it is.
    let built = thread::scope(|scope| {
        let builder = thread::Builder::new().spawn_scoped(scope, || build_on_this_thread(run_folder, needed))?;
        builder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    built.map_err(|cause: io::Error| io::Error::new(cause.kind(), format!("the system refuses mounts: {cause}")))
}

fn build_on_this_thread(run_folder: &Path, needed: &[PathBuf]) -> io::Result<PrivateRoot> {
    unshare(UnshareFlags::NEWNS)?;
    keep_mounts_to_ourselves()?;
    // The new root is put together on top of the run's folder, which this descriptor still reaches.
    let (beneath, new_root) = (File::open(run_folder)?, run_folder);
    mount::mount("tmpfs", new_root, "tmpfs", MountFlags::empty(), c"mode=755")?;
    // Or the copy of `/tmp` would hold a copy of the new root.
    mount::mount_change(new_root, Propagation::UNBINDABLE)?;
    for entry in fs::read_dir("/")? {
        let entry = entry?;
        if is_shown(&entry.file_name(), entry.file_type()?.is_file(), needed) {
            mirror(&entry, new_root)?;
        }
    }
    let name = run_folder.file_name().unwrap_or_default();
    fs::create_dir(new_root.join(name))?;
    mount::mount_bind(format!("/proc/thread-self/fd/{}", beneath.as_raw_fd()), new_root.join(name))?;
    fs::create_dir(new_root.join(ACCOUNTS_FOLDER))?;
    fs::set_permissions(new_root, Permissions::from_mode(0o555))?;
    mount::mount_change(new_root, Propagation::PRIVATE)?;

    // Not `chroot`, under which a host could make no namespaces of its own.
    std::env::set_current_dir(new_root)?;
    rustix::process::pivot_root(".", ".")?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    Ok(PrivateRoot { namespace: File::open("/proc/thread-self/ns/mnt")?.into(), folder: Path::new("/").join(name) })
}

/// Whether an entry of `/` appears in the private root.
fn is_shown(name: &OsStr, is_file: bool, needed: &[PathBuf]) -> bool {
    let holds_needed = needed.iter().any(|path| path.iter().nth(1) == Some(name));
    // An adapter that lies in `/` may start any file beside it.
    let files_are_needed = needed.iter().any(|path| path.parent().is_none());
    holds_needed || (!is_searched_for(name) && (!is_file || files_are_needed))
}

pub fn enter(root: &PrivateRoot) -> io::Result<Option<File>> {
    unshare(UnshareFlags::FS)?;
    move_into_link_name_space(root.namespace.as_fd(), Some(LinkNameSpaceType::Mount))?;
    unshare(UnshareFlags::NEWNS)?;
    if !Path::new(ACCOUNTS).exists() {
        return Ok(None);
    }
    let own = tempfile::NamedTempFile::new_in(Path::new("/").join(ACCOUNTS_FOLDER))?;
    let (file, path) = own.keep()?;
    file.set_permissions(Permissions::from_mode(0o644))?;
    mount::mount_bind(path, ACCOUNTS)?;
    Ok(Some(file))
}

pub fn mount_private_etc(own: &Path) -> io::Result<()> {
    unshare(UnshareFlags::NEWNS).or_else(|_| unshare_unprivileged(UnshareFlags::NEWNS))?;
    keep_mounts_to_ourselves()?;
    // The real `/etc` is never written, so its entries and ours are gathered in a new file system that covers it.
    let gathered = own.with_file_name("gathered");
    fs::create_dir_all(&gathered)?;
    mount::mount("tmpfs", &gathered, "tmpfs", MountFlags::empty(), c"mode=755")?;
    for entry in fs::read_dir(own)?.chain(fs::read_dir("/etc")?) {
        let entry = entry?;
        if gathered.join(entry.file_name()).symlink_metadata().is_err() {
            mirror(&entry, &gathered)?;
        }
    }
    Ok(mount::mount_move(&gathered, "/etc")?)
}

/// Must come before any mount, so that none reaches the real system. The system's own still reach us.
fn keep_mounts_to_ourselves() -> io::Result<()> {
    Ok(mount::mount_change("/", Propagation::DOWNSTREAM | Propagation::REC)?)
}

/// Makes an entry of another folder appear in this one.
fn mirror(entry: &DirEntry, folder: &Path) -> io::Result<()> {
    let (kind, place) = (entry.file_type()?, folder.join(entry.file_name()));
    if kind.is_symlink() {
        return symlink(fs::read_link(entry.path())?, place);
    }
    if kind.is_dir() { fs::create_dir(&place) } else { fs::write(&place, "") }?;
    Ok(mount::mount_bind_recursive(entry.path(), &place)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_shows_folders_and_what_the_host_needs_but_no_settings() {
        let shown = |name: &str, is_file, needed: &str| is_shown(name.as_ref(), is_file, &[needed.into()]);
        assert!(shown("usr", false, "/opt/acme") && shown("client", true, "/client"));
        assert!(shown(".cargo", false, "/.cargo/bin/acme") && shown("client.js", true, "/"));
        for (name, is_file) in [(".env", true), (".git", false), ("node_modules", false), ("AGENTS.md", true)] {
            assert!(!shown(name, is_file, "/opt/acme") && !shown(name, is_file, "/"), "{name}");
        }
        assert!(!shown("secrets.txt", true, "/opt/acme"));
    }
}
