//! Trying an adapter: first the stages that all else builds on, and then each of its other keys.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::keys::{self, KeyTrial};
use super::stages::{STARTS, Stage, stages};
use crate::corpus::Bundle;
use crate::error::Result;
use crate::evidence::Evidence;
use crate::execute::schedule::{self, Job};
use crate::execute::{Host, Workspace};
use crate::exit::Exit;
use crate::judge::{self, Verdict};
use crate::parse::config_kind::Transport;
use crate::parse::scenario::Case;
use crate::results::{GivenFile, Moment};
use crate::run::{hosts, own_cases};

/// What `check_adapter` reports as it goes.
pub enum CheckupEvent<'a> {
    Note(&'a str),
    Found {
        name: &'a str,
        version: &'a str,
        program: &'a Path,
    },
    Works(&'a str),
    Skipped {
        name: &'a str,
        reason: &'a str,
    },
    Fails {
        name: &'a str,
        cause: &'a str,
        advice: &'a str,
        files: &'a [GivenFile],
        timeline: &'a [Moment],
    },
    /// The last word, if there are any.
    KeysWithoutEffect(&'a [&'a str]),
}

type Report<'a> = &'a mut dyn FnMut(CheckupEvent<'_>);

/// Stops at the first stage that does not work. Once all do, it tries every other key.
pub fn check_adapter(
    bundle: &Bundle,
    given_as: &str,
    bin: Option<&Path>,
    scenarios: &[PathBuf],
    report: Report<'_>,
) -> Result<Exit> {
    let (_, mut host) = hosts::open_one(bundle, given_as, bin, scenarios)?;
    let workspace = Workspace::enter(std::slice::from_ref(&host), &[])?;
    let warning = own_cases::learn_version(&mut host, &workspace)?;
    workspace.notes().iter().chain(&warning).for_each(|note| report(CheckupEvent::Note(note)));
    report(CheckupEvent::Found {
        name: &host.profile.name,
        version: host.profile.shown_version(),
        program: &host.program,
    });

    for Stage { name, advice, step, optional } in stages(&host.profile.adapter) {
        let case = if name == STARTS && host.profile.adapter.version.args.is_some() {
            own_cases::version_case()?
        } else {
            own_cases::case(name, &keys::scenario(Transport::Stdio, "", "", &format!("[[step]]\n{step}")))?
        };
        let outcome = own_cases::try_case(&case, &host, &workspace)?;
        match tell(name, advice, optional, &case, outcome, report) {
            Exit::AsExpected => {}
            exit => return Ok(exit),
        }
    }
    try_keys(&host, &workspace, report)
}

/// Side by side, since some of the trials wait for timeouts.
fn try_keys(host: &Host, workspace: &Workspace, report: Report<'_>) -> Result<Exit> {
    let trials = keys::trials(&host.profile.adapter);
    let cases = trials.iter().map(|trial| own_cases::case(&trial.key, &trial.scenario)).collect::<Result<Vec<_>>>()?;
    let jobs: Vec<Job> = cases.iter().map(|case| schedule::job_for(case, 0, host, workspace)).collect();
    let mut outcomes: Vec<_> = cases.iter().map(|_| (Verdict::Interrupted, Evidence::default())).collect();
    schedule::run_all(
        &jobs,
        None,
        &workspace.stopped,
        |_| true,
        |index, _, worker| Ok(own_cases::try_case_on(worker, &cases[index], host, workspace)),
        |index, outcome| outcomes[index] = outcome.unwrap_or_else(|cause| (Verdict::Error(cause), Evidence::default())),
    );

    let has_failed = |(_, (verdict, _)): &(_, &(Verdict, _))| matches!(verdict, Verdict::Failed(_));
    let failed: Vec<&str> = trials.iter().zip(&outcomes).filter(has_failed).map(|(trial, _)| &*trial.key).collect();
    let (mut exit, mut without_effect) = (Exit::AsExpected, IndexSet::new());
    for ((KeyTrial { key, effect, advice, .. }, case), mut outcome) in trials.iter().zip(&cases).zip(outcomes) {
        if let Some(cause) = keys_used_by(case).find(|used| used != key && failed.contains(&used.as_str())) {
            outcome.0 = Verdict::Skipped(format!("it needs `{cause}` to work"));
        }
        let own_exit = tell(&format!("{key}: {effect}"), advice, true, case, outcome, report);
        without_effect.extend((own_exit == Exit::Unexpected).then_some(key.as_str()));
        exit = exit.max(own_exit);
    }
    if !without_effect.is_empty() {
        report(CheckupEvent::KeysWithoutEffect(&Vec::from_iter(without_effect)));
    }
    Ok(exit)
}

/// The keys that a trial relies on and that have trials of their own.
fn keys_used_by(case: &Case) -> impl Iterator<Item = String> {
    let transports = case.mocked_servers().map(|(_, server)| format!("server.{}", server.transport));
    transports.chain(case.signs_in().then(|| "command.login".to_owned()))
}

/// Reports one trial, and returns the exit code that it calls for.
fn tell(
    name: &str,
    advice: &str,
    may_skip: bool,
    case: &Case,
    (verdict, evidence): (Verdict, Evidence),
    report: Report<'_>,
) -> Exit {
    let cause = match verdict {
        Verdict::Interrupted => return Exit::HarnessFault,
        Verdict::Held(_) => {
            report(CheckupEvent::Works(name));
            return Exit::AsExpected;
        }
        Verdict::Skipped(reason) if may_skip => {
            report(CheckupEvent::Skipped { name, reason: &reason });
            return Exit::AsExpected;
        }
        Verdict::Skipped(cause) | Verdict::Error(cause) | Verdict::MustRunAgain(cause) => cause,
        Verdict::Failed(mut failures) => failures.remove(0).message,
    };
    let judge::Transcript { files, timeline, .. } = judge::transcript(case, &evidence);
    report(CheckupEvent::Fails { name, cause: &cause, advice, files: &files, timeline: &timeline });
    Exit::Unexpected
}
