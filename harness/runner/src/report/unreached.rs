//! The rules that a run did not reach, by what would unlock them.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::tally::{Gap, HostTally};
use crate::results::{CaseResult, FailureKind, Outcome, Why};

#[derive(Serialize)]
pub struct Unreached<'a> {
    pub cause: String,
    pub rules: BTreeSet<&'a str>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Cause<'a> {
    AdapterLacks(BTreeSet<&'a str>),
    Other(&'a str),
}

/// Each rule stands once. Adapter keys come first, since a vendor can add them, and of those the ones that unlock
/// most rules for each key.
pub fn by_cause<'a>(tally: &HostTally<'a>) -> Vec<Unreached<'a>> {
    let mut left = BTreeMap::<Cause, BTreeSet<&str>>::new();
    for case in &tally.cases {
        let is_unreached = |rule: &&String| tally.rules[rule.as_str()].gap() == Some(Gap::NotReached);
        for rule in case.rules.iter().filter(is_unreached) {
            if let Some(cause) = cause(case, rule) {
                left.entry(cause).or_default().insert(rule);
            }
        }
    }
    let worth = |cause: &Cause, rules: usize| match cause {
        Cause::AdapterLacks(keys) => (true, rules * 1000 / keys.len()),
        Cause::Other(_) => (false, rules),
    };
    let (mut left, mut groups) = (Vec::from_iter(left), Vec::new());
    while let Some(best) = (0..left.len()).rev().max_by_key(|at| worth(&left[*at].0, left[*at].1.len())) {
        let (cause, rules) = left.remove(best);
        left.iter_mut().for_each(|(_, others)| others.retain(|rule| !rules.contains(rule)));
        left.retain(|(_, others)| !others.is_empty());
        let cause = match cause {
            Cause::AdapterLacks(keys) => format!("the adapter has no `{}`", Vec::from_iter(keys).join("` and no `")),
            Cause::Other(message) => message.to_owned(),
        };
        groups.push(Unreached { cause, rules });
    }
    groups
}

/// Why the case did not reach a rule. Nothing if the rule did not concern the host there.
fn cause<'a>(case: &'a CaseResult, rule: &str) -> Option<Cause<'a>> {
    if case.failures.iter().any(|failure| failure.kind == FailureKind::Precondition) {
        return Some(Cause::Other("a precondition failed"));
    }
    let Some(untested) = case.untested.iter().find(|untested| untested.rule == rule && !untested.partly) else {
        return Some(Cause::Other(match case.outcome {
            Outcome::Skip => case.reason.as_deref().unwrap_or("the case was skipped"),
            Outcome::Error => "the case ended in an error of the harness",
            _ => "the case failed for another rule",
        }));
    };
    (untested.why == Why::NotReached).then(|| match &untested.adapter_keys[..] {
        // The lines below the first hold what one case saw.
        [] => Cause::Other(untested.message.lines().next().unwrap_or_default()),
        keys => Cause::AdapterLacks(keys.iter().map(String::as_str).collect()),
    })
}
