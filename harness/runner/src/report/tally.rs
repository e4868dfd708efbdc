//! Counts of cases and verdicts on rules. Every report takes them from here.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::case::Status;
use crate::results::{CaseResult, HostInfo, Level, Outcome, Results};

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

/// What one host's cases say about one rule.
#[derive(Clone, Debug, Default)]
pub struct Standing {
    /// `None` for a rule that cases cite and the results file does not describe.
    pub level: Option<Level>,
    blamed: bool,
    upheld: bool,
    skipped: bool,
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

    /// The rule passed, though some of its cases were skipped.
    pub fn partial(&self) -> bool {
        self.verdict() == Verdict::Passed && self.skipped
    }
}

/// The verdicts on the rules of one level.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Claim {
    pub level: &'static str,
    /// Whether the level counts towards a conformance claim.
    pub counts: bool,
    pub passed: usize,
    /// How many of the passed rules also had skipped cases.
    pub partial: usize,
    pub failed: usize,
    pub not_tested: usize,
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
                standing.upheld |= case.checks_held();
                standing.skipped |= case.outcome == Outcome::Skip;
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
    pub fn claims(&self) -> Vec<Claim> {
        let mut claims = BTreeMap::new();
        for standing in self.rules.values() {
            let claim = claims.entry((standing.level.is_none(), standing.level)).or_insert(Claim {
                level: standing.level.map_or("no level", Level::label),
                counts: standing.level.is_some_and(|level| level != Level::Undocumented),
                ..Claim::default()
            });
            *match standing.verdict() {
                Verdict::Passed => &mut claim.passed,
                Verdict::Failed => &mut claim.failed,
                Verdict::NotTested => &mut claim.not_tested,
            } += 1;
            claim.partial += usize::from(standing.partial());
        }
        claims.into_values().collect()
    }
}
