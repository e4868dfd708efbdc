//! Baselines: each host's known failures, with a reason for every one.

use std::collections::HashSet;
use std::path::Path;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use toml_edit::{DocumentMut, Item, Table, value};

use crate::corpus::{Corpus, Filter};
use crate::disk;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::results::{CaseResult, Outcome, Problem, ProblemKind, Results};
use crate::scenario::Case;
use crate::source::{KeyPath, Source};
use crate::text::abridged;

/// Known failures, by host.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BaselineFile {
    #[serde(default)]
    host: IndexMap<String, HostEntries>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct HostEntries {
    /// The only version of the host that these apply to.
    version: Option<String>,
    /// The reason for each known failure, by case id, file id or glob.
    #[serde(default)]
    failures: IndexMap<String, String>,
}

/// The entries that apply to one host.
pub struct Baseline {
    host: String,
    file: String,
    entries: Vec<(Filter, String)>,
}

impl Baseline {
    /// The inner error says why a file that names this host does not apply to it.
    pub fn for_host(source: &Source, host: &Host) -> Result<Result<Self, String>> {
        let mut file: BaselineFile = source.parse()?;
        for (name, entries) in &file.host {
            if let Some((id, _)) = entries.failures.iter().find(|(_, reason)| reason.trim().is_empty()) {
                let at = KeyPath::of("host").key(name).key("failures").key(id);
                return Err(source.error_at(&at, "a known failure needs a reason"));
            }
        }
        let entries = match file.host.shift_remove(&host.name) {
            Some(HostEntries { version: Some(version), .. }) if version != host.version => {
                return Ok(Err(format!("{} is for {} {version}, not {}", source.name, host.name, host.version)));
            }
            Some(entries) => entries.failures.into_iter().map(|(id, reason)| (Filter::new(&id), reason)).collect(),
            None => Vec::new(),
        };
        Ok(Ok(Self { host: host.name.clone(), file: source.name.clone(), entries }))
    }

    pub fn excuse(&self, result: &mut CaseResult) {
        if result.host == self.host
            && result.outcome == Outcome::Fail
            && let Some((_, reason)) = self.entries.iter().find(|(entry, _)| entry.names(&result.scenario))
        {
            result.baselined = true;
            result.reason = Some(reason.clone());
        }
    }

    /// Entries whose cases passed in this run.
    pub fn now_passing(&self, results: &[CaseResult]) -> Vec<Problem> {
        let mut passing: Vec<&str> =
            results.iter().filter(|it| it.host == self.host && it.checks_held()).map(|it| &*it.scenario).collect();
        passing.dedup();
        let stale = |(entry, _): &(Filter, String)| {
            let case = passing.iter().find(|case| entry.names(case))?;
            Some(self.stale(format!("lists `{}`, but {case} now passes", entry.text)))
        };
        self.entries.iter().filter_map(stale).collect()
    }

    /// Entries that name no case of this host. `loaded` are the cases that `filters` admit.
    pub fn unmatched(
        &self,
        corpus: &Corpus,
        filters: &[Filter],
        loaded: &[Case],
        dialect: Option<&str>,
    ) -> Vec<Problem> {
        let files: HashSet<&str> = corpus.file_ids().collect();
        let is_matched = |entry: &Filter| {
            if loaded.iter().any(|case| case.applies_to(dialect) && entry.names(&case.id)) {
                return true;
            }
            // Beyond the filters only file names are known, since reading every file would slow a short run.
            let file = entry.text.split('@').next().unwrap_or_default();
            let exists =
                files.contains(file) || (file.contains(['*', '?']) && files.iter().any(|it| entry.may_match_in(it)));
            exists && !filters.is_empty() && (file.contains(['*', '?']) || !crate::corpus::admits(filters, file))
        };
        let unmatched = self.entries.iter().filter(|(entry, _)| !is_matched(entry));
        unmatched
            .map(|(entry, _)| Problem {
                unmatched_entry: Some(entry.text.clone()),
                ..self.stale(format!("lists `{}`, which names no scenario in this run's folders", entry.text))
            })
            .collect()
    }

    fn stale(&self, cause: String) -> Problem {
        Problem {
            host: self.host.clone(),
            kind: ProblemKind::StaleBaseline,
            message: format!("{} {cause}", self.file),
            unmatched_entry: None,
        }
    }
}

/// How many entries `update` added and removed, and how many it kept although they name no scenario.
#[derive(Default)]
pub struct Changes {
    pub added: usize,
    pub removed: usize,
    pub unmatched: usize,
}

/// Makes a baseline file agree with a run. Reasons, comments and entries for cases that did not run are kept.
///
/// An entry that names no scenario goes only with `prune`, since the run may have lacked the user's own scenarios.
pub fn update(path: &Path, results: &Results, prune: bool) -> Result<Changes> {
    let mut document = DocumentMut::new();
    if path.exists() {
        let source = Source::read(path)?;
        source.parse::<BaselineFile>()?;
        document = source.text.parse().map_err(|cause| Error::input_at(path, cause))?;
    }
    let mut changes = Changes::default();
    for host in &results.hosts {
        let section = table_in(table_in(document.as_item_mut(), "host"), &host.name);
        if section.get("version").is_some() {
            section["version"] = value(&host.version);
        }
        let Some(failures) = table_in(section, "failures").as_table_like_mut() else { continue };
        let own = || results.results.iter().filter(|result| result.host == host.name);
        let mut entries: Vec<(Filter, String)> = failures
            .iter()
            .map(|(id, reason)| (Filter::new(id), reason.as_str().unwrap_or_default().to_owned()))
            .collect();
        let is_unmatched = |entry: &Filter| {
            results.problems.iter().any(|it| it.host == host.name && it.unmatched_entry.as_ref() == Some(&entry.text))
        };
        let is_stale = |entry: &Filter| {
            (prune && is_unmatched(entry)) || own().any(|it| it.checks_held() && entry.names(&it.scenario))
        };
        let stale: Vec<_> = entries.extract_if(.., |(entry, _)| is_stale(entry)).collect();
        changes.removed += stale.iter().filter(|(entry, _)| failures.remove(&entry.text).is_some()).count();
        changes.unmatched += entries.iter().filter(|(entry, _)| is_unmatched(entry)).count();
        for failed in own().filter(|result| result.outcome == Outcome::Fail) {
            if entries.iter().any(|(entry, _)| entry.names(&failed.scenario)) {
                continue;
            }
            let earlier =
                stale.iter().find(|(entry, _)| entry.names(&failed.scenario)).map(|(_, reason)| reason.clone());
            let reason = earlier.or(failed.reason.clone()).unwrap_or_else(|| observed(failed));
            changes.added += usize::from(failures.insert(&failed.scenario, value(reason)).is_none());
        }
    }
    disk::write_atomically(path, |file| write!(file, "{document}"))?;
    Ok(changes)
}

fn table_in<'a>(parent: &'a mut Item, key: &str) -> &'a mut Item {
    let mut table = Table::new();
    table.set_implicit(true);
    parent[key].or_insert(Item::Table(table))
}

fn observed(failed: &CaseResult) -> String {
    let message = failed.failures.first().map(|failure| failure.message.as_str()).unwrap_or_default();
    abridged(&message.lines().map(str::trim).collect::<Vec<_>>().join("; "), 240)
}
