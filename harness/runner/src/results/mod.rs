//! The results file, from which every report is rendered.

mod coverage;
mod failure;
mod rule;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::coverage::{Capability, CapabilityGroup, Untested, Why};
pub use self::failure::{Failure, FailureKind, Signature};
pub use self::rule::{Level, REVISIONS, Rule};
pub use crate::exit::Exit;

/// The version of the results format that this build writes.
pub const FORMAT: u32 = 1;

/// What one run, or several merged shards, found.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Results {
    pub format: u32,
    /// The run was interrupted or stopped early, so cases are missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub incomplete: bool,
    /// A signal ended the run, as opposed to `--fail-fast`. That makes the exit code 3.
    #[serde(default, skip_serializing_if = "is_default")]
    pub interrupted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardInfo>,
    /// Why hosts ran without a private network, if they did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_isolated: Option<String>,
    pub hosts: Vec<HostInfo>,
    /// Every rule that applies to one of the hosts, whether or not a selected scenario tests it.
    #[serde(default)]
    pub rules: Vec<Rule>,
    /// Every capability that was measured on one of the hosts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub capabilities: Vec<Capability>,
    pub results: Vec<CaseResult>,
    /// Faults of the run that belong to no case. Each makes the exit code 1.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// What is worth knowing and changes no exit code, such as a known failure that a newer version has fixed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Note>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ShardInfo {
    /// Counted from 1.
    pub index: usize,
    pub count: usize,
    /// A digest of the scenarios selected before sharding: equal in all shards of one host's run.
    pub selection: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HostInfo {
    pub name: String,
    pub version: String,
    /// Rules of other dialects do not apply to this host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<String>,
    /// The `features` of its adapter: what its vendor promises.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub declared: Vec<String>,
    /// Whether it has each capability that this run could measure.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub measured: BTreeMap<String, bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    Fail,
    /// The checks hold, but the golden differs or is missing.
    Changed,
    #[default]
    Skip,
    /// The harness could not do its work.
    Error,
}

/// One scenario variant on one host.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CaseResult {
    pub host: String,
    pub scenario: String,
    #[serde(default)]
    pub title: String,
    /// The scenario's file.
    #[serde(default)]
    pub file: String,
    pub rules: Vec<String>,
    pub outcome: Outcome,
    /// The failure is a known one. That changes the exit code, never the outcome.
    #[serde(default)]
    pub baselined: bool,
    pub duration_ms: u64,
    /// One entry for each failed check and rule that it blames.
    #[serde(default)]
    pub failures: Vec<Failure>,
    /// The revision of MCP that the host spoke in this case.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The cited rules that the case says nothing about, or less than it could, each with the cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untested: Vec<Untested>,
    /// Why the case was skipped, ended in an error, or is or is not excused by its baseline entry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The output that the scenario pins, with sandbox paths, ports and ids as placeholders.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    /// The stored golden, when `snapshot` differs from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub golden: Option<String>,
    /// The command that runs this case alone. Given unless it passed or was skipped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    /// The sandbox, if it was kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<String>,
    /// The files that the host was given.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<GivenFile>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Moment>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct GivenFile {
    pub path: String,
    pub text: String,
}

/// One line of a case's transcript. Long texts and long transcripts are cut.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Moment {
    pub at_ms: u64,
    /// `host`, `model`, `browser` or a mock's name.
    pub party: String,
    /// A journal event's kind; for the host `step`, `stdout`, `stderr` or `exit`.
    pub kind: String,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub host: String,
    pub kind: ProblemKind,
    pub message: String,
    /// The baseline entry, if the problem is that it names no scenario.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmatched_entry: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    StaleBaseline,
    OrphanedGolden,
    /// The adapter declares a capability that the host was measured to lack.
    BrokenPromise,
}

/// Something about one host that is worth telling.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Note {
    pub host: String,
    pub message: String,
}

impl CaseResult {
    /// Whether all its checks held, whatever its golden says.
    pub fn checks_held(&self) -> bool {
        matches!(self.outcome, Outcome::Pass | Outcome::Changed)
    }

    /// Whether the host kept this rule in this case. Breaking a rule that is checked in every case takes nothing away
    /// from the case's own.
    pub fn upholds(&self, rule: &str) -> bool {
        let spares_it = |failure: &Failure| failure.kind == FailureKind::Always && failure.rule != rule;
        let is_excluded = self.untested.iter().any(|untested| untested.rule == rule && !untested.partly);
        let is_cited = self.rules.iter().any(|cited| cited == rule);
        let own_checks_held = self.checks_held() || (!self.failures.is_empty() && self.failures.iter().all(spares_it));
        own_checks_held && is_cited && !is_excluded
    }

    /// Whether it says anything about the host.
    pub fn was_judged(&self) -> bool {
        self.checks_held() || self.outcome == Outcome::Fail
    }

    pub fn exit(&self) -> Exit {
        match self.outcome {
            Outcome::Pass | Outcome::Skip => Exit::AsExpected,
            Outcome::Fail if self.baselined => Exit::AsExpected,
            Outcome::Fail | Outcome::Changed => Exit::Unexpected,
            Outcome::Error => Exit::HarnessFault,
        }
    }
}

impl Results {
    /// The cases that make the exit code other than 0.
    pub fn unexpected(&self) -> impl Iterator<Item = &CaseResult> {
        self.results.iter().filter(|case| case.exit() != Exit::AsExpected)
    }

    /// Whether these are only a part of a run's results.
    pub fn is_one_shard(&self) -> bool {
        self.shard.as_ref().is_some_and(|shard| shard.count > 1)
    }

    /// The hosts on which no case passed, failed or changed. A run that stopped early did not get to try, and
    /// neither did a shard that was dealt none of a host's cases.
    pub fn unjudged_hosts(&self) -> impl Iterator<Item = &HostInfo> {
        self.hosts.iter().filter(|host| {
            let mut own = self.results.iter().filter(|case| case.host == host.name).peekable();
            let got_to_try = !self.incomplete && (own.peek().is_some() || !self.is_one_shard());
            got_to_try && !own.any(CaseResult::was_judged)
        })
    }

    pub fn exit(&self) -> Exit {
        if self.interrupted {
            return Exit::HarnessFault;
        }
        let is_sound = self.problems.is_empty() && self.unjudged_hosts().next().is_none();
        let run = if is_sound { Exit::AsExpected } else { Exit::Unexpected };
        match self.results.iter().map(CaseResult::exit).fold(run, Exit::max) {
            Exit::AsExpected if self.incomplete => Exit::HarnessFault,
            exit => exit,
        }
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
