//! Executing one case on one host.

use std::time::Instant;

use super::disturbance::{Disturbance, Mark, without_panic};
use super::fixture::Fixture;
use super::host::Host;
use super::host_processes::HostProcesses;
use super::observe::TreeKeeper;
use super::recorder::Recorder;
use super::steps::StepRunner;
use super::wait::Watcher;
use super::worker::Worker;
use super::workspace::Workspace;
use crate::error::{Doing, Error};
use crate::evidence::{Evidence, Stop, Store};
use crate::parse::scenario::Case;
use crate::results::FailureKind;

pub struct Execution {
    pub evidence: Evidence,
    /// Every step ran, and its checks held.
    pub went_well: bool,
    /// Why the evidence says nothing about the host, whatever it shows.
    pub disturbance: Option<Disturbance>,
}

impl Execution {
    fn stopped(stop: Stop) -> Self {
        Self { evidence: Evidence { stop: Some(stop), ..Evidence::default() }, went_well: false, disturbance: None }
    }
}

/// Blocks the thread. With a `store`, the evidence covers all of the sandbox's files.
pub fn execute(
    case: &Case,
    host: &Host,
    workspace: &Workspace,
    store: Option<&Store>,
    worker: &mut Worker,
) -> Execution {
    let mark = Mark::now(workspace);
    let executed = without_panic(|| on_own_runtime(run(case, host, workspace, store, worker, &mark)));
    executed
        .unwrap_or_else(|panic| Err(Stop::Error(panic)))
        .unwrap_or_else(|stop| Execution { disturbance: mark.disturbance_since(workspace), ..Execution::stopped(stop) })
}

/// A case has a runtime of its own, so its mocks stall no other case and all end with it.
pub(super) fn on_own_runtime<T, E: From<Error>>(work: impl Future<Output = Result<T, E>>) -> Result<T, E> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().doing("start a runtime")?.block_on(work)
}

async fn run(
    case: &Case,
    host: &Host,
    workspace: &Workspace,
    store: Option<&Store>,
    worker: &mut Worker,
    mark: &Mark,
) -> Result<Execution, Stop> {
    if let Some(why) = workspace.not_isolated.as_ref().filter(|_| case.private_network) {
        return Err(Stop::Skipped(format!("needs a private network: {why}")));
    }
    let (fixture, given) = Fixture::set_up(case, host, workspace, worker)?;
    let sandbox = fixture.bindings.sandbox.root();
    tracing::debug!(?sandbox, ports = ?fixture.bindings.ports, "sandbox ready");
    let kept = workspace.keeps_sandboxes.then(|| workspace.outer_path(sandbox).display().to_string());
    let evidence = Evidence { bindings: fixture.bindings.clone(), given, kept, ..Evidence::default() };
    let trees = store.map(|store| TreeKeeper::new(store, &host.secrets));
    let recorder = Recorder::new(evidence, fixture.journal.clone(), trees, fixture.plan.log.clone());
    let hosts = HostProcesses::new(worker.supervisor(&host.hostcheck)?);
    let watcher = Watcher::new(hosts, recorder, &fixture.journal, &fixture.plan);
    let mut runner = StepRunner::new(case, &fixture, watcher);

    let outcome = match fixture.brief(&mut runner.watcher.hosts.supervisor, host, workspace).await {
        Ok(()) => run_within_deadline(&mut runner, &fixture, workspace).await,
        Err(stop) => Err(stop),
    };
    if outcome.is_err() {
        runner.cut_short();
    }
    let (unmet_triggers, disturbance) = (fixture.unmet_triggers(), mark.disturbance_since(workspace));

    let Watcher { hosts, recorder, .. } = runner.watcher;
    let (processes_left, idle) = hosts.supervisor.clear().await;
    worker.idle_supervisor = idle;
    tracing::debug!(left = processes_left.len(), "processes ended");
    let went_well = matches!(outcome, Ok(true) | Err(Stop::GoalMet));
    Ok(Execution {
        evidence: Evidence { stop: outcome.err(), unmet_triggers, processes_left, ..recorder.evidence },
        went_well,
        disturbance,
    })
}

async fn run_within_deadline(
    runner: &mut StepRunner<'_>,
    fixture: &Fixture,
    workspace: &Workspace,
) -> Result<bool, Stop> {
    let deadline = fixture.plan.deadline;
    let (began, keeping_time) = (Instant::now(), runner.watcher.recorder.keeping_time.clone());
    let out_of_time = async {
        while let Some(left) = (deadline + keeping_time.get()).checked_sub(began.elapsed()) {
            tokio::time::sleep(left).await;
        }
    };
    tokio::select! {
        // In this order, so that the first step has begun by the time that the deadline can cut it short.
        biased;
        () = workspace.stopped.cancelled() => return Err(Stop::Interrupted),
        outcome = runner.run_all() => return outcome,
        () = out_of_time => {}
    }
    let hint = runner.watcher.why_not_ready().map(|why| format!("; {why}")).unwrap_or_default();
    Err(Stop::fault(FailureKind::Hang, format!("the host did not finish within {deadline:.0?}{hint}")))
}
