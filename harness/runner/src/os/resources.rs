//! File descriptors and disk space, which every Unix counts in the same way.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::disk::MIB;

/// Raises the limit on open files towards `wanted`, and returns it.
pub fn raise_descriptor_limit(wanted: u64) -> u64 {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, raised) = (current.unwrap_or(wanted), maximum.unwrap_or(wanted).min(wanted));
    if current < raised && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).is_ok() {
        return raised;
    }
    current
}

/// Lowers the command's soft limits. A write beyond the size then fails, unless the program takes back its signal.
#[expect(unsafe_code, reason = "a child's limits can only be set between fork and exec")]
pub fn limit(command: &mut Command, file_size: Option<u64>, open_files: Option<u64>) {
    let lower = move || {
        for (resource, wanted) in [(Resource::Fsize, file_size), (Resource::Nofile, open_files)] {
            let Rlimit { current, maximum } = getrlimit(resource);
            setrlimit(resource, Rlimit { current: current.into_iter().chain(wanted).min(), maximum })?;
        }
        // SAFETY: no handler is installed.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        Ok(())
    };
    // SAFETY: the closure makes only system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(lower) };
}

/// Whether a mock could not take one more connection with its streams.
pub fn is_out_of_descriptors() -> bool {
    let opened: Result<Vec<File>, _> = (0..4).map(|_| File::open("/dev/null")).collect();
    opened.is_err_and(|cause| matches!(cause.raw_os_error(), Some(libc::EMFILE | libc::ENFILE)))
}

pub fn is_disk_full(folder: &Path) -> bool {
    rustix::fs::statvfs(folder).is_ok_and(|disk| {
        // A file system that does not count something gives 0 for its total.
        let lacks_room = disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < MIB / 4;
        let lacks_files = disk.f_files > 0 && disk.f_favail < 4;
        lacks_room || lacks_files
    })
}
