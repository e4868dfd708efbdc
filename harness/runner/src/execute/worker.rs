//! A thread that executes one case after another, and what it keeps between them.

use std::fs::File;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::accounts;
use super::supervisor::{IdleSupervisor, Supervisor};
use super::workspace::Workspace;
use crate::error::{Doing, Result};
use crate::os::{self, Workload};

#[derive(Default)]
pub struct Worker {
    /// Starting one for each case would be a sixth of the engine's run.
    pub(super) idle_supervisor: Option<IdleSupervisor>,
    is_isolated: bool,
    /// The file that its hosts see as `/etc/passwd`.
    accounts: Option<File>,
    /// For the scheduler, which measures it from another thread.
    workload: SharedWorkload,
}

#[derive(Clone, Default)]
pub struct SharedWorkload(Arc<Mutex<Workload>>);

impl SharedWorkload {
    pub fn get(&self) -> Workload {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn update(&self, change: impl FnOnce(&mut Workload)) {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner));
    }
}

impl Worker {
    /// For the calling thread.
    pub fn new(workload: SharedWorkload) -> Self {
        workload.update(|workload| workload.thread = os::backend().current_thread());
        Self { workload, ..Self::default() }
    }

    /// Does one piece of work on a thread of its own, since a worker's isolation cannot be undone.
    pub fn once<T: Send>(work: impl FnOnce(&mut Self) -> T + Send) -> Result<T> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, || work(&mut Self::default()));
            Ok(thread.doing("start a thread")?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }

    /// Gives this thread its own network and view of the files, as far as the system allows.
    pub(super) fn isolate(&mut self, workspace: &Workspace) -> Result<()> {
        if self.is_isolated {
            return Ok(());
        }
        LazyLock::force(&accounts::REAL);
        // Cases that run side by side need a network each, since a host may listen on a fixed port.
        if workspace.not_isolated.is_none() {
            os::backend().enter_own_network().doing("set up the case's network")?;
        }
        if let Some(root) = &workspace.private_root {
            self.accounts = os::backend().enter_private_root(root).doing("set up the case's view of the files")?;
        }
        self.is_isolated = true;
        Ok(())
    }

    pub(super) fn set_home(&self, home: &str) -> Result<()> {
        self.accounts.iter().try_for_each(|file| accounts::set_home(file, home)).doing("write the hosts' /etc/passwd")
    }

    pub(super) fn supervisor(&mut self, hostcheck: &std::path::Path) -> Result<Supervisor> {
        let supervisor = Supervisor::new(self.idle_supervisor.take(), hostcheck);
        let supervisor = supervisor.doing("start the process that runs the host")?;
        self.workload.update(|workload| workload.supervisor = Some(supervisor.pid()));
        Ok(supervisor)
    }
}
