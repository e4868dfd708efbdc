//! Judging kept evidence again, with no host.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::collector::{Circumstances, Collector, Judged};
use super::options::{Observer, Options};
use super::suite::{Subject, Suite, Trial};
use crate::corpus::Bundle;
use crate::error::{Error, Result};
use crate::evidence::{CaseRecord, Manifest, RecordedHost, Store};
use crate::judge::{Verdict, judge};
use crate::plan::{self, HostProfile};
use crate::results::Results;

/// Each path that is given here replaces the run's own.
pub struct JudgeOptions {
    pub evidence: PathBuf,
    pub scenarios: Vec<PathBuf>,
    pub golden: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    /// The results hold the files and timeline of passing cases too, for a report.
    pub record_all: bool,
}

/// Also returns the folder of goldens that the user named, here or for the run.
pub fn judge_again(
    bundle: &Bundle,
    given: &JudgeOptions,
    observer: &mut dyn Observer,
) -> Result<(Results, Option<PathBuf>)> {
    let store = Store::open(&given.evidence)?;
    let manifest: Manifest<Options> = store.read_manifest()?;
    let options = options_here(&manifest, given)?;
    let suite = Suite::load(bundle, &options)?;
    let profiles = manifest.hosts.iter().map(|host| profile(host, &given.evidence)).collect::<Result<Vec<_>>>()?;
    let subjects: Vec<Subject> = manifest.hosts.iter().zip(&profiles).map(subject).collect();

    let trials = suite.trials(&subjects);
    require_every_record_used(&store, &subjects, &trials)?;
    let mut collector = Collector::new(&suite, &subjects)?;
    observer.begin(trials.len());
    for &trial in &trials {
        let (case, host) = (trial.case, subjects[trial.host].profile);
        let reasons = plan::reasons_to_skip(case, host, &suite.corpus.rulebook);
        let judged = if reasons.is_empty() {
            match store.read_case(&host.name, &case.id, trial.repetition) {
                Ok(Some(record)) => judge_record(trial, host, &record, given.record_all),
                // The run did not get this far, and the results say so.
                Ok(None) if !manifest.complete => continue,
                Ok(None) => Judged::without_evidence(Verdict::MustRunAgain("there is no evidence of it".to_owned())),
                Err(error) => Judged::without_evidence(Verdict::Error(error.to_string())),
            }
        } else {
            Judged::without_evidence(Verdict::Skipped(plan::in_words(&reasons)))
        };
        collector.add(trial, judged).inspect(|result| observer.finished(result));
    }
    let (interrupted, not_isolated, notes) =
        (manifest.interrupted, manifest.not_isolated.clone(), manifest.notes.clone());
    let results = collector.finish(Circumstances { trials: trials.len(), interrupted, not_isolated, notes });
    Ok((results, options.golden.clone()))
}

fn judge_record(trial: Trial<'_>, host: &HostProfile, record: &CaseRecord, record_all: bool) -> Judged {
    let verdict = if record.fingerprint != trial.case.fingerprint {
        Verdict::MustRunAgain("the scenario has changed in what it executes, not only in its checks".to_owned())
    } else if record.masked_what_checks_read {
        Verdict::MustRunAgain("a check read a value of `pass_env`, which the evidence does not keep".to_owned())
    } else {
        judge(trial.case, host, &record.evidence)
    };
    Judged::new(verdict, trial.case, &record.evidence, record.duration_ms, record_all)
}

fn subject<'a>((host, profile): (&'a RecordedHost, &'a HostProfile)) -> Subject<'a> {
    Subject { profile, given_as: &host.given_as, is_bundled: host.is_bundled }
}

fn profile(host: &RecordedHost, evidence: &Path) -> Result<HostProfile> {
    let refuse = |cause| Error::input_at(evidence, format!("the adapter in this evidence is not valid: {cause}"));
    crate::parse::adapter::check_name(&host.name).map_err(refuse)?;
    let profile = HostProfile::new(host.name.clone(), host.adapter.clone()).map_err(refuse)?;
    Ok(HostProfile { version: host.version.clone(), os: host.os.clone(), ..profile })
}

/// The run's options, with paths that hold from this working directory.
fn options_here(manifest: &Manifest<Options>, given: &JudgeOptions) -> Result<Options> {
    let is_same_folder = std::env::current_dir().is_ok_and(|cwd| cwd == manifest.cwd);
    let find = |path: &PathBuf, flag: &str| {
        let candidates = [(!is_same_folder).then(|| manifest.cwd.join(path)), Some(path.clone())];
        let missing = || Error::input_at(path, format!("the run used this, and it is not here; name it with {flag}"));
        candidates.into_iter().flatten().find(|path| path.exists()).ok_or_else(missing)
    };
    let recorded = &manifest.options;
    let scenarios = match given.scenarios.is_empty() {
        true => recorded.scenarios.iter().map(|path| find(path, "--scenarios")).collect::<Result<_>>()?,
        false => given.scenarios.clone(),
    };
    let baseline = match &given.baseline {
        None => recorded.baseline.as_ref().map(|path| find(path, "--baseline")).transpose()?,
        given => given.clone(),
    };
    // A folder of goldens need not exist yet.
    let recorded_golden = recorded.golden.as_ref().map(|path| find(path, "--golden").unwrap_or_else(|_| path.clone()));
    Ok(Options { scenarios, baseline, golden: given.golden.clone().or(recorded_golden), ..recorded.clone() })
}

/// Evidence of a case that is no longer among the scenarios would otherwise vanish from the results without a word.
fn require_every_record_used(store: &Store, hosts: &[Subject<'_>], trials: &[Trial<'_>]) -> Result<()> {
    let wanted: HashSet<(usize, &str)> = trials.iter().map(|trial| (trial.host, trial.case.id.as_str())).collect();
    for (index, host) in hosts.iter().enumerate() {
        if let Some(id) = store.case_ids(&host.profile.name)?.iter().find(|id| !wanted.contains(&(index, id))) {
            let cause = format!(
                "it has evidence of `{id}`, which is no longer among the run's cases; check --scenarios, or run again"
            );
            return Err(Error::input_at(store.folder(), cause));
        }
    }
    Ok(())
}
