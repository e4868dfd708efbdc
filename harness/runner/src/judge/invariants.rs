//! The rules that are checked in every case.

use hostcheck_mocks::Event;

use super::checks::{self, Window};
use super::revision::Revisions;
use crate::evidence::{Evidence, Observed};
use crate::parse::key_path::KeyPath;
use crate::parse::rulebook::{Invariant, WELL_FORMED};
use crate::parse::scenario::Case;
use crate::plan::HostProfile;
use crate::results::{Failure, FailureKind};
use crate::text::abridged;

/// At most one failure for each such rule.
pub fn failures(case: &Case, host: &HostProfile, evidence: &Evidence, revisions: &Revisions) -> Vec<Failure> {
    let applies = |Invariant { rule, .. }: &&Invariant| {
        let is_for_host = rule.dialect.is_none() || rule.dialect.as_deref() == host.dialect();
        is_for_host && !rule.since.iter().any(|since| host.is_older_than(since)) && revisions.include_one_of(rule)
    };
    let declared = case.invariants.iter().filter(applies).filter_map(|invariant| broken(invariant, evidence));
    let ill_formed = evidence.events.iter().find_map(malformed);
    ill_formed.into_iter().chain(declared).collect()
}

fn broken(Invariant { rule, checks }: &Invariant, evidence: &Evidence) -> Option<Failure> {
    let window = Window { evidence, step: evidence.steps.len().checked_sub(1)?, whole_run: true, is_polled: false };
    let finding = checks::judge(checks, &KeyPath::default(), window).all.into_iter().next()?;
    let message = format!("a rule that holds in every case is broken: {}\n{}", rule.statement, finding.details());
    Some(failure(&rule.id, message, finding.events))
}

fn malformed(observed: &Observed) -> Option<Failure> {
    let Event::Malformed { problem, text } = observed.event() else { return None };
    let mock = &observed.entry.source;
    let message = format!("a malformed message to `{mock}`: {problem}\n    seen: {}", abridged(text, 2000));
    Some(failure(WELL_FORMED, message, vec![observed.index]))
}

fn failure(rule: &str, message: String, moments: Vec<usize>) -> Failure {
    Failure { rule: rule.to_owned(), kind: FailureKind::Always, check: None, message, line: None, moments }
}
