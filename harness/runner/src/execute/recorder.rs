//! Building a case's evidence while it runs.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use hostcheck_mocks::Journal;

use super::host_processes::HostProcesses;
use super::log;
use super::observe::{TreeKeeper, exposure, named_files};
use super::supervisor::Ending;
use crate::error::Doing;
use crate::evidence::{ActionNote, Cursor, Evidence, Observed, Output, Printed, StepEvidence, Stop, Tree};
use crate::parse::expression::Expression;
use crate::parse::scenario::Observation;

/// The evidence's last step is the current one.
pub struct Recorder<'a> {
    pub evidence: Evidence,
    /// Matches the server list on the screen, in a step that opens it.
    pub server_list: Option<Expression>,
    /// The time spent on keeping files, which is not the host's.
    pub keeping_time: Rc<Cell<Duration>>,
    journal: Journal,
    /// Present when the evidence is kept.
    trees: Option<TreeKeeper<'a>>,
    /// Where the host keeps its log, if a check reads that.
    log: Option<Vec<String>>,
}

impl<'a> Recorder<'a> {
    pub fn new(evidence: Evidence, journal: Journal, trees: Option<TreeKeeper<'a>>, log: Option<Vec<String>>) -> Self {
        Self { evidence, server_list: None, keeping_time: Rc::default(), journal, trees, log }
    }

    /// `may_change` are the paths whose content a check will compare with what they hold now.
    pub fn begin_step(&mut self, process: Option<usize>, may_change: &[String]) -> Result<(), Stop> {
        self.server_list = None;
        let mut files_before = named_files(&self.evidence.bindings.sandbox, may_change, []);
        if self.evidence.steps.is_empty() {
            files_before.tree = self.tree()?;
        }
        let (now_ms, seen) = (self.journal.elapsed_ms(), self.evidence.events.len());
        self.evidence.steps.push(StepEvidence {
            process,
            began_ms: now_ms,
            ended_ms: now_ms,
            events: seen..seen,
            printed: self.evidence.processes.iter().map(Printed::end).collect(),
            files_before,
            ..StepEvidence::default()
        });
        Ok(())
    }

    pub fn step_index(&self) -> usize {
        self.evidence.steps.len() - 1
    }

    pub fn step(&self) -> &StepEvidence {
        &self.evidence.steps[self.step_index()]
    }

    pub fn step_mut(&mut self) -> &mut StepEvidence {
        let index = self.step_index();
        &mut self.evidence.steps[index]
    }

    pub fn step_events(&self) -> &[Observed] {
        &self.evidence.events[self.step().events.clone()]
    }

    /// The end of what the step's process has printed.
    pub fn cursor(&self) -> Cursor {
        self.step().process.map(|process| self.evidence.processes[process].end()).unwrap_or_default()
    }

    pub fn printed_bytes(&self) -> usize {
        let Cursor { stdout, stderr } = self.cursor();
        stdout + stderr
    }

    /// What the step's process has printed after this place.
    pub fn output_since(&self, cursor: Cursor) -> Output {
        let since = |process: usize| self.evidence.processes[process].between(cursor, self.cursor());
        self.step().process.map(since).unwrap_or_default()
    }

    /// Notes something that the runner does to the host.
    pub fn note(&mut self, text: String) {
        let (at_ms, after_events) = (self.journal.elapsed_ms(), self.journal.len());
        self.evidence.actions.push(ActionNote { at_ms, step: self.step_index(), after_events, text });
    }

    /// Takes in the events, output and exit that there have been by now.
    pub fn catch_up(&mut self, hosts: &HostProcesses) {
        let Evidence { events, processes, steps, .. } = &mut self.evidence;
        let Some(step) = steps.last_mut() else { return };
        for entry in self.journal.entries_from(events.len()) {
            events.push(Observed::new(events.len(), entry));
        }
        processes.resize_with(hosts.started.len(), Printed::default);
        hosts.started.iter().zip(&mut *processes).for_each(|(started, printed)| started.process.hand_over(printed));
        step.events.end = events.len();
        step.printed = processes.iter().map(Printed::end).collect();
        step.screen = step.process.and_then(|process| hosts.started[process].process.screen());
        if let Some((screen, list)) = step.screen.as_mut().zip(self.server_list.as_ref()) {
            screen.server_list = Some(list.find(&screen.text).map_or("", |found| found.as_str()).to_owned());
        }
        step.exit = step.process.and_then(|process| hosts.ending(process)).map(Ending::status);
    }

    pub fn stop_clock(&mut self) {
        self.step_mut().ended_ms = self.journal.elapsed_ms();
    }

    /// Reads the files that the step checks or pins.
    pub fn look_at_files(&mut self, observation: &Observation) {
        let tables = || observation.nested_tables().map(|(_, table)| table);
        let checked = tables().flat_map(|table| table.file.iter().map(|file| &file.path));
        let texts = tables().flat_map(|table| table.not_on_disk.iter());
        let sandbox = &self.evidence.bindings.sandbox;
        let mut files = named_files(sandbox, checked.chain(&observation.golden_files), texts);
        let private = tables().flat_map(|table| table.private_on_disk.iter());
        files.exposures = private.map(|text| (text.clone(), exposure(sandbox, text))).collect();
        files.log = self.log.as_ref().map(|paths| log::read(sandbox, paths));
        self.step_mut().files_after = files;
    }

    pub fn end_step(&mut self) -> Result<(), Stop> {
        self.step_mut().files_after.tree = self.tree()?;
        Ok(())
    }

    fn tree(&mut self) -> Result<Option<Tree>, Stop> {
        let Some(trees) = &mut self.trees else { return Ok(None) };
        let began = Instant::now();
        let tree = trees.keep(&self.evidence.bindings.sandbox).doing("keep the sandbox's files as evidence")?;
        self.keeping_time.update(|time| time + began.elapsed());
        Ok(tree)
    }
}
