//! Linux namespaces: a loopback-only network for the run and for each of its workers, and a private `/etc` for one case.

#[cfg(target_os = "linux")]
pub use linux::{enter_own_network, enter_private_network, mount_private_etc, probe};
#[cfg(not(target_os = "linux"))]
pub use other::{enter_own_network, enter_private_network, mount_private_etc, probe};

/// The hidden subcommand that calls [`probe`].
pub const PROBE_COMMAND: &str = "internal-probe";

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "unsharing and the interface ioctl have no safe wrappers")]
mod linux {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::symlink;
    use std::path::Path;
    use std::process::{Command, Stdio};
    use std::{fs, io};

    use rustix::mount::{self, MountFlags, MountPropagationFlags};
    use rustix::process::{getegid, geteuid};
    use rustix::thread::{UnshareFlags, unshare_unsafe};

    fn unshare(flags: UnshareFlags) -> io::Result<()> {
        // SAFETY: no caller asks for a separate table of file descriptors, the one hazard of this call.
        Ok(unsafe { unshare_unsafe(flags) }?)
    }

    /// Keeps the caller's own ids, so that a host does not take itself for root.
    fn unshare_unprivileged(flags: UnshareFlags) -> io::Result<()> {
        let (user, group) = (geteuid().as_raw(), getegid().as_raw());
        unshare(UnshareFlags::NEWUSER | flags)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
    }

    fn raise_loopback() -> io::Result<()> {
        let socket = std::os::unix::net::UnixDatagram::unbound()?;
        // SAFETY: all zeroes are a valid `ifreq`, and the ioctl only reads it.
        let status = unsafe {
            let mut request: libc::ifreq = std::mem::zeroed();
            request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
            request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
            libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
        };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Enters the namespaces without privileges. It can fail half-way, so it is first tried in a process of its own.
    pub fn probe() -> io::Result<()> {
        unshare_unprivileged(UnshareFlags::NEWNET).and_then(|()| raise_loopback())
    }

    /// Must come before any thread is started. The inner error says why the system refuses; nothing has changed then.
    pub fn enter_private_network() -> io::Result<Result<(), String>> {
        if unshare(UnshareFlags::NEWNET).is_ok() {
            return raise_loopback().map(Ok);
        }
        let tried = Command::new(std::env::current_exe()?).arg(super::PROBE_COMMAND).stdin(Stdio::null()).output()?;
        if tried.status.success() {
            return probe().map(Ok);
        }
        Ok(Err(format!("the system refuses user namespaces: {}", String::from_utf8_lossy(&tried.stderr).trim())))
    }

    /// For this thread and what it starts, once [`enter_private_network`] has succeeded.
    pub fn enter_own_network() -> io::Result<()> {
        unshare(UnshareFlags::NEWNET).and_then(|()| raise_loopback())
    }

    /// Shows each entry of `own` in `/etc`, to this process and its children alone.
    pub fn mount_private_etc(own: &Path) -> io::Result<()> {
        unshare(UnshareFlags::NEWNS).or_else(|_| unshare_unprivileged(UnshareFlags::NEWNS))?;
        // Before any mount, so that none reaches the real system.
        mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
        // The real `/etc` is never written, so its entries and ours are gathered in a new file system that covers it.
        let gathered = own.with_file_name("gathered");
        fs::create_dir_all(&gathered)?;
        mount::mount("tmpfs", &gathered, "tmpfs", MountFlags::empty(), c"mode=755")?;
        for entry in fs::read_dir(own)?.chain(fs::read_dir("/etc")?) {
            let entry = entry?;
            let (kind, place) = (entry.file_type()?, gathered.join(entry.file_name()));
            if place.symlink_metadata().is_ok() {
                continue;
            }
            if kind.is_symlink() {
                symlink(fs::read_link(entry.path())?, place)?;
                continue;
            }
            if kind.is_dir() { fs::create_dir(&place) } else { fs::write(&place, "") }?;
            mount::mount_bind_recursive(entry.path(), &place)?;
        }
        Ok(mount::mount_move(&gathered, "/etc")?)
    }
}

#[cfg(not(target_os = "linux"))]
mod other {
    use std::io;
    use std::path::Path;

    const REASON: &str = "namespaces need Linux";

    pub fn probe() -> io::Result<()> {
        Err(io::Error::other(REASON))
    }

    pub fn enter_private_network() -> io::Result<Result<(), String>> {
        Ok(Err(REASON.to_owned()))
    }

    pub fn enter_own_network() -> io::Result<()> {
        probe()
    }

    pub fn mount_private_etc(_: &Path) -> io::Result<()> {
        probe()
    }
}
