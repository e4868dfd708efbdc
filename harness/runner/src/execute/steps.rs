//! Carrying out a plan's steps.

use std::io::{self, ErrorKind};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::fixture::Fixture;
use super::readiness::Awaited;
use super::typing;
use super::wait::{Wait, Watcher};
use crate::evidence::{Cursor, Stop, running};
use crate::judge::{Progress, revisions_spoken};
use crate::parse::adapter::Answer;
use crate::parse::input::Input;
use crate::parse::scenario::{Browse, Case, FileEntry, Observation};
use crate::parse::terminal::Size;
use crate::plan::{Action, Exchange, Launch, PlannedStep};
use crate::results::FailureKind;

/// How long a server may take to die, or to report its last words, once the host is gone.
const GRACE_PERIOD: Duration = Duration::from_secs(3);

pub struct StepRunner<'a> {
    case: &'a Case,
    fixture: &'a Fixture,
    pub watcher: Watcher<'a>,
    progress: Progress<'a>,
}

impl<'a> StepRunner<'a> {
    pub fn new(case: &'a Case, fixture: &'a Fixture, watcher: Watcher<'a>) -> Self {
        Self { case, fixture, watcher, progress: Progress::new(case) }
    }

    /// Stops at the first step whose checks fail. Returns whether all held.
    pub async fn run_all(&mut self) -> Result<bool, Stop> {
        let steps = &self.fixture.plan.steps;
        let mut tables = steps.iter().flat_map(|step| step.observation.nested_tables());
        let reads_usage = tables.any(|(_, table)| table.reads_usage());
        for (index, step) in steps.iter().enumerate() {
            // A check of the whole run compares a file with what it held before the first step.
            let comparing = if index == 0 { &steps[..] } else { &steps[index..=index] };
            let observations = comparing.iter().map(|step| &step.observation).chain(&self.fixture.plan.goal);
            let may_change = observations.flat_map(compared_paths).collect();
            let may_change = self.progress.captures.fill::<Vec<String>>(&may_change).map_err(Stop::Error)?;
            let process = self.watcher.hosts.addressed(step.session.as_deref());
            self.watcher.recorder.begin_step(process, &may_change)?;
            tracing::debug!(step = index + 1, intent = step.name, "step begins");

            self.run_step(step).await?;
            self.watcher.recorder.step_mut().usage = reads_usage.then(|| self.watcher.hosts.usage());
            let held = self.checks_hold(&step.observation, index + 1 == steps.len()).await?;
            self.watcher.recorder.end_step()?;
            self.watcher.hosts.mark();
            self.end_errand(step).await?;
            if !held {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Ends a session that stood in for a command. Its exit is no part of the step.
    async fn end_errand(&mut self, step: &PlannedStep) -> Result<(), Stop> {
        let is_errand =
            matches!(&step.action, Action::Launch(launch) if launch.errand.is_some() && launch.background.is_none());
        if let Some(process) = self.watcher.running_process().filter(|_| is_errand) {
            self.watcher.hosts.kill_group(process);
            while self.watcher.hosts.ending(process).is_none() {
                self.watcher.hosts.next_change().await?;
            }
        }
        Ok(())
    }

    /// Completes the evidence of a step that was cut short.
    pub fn cut_short(&mut self) {
        let recorder = &mut self.watcher.recorder;
        let Some(step) = recorder.evidence.steps.len().checked_sub(1) else { return };
        recorder.catch_up(&self.watcher.hosts);
        recorder.stop_clock();
        let plan = &self.fixture.plan;
        if let Ok(observation) =
            self.progress.captures.fill(plan.goal.as_ref().unwrap_or(&plan.steps[step].observation))
        {
            recorder.look_at_files(&observation);
        }
    }

    async fn run_step(&mut self, step: &PlannedStep) -> Result<(), Stop> {
        if let Some(calls) = &step.calls {
            self.fixture.model.script(self.progress.captures.fill(calls).map_err(Stop::Error)?.into_owned());
        }
        self.fixture.tell_model_of(step);
        let awaited = Observation { until: step.observation.until.clone(), ..Observation::default() };
        let awaited = self.progress.captures.fill(&awaited).map_err(Stop::Error)?;
        let action = self.progress.captures.fill(&step.action).map_err(Stop::Error)?;
        let usual_end = self.act(&action, step, &awaited).await?;
        self.watcher.wait(if awaited.until.is_some() { Wait::Until(&awaited) } else { usual_end }).await?;
        // What a full-screen interface shows first is seldom all that it is about to show.
        let follows_input = awaited.until.is_none() && matches!(*action, Action::Launch(_) | Action::Send(_));
        if follows_input || step.observation.golden {
            self.watcher.let_interface_settle().await?;
        }
        self.watcher.recorder.stop_clock();
        self.fixture.settle().await;
        self.watcher.catch_up()?;
        self.require_server_list()
    }

    /// Checks of the list say nothing if the adapter does not find it on the screen.
    fn require_server_list(&self) -> Result<(), Stop> {
        let recorder = &self.watcher.recorder;
        match recorder.evidence.server_list(recorder.step_index()) {
            Some("") => Err(Stop::fault(FailureKind::Hang, "the screen shows nothing that `server_list` matches")),
            _ => Ok(()),
        }
    }

    /// While a check fails, or a mock's rule has yet to act, servers that the host left behind get a moment to stop.
    async fn checks_hold(&mut self, observation: &Observation, is_last: bool) -> Result<bool, Stop> {
        let grace_ends = Instant::now() + GRACE_PERIOD;
        let outcome = loop {
            let recorder = &mut self.watcher.recorder;
            let step = recorder.step_index();
            let (filled, of_captures) =
                self.progress.capture(observation, &recorder.evidence, step).map_err(Stop::Error)?;
            recorder.look_at_files(self.fixture.plan.goal.as_ref().unwrap_or(&filled));
            let revisions = || revisions_spoken(self.case, &recorder.evidence);
            let outcome = self.progress.assess(&filled, of_captures, &recorder.evidence, step, revisions);
            let is_final = outcome.all_held() && (!is_last || self.fixture.unmet_triggers().is_empty());
            let servers_may_stop = !self.watcher.hosts.any_runs() && running(&recorder.evidence.events) > 0;
            recorder.step_mut().ended_early = is_final && servers_may_stop;
            if is_final || !servers_may_stop {
                break outcome;
            }
            match timeout_at(grace_ends, self.watcher.next_change()).await {
                Ok(changed) => changed?,
                Err(_) => break outcome,
            }
        };
        self.progress.accept(&outcome);
        Ok(outcome.lets_the_case_go_on())
    }

    /// Returns what ends the step if it has no `until`.
    async fn act(&mut self, action: &Action, step: &PlannedStep, awaited: &Observation) -> Result<Wait<'static>, Stop> {
        if !matches!(action, Action::Launch(_) | Action::Send(_)) {
            self.watcher.recorder.note(step.name.to_owned());
        }
        match (action, self.watcher.recorder.step().process) {
            (Action::Launch(launch), _) => return self.launch(launch, awaited).await,
            (Action::Send(exchange), _) => return typing::send(&mut self.watcher, exchange).await,
            (Action::Permit(_) | Action::Cancel, _) => return self.answer_acp(action),
            (Action::Resize(size), _) => return self.resize(*size),
            (Action::Settle, _) => return Ok(Wait::Settled),
            (Action::Pause(time), _) => tokio::time::sleep(*time).await,
            (Action::Browse(how), _) => return self.browse(*how).await,
            (Action::Signal(signal), Some(process)) => self.watcher.hosts.signal(process, *signal),
            (Action::Close, Some(process)) => self.watcher.hosts.started[process].process.close_input(),
            (Action::Write(files), _) => self.write(files)?,
            (Action::Release(barrier), _) => self.fixture.journal.release(barrier),
            (Action::Wait | Action::Signal(_) | Action::Close, _) => {}
        }
        Ok(if matches!(action, Action::Signal(_) | Action::Close) { Wait::Exit } else { Wait::Nothing })
    }

    async fn launch(&mut self, launch: &Launch, awaited: &Observation) -> Result<Wait<'static>, Stop> {
        self.watcher.recorder.note(launch.command_line());
        let what = || format!("start {} in {}", launch.program.display(), launch.cwd);
        let started = self.watcher.hosts.start(launch).await;
        let process = started.map_err(|cause| self.blame(&what(), &cause))?;
        tracing::debug!(program = ?launch.program, pid = self.watcher.hosts.started[process].process.pid, "host started");
        self.watcher.recorder.step_mut().process = Some(process);
        self.watcher.catch_up()?;

        self.watcher.settling.note_input();
        self.answer(&launch.answers, awaited).await?;
        if !launch.takes_typing && launch.terminal.is_none() {
            self.watcher.hosts.started[process].process.close_input();
        }
        if launch.browse {
            self.browse(Browse::Visit).await?;
        }
        // A step with `until` names its own end, which may come after the first request.
        if launch.stop_at_model && awaited.until.is_none() {
            self.watcher.wait(Wait::ModelRequest).await?;
            self.watcher.hosts.kill_group(process);
        }
        let opened = Wait::Ready(Awaited::Opening, Cursor::default());
        if let Some(errand) = &launch.errand {
            self.watcher.wait(opened).await?;
            return typing::send(&mut self.watcher, errand).await;
        }
        Ok(if launch.background.is_some() { opened } else { Wait::Exit })
    }

    /// A host that has ended is left to the step's checks.
    fn resize(&mut self, size: Size) -> Result<Wait<'static>, Stop> {
        if let Some(process) = self.watcher.running_process() {
            let resized = self.watcher.hosts.started[process].process.resize(size);
            resized.map_err(|cause| Stop::Error(format!("could not resize the terminal: {cause}")))?;
            self.watcher.settling.note_input();
        }
        Ok(Wait::Settled)
    }

    fn answer_acp(&mut self, action: &Action) -> Result<Wait<'static>, Stop> {
        match (self.watcher.acp(), action) {
            (Some(acp), Action::Permit(choice)) => acp.permit(*choice)?,
            (Some(acp), _) => acp.cancel(),
            (None, _) => {}
        }
        Ok(Wait::Ready(Awaited::Turn, Cursor::default()))
    }

    /// A host that ends without asking is left to the step's checks. So is one that meets the step's `until` first.
    async fn answer(&mut self, answers: &[Answer], awaited: &Observation) -> Result<(), Stop> {
        let mut since = Cursor::default();
        for answer in answers {
            let question = Wait::Printed(&answer.after, since);
            if !self.watcher.wait_unless(question, awaited).await? {
                break;
            }
            self.watcher.let_interface_settle().await?;
            let Some(process) = self.watcher.running_process() else { break };
            since = self.watcher.mark();
            self.watcher.hosts.started[process].process.send(&answer.input);
            self.watcher.recorder.note(format!("answer {:?}", answer.input));
        }
        Ok(())
    }

    /// A host that prints no URL, or a bad one, is left to the step's checks.
    async fn browse(&mut self, how: Browse) -> Result<Wait<'static>, Stop> {
        self.watcher.wait(Wait::Url).await?;
        if let Some(url) = self.watcher.printed_url() {
            match self.fixture.browser.visit(&url, how == Browse::Paste).await {
                Ok(redirect) if how == Browse::Paste => {
                    return typing::send(&mut self.watcher, &Exchange::of(Input::Line(redirect))).await;
                }
                Ok(_) => {}
                Err(cause) => self.watcher.recorder.note(format!("the browser gave up: {cause}")),
            }
        }
        Ok(Wait::Nothing)
    }

    fn write(&mut self, files: &[FileEntry]) -> Result<(), Stop> {
        for file in files {
            let given =
                self.fixture.write(file).map_err(|cause| self.blame(&format!("write {}", file.path), &cause))?;
            self.watcher.recorder.evidence.given.extend(given);
        }
        Ok(())
    }

    /// Once a host has run, a missing or locked path is its doing.
    fn blame(&self, what: &str, cause: &io::Error) -> Stop {
        use ErrorKind::*;
        let is_of_a_path =
            matches!(cause.kind(), NotFound | PermissionDenied | NotADirectory | IsADirectory | AlreadyExists);
        if is_of_a_path && !self.watcher.hosts.started.is_empty() {
            return Stop::fault(
                FailureKind::Damage,
                format!("the host damaged its sandbox: could not {what}: {cause}"),
            );
        }
        Stop::Error(format!("could not {what}: {cause}"))
    }
}

/// The paths of the checks with `changed`.
fn compared_paths(observation: &Observation) -> impl Iterator<Item = String> {
    let files = observation.nested_tables().flat_map(|(_, table)| table.file.iter());
    files.filter(|file| file.changed.is_some()).map(|file| file.path.clone())
}
