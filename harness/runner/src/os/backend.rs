//! What the runner asks of a system. The defaults are for a system that cannot do it.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Names a case's sandbox in the environment of its hosts, and so of most that they start.
pub const SANDBOX_VARIABLE: &str = "HOSTCHECK_SANDBOX";

/// What tells one case's processes from all others.
pub struct CaseProcesses<'a> {
    /// The process that started the hosts.
    pub supervisor: i32,
    pub sandbox: &'a Path,
}

/// The thread and the processes that do one case's work.
#[derive(Clone, Copy, Debug, Default)]
pub struct Workload {
    pub thread: Option<i32>,
    pub supervisor: Option<i32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    pub memory_bytes: u64,
    /// What counts against the limit on processes, which on Linux is every thread.
    pub tasks: u64,
}

/// What the processes of a case hold at one moment.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Usage {
    /// Resident memory.
    pub memory_bytes: u64,
    pub processes: u64,
    pub open_files: u64,
}

/// What the machine, the container and the user's limits leave to this run.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub memory_bytes: u64,
    /// How many more tasks may be started, if that is limited.
    pub tasks: Option<u64>,
}

/// A view of the file system in which nothing of the caller's lies above the sandboxes.
pub struct PrivateRoot {
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux makes one"))]
    pub(super) namespace: OwnedFd,
    /// Where the run's folder appears in it.
    pub folder: PathBuf,
}

pub trait Backend: Sync {
    /// Moves this process to a loopback-only network, before it has threads. The inner error says why the system
    /// refuses, and nothing has changed then.
    fn enter_private_network(&self) -> io::Result<Result<(), String>> {
        Ok(Err(unsupported().to_string()))
    }

    /// Gives this thread, and what it starts, a network apart from the other threads'.
    fn enter_own_network(&self) -> io::Result<()> {
        Err(unsupported())
    }

    /// `needed` are paths that must stay visible, whatever their names.
    fn build_private_root(&self, _run_folder: &Path, _needed: &[PathBuf]) -> io::Result<PrivateRoot> {
        Err(unsupported())
    }

    /// For this thread and what it starts. Returns the file that they see as `/etc/passwd`, if there is one.
    fn enter_private_root(&self, _root: &PrivateRoot) -> io::Result<Option<File>> {
        Err(unsupported())
    }

    /// Shows each entry of `own` in `/etc`, to this process and its children alone.
    fn mount_private_etc(&self, _own: &Path) -> io::Result<()> {
        Err(unsupported())
    }

    /// From now on orphaned descendants become this process's children.
    fn adopt_orphans(&self) {}

    /// Called by the supervisor. Kills all of a case's processes, and returns their names.
    fn end_processes(&self, case: &CaseProcesses<'_>) -> Vec<String>;

    /// This thread's id, if the system can tell what a single thread does.
    fn current_thread(&self) -> Option<i32> {
        None
    }

    /// Whether any of it runs, or would if a core were free.
    fn wants_a_core(&self, workload: Workload) -> bool;

    /// Of this process and its descendants.
    fn footprint(&self, process: i32) -> Footprint;

    fn limits(&self) -> Limits;

    /// A count that grows whenever the system kills a process for lack of memory, or refuses to start one.
    fn refusals(&self) -> u64 {
        0
    }
}

fn unsupported() -> io::Error {
    io::Error::new(io::ErrorKind::Unsupported, "only the Linux back end has namespaces")
}
