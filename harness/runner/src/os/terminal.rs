//! Pseudo-terminals.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

/// Returns the runner's end and the host's.
pub fn open_terminal(size: Winsize) -> io::Result<(OwnedFd, OwnedFd)> {
    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | close_on_exec())?;
    rustix::io::fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let name = pty::ptsname(&ours, Vec::new())?;
    let theirs = rustix::fs::open(&*name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
    tcsetwinsize(&theirs, size)?;
    Ok((ours, theirs))
}

/// Only Linux can set it while opening, before another thread's child inherits the descriptor.
fn close_on_exec() -> OpenptFlags {
    #[cfg(target_os = "linux")]
    return OpenptFlags::CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    return OpenptFlags::empty();
}

/// Makes the command's standard input its controlling terminal.
#[expect(unsafe_code, reason = "the terminal can only be taken between fork and exec")]
pub fn take_terminal(command: &mut Command) {
    let take = || {
        rustix::process::setsid()?;
        Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
    };
    // SAFETY: the closure makes two system calls and neither allocates nor locks.
    unsafe { command.pre_exec(take) };
}
