//! Waiting for events, never for a guess.

use std::time::Duration;

use hostcheck_mocks::{Event, Journal};
use tokio::sync::watch;

use super::acp::AcpClient;
use super::host_processes::HostProcesses;
use super::printed_url;
use super::readiness::{Awaited, HostState};
use super::recorder::Recorder;
use super::settling::{SAMPLE_INTERVAL, Settling};
use crate::evidence::{Cursor, Stop};
use crate::judge;
use crate::parse::expression::Expression;
use crate::parse::scenario::Observation;
use crate::plan::Plan;
use crate::results::FailureKind;

// Multiples of the time to settle.
/// How long an interface that keeps moving gets between two keys.
const BETWEEN_KEYS: u32 = 3;
/// How long a screen must rest without showing what an adapter waits for, to count as never showing it.
const NEVER_SHOWN: u32 = 50;

/// What to wait for. All but `Until` also end when the step's process does.
#[derive(Clone, Copy)]
pub enum Wait<'a> {
    Nothing,
    Exit,
    /// The session waits for input again, after this place in its output.
    Ready(Awaited, Cursor),
    Settled,
    /// The same, but a host that keeps moving is waited for only until it has been idle this long in all.
    SettledBy(Duration),
    /// This on the screen, or a long rest without it.
    Shown(&'a Expression),
    /// This text, after this place in the output.
    Printed(&'a Expression, Cursor),
    /// A complete line with a sign-in URL.
    Url,
    ModelRequest,
    /// The checks of this `until`, or the end of the last host.
    Until(&'a Observation),
}

/// Follows a case's hosts and journal, and keeps its evidence up to date.
pub struct Watcher<'a> {
    pub hosts: HostProcesses,
    pub recorder: Recorder<'a>,
    pub settling: Settling,
    /// What the current wait is for, if it is for the session to be ready.
    awaited: Option<Awaited>,
    /// How long a correct host waits in this case.
    waiting: Duration,
    /// What ends the case early, if it is a control.
    goal: Option<&'a Observation>,
    journal: Journal,
    journal_grew: watch::Receiver<usize>,
}

impl<'a> Watcher<'a> {
    pub fn new(hosts: HostProcesses, recorder: Recorder<'a>, journal: &Journal, plan: &'a Plan) -> Self {
        let (journal, journal_grew) = (journal.clone(), journal.subscribe());
        let (waiting, goal) = (plan.waiting, plan.goal.as_ref());
        Self { hosts, recorder, settling: Settling::default(), awaited: None, waiting, goal, journal, journal_grew }
    }

    pub async fn wait(&mut self, wait: Wait<'_>) -> Result<(), Stop> {
        self.awaited = if let Wait::Ready(awaited, _) = wait { Some(awaited) } else { None };
        self.catch_up()?;
        loop {
            let is_sampled = self.needs_samples(wait);
            if is_sampled {
                self.sample();
            }
            if self.is_over(wait) {
                return Ok(());
            }
            if !is_sampled {
                self.next_change().await?;
                continue;
            }
            // Not at each change, since an interface redraws far more often than it needs to be looked at.
            tokio::time::sleep(SAMPLE_INTERVAL).await;
            self.hosts.note_endings()?;
            self.catch_up()?;
        }
    }

    /// Waits for a full-screen interface, which reads key by key. Any other program takes input as it comes.
    pub async fn let_interface_settle(&mut self) -> Result<(), Stop> {
        if !self.reads_keys() {
            return Ok(());
        }
        self.wait(Wait::SettledBy(self.settling.idle + self.state().settle_time() * BETWEEN_KEYS)).await
    }

    fn needs_samples(&self, wait: Wait<'_>) -> bool {
        match wait {
            Wait::Settled | Wait::SettledBy(_) | Wait::Shown(_) => true,
            Wait::Ready(..) => self.state().readiness.is_some_and(|readiness| readiness.ready.is_none()),
            _ => false,
        }
    }

    fn sample(&mut self) {
        let activity = self.state().activity();
        let written =
            self.recorder.step().process.map_or(0, |process| self.hosts.started[process].process.bytes_written());
        self.settling.look(activity, written, || self.hosts.want_a_core());
    }

    /// Gives up, and returns false, once the `until` of `awaited` holds.
    pub async fn wait_unless(&mut self, wait: Wait<'_>, awaited: &Observation) -> Result<bool, Stop> {
        self.catch_up()?;
        while !self.is_over(wait) {
            if awaited.until.is_some() && self.until_holds(awaited) {
                return Ok(false);
            }
            self.next_change().await?;
        }
        Ok(true)
    }

    fn is_over(&mut self, wait: Wait<'_>) -> bool {
        if let Wait::Until(observation) = wait {
            return self.until_holds(observation) || !self.hosts.any_runs();
        }
        let (Some(process), state) = (self.running_process(), self.state()) else { return true };
        match wait {
            Wait::Nothing | Wait::Until(_) => true,
            Wait::Exit => false,
            Wait::Ready(awaited, since) => match &self.hosts.started[process].acp {
                Some(acp) => acp.waits_for_input(),
                None => state.is_ready(awaited, since),
            },
            Wait::Settled => state.has_rested(1),
            Wait::SettledBy(idle) => state.has_rested(1) || self.settling.idle >= idle,
            Wait::Shown(text) => state.shows(text) || state.has_rested(NEVER_SHOWN),
            Wait::Printed(text, since) => state.has_printed(text, since),
            Wait::Url => self.printed_url().is_some(),
            Wait::ModelRequest => state.has_happened(|event| matches!(event, Event::ModelRequest { .. })),
        }
    }

    pub fn state(&self) -> HostState<'_> {
        let readiness = self.recorder.step().process.and_then(|process| self.hosts.started[process].readiness.as_ref());
        HostState { recorder: &self.recorder, settling: &self.settling, readiness, waiting: self.waiting }
    }

    /// Nothing, unless the last wait was for a session to be ready.
    pub fn why_not_ready(&self) -> Option<String> {
        self.awaited.and_then(|awaited| self.state().why_not_ready(awaited))
    }

    fn reads_keys(&self) -> bool {
        self.running_process().is_some_and(|process| self.hosts.started[process].process.reads_keys())
    }

    /// The client of the step's process, if that speaks ACP.
    pub fn acp(&mut self) -> Option<&mut AcpClient> {
        self.hosts.started[self.recorder.step().process?].acp.as_mut()
    }

    /// The end of what the step's process has printed, which no redrawing changes from now on.
    pub fn mark(&mut self) -> Cursor {
        self.recorder.catch_up(&self.hosts);
        self.hosts.mark();
        self.recorder.cursor()
    }

    fn until_holds(&mut self, observation: &Observation) -> bool {
        self.recorder.look_at_files(observation);
        let holds = judge::until_holds(observation, &self.recorder.evidence, self.recorder.step_index());
        self.recorder.step_mut().until_met = holds;
        holds
    }

    /// The step's process, unless it has ended.
    pub fn running_process(&self) -> Option<usize> {
        self.recorder.step().process.filter(|process| self.hosts.ending(*process).is_none())
    }

    /// The last authorization request that the step's process printed.
    pub fn printed_url(&self) -> Option<String> {
        let printed = self.recorder.output_since(Cursor::default());
        let complete_lines =
            [&printed.stdout, &printed.stderr].map(|text| text.rsplit_once('\n').unwrap_or_default().0);
        complete_lines.into_iter().rev().find_map(printed_url::last_in).map(str::to_owned)
    }

    pub async fn next_change(&mut self) -> Result<(), Stop> {
        tokio::select! {
            changed = self.hosts.next_change() => changed?,
            _ = self.journal_grew.changed() => {}
        }
        self.catch_up()
    }

    /// Also ends the case if a host has crashed or floods it, or if a control has reached its goal.
    pub fn catch_up(&mut self) -> Result<(), Stop> {
        self.recorder.catch_up(&self.hosts);
        if self.journal.overflowed() {
            return Err(Stop::fault(FailureKind::Flood, "the host sent more than the journal holds"));
        }
        if let Some(goal) = self.goal {
            self.recorder.look_at_files(goal);
            if judge::goal_holds(goal, &self.recorder.evidence, self.recorder.step_index()) {
                return Err(Stop::GoalMet);
            }
        }
        self.hosts.speak_acp(&self.recorder.evidence.processes)?;
        self.hosts.check_health()
    }
}
