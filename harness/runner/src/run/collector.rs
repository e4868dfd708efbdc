//! From verdicts to the results of a run: goldens are compared, and baselines applied.

use super::measurements::{Measurement, Measurements};
use super::options::Options;
use super::suite::{Subject, Suite, Trial};
use super::trial::Judged;
use crate::baseline::Baseline;
use crate::error::Result;
use crate::evidence::Manifest;
use crate::golden::{Comparison, Goldens};
use crate::judge::{Transcript, Verdict};
use crate::parse::scenario::Case;
use crate::parse::source::Source;
use crate::results::{
    CaseResult, FORMAT, FailureKind, HostInfo, Outcome, Problem, ProblemKind, Results, Untested, Why,
};

pub struct Collector<'a> {
    suite: &'a Suite<'a>,
    hosts: &'a [Subject<'a>],
    goldens: Goldens,
    /// For each host that has one, its baseline and the ids of the cases that this names.
    baselines: Vec<Option<(Baseline, Vec<String>)>>,
    problems: Vec<Problem>,
    results: Vec<(usize, CaseResult)>,
}

impl<'a> Collector<'a> {
    pub fn new(suite: &'a Suite<'a>, hosts: &'a [Subject<'a>]) -> Result<Self> {
        let options = suite.options;
        let goldens = Goldens::new(options.golden.as_deref(), suite.bundle);
        let own_baseline = options.baseline.as_deref().map(Source::read).transpose()?;
        let (mut baselines, mut problems) = (Vec::new(), Vec::new());
        for host in hosts {
            baselines.push(open_baseline(suite, host, hosts, own_baseline.clone())?);
            // One shard reports what all of them would find.
            if options.shard.is_none_or(|shard| shard.is_first()) {
                problems.extend(goldens.orphans(host.profile, &options.selection.filters(), &suite.loaded)?);
            }
        }
        Ok(Self { suite, hosts, goldens, baselines, problems, results: Vec::new() })
    }

    pub fn is_known_to_fail(&self, trial: Trial<'_>) -> bool {
        self.baselines[trial.host].as_ref().is_some_and(|(_, listed)| listed.contains(&trial.case.id))
    }

    /// Returns the trial's result. An interrupted one has none.
    pub fn add(&mut self, trial: Trial<'_>, judged: Judged) -> Option<&CaseResult> {
        let (host, case) = (&self.hosts[trial.host], trial.case);
        let Transcript { files, timeline, places } = judged.transcript;
        let mut result = CaseResult {
            host: host.profile.name.clone(),
            scenario: case.id.clone(),
            title: case.title.clone(),
            file: case.source.name.clone(),
            rules: case.rules.clone(),
            duration_ms: judged.duration_ms,
            kept: judged.kept,
            revision: judged.revision.map(str::to_owned),
            untested: judged.assessment.untested,
            files,
            timeline,
            ..CaseResult::default()
        };
        (result.outcome, result.reason) = match judged.assessment.verdict {
            Verdict::Interrupted => return None,
            Verdict::Skipped(reason) => (Outcome::Skip, Some(reason)),
            Verdict::Error(cause) => (Outcome::Error, Some(cause)),
            Verdict::MustRunAgain(cause) => (Outcome::Error, Some(format!("this case must run again: {cause}"))),
            Verdict::Held(snapshot) => self.compare_golden(host, case, snapshot, &mut result),
            Verdict::Failed(failures) => {
                result.failures = failures;
                self.goldens.withdraw(host.profile, case);
                (Outcome::Fail, None)
            }
        };
        note_untested(&mut result);
        for failure in &mut result.failures {
            failure.moments = failure.moments.iter().filter_map(|event| places.get(event).copied()).collect();
            if !result.rules.contains(&failure.rule) {
                result.rules.push(failure.rule.clone());
            }
        }
        result.rerun = (!matches!(result.outcome, Outcome::Pass | Outcome::Skip)).then(|| self.rerun(host, case));
        self.baselines[trial.host].iter().for_each(|(baseline, _)| baseline.excuse(&mut result));
        self.results.push((trial.host, result));
        self.results.last().map(|(_, result)| result)
    }

    fn compare_golden(
        &self,
        host: &Subject<'_>,
        case: &Case,
        snapshot: Option<String>,
        result: &mut CaseResult,
    ) -> (Outcome, Option<String>) {
        let comparison = snapshot.as_ref().map(|snapshot| self.goldens.compare(host.profile, case, snapshot));
        result.snapshot = snapshot;
        match comparison {
            None | Some(Ok(Comparison::Agrees)) => (Outcome::Pass, None),
            Some(Ok(Comparison::Differs(stored))) => {
                result.golden = stored;
                (Outcome::Changed, None)
            }
            Some(Err(error)) => (Outcome::Error, Some(error.to_string())),
        }
    }

    /// The command that runs this case, and no other.
    fn rerun(&self, host: &Subject<'_>, case: &Case) -> String {
        let options = self.suite.options;
        let mut words = options.invoked_as.clone();
        words.extend([&case.id, "--exact", "--host", host.given_as].map(str::to_owned));
        let paths = [
            ("--bin", options.bin.as_slice()),
            ("--scenarios", &options.scenarios),
            ("--golden", options.golden.as_slice()),
            ("--baseline", options.baseline.as_slice()),
        ];
        for (flag, paths) in paths {
            words.extend(paths.iter().flat_map(|path| [flag.to_owned(), path.display().to_string()]));
        }
        words.extend(case.is_slow().then(|| "--slow".to_owned()));
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }

    /// `trials` counts those that the run set out to make. `measurements` has one for each host.
    pub fn finish(mut self, trials: usize, measurements: &[Measurements], manifest: &Manifest<Options>) -> Results {
        self.results.sort_by(|(one_host, one), (host, other)| (one_host, &one.scenario).cmp(&(host, &other.scenario)));
        let incomplete = self.results.len() < trials;
        let applies =
            |dialect: Option<&str>| dialect.is_none() || self.hosts.iter().any(|it| it.profile.dialect() == dialect);
        let rules = self.suite.corpus.rulebook.rules.values().filter(|rule| applies(rule.dialect.as_deref()));
        let (rulebook, mut hosts) = (&self.suite.corpus.rulebook, Vec::new());
        for (host, measurements) in self.hosts.iter().zip(measurements) {
            let info = HostInfo { measured: measurements.summary(), ..host.profile.info() };
            self.problems.extend(broken_promises(&info, measurements, self.suite));
            hosts.push(info);
        }
        let was_measured = |id: &str| hosts.iter().any(|host: &HostInfo| host.measured.contains_key(id));
        let capabilities = rulebook.capabilities.values().filter(|it| was_measured(&it.id)).cloned().collect();
        let mut results = Results {
            format: FORMAT,
            incomplete,
            interrupted: incomplete && manifest.interrupted,
            shard: self.suite.options.shard.map(|shard| shard.info(self.suite.selected().into_iter())),
            not_isolated: manifest.not_isolated.clone(),
            hosts,
            rules: rules.cloned().collect(),
            capabilities,
            results: self.results.into_iter().map(|(_, result)| result).collect(),
            problems: self.problems,
            notes: manifest.notes.clone(),
        };
        self.baselines.iter().flatten().for_each(|(baseline, listed)| baseline.review(listed, &mut results));
        results
    }
}

/// Gives a cause for each cited rule that neither passes nor fails.
fn note_untested(result: &mut CaseResult) {
    let own_failure = result.failures.iter().find(|failure| failure.kind != FailureKind::Always);
    let message = match (result.outcome, own_failure) {
        (Outcome::Skip, _) => result.reason.clone().unwrap_or_default(),
        (_, Some(failure)) => format!("the case failed `{}`, so it vouches for no other rule", failure.rule),
        _ => return,
    };
    let is_blamed = |rule: &String| result.failures.iter().any(|failure| failure.rule == *rule);
    result.untested.retain(|untested| !untested.partly && !is_blamed(&untested.rule));
    for rule in result.rules.iter().filter(|rule| !is_blamed(rule)) {
        if result.untested.iter().all(|untested| untested.rule != *rule) {
            result.untested.push(Untested::new(rule, Why::NotReached, &message));
        }
    }
}

fn broken_promises(host: &HostInfo, measurements: &Measurements, suite: &Suite<'_>) -> Vec<Problem> {
    let broken = |name: &String| {
        let Measurement::Lacking(detail) = measurements.known(&suite.corpus, name)? else { return None };
        let meaning = suite.corpus.rulebook.feature(name).ok()?;
        let message =
            format!("the adapter declares `{name}` ({meaning}), and the host was measured to lack it\n{detail}");
        Some(Problem { host: host.name.clone(), kind: ProblemKind::BrokenPromise, message, unmatched_entry: None })
    };
    host.declared.iter().filter_map(broken).collect()
}

/// The user's baseline, or else a bundled host's own.
fn open_baseline(
    suite: &Suite<'_>,
    host: &Subject<'_>,
    all_hosts: &[Subject<'_>],
    own: Option<Source>,
) -> Result<Option<(Baseline, Vec<String>)>> {
    let profile = host.profile;
    let source = match own {
        None if host.is_bundled => suite.bundle.hosts.read(&format!("{}.baseline.toml", profile.name))?,
        own => own,
    };
    let Some(source) = source else { return Ok(None) };
    let names: Vec<&str> = all_hosts.iter().map(|host| host.profile.name.as_str()).collect();
    let baseline = Baseline::open(&source, &profile.name, profile.shown_version(), &names)?;

    // Entries beyond the run's filters are looked up too, so that a stale one is found in any run.
    let filters = baseline.filters();
    let named = if filters.is_empty() { Vec::new() } else { suite.corpus.matching(&filters)? };
    let is_listed = |case: &Case| case.applies_to(profile.dialect()) && filters.iter().any(|it| it.names(&case.id));
    Ok(Some((baseline, named.into_iter().filter(is_listed).map(|case| case.id).collect())))
}
