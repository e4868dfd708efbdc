//! Holding a run's results against a baseline. Nothing here touches the system.

use indexmap::{IndexMap, IndexSet};

use super::file::{BaselineFile, Entry, Section, is_same_version};
use crate::corpus::Filter;
use crate::error::Result;
use crate::parse::key_path::KeyPath;
use crate::parse::source::Source;
use crate::results::{CaseResult, Note, Outcome, Problem, ProblemKind, Results};
use crate::text::abridged;

/// How many of the cases that are skipped for one reason a message names.
const NAMED_SKIPS: usize = 5;

/// What a baseline says of one version of one host.
pub struct Baseline {
    file: String,
    host: String,
    version: String,
    /// Empty when the file does not apply.
    section: Section,
    /// The section's entries that hold for this version.
    entries: Vec<(Filter, Entry)>,
    why_unused: Option<String>,
}

impl Baseline {
    /// `run_hosts` are the names of all hosts of the run, by which a mistyped one is told from another host's section.
    pub fn open(source: &Source, host: &str, version: &str, run_hosts: &[&str]) -> Result<Self> {
        let mut file = BaselineFile::read(source)?;
        let section = match file.host.shift_remove(host) {
            Some(section) => for_version(section, host, version),
            None => {
                let mut others = file.host.keys().filter(|name| !run_hosts.contains(&name.as_str()));
                if let Some(typed) = others.find(|name| is_typo(name, host)) {
                    let cause = format!(
                        "this run has no host `{typed}`; did you mean `{host}`? If not, add an empty [host.{host}]"
                    );
                    return Err(source.error_at(&KeyPath::of("host").key(typed), cause));
                }
                Err(format!("has no [host.{host}]"))
            }
        };
        let why_unused = section.as_ref().err().cloned();
        let section = section.unwrap_or_default();
        let holding = section.failures.iter().filter(|(_, entry)| entry.range().holds(version));
        let entries = holding.map(|(id, entry)| (Filter::new(id), entry.clone())).collect();
        Ok(Self { file: source.name.clone(), host: host.into(), version: version.into(), section, entries, why_unused })
    }

    /// The ids and globs of the entries. `review` needs every case that one of them names.
    pub fn filters(&self) -> Vec<Filter> {
        self.entries.iter().map(|(filter, _)| filter.clone()).collect()
    }

    /// Marks a failed case as known, if each of its failures is.
    pub fn excuse(&self, case: &mut CaseResult) {
        if case.host != self.host || case.outcome != Outcome::Fail {
            return;
        }
        let entries: Vec<&Entry> = self.entries_for(&case.scenario).collect();
        let Some(first) = entries.first() else { return };
        let excusing = |failure| entries.iter().find(|entry| entry.excuses(failure, &case.rules, &self.version));
        let news = case.failures.iter().filter(|failure| excusing(failure).is_none());
        let news: IndexSet<String> = news.map(|failure| failure.signature().to_string()).collect();
        let reason = if news.is_empty() {
            case.failures.first().and_then(excusing).unwrap_or(first).reason.clone()
        } else {
            format!("{} lists this case, but not this failure: {}", self.file, Vec::from_iter(news).join(", "))
        };
        case.baselined = case.failures.iter().all(|failure| excusing(failure).is_some());
        case.reason = Some(reason);
    }

    /// Adds what the run says about the baseline to its problems and notes.
    ///
    /// `existing` holds the ids of this host's cases, selected or not. Those that no entry names may be left out.
    pub fn review(&self, existing: &[String], results: &mut Results) {
        let cases: Vec<&CaseResult> = results.results.iter().filter(|case| case.host == self.host).collect();
        let mut notes = Vec::from_iter(self.why_unused.iter().map(|why| format!("{why}, so no baseline applies")));
        for (filter, entry) in &self.entries {
            let listed = format!("lists `{}`", filter.text);
            if !existing.iter().any(|id| filter.names(id)) {
                let problem = self.problem(format!("{listed}, which names no scenario in this run's folders"));
                results.problems.push(Problem { unmatched_entry: Some(filter.text.clone()), ..problem });
            }
            let passes = |case: &&&CaseResult| case.checks_held() && !self.is_flaky(&case.scenario);
            let mut named = cases.iter().filter(|case| filter.names(&case.scenario));
            let Some(CaseResult { scenario: passed, .. }) = named.find(passes) else { continue };
            if cases.iter().any(|case| case.scenario == *passed && case.outcome == Outcome::Fail) {
                let cause = format!("{listed}, but {passed} now passes at times; `flaky = true` allows that");
                results.problems.push(self.problem(cause));
            } else if self.section.was_recorded_on(entry, &self.version) {
                results.problems.push(self.problem(format!("{listed}, but {passed} now passes")));
            } else {
                notes.push(format!("lists `{passed}` for an earlier version, and it passes on {}", self.version));
            }
        }
        notes.extend(self.flaky_rates(&cases));
        results.problems.extend(self.newly_skipped(&cases, existing));
        let note = |text| Note { host: self.host.clone(), message: format!("{} {text}", self.file) };
        results.notes.extend(notes.into_iter().map(note));
    }

    fn entries_for(&self, case: &str) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |(filter, _)| filter.names(case)).map(|(_, entry)| entry)
    }

    fn is_flaky(&self, case: &str) -> bool {
        self.entries_for(case).any(|entry| entry.flaky)
    }

    fn flaky_rates(&self, cases: &[&CaseResult]) -> Vec<String> {
        let mut rates = IndexMap::<&str, (usize, usize)>::new();
        for case in cases.iter().filter(|case| case.was_judged() && self.is_flaky(&case.scenario)) {
            let (failed, runs) = rates.entry(&case.scenario).or_default();
            *failed += usize::from(case.outcome == Outcome::Fail);
            *runs += 1;
        }
        let told = |(id, (failed, runs))| format!("lists `{id}` as flaky, and it failed {failed} of {runs} times");
        rates.into_iter().map(told).collect()
    }

    /// One problem for each reason for which cases that used to run are skipped.
    fn newly_skipped(&self, cases: &[&CaseResult], existing: &[String]) -> Vec<Problem> {
        let skipped: Vec<_> = cases.iter().filter(|case| case.outcome == Outcome::Skip).collect();
        // Without a record, an entry still shows that at least one of its cases ran.
        let all_skipped = |filter: &Filter| {
            existing.iter().filter(|id| filter.names(id)).all(|id| skipped.iter().any(|case| case.scenario == **id))
        };
        let recorded = self.section.cases_that_ran();
        let used_to_run = |id: &str| match &recorded {
            Some(ran) => ran.contains(id),
            None => self.entries.iter().any(|(filter, _)| filter.names(id) && all_skipped(filter)),
        };
        let mut by_reason = IndexMap::<&str, IndexSet<&str>>::new();
        for case in skipped.iter().filter(|case| used_to_run(&case.scenario)) {
            by_reason.entry(case.reason.as_deref().unwrap_or_default()).or_default().insert(&case.scenario);
        }
        let problem = |(reason, ids): (&str, IndexSet<&str>)| {
            let mut named = Vec::from_iter(ids.iter().take(NAMED_SKIPS).copied()).join(", ");
            if ids.len() > NAMED_SKIPS {
                named += &format!(" and {} more", ids.len() - NAMED_SKIPS);
            }
            self.problem(format!(
                "expects cases to run that are skipped now: {named}\nreason: {}\n\
                 To accept that, run `hostcheck baseline RESULTS FILE` on this run's results, and give FILE to --baseline.",
                abridged(reason, 400)
            ))
        };
        by_reason.into_iter().map(problem).collect()
    }

    fn problem(&self, cause: String) -> Problem {
        Problem {
            host: self.host.clone(),
            kind: ProblemKind::StaleBaseline,
            message: format!("{} {cause}", self.file),
            unmatched_entry: None,
        }
    }
}

/// The error says why the section does not apply.
fn for_version(section: Section, host: &str, version: &str) -> Result<Section, String> {
    match &section.version {
        Some(only) if !is_same_version(only, version) => Err(format!("is for {host} {only}, not {version}")),
        _ if !section.range().holds(version) => Err(format!("is for {host} {}, not {version}", section.range())),
        _ => Ok(section),
    }
}

fn is_typo(typed: &str, host: &str) -> bool {
    strsim::damerau_levenshtein(&typed.to_lowercase(), &host.to_lowercase()) <= 1
}
