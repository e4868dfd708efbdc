//! Handing a run's trials, and the probes that they need, to the worker threads.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::fresh::FreshEvidence;
use super::measurements::Measurements;
use super::suite::Trial;
use super::trial::{Decider, Judged, reasons_to_skip};
use crate::corpus::{Corpus, Probes};
use crate::error::Result;
use crate::evidence::Store;
use crate::execute::schedule::{self, Job, Retry, SharedAttempt};
use crate::execute::{Host, Worker, Workspace};
use crate::judge::Verdict;
use crate::parse::scenario::{Case, Intent};

/// How much longer than usual a case that is known to fail is taken to last. Many such failures are time-outs.
const KNOWN_FAILURE_MS: u64 = 30_000;
/// How long one start of a host is taken to last, unless its adapter has a hint. It only orders the cases.
const USUAL_START_MS: u32 = 500;

pub struct Dispatcher<'a> {
    pub corpus: &'a Corpus,
    pub hosts: &'a [Host],
    /// One for each host.
    pub measurements: &'a [Measurements],
    pub workspace: &'a Workspace,
    pub store: Option<&'a Store>,
    pub at_once: Option<usize>,
    pub record_all: bool,
}

/// What there is to do, in order.
#[derive(Default)]
pub struct Work<'a> {
    skipped: Vec<(Trial<'a>, Judged)>,
    tasks: Vec<Task<'a>>,
}

struct Task<'a> {
    /// For a probe, its case is the probe.
    trial: Trial<'a>,
    /// Its place among the probes, if it is one.
    probe: Option<usize>,
    /// The places of the probes that it waits for.
    needs: Vec<usize>,
    /// How long it is expected to take, with whatever waits for it.
    expected_ms: u64,
}

impl<'a> Dispatcher<'a> {
    /// The longest cases come first, so that none is left to run by itself at the end. `standing` has, for each host,
    /// the probes that run although no case may need them.
    pub fn arrange(
        &self,
        trials: &[Trial<'a>],
        standing: &[Vec<usize>],
        is_known_to_fail: impl Fn(Trial<'_>) -> bool,
    ) -> Result<Work<'a>> {
        let mut work = Work::default();
        // For each host's probe, the longest that anything takes which waits for it.
        let mut awaited = IndexMap::<(usize, usize), u64>::new();
        for (host, places) in standing.iter().enumerate() {
            awaited.extend(places.iter().map(|place| ((host, *place), 0)));
        }
        for &trial in trials {
            let reasons = reasons_to_skip(trial.case, &self.hosts[trial.host].profile, self.corpus);
            if !reasons.is_empty() {
                work.skipped.push((trial, Judged::skipped(trial.case, &reasons)));
                continue;
            }
            let task = self.task(trial, None, if is_known_to_fail(trial) { KNOWN_FAILURE_MS } else { 0 })?;
            for place in &task.needs {
                let longest = awaited.entry((trial.host, *place)).or_default();
                *longest = task.expected_ms.max(*longest);
            }
            work.tasks.push(task);
        }
        for ((host, place), longest) in awaited {
            let trial = Trial { host, case: &self.probes()?.all[place], repetition: 1 };
            work.tasks.push(self.task(trial, Some(place), longest)?);
        }
        work.tasks.sort_by_key(|task| Reverse(task.expected_ms));
        Ok(work)
    }

    fn probes(&self) -> Result<&'a Probes> {
        self.corpus.probes()
    }

    fn task(&self, trial: Trial<'a>, probe: Option<usize>, more_ms: u64) -> Result<Task<'a>> {
        let needs_probes = trial.case.needs.iter().any(|need| self.corpus.rulebook.is_measured(need));
        let needs = if needs_probes { self.probes()?.needed_by(trial.case) } else { Vec::new() };
        Ok(Task { trial, probe, needs, expected_ms: expected_ms(trial.case, &self.hosts[trial.host]) + more_ms })
    }

    /// `finished` hears of each trial, on this thread.
    pub fn run_all(&self, Work { skipped, tasks }: Work<'a>, mut finished: impl FnMut(Trial<'a>, Judged)) {
        skipped.into_iter().for_each(|(trial, judged)| finished(trial, judged));
        let job = |Task { trial, .. }: &Task<'_>| {
            schedule::job_for(trial.case, trial.host, &self.hosts[trial.host], self.workspace)
        };
        let jobs: Vec<Job> = tasks.iter().map(job).collect();
        schedule::run_all(
            &jobs,
            self.at_once,
            &self.workspace.stopped,
            |index| self.is_ready(&tasks[index]),
            |index, attempt, worker| self.attempt(&tasks[index], attempt, worker),
            |index, outcome| {
                let judged = outcome.unwrap_or_else(|cause| Some(Verdict::Error(cause).into()));
                if let (Some(judged), None) = (judged, tasks[index].probe) {
                    finished(tasks[index].trial, judged);
                }
            },
        );
    }

    fn is_ready(&self, task: &Task<'_>) -> bool {
        let measurements = &self.measurements[task.trial.host];
        task.needs.iter().all(|place| self.probes().is_ok_and(|all| measurements.slot(all, *place).get().is_some()))
    }

    /// On a worker's thread. A probe's result goes to the measurements.
    fn attempt(&self, task: &Task<'_>, attempt: &SharedAttempt, worker: &mut Worker) -> Result<Option<Judged>, Retry> {
        let Trial { host, case, repetition } = task.trial;
        let Self { corpus, workspace, store, record_all, .. } = *self;
        let (host, measurements) = (&self.hosts[host], &self.measurements[host]);
        let source = FreshEvidence { host, workspace, store, worker, attempt, repetition, retry: None };
        let mut decider = Decider { corpus, host: &host.profile, measurements, source, record_all };
        let judged = match task.probe {
            Some(place) => decider.run_probe(place).err().map(Judged::from),
            None => Some(decider.decide(case)),
        };
        decider.source.retry.map_or(Ok(judged), Err)
    }
}

fn expected_ms(case: &Case, host: &Host) -> u64 {
    let starts = case.steps.iter().filter(|step| matches!(step.intent, Intent::Start(..))).count() as u64;
    let busy_ms = starts * u64::from(host.profile.adapter.busy_ms.unwrap_or(USUAL_START_MS));
    (case.waiting_s() * 1000.0) as u64 + busy_ms + case.control.as_ref().map_or(0, |_| busy_ms)
}
