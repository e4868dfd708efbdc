//! Waiting for events, never for a guess.

use hostcheck_mocks::{Event, Journal};
use tokio::sync::watch;

use super::host_processes::HostProcesses;
use super::recorder::Recorder;
use crate::evidence::{Cursor, Stop};
use crate::judge;
use crate::parse::expression::Expression;
use crate::parse::scenario::Observation;
use crate::results::FailureKind;

/// What to wait for. All but `Until` also end when the step's process does.
#[derive(Clone, Copy)]
pub enum Wait<'a> {
    Nothing,
    Exit,
    /// The session's prompt, after this place in its output.
    Ready(Cursor),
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
    /// What ends the case early, if it is a control.
    goal: Option<&'a Observation>,
    journal: Journal,
    journal_grew: watch::Receiver<usize>,
}

impl<'a> Watcher<'a> {
    pub fn new(hosts: HostProcesses, recorder: Recorder<'a>, journal: &Journal, goal: Option<&'a Observation>) -> Self {
        Self { hosts, recorder, goal, journal: journal.clone(), journal_grew: journal.subscribe() }
    }

    pub async fn wait(&mut self, wait: Wait<'_>) -> Result<(), Stop> {
        self.catch_up()?;
        while !self.is_over(wait) {
            self.next_change().await?;
        }
        Ok(())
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
        let (recorder, running) = (&self.recorder, self.running_process());
        let has_printed = |text: &Expression, since| text.is_match(&recorder.output_since(since).both());
        match (wait, running) {
            (Wait::Until(observation), _) => self.until_holds(observation) || !self.hosts.any_runs(),
            (Wait::Nothing, _) | (_, None) => true,
            (Wait::Exit, Some(_)) => false,
            (Wait::Ready(since), Some(process)) => {
                self.hosts.started[process].ready.as_ref().is_none_or(|ready| has_printed(ready, since))
            }
            (Wait::Printed(text, since), Some(_)) => has_printed(text, since),
            (Wait::Url, Some(_)) => self.printed_url().is_some(),
            (Wait::ModelRequest, Some(_)) => {
                recorder.step_events().iter().any(|observed| matches!(observed.event(), Event::ModelRequest { .. }))
            }
        }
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

    /// The last authorization request that the step's process printed. Each has a `client_id`, unlike other links.
    pub fn printed_url(&self) -> Option<String> {
        let printed = self.recorder.output_since(Cursor::default());
        let complete_lines =
            [&printed.stdout, &printed.stderr].map(|text| text.rsplit_once('\n').unwrap_or_default().0);
        let ends_a_url = |character: char| character.is_whitespace() || "\"'<>".contains(character);
        let words = complete_lines.into_iter().flat_map(|text| text.split(ends_a_url));
        let mut requests =
            words.filter(|word| word.contains("client_id=")).filter_map(|it| Some(&it[it.find("http")?..]));
        requests.next_back().map(str::to_owned)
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
        self.hosts.check_health()
    }
}
