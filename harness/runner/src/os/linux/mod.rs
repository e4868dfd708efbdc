//! The Linux back end.

mod limits;
mod namespaces;
mod processes;
mod root;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub use self::namespaces::{PROBE_COMMAND, probe};
use super::backend::{Backend, CaseProcesses, Footprint, Limits, PrivateRoot, Workload};

pub struct Linux;

impl Backend for Linux {
    fn enter_private_network(&self) -> io::Result<Result<(), String>> {
        namespaces::enter_private_network()
    }

    fn enter_own_network(&self) -> io::Result<()> {
        namespaces::enter_own_network()
    }

    fn build_private_root(&self, run_folder: &Path, needed: &[PathBuf]) -> io::Result<PrivateRoot> {
        root::build(run_folder, needed)
    }

    fn enter_private_root(&self, root: &PrivateRoot) -> io::Result<Option<File>> {
        root::enter(root)
    }

    fn mount_private_etc(&self, own: &Path) -> io::Result<()> {
        root::mount_private_etc(own)
    }

    fn adopt_orphans(&self) {
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    }

    /// The supervisor adopts orphans, so the case's processes are exactly its descendants.
    fn end_processes(&self, _: &CaseProcesses<'_>) -> Vec<String> {
        processes::end_descendants()
    }

    fn current_thread(&self) -> Option<i32> {
        Some(rustix::thread::gettid().as_raw_pid())
    }

    fn wants_a_core(&self, workload: Workload) -> bool {
        match workload {
            // The case is being set up.
            Workload { thread: None, supervisor: None } => true,
            Workload { thread, supervisor } => {
                thread.is_some_and(processes::is_runnable) || supervisor.is_some_and(processes::wants_a_core)
            }
        }
    }

    fn footprint(&self, process: i32) -> Footprint {
        processes::footprint(process)
    }

    fn limits(&self) -> Limits {
        limits::limits()
    }

    fn refusals(&self) -> u64 {
        limits::refusals()
    }
}
