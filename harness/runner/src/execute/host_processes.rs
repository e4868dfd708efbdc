//! The starts of the host in one case.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use tokio::sync::Notify;

use super::process::{MAX_OUTPUT_BYTES, Process};
use super::supervisor::{Ending, Supervisor};
use crate::disk::MIB;
use crate::evidence::Stop;
use crate::parse::expression::Expression;
use crate::parse::scenario::Signal;
use crate::plan::Launch;
use crate::results::FailureKind;

/// Processes are known by their place in the order of starting.
pub struct HostProcesses {
    pub supervisor: Supervisor,
    pub started: Vec<Started>,
    /// The processes that were left running, by name, and the latest of them.
    named: HashMap<String, usize>,
    latest_named: Option<usize>,
    /// Notified whenever one of them prints.
    printed: Arc<Notify>,
}

pub struct Started {
    pub process: Process,
    /// What it prints when it waits for input, if it is a session.
    pub ready: Option<Expression>,
    /// A signal that ends it is then no crash.
    was_signalled: bool,
}

impl HostProcesses {
    pub fn new(supervisor: Supervisor) -> Self {
        Self { supervisor, started: Vec::new(), named: HashMap::new(), latest_named: None, printed: Arc::default() }
    }

    pub async fn start(&mut self, launch: &Launch) -> io::Result<usize> {
        let process = Process::start(&mut self.supervisor, launch, &self.printed).await?;
        process.send(launch.input.as_deref().unwrap_or_default());
        let index = self.started.len();
        self.started.push(Started { process, ready: launch.ready.clone(), was_signalled: false });
        if let Some(name) = &launch.background {
            self.named.insert(name.clone(), index);
            self.latest_named = Some(index);
        }
        Ok(index)
    }

    /// The process that a step with this `session` addresses.
    pub fn addressed(&self, session: Option<&str>) -> Option<usize> {
        session.map_or(self.latest_named, |name| self.named.get(name).copied())
    }

    pub fn ending(&self, index: usize) -> Option<Ending> {
        self.supervisor.ending(self.started[index].process.pid)
    }

    pub fn any_runs(&self) -> bool {
        (0..self.started.len()).any(|index| self.ending(index).is_none())
    }

    pub fn signal(&mut self, index: usize, signal: Signal) {
        use rustix::process::Signal as System;
        if let Some(process) = self.about_to_signal(index) {
            process.signal(match signal {
                Signal::Int => System::INT,
                Signal::Term => System::TERM,
                Signal::Hup => System::HUP,
                Signal::Kill => System::KILL,
            });
        }
    }

    pub fn kill_group(&mut self, index: usize) {
        self.about_to_signal(index).inspect(|process| process.kill_group());
    }

    /// Nothing if it has ended, since its id may then be a stranger's.
    fn about_to_signal(&mut self, index: usize) -> Option<&Process> {
        if self.ending(index).is_some() {
            return None;
        }
        self.started[index].was_signalled = true;
        Some(&self.started[index].process)
    }

    /// Returns when one of them has printed or ended. Safe to cancel.
    pub async fn next_change(&mut self) -> Result<(), Stop> {
        let killed = |_| Stop::fault(FailureKind::Damage, "the host killed its parent process");
        tokio::select! {
            ended = self.supervisor.next_ending() => ended.map_err(killed),
            () = self.printed.notified() => Ok(()),
        }
    }

    /// Fails if one of them has crashed or floods its output.
    pub fn check_health(&self) -> Result<(), Stop> {
        for (index, started) in self.started.iter().enumerate() {
            if started.process.has_flooded() {
                let message = format!("the host printed more than the limit of {} MiB", MAX_OUTPUT_BYTES / MIB);
                return Err(Stop::fault(FailureKind::Flood, message));
            }
            match self.ending(index).filter(|_| !started.was_signalled) {
                Some(Ending::Signal(libc::SIGXCPU | libc::SIGXFSZ)) => {
                    return Err(Stop::Error(
                        "the host met your limit on CPU time or on file size; see `ulimit`".into(),
                    ));
                }
                Some(Ending::Signal(number)) => {
                    return Err(Stop::fault(FailureKind::Crash, format!("the host crashed with signal {number}")));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
