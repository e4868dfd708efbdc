//! What a run is told, and what it tells.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::corpus::{Selection, Shard};
use crate::disk;
use crate::error::Result;
use crate::evidence::Store;
use crate::results::{CaseResult, Outcome, Results};

/// What decides a run's results. Kept evidence holds these, so that it is judged in the same way.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub selection: Selection,
    /// Narrows the selection to what failed in an earlier run.
    pub failed: Option<FailedCases>,
    pub shard: Option<Shard>,
    pub repeat: usize,
    pub bin: Option<PathBuf>,
    pub scenarios: Vec<PathBuf>,
    pub golden: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    /// The words that start a run, such as `hostcheck run`, for the command that reruns a case.
    pub invoked_as: Vec<String>,
}

/// Those, and what only concerns the executing.
pub struct RunOptions {
    pub options: Options,
    /// Bundled hosts or adapter files.
    pub hosts: Vec<String>,
    /// The user named no host. One of the default hosts is then left out if no case is for it.
    pub hosts_are_default: bool,
    pub jobs: Option<usize>,
    pub keep: bool,
    /// Stop at the first unexpected result.
    pub fail_fast: bool,
    /// The results hold the files and timeline of passing cases too, for a report.
    pub record_all: bool,
    pub evidence: Option<PathBuf>,
}

/// Refuses other files of a command that lie where the evidence in this folder does.
pub fn check_apart_from_evidence(paths: &[&Path], evidence: &Path) -> Result<()> {
    disk::check_apart(paths, "--evidence", &Store::paths_in(evidence))
}

/// The ids of the cases that did not pass and were not skipped, by host.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FailedCases(BTreeMap<String, BTreeSet<String>>);

impl FailedCases {
    pub fn of(results: &Results) -> Self {
        let mut failed = Self(results.hosts.iter().map(|host| (host.name.clone(), BTreeSet::new())).collect());
        for case in results.results.iter().filter(|case| !matches!(case.outcome, Outcome::Pass | Outcome::Skip)) {
            failed.0.entry(case.host.clone()).or_default().insert(case.scenario.clone());
        }
        failed
    }

    /// Those on which something failed.
    pub fn hosts(&self) -> Vec<String> {
        self.0.iter().filter(|(_, ids)| !ids.is_empty()).map(|(host, _)| host.clone()).collect()
    }

    /// A host that the earlier run does not name gets what failed on any, as when a new build has a new adapter.
    pub fn includes(&self, host: &str, case: &str) -> bool {
        self.0.get(host).map_or_else(|| self.0.values().any(|ids| ids.contains(case)), |ids| ids.contains(case))
    }
}

/// Hears of a run as it goes.
pub trait Observer {
    fn note(&mut self, text: &str);
    fn begin(&mut self, cases: usize);
    fn finished(&mut self, result: &CaseResult);
}
