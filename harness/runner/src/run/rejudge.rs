//! Judging kept evidence again, with no host.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::collector::Collector;
use super::measurements::Measurements;
use super::options::{Observer, Options};
use super::suite::{Subject, Suite, Trial};
use super::trial::{Decider, EvidenceSource, Judged, ROLE_SEPARATOR, reasons_to_skip, record_name, record_repetition};
use crate::corpus::{Bundle, PROBE_SUFFIX};
use crate::error::{Error, Result};
use crate::evidence::{CaseRecord, Manifest, RecordedHost, Store};
use crate::judge::{Assessment, Revisions, Verdict, judge};
use crate::parse::scenario::Case;
use crate::plan::HostProfile;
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
    let measurements: Vec<Measurements> = subjects.iter().map(|_| Measurements::default()).collect();
    let decider = |host: usize, repetition| {
        let (profile, corpus, record_all) = (subjects[host].profile, &suite.corpus, given.record_all);
        let source = KeptEvidence { store: &store, host: profile, repetition, is_complete: manifest.complete };
        Decider { corpus, host: profile, measurements: &measurements[host], source, record_all }
    };
    for (host, subject) in subjects.iter().enumerate() {
        for place in suite.standing_probes(subject.profile)? {
            let _ = decider(host, 1).run_probe(place);
        }
    }
    for &trial in &trials {
        let judged = match reasons_to_skip(trial.case, subjects[trial.host].profile, &suite.corpus)[..] {
            [] => decider(trial.host, trial.repetition).decide(trial.case),
            ref reasons => Judged::skipped(trial.case, reasons),
        };
        collector.add(trial, judged).inspect(|result| observer.finished(result));
    }
    let results = collector.finish(trials.len(), &measurements, &manifest);
    Ok((results, options.golden.clone()))
}

struct KeptEvidence<'a> {
    store: &'a Store,
    host: &'a HostProfile,
    repetition: usize,
    /// The run got to its end.
    is_complete: bool,
}

impl EvidenceSource for KeptEvidence<'_> {
    fn obtain(&mut self, case: &Case) -> Result<CaseRecord, Verdict> {
        let name = record_name(case);
        match self.store.read_case(&self.host.name, &name, record_repetition(case, self.repetition)) {
            Ok(Some(record)) => Ok(record),
            // The run did not get this far, and the results say so.
            Ok(None) if !self.is_complete => Err(Verdict::Interrupted),
            Ok(None) => Err(Verdict::MustRunAgain(format!("there is no evidence of {name}"))),
            Err(error) => Err(Verdict::Error(error.to_string())),
        }
    }

    fn judge(&mut self, case: &Case, record: &mut CaseRecord, revisions: &Revisions) -> Assessment {
        let cause = if record.fingerprint != case.fingerprint {
            "the scenario has changed in what it executes, not only in its checks"
        } else if record.masked_what_checks_read {
            "a check read a value of `pass_env`, which the evidence does not keep"
        } else {
            return judge(case, self.host, &record.evidence, revisions);
        };
        let of_probe = if case.is_probe() { format!(" (in {})", case.id) } else { String::new() };
        Verdict::MustRunAgain(format!("{cause}{of_probe}")).into()
    }

    fn skips_handshake_era(&self, case: &Case, _is_known: bool) -> bool {
        let in_both_eras = record_name(&Case { in_both_eras: true, ..case.clone() });
        self.store.has_case(&self.host.name, &in_both_eras, record_repetition(case, self.repetition))
    }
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
        let names = store.case_ids(&host.profile.name)?;
        let ids = names.iter().filter_map(|name| name.split(ROLE_SEPARATOR).next());
        let mut of_scenarios = ids.filter(|id| !id.split('@').next().is_some_and(|file| file.ends_with(PROBE_SUFFIX)));
        if let Some(id) = of_scenarios.find(|id| !wanted.contains(&(index, id))) {
            let cause = format!(
                "it has evidence of `{id}`, which is no longer among the run's cases; check --scenarios, or run again"
            );
            return Err(Error::input_at(store.folder(), cause));
        }
    }
    Ok(())
}
