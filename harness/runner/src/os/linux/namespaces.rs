//! Entering namespaces, and the loopback-only network.

use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};
use std::{fs, io};

use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

/// The hidden subcommand that calls [`probe`].
pub const PROBE_COMMAND: &str = "internal-probe";

#[expect(unsafe_code, reason = "unsharing has no safe wrapper")]
pub fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: no caller asks for a separate table of file descriptors, the one hazard of this call.
    Ok(unsafe { unshare_unsafe(flags) }?)
}

/// Keeps the caller's own ids, so that a host does not take itself for root.
pub fn unshare_unprivileged(flags: UnshareFlags) -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    unshare(UnshareFlags::NEWUSER | flags)?;
    fs::write("/proc/self/setgroups", "deny")?;
    fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
    fs::write("/proc/self/gid_map", format!("{group} {group} 1"))
}

#[expect(unsafe_code, reason = "the interface ioctl has no safe wrapper")]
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

pub fn enter_private_network() -> io::Result<Result<(), String>> {
    if unshare(UnshareFlags::NEWNET).is_ok() {
        return raise_loopback().map(Ok);
    }
    let tried = Command::new(std::env::current_exe()?).arg(PROBE_COMMAND).stdin(Stdio::null()).output()?;
    if tried.status.success() {
        return probe().map(Ok);
    }
    Ok(Err(format!("the system refuses user namespaces: {}", String::from_utf8_lossy(&tried.stderr).trim())))
}

pub fn enter_own_network() -> io::Result<()> {
    unshare(UnshareFlags::NEWNET).and_then(|()| raise_loopback())
}
