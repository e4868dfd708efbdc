//! The starts of the host in one case.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use futures::FutureExt;
use tokio::sync::Notify;

use super::acp::AcpClient;
use super::process::{MAX_OUTPUT_BYTES, Process};
use super::supervisor::{Ending, Supervisor};
use crate::disk::MIB;
use crate::evidence::{Printed, Stop};
use crate::os::{self, Usage, Workload};
use crate::parse::input::Input;
use crate::parse::key::Key;
use crate::parse::scenario::Signal;
use crate::plan::{Dialogue, Launch, Readiness};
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
    /// A session has one of these two.
    pub readiness: Option<Readiness>,
    pub acp: Option<AcpClient>,
    /// A signal that ends it is then no crash.
    was_signalled: bool,
    /// Its step has limited the size of its files. Some runtimes die of that limit, which is then no crash either.
    has_size_limit: bool,
}

impl HostProcesses {
    pub fn new(supervisor: Supervisor) -> Self {
        Self { supervisor, started: Vec::new(), named: HashMap::new(), latest_named: None, printed: Arc::default() }
    }

    pub async fn start(&mut self, launch: &Launch) -> io::Result<usize> {
        let process = Process::start(&mut self.supervisor, launch, &self.printed).await?;
        process.send(launch.input.as_deref().unwrap_or_default());
        let index = self.started.len();
        let (readiness, acp) = match launch.dialogue.clone() {
            Some(Dialogue::Text(readiness)) => (Some(*readiness), None),
            Some(Dialogue::Acp(start)) => (None, Some(AcpClient::new(start, &launch.cwd))),
            None => (None, None),
        };
        let has_size_limit = launch.limits.is_some_and(|limits| limits.file_size.is_some());
        self.started.push(Started { process, readiness, acp, was_signalled: false, has_size_limit });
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

    /// Whether any process of the case runs, or would if a core were free.
    pub fn want_a_core(&self) -> bool {
        os::backend().wants_a_core(Workload { thread: None, supervisor: Some(self.supervisor.pid()) })
    }

    pub fn usage(&self) -> Usage {
        os::usage_below(self.supervisor.pid())
    }

    /// Makes what the terminals have handed over final.
    pub fn mark(&self) {
        self.started.iter().for_each(|started| started.process.mark());
    }

    /// Types, pastes or presses, and never waits.
    pub fn enter(&mut self, index: usize, input: &Input) {
        let Started { process, was_signalled, .. } = &mut self.started[index];
        *was_signalled |= matches!(input, Input::Press(keys) if keys.iter().any(Key::interrupts));
        process.enter(input);
    }

    /// Lets each ACP client read what its host has printed, and sends what it has to say.
    pub fn speak_acp(&mut self, printed: &[Printed]) -> Result<(), Stop> {
        for (Started { process, acp, .. }, printed) in self.started.iter_mut().zip(printed) {
            if let Some(acp) = acp {
                acp.read(&printed.stdout.0)?;
                process.send(&acp.take_outbox());
            }
        }
        Ok(())
    }

    /// Takes in the exits that there have been, without waiting for one.
    pub fn note_endings(&mut self) -> Result<(), Stop> {
        while let Some(changed) = self.next_change().now_or_never() {
            changed?;
        }
        Ok(())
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
                Some(Ending::Signal(libc::SIGXFSZ)) if started.has_size_limit => {}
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
