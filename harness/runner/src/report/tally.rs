//! Counts of cases and verdicts on rules. Every report takes them from here.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::case::Status;
use crate::results::{CaseResult, HostInfo, Level, Outcome, Results, Why};

/// How many cases ended in each way.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub pass: usize,
    pub fail: usize,
    pub known: usize,
    pub changed: usize,
    pub skip: usize,
    pub error: usize,
}

impl Counts {
    pub fn add(&mut self, case: &CaseResult) {
        *match Status::of(case) {
            Status::Pass => &mut self.pass,
            Status::Fail => &mut self.fail,
            Status::Known => &mut self.known,
            Status::Changed => &mut self.changed,
            Status::Skip => &mut self.skip,
            Status::Error => &mut self.error,
        } += 1;
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} passed", self.pass)?;
        let others = [
            (self.fail, "failed"),
            (self.known, "failed as known"),
            (self.changed, "changed"),
            (self.error, "in error"),
            (self.skip, "skipped"),
        ];
        others.iter().filter(|(count, _)| *count > 0).try_for_each(|(count, word)| write!(f, ", {count} {word}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Passed,
    Failed,
    NotTested,
}

/// Why a rule was not tested. Where its cases differ, the last of these counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Gap {
    #[default]
    NotSelected,
    NotApplicable,
    OtherRevision,
    NotReached,
}

impl Gap {
    /// What keeps a case from saying anything about a rule that it cites.
    fn of(case: &CaseResult, rule: &str) -> Self {
        match case.untested.iter().find(|it| it.rule == rule && !it.partly).map(|it| it.why) {
            Some(Why::NotApplicable) => Self::NotApplicable,
            Some(Why::OtherRevision) => Self::OtherRevision,
            Some(Why::NotReached) | None => Self::NotReached,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::NotSelected => "not selected",
            Self::NotApplicable => "not applicable",
            Self::OtherRevision => "of another revision",
            Self::NotReached => "not reached",
        }
    }
}

/// What one host's cases say about one rule.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// `None` for a rule that cases cite and the results file does not describe.
    pub level: Option<Level>,
    blamed: bool,
    upheld: bool,
    skipped: bool,
    gap: Gap,
}

impl Standing {
    /// A skip is no pass, and neither is a failed case for the rules that it does not blame.
    pub fn verdict(&self) -> Verdict {
        match (self.blamed, self.upheld) {
            (true, _) => Verdict::Failed,
            (false, true) => Verdict::Passed,
            (false, false) => Verdict::NotTested,
        }
    }

    pub fn gap(&self) -> Option<Gap> {
        (self.verdict() == Verdict::NotTested).then_some(self.gap)
    }

    /// The rule passed, though some of its cases or checks were skipped.
    pub fn partial(&self) -> bool {
        self.verdict() == Verdict::Passed && self.skipped
    }
}

/// The verdicts on the rules of one level.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LevelCounts {
    pub level: Option<Level>,
    pub label: &'static str,
    /// Whether the level counts towards a conformance claim.
    pub counts: bool,
    pub passed: usize,
    /// How many of the passed rules also had skipped cases.
    pub partial: usize,
    pub failed: usize,
    pub not_tested: usize,
    /// The rules that were not tested, by cause.
    pub gaps: BTreeMap<Gap, usize>,
}

pub struct HostTally<'a> {
    pub host: &'a HostInfo,
    pub cases: Vec<&'a CaseResult>,
    pub counts: Counts,
    /// The rules that apply to the host, and any others that its cases cite or blame.
    pub rules: IndexMap<&'a str, Standing>,
}

pub fn by_host(results: &Results) -> Vec<HostTally<'_>> {
    let mut cases = HashMap::<&str, Vec<_>>::new();
    for case in &results.results {
        cases.entry(&case.host).or_default().push(case);
    }
    let mut cases_of = |host: &HostInfo| cases.remove(host.name.as_str()).unwrap_or_default();
    results.hosts.iter().map(|host| HostTally::new(results, host, cases_of(host))).collect()
}

impl<'a> HostTally<'a> {
    fn new(results: &'a Results, host: &'a HostInfo, cases: Vec<&'a CaseResult>) -> Self {
        let mut counts = Counts::default();
        let mut rules = IndexMap::<&str, Standing>::new();
        for case in &cases {
            counts.add(case);
            for rule in &case.rules {
                let standing = rules.entry(rule).or_default();
                standing.upheld |= case.upholds(rule);
                standing.skipped |= case.outcome == Outcome::Skip || case.untested.iter().any(|it| it.rule == *rule);
                standing.gap = standing.gap.max(Gap::of(case, rule));
            }
            for failure in &case.failures {
                rules.entry(&failure.rule).or_default().blamed = true;
            }
        }
        for rule in &results.rules {
            if rule.dialect.is_none() || rule.dialect == host.dialect || rules.contains_key(rule.id.as_str()) {
                rules.entry(&rule.id).or_default().level = Some(rule.level);
            }
        }
        Self { host, cases, counts, rules }
    }

    /// One entry for each level that has rules, the strongest first.
    pub fn levels(&self) -> Vec<LevelCounts> {
        let mut levels = BTreeMap::new();
        for standing in self.rules.values() {
            let level = levels.entry((standing.level.is_none(), standing.level)).or_insert(LevelCounts {
                level: standing.level,
                label: standing.level.map_or("no level", Level::label),
                counts: standing.level.is_some_and(|level| level != Level::Undocumented),
                ..LevelCounts::default()
            });
            *match standing.verdict() {
                Verdict::Passed => &mut level.passed,
                Verdict::Failed => &mut level.failed,
                Verdict::NotTested => &mut level.not_tested,
            } += 1;
            level.partial += usize::from(standing.partial());
            if let Some(gap) = standing.gap() {
                *level.gaps.entry(gap).or_default() += 1;
            }
        }
        levels.into_values().collect()
    }
}
