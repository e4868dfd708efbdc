//! A run: cases are planned, executed and judged, on several hosts side by side.

use std::cmp::Reverse;
use std::path::PathBuf;
use std::time::Instant;

use super::collector::{Circumstances, Collector, Judged};
use super::options::{Observer, Options, RunOptions};
use super::suite::{Subject, Suite, Trial};
use super::{dialects, hosts, probe};
use crate::corpus::Bundle;
use crate::error::{Doing, Error, Result};
use crate::evidence::{CaseRecord, Manifest, RecordedHost, Stop, Store};
use crate::execute::schedule::{self, Job, Next, Retry, SharedAttempt};
use crate::execute::{Execution, Host, Worker, Workspace, execute};
use crate::exit::Exit;
use crate::judge::{Verdict, judge_and_mask};
use crate::parse::scenario::{Case, Intent};
use crate::plan;
use crate::results::{Note, Results};

/// How much longer than usual a case that is known to fail is taken to last. Many such failures are time-outs.
const KNOWN_FAILURE_MS: u64 = 30_000;
/// How long one start of a host is taken to last, unless its adapter has a hint. It only orders the cases.
const USUAL_START_MS: u32 = 500;

pub fn run(bundle: &Bundle, run: &RunOptions, observer: &mut dyn Observer) -> Result<Results> {
    let suite = Suite::load(bundle, &run.options)?;
    let (names, mut hosts) = open_hosts(&suite, run)?;
    let store = run.evidence.as_deref().map(Store::create).transpose()?;
    let also_needed: Vec<PathBuf> = store.iter().map(|store| store.folder().to_owned()).collect();
    let mut workspace = Workspace::enter(&hosts, &also_needed)?;
    workspace.notes().iter().for_each(|note| observer.note(note));
    let for_these_hosts =
        suite.loaded.iter().filter(|case| hosts.iter().any(|it| case.applies_to(it.profile.dialect())));
    if let count @ 1.. = run.options.selection.slow_cases_left_out(for_these_hosts) {
        observer.note(&format!("slow cases are left out ({count}); --slow adds them"));
    }

    let mut notes = Vec::new();
    for host in &mut hosts {
        let warning = probe::learn_version(host, &workspace)?;
        notes.extend(warning.map(|message| Note { host: host.profile.name.clone(), message }));
    }
    workspace.keep_sandboxes(run.keep);
    let subjects: Vec<Subject> = hosts.iter().zip(&names).map(subject).collect();
    let mut collector = Collector::new(&suite, &subjects)?;
    let mut manifest = manifest(&run.options, &subjects, &notes, &workspace)?;
    store.iter().try_for_each(|store| store.write_manifest(&manifest))?;

    let mut trials = suite.trials(&subjects);
    trials.sort_by_cached_key(|trial| Reverse(expected_ms(*trial, &hosts[trial.host], &collector)));
    observer.begin(trials.len());
    let runner = TrialRunner { suite: &suite, hosts: &hosts, workspace: &workspace, store: store.as_ref(), run };
    runner.run_all(&trials, &mut collector, observer);

    let (interrupted, not_isolated) = (workspace.interrupted.is_cancelled(), workspace.not_isolated.clone());
    let results = collector.finish(Circumstances { trials: trials.len(), interrupted, not_isolated, notes });
    (manifest.complete, manifest.interrupted) = (!results.incomplete, results.interrupted);
    // The results matter more than their evidence, which reads as that of an unfinished run without this.
    if let Some(Err(error)) = store.map(|store| store.write_manifest(&manifest)) {
        observer.note(&error.to_string());
    }
    Ok(results)
}

/// The hosts that have a case to run, each with the argument that names it.
fn open_hosts(suite: &Suite<'_>, run: &RunOptions) -> Result<(Vec<String>, Vec<Host>)> {
    let adapters = hosts::load_adapters(&run.hosts, suite.bundle, &suite.corpus)?;
    dialects::check(&suite.corpus, &adapters, &suite.loaded)?;
    let has_host = |case: &Case| adapters.iter().any(|adapter| case.applies_to(adapter.profile.dialect()));
    suite.options.selection.require_effect(&suite.loaded, has_host)?;

    let mut opened = Vec::new();
    for (name, adapter) in run.hosts.iter().zip(adapters) {
        if !suite.cases_for(&adapter.profile).is_empty() {
            opened.push((name.clone(), hosts::locate(adapter, suite.options.bin.as_deref(), suite.bundle)?));
        } else if !run.hosts_are_default {
            let cause =
                if suite.options.failed.is_some() { "none of them failed" } else { "they are for another dialect" };
            return Err(Error::Input(format!("{} has none of the selected cases: {cause}", adapter.profile.name)));
        }
    }
    if opened.is_empty() {
        return Err(Error::Input("nothing is selected: none of those cases failed".to_owned()));
    }
    Ok(opened.into_iter().unzip())
}

fn subject<'a>((host, given_as): (&'a Host, &'a String)) -> Subject<'a> {
    Subject { profile: &host.profile, given_as, is_bundled: host.adapter_folder.as_os_str().is_empty() }
}

fn manifest(
    options: &Options,
    hosts: &[Subject<'_>],
    notes: &[Note],
    workspace: &Workspace,
) -> Result<Manifest<Options>> {
    let recorded = |host: &Subject<'_>| RecordedHost {
        name: host.profile.name.clone(),
        given_as: host.given_as.to_owned(),
        is_bundled: host.is_bundled,
        version: host.profile.version.clone(),
        os: host.profile.os.clone(),
        adapter: host.profile.written.clone(),
    };
    Ok(Manifest {
        cwd: std::env::current_dir().doing("find the working directory")?,
        options: options.clone(),
        hosts: hosts.iter().map(recorded).collect(),
        notes: notes.to_vec(),
        not_isolated: workspace.not_isolated.clone(),
        complete: false,
        interrupted: false,
    })
}

/// A guess by which the longest cases start first, so that none is left to run by itself at the end.
fn expected_ms(trial: Trial<'_>, host: &Host, collector: &Collector<'_>) -> u64 {
    let starts = trial.case.steps.iter().filter(|step| matches!(step.intent, Intent::Start(..))).count() as u64;
    let busy_ms = starts * u64::from(host.profile.adapter.busy_ms.unwrap_or(USUAL_START_MS));
    let failing_ms = if collector.is_known_to_fail(trial) { KNOWN_FAILURE_MS } else { 0 };
    (trial.case.waits_s * 1000.0) as u64 + busy_ms + failing_ms
}

struct TrialRunner<'a> {
    suite: &'a Suite<'a>,
    hosts: &'a [Host],
    workspace: &'a Workspace,
    store: Option<&'a Store>,
    run: &'a RunOptions,
}

impl TrialRunner<'_> {
    fn run_all(&self, trials: &[Trial<'_>], collector: &mut Collector<'_>, observer: &mut dyn Observer) {
        let mut finished = |trial, judged| {
            let Some(result) = collector.add(trial, judged) else { return };
            observer.finished(result);
            if self.run.fail_fast && result.exit() != Exit::AsExpected {
                self.workspace.stopped.cancel();
            }
        };
        let mut runnable = Vec::new();
        for &trial in trials {
            let reasons =
                plan::reasons_to_skip(trial.case, &self.hosts[trial.host].profile, &self.suite.corpus.rulebook);
            match reasons.is_empty() {
                true => runnable.push(trial),
                false => finished(trial, Judged::without_evidence(Verdict::Skipped(plan::in_words(&reasons)))),
            }
        }
        let jobs: Vec<Job> = runnable.iter().map(|trial| self.job(*trial)).collect();
        let without_result = |cause| Judged::without_evidence(Verdict::Error(cause));
        schedule::run_all(
            &jobs,
            self.run.jobs,
            &self.workspace.stopped,
            |index, attempt, worker| self.attempt(runnable[index], attempt, worker),
            |index, judged| finished(runnable[index], judged.unwrap_or_else(without_result)),
        );
    }

    fn job(&self, trial: Trial<'_>) -> Job {
        let adapter = &self.hosts[trial.host].profile.adapter;
        let shares_network = self.workspace.not_isolated.is_some();
        let may_hold_a_port = shares_network && trial.case.signs_in() && !adapter.picks_free_ports;
        Job { host: trial.host, memory_mb: adapter.memory_mb, may_hold_a_port }
    }

    /// On a worker's thread: executes the case, judges it, and keeps its evidence.
    fn attempt(&self, trial: Trial<'_>, attempt: &SharedAttempt, worker: &mut Worker) -> Result<Judged, Retry> {
        let (case, host, began) = (trial.case, &self.hosts[trial.host], Instant::now());
        let _span = tracing::debug_span!("case", host = host.profile.name, id = case.id).entered();
        let Execution { mut evidence, went_well, disturbance } =
            execute(case, host, self.workspace, self.store, worker);
        let duration_ms = began.elapsed().as_millis() as u64;
        if !matches!(evidence.stop, Some(Stop::Interrupted)) {
            let next = attempt.get().next(!went_well, disturbance);
            tracing::debug!(duration_ms, went_well, ?disturbance, ?next, "executed");
            match next {
                Next::Judge => {}
                Next::Retry { alone } => return Err(Retry { alone }),
                Next::GiveUp(cause) => evidence.stop = Some(Stop::Error(cause.to_string())),
            }
        }

        let (mut verdict, masked_what_checks_read) = judge_and_mask(case, &host.profile, &mut evidence, &host.secrets);
        let record =
            CaseRecord { fingerprint: case.fingerprint.clone(), duration_ms, masked_what_checks_read, evidence };
        if let Some(store) = self.store.filter(|_| !matches!(verdict, Verdict::Interrupted))
            && let Err(error) = store.write_case(&host.profile.name, &case.id, trial.repetition, &record)
        {
            verdict = Verdict::Error(error.to_string());
        }
        Ok(Judged::new(verdict, case, &record.evidence, duration_ms, self.run.record_all))
    }
}
