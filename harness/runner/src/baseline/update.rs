//! Making a baseline agree with a run.

use std::collections::BTreeSet;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use toml_edit::DocumentMut;

use super::document::{self, Revision};
use super::file::{BaselineFile, Entry, Excused, Section, is_same_version};
use super::layout;
use crate::corpus::Filter;
use crate::disk;
use crate::error::{Error, Result};
use crate::parse::source::{MAX_SOURCE_BYTES, Source};
use crate::results::{CaseResult, HostInfo, Outcome, Results};
use crate::text::abridged;

#[derive(Clone, Copy, Default)]
pub struct UpdateOptions {
    /// Remove the entries that name no scenario. The run may have lacked the user's own scenarios, so they stay otherwise.
    pub prune: bool,
    /// Record what failed in the entries that have only a reason.
    pub upgrade: bool,
}

/// What `update` did.
#[derive(Default)]
pub struct Changes {
    pub added: usize,
    pub removed: usize,
    /// The entries that now excuse other failures or versions.
    pub revised: Vec<String>,
    /// Entries that were kept although they name no scenario.
    pub unmatched: usize,
    /// Cases that used to run, and whose skip is now accepted.
    pub skipped: usize,
}

/// Reasons, comments and what is known of cases outside the run are kept.
pub fn update(path: &Path, results: &Results, options: UpdateOptions) -> Result<Changes> {
    let exists = path.is_file() && !disk::is_stream(path);
    let saved = if exists { disk::read_as_saved(path, MAX_SOURCE_BYTES)? } else { String::new() };
    let source = Source { name: path.display().to_string(), text: disk::as_saved_on_unix(saved.clone()) };
    let mut file = BaselineFile::read(&source)?;
    let mut document: DocumentMut = source.text.parse().map_err(|cause| Error::input_at(path, cause))?;
    let mut changes = Changes::default();
    for host in &results.hosts {
        let section = file.host.shift_remove(&host.name).unwrap_or_default();
        if !section.range().holds(&host.version) {
            let HostInfo { name, version, .. } = host;
            let cause = format!("is for {name} {}, and the results are of {version}", section.range());
            return Err(Error::input_at(path, cause));
        }
        let revision = Reviser::new(&section, host, results, options).revise(&mut changes);
        document::apply(&mut document, &host.name, &section, &revision);
    }
    let text = layout::restore(&saved, &document.to_string());
    disk::write_atomically(path, |file| file.write_all(text.as_bytes()))?;
    Ok(changes)
}

/// The repetitions of one case.
#[derive(Default)]
struct Runs<'a> {
    failed: Vec<&'a CaseResult>,
    passed: bool,
    skipped: bool,
}

struct Reviser<'a> {
    section: &'a Section,
    version: &'a str,
    options: UpdateOptions,
    cases: IndexMap<&'a str, Runs<'a>>,
    /// The entries that the run found to name no scenario.
    unmatched: Vec<&'a str>,
}

impl<'a> Reviser<'a> {
    fn new(section: &'a Section, host: &'a HostInfo, results: &'a Results, options: UpdateOptions) -> Self {
        let mut cases = IndexMap::<&str, Runs>::new();
        for case in results.results.iter().filter(|case| case.host == host.name) {
            let runs = cases.entry(&case.scenario).or_default();
            runs.failed.extend((case.outcome == Outcome::Fail).then_some(case));
            runs.passed |= case.checks_held();
            runs.skipped |= case.outcome == Outcome::Skip;
        }
        let problems = results.problems.iter().filter(|problem| problem.host == host.name);
        let unmatched = problems.filter_map(|problem| problem.unmatched_entry.as_deref()).collect();
        Self { section, version: &host.version, options, cases, unmatched }
    }

    fn revise(&self, changes: &mut Changes) -> Revision {
        let old = &self.section.failures;
        let mut entries: IndexMap<String, Entry> =
            old.iter().filter_map(|(id, entry)| Some((id.clone(), self.kept(id, entry)?))).collect();
        for (id, runs) in self.cases.iter().filter(|(_, runs)| !runs.failed.is_empty()) {
            if let Some(entry) = entries.get_mut(*id) {
                self.record(entry, runs);
            } else if !self.is_covered(id, runs, &entries) {
                entries.insert((*id).to_owned(), self.new_entry(id, runs));
            }
        }
        let used_to_run = self.section.cases_that_ran().unwrap_or_default();
        for id in used_to_run.into_iter().filter(|id| !self.cases.contains_key(id.as_str())) {
            // A glob may have gone because another of its cases passes, which says nothing of this one.
            let is_lost = self.holding(&id, &entries).next().is_none() && !old.contains_key(&id);
            let earlier = self.holding(&id, old).next().filter(|_| is_lost && !self.was_pruned(&id)).cloned();
            entries.extend(earlier.map(|entry| (id, entry)));
        }
        // What is split from an entry takes its place, under the same heading.
        let place = |id: &str| old.get_index_of(id).or_else(|| old.keys().position(|it| Filter::new(it).names(id)));
        entries.sort_by_cached_key(|id, _| place(id).unwrap_or(usize::MAX));

        changes.added += entries.keys().filter(|id| !old.contains_key(*id)).count();
        changes.removed += old.keys().filter(|id| !entries.contains_key(*id)).count();
        let revised = entries.iter().filter(|(id, entry)| old.get(*id).is_some_and(|before| before != *entry));
        changes.revised.extend(revised.map(|(id, _)| id.clone()));
        changes.unmatched += entries.keys().filter(|id| self.is_unmatched(id)).count();
        let is_outdated = self.section.version.as_ref().is_some_and(|it| !is_same_version(it, self.version));
        Revision { version: is_outdated.then(|| self.version.to_owned()), entries, ran: self.ran(changes) }
    }

    fn is_unmatched(&self, id: &str) -> bool {
        self.unmatched.contains(&Filter::new(id).text.as_str())
    }

    fn was_pruned(&self, case: &str) -> bool {
        self.options.prune && self.unmatched.iter().any(|entry| Filter::new(entry).names(case))
    }

    /// What remains of an entry, once the cases that pass are taken into account.
    fn kept(&self, id: &str, entry: &Entry) -> Option<Entry> {
        if self.options.prune && self.is_unmatched(id) {
            return None;
        }
        let mut entry = entry.clone();
        if !entry.range().holds(self.version) {
            return Some(entry);
        }
        let filter = Filter::new(id);
        let named = || self.cases.iter().filter(|(case, _)| filter.names(case));
        if named().any(|(case, runs)| runs.passed && runs.failed.is_empty() && !self.is_listed_as_flaky(case)) {
            let holds_for_earlier = !self.section.was_recorded_on(&entry, self.version);
            return holds_for_earlier.then(|| Entry { before: Some(self.version.to_owned()), ..entry });
        }
        if self.options.upgrade && entry.failed.is_empty() {
            let failed = named().flat_map(|(_, runs)| &runs.failed);
            entry.failed = what_failed(failed.copied().filter(|case| self.excuses(&entry, case)));
        }
        Some(entry)
    }

    fn is_listed_as_flaky(&self, case: &str) -> bool {
        self.holding(case, &self.section.failures).any(|entry| entry.flaky)
    }

    fn holding(&self, case: &str, entries: &'a IndexMap<String, Entry>) -> impl Iterator<Item = &'a Entry> {
        let holds = move |id: &str, entry: &Entry| entry.range().holds(self.version) && Filter::new(id).names(case);
        entries.iter().filter(move |(id, entry)| holds(id, entry)).map(|(_, entry)| entry)
    }

    fn excuses(&self, entry: &Entry, case: &CaseResult) -> bool {
        case.failures.iter().all(|failure| entry.excuses(failure, &case.rules, self.version))
    }

    fn is_covered(&self, id: &str, runs: &Runs, entries: &IndexMap<String, Entry>) -> bool {
        let covers = |entry: &Entry| runs.failed.iter().all(|case| self.excuses(entry, case));
        self.holding(id, entries).any(|entry| covers(entry) && (entry.flaky || !runs.passed))
    }

    fn new_entry(&self, id: &str, runs: &Runs) -> Entry {
        let case = runs.failed[0];
        let earlier = self.holding(id, &self.section.failures).find(|entry| self.excuses(entry, case));
        let known_reason = earlier.map(|entry| &entry.reason).or(case.reason.as_ref().filter(|_| case.baselined));
        let is_later = !self.section.was_recorded_on(earlier.unwrap_or(&Entry::default()), self.version);
        Entry {
            reason: known_reason.cloned().unwrap_or_else(|| observed(case)),
            failed: what_failed(runs.failed.iter().copied()),
            flaky: runs.passed,
            since: if is_later { Some(self.version.to_owned()) } else { earlier.and_then(|it| it.since.clone()) },
            before: earlier.and_then(|entry| entry.before.clone()),
        }
    }

    /// Makes a case's own entry excuse what failed in this run.
    fn record(&self, entry: &mut Entry, runs: &Runs) {
        entry.flaky |= runs.passed;
        if !entry.range().holds(self.version) {
            entry.before = None;
        }
        if !entry.range().holds(self.version) {
            entry.since = self.section.since.as_ref().map(|_| self.version.to_owned());
        }
        let is_short = entry.failed.is_empty();
        if is_short && runs.failed.iter().all(|case| self.excuses(entry, case)) {
            return;
        }
        // Other versions, and other runs of a flaky case, may still fail in the ways that were recorded.
        let is_recorded_here = self.section.was_recorded_on(entry, self.version);
        let seen = what_failed(runs.failed.iter().copied());
        let was_seen = |old: &Excused| seen.iter().any(|new| new.signature() == old.signature());
        entry.failed.retain(|old| match old.range().holds(self.version) {
            true => was_seen(old) || entry.flaky || !is_recorded_here,
            false => !was_seen(old),
        });
        for new in &seen {
            if !entry.failed.iter().any(|old| old.signature() == new.signature()) {
                let since = (!is_recorded_here).then(|| self.version.to_owned());
                entry.failed.push(Excused { since, ..new.clone() });
            }
        }
    }

    fn ran(&self, changes: &mut Changes) -> BTreeSet<String> {
        // Without a record, the cases that have an entry are known to have run.
        let listed = self.section.failures.keys().filter(|id| !id.contains(['*', '?']) && !self.is_unmatched(id));
        let is_file_id = |id: &str| self.cases.keys().any(|case| *case != id && Filter::new(id).names(case));
        let listed = listed.filter(|id| !is_file_id(id)).cloned();
        let mut ran = self.section.cases_that_ran().unwrap_or_else(|| listed.collect());
        for (id, runs) in &self.cases {
            if runs.skipped {
                changes.skipped += usize::from(ran.remove(*id));
            } else if runs.passed || !runs.failed.is_empty() {
                ran.insert((*id).to_owned());
            }
        }
        ran
    }
}

fn what_failed<'a>(cases: impl Iterator<Item = &'a CaseResult>) -> Vec<Excused> {
    let signatures: IndexSet<_> = cases.flat_map(|case| &case.failures).map(|failure| failure.signature()).collect();
    signatures.into_iter().map(Excused::new).collect()
}

fn observed(failed: &CaseResult) -> String {
    let message = failed.failures.first().map_or("failed", |failure| failure.message.as_str());
    abridged(&message.lines().map(str::trim).collect::<Vec<_>>().join("; "), 240)
}
