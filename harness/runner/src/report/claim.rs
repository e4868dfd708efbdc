//! What a host's vendor may claim, by name, and what stands in the way of claiming more.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexMap;
use serde::Serialize;

use super::tally::{Gap, HostTally, Verdict};
use super::unreached::{self, Unreached};
use super::words::counted;
use crate::results::{FailureKind, Level, Rule, Why};

#[derive(Serialize)]
pub struct Claim<'a> {
    /// A sentence or two for each precondition that fails.
    pub mend_first: Vec<String>,
    /// The newest revision comes first, and the cases without one last.
    pub revisions: Vec<InRevision<'a>>,
    pub unreached: Vec<Unreached<'a>>,
    pub other_revision: Vec<OfOtherRevision<'a>>,
}

#[derive(Serialize)]
pub struct InRevision<'a> {
    pub revision: Option<&'a str>,
    pub title: String,
    pub levels: Vec<OfLevel<'a>>,
}

/// The MUSTs or the SHOULDs of one revision.
#[derive(Serialize)]
pub struct OfLevel<'a> {
    pub level: Level,
    pub label: &'static str,
    pub passed: Vec<&'a str>,
    pub failed: Vec<&'a str>,
    /// They bind in this revision, and no case that spoke it tested them.
    pub not_tested: Vec<&'a str>,
}

/// Rules that did not bind in the revision that their cases spoke.
#[derive(Serialize)]
pub struct OfOtherRevision<'a> {
    /// Whether the host kept them all the same, in words.
    pub fate: &'static str,
    pub rules: BTreeSet<&'a str>,
}

impl<'a> Claim<'a> {
    pub fn new(tally: &HostTally<'a>, rules: &'a [Rule]) -> Self {
        Self {
            mend_first: mend_first(tally, rules),
            revisions: revisions(tally, rules),
            unreached: unreached::by_cause(tally),
            other_revision: other_revision(tally),
        }
    }
}

impl OfLevel<'_> {
    /// Such as "12 passed, 1 failed, 3 not tested".
    pub fn counts(&self) -> String {
        let rest =
            if self.not_tested.is_empty() { String::new() } else { format!(", {} not tested", self.not_tested.len()) };
        format!("{} passed, {} failed{rest}", self.passed.len(), self.failed.len())
    }
}

fn mend_first(tally: &HostTally, rules: &[Rule]) -> Vec<String> {
    let mut blocked = IndexMap::<&str, BTreeSet<&str>>::new();
    for case in &tally.cases {
        for failure in case.failures.iter().filter(|failure| failure.kind == FailureKind::Precondition) {
            blocked.entry(&failure.rule).or_default().insert(&case.scenario);
        }
    }
    blocked.sort_by(|_, one, _, other| other.len().cmp(&one.len()));
    let advice = |(id, cases): (&str, BTreeSet<&str>)| {
        let statement = rules.iter().find(|rule| rule.id == id).map_or("", |rule| &rule.statement);
        let cases = counted(cases.len(), "case");
        let cause = format!("{id} fails even with a well-behaved server, so {cases} could test nothing else.");
        format!("{cause} {statement}").trim_end().to_owned()
    };
    blocked.into_iter().map(advice).collect()
}

fn revisions<'a>(tally: &HostTally<'a>, rules: &'a [Rule]) -> Vec<InRevision<'a>> {
    let is_claimed = |rule: &&Rule| rule.level <= Level::Should && tally.rules.contains_key(rule.id.as_str());
    let claimed: BTreeMap<&str, &Rule> = rules.iter().filter(is_claimed).map(|rule| (rule.id.as_str(), rule)).collect();
    let mut verdicts = BTreeMap::<Option<&str>, HashMap<&str, Verdict>>::new();
    for case in &tally.cases {
        // A case that does not say what it spoke vouches for no revision.
        let revision_for = |rule: &Rule| case.revision.as_deref().filter(|revision| rule.binds_in(revision));
        for rule in case.rules.iter().filter(|id| case.upholds(id)).filter_map(|id| claimed.get(id.as_str())) {
            verdicts.entry(revision_for(rule)).or_default().entry(&rule.id).or_insert(Verdict::Passed);
        }
        for rule in case.failures.iter().filter_map(|failure| claimed.get(failure.rule.as_str())) {
            verdicts.entry(revision_for(rule)).or_default().insert(&rule.id, Verdict::Failed);
        }
    }
    let in_revision = |(revision, verdicts): (Option<&'a str>, HashMap<&str, Verdict>)| InRevision {
        revision,
        title: revision.map_or("No revision recorded".to_owned(), |revision| format!("MCP {revision}")),
        levels: [Level::Must, Level::Should]
            .into_iter()
            .filter_map(|it| of_level(it, revision, &claimed, &verdicts))
            .collect(),
    };
    verdicts.into_iter().rev().map(in_revision).collect()
}

fn of_level<'a>(
    level: Level,
    revision: Option<&str>,
    claimed: &BTreeMap<&'a str, &Rule>,
    verdicts: &HashMap<&str, Verdict>,
) -> Option<OfLevel<'a>> {
    let (mut passed, mut failed, mut not_tested) = (Vec::new(), Vec::new(), Vec::new());
    for (&id, rule) in claimed.iter().filter(|(_, rule)| rule.level == level) {
        match verdicts.get(id) {
            Some(Verdict::Passed) => passed.push(id),
            Some(Verdict::Failed) => failed.push(id),
            _ if revision.is_some_and(|revision| rule.binds_in(revision)) => not_tested.push(id),
            _ => {}
        }
    }
    let has_rules = passed.len() + failed.len() + not_tested.len() > 0;
    has_rules.then_some(OfLevel { level, label: level.label(), passed, failed, not_tested })
}

/// A rule that was judged in its own revision too is only worth telling if the host broke it in another.
fn other_revision<'a>(tally: &HostTally<'a>) -> Vec<OfOtherRevision<'a>> {
    let mut held = BTreeMap::<&str, Option<bool>>::new();
    for untested in tally.cases.iter().flat_map(|case| &case.untested).filter(|it| it.why == Why::OtherRevision) {
        let so_far = held.entry(&untested.rule).or_default();
        *so_far = [*so_far, untested.held].into_iter().flatten().min();
    }
    let is_only_other = |id: &str| tally.rules.get(id).is_some_and(|it| it.gap() == Some(Gap::OtherRevision));
    held.retain(|id, held| *held == Some(false) || is_only_other(id));
    let with = |(wanted, fate)| {
        let rules: BTreeSet<&str> = held.iter().filter(|(_, held)| **held == wanted).map(|(id, _)| *id).collect();
        (!rules.is_empty()).then_some(OfOtherRevision { fate, rules })
    };
    [(Some(false), "did not hold"), (Some(true), "held"), (None, "not tried")].into_iter().filter_map(with).collect()
}
