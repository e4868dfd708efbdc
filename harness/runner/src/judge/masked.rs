//! Judging evidence that holds secrets.
//!
//! Masking must change no verdict, and no report may hold even a part of a secret. So the evidence as it was decides
//! which checks fail, and only the masked evidence is ever quoted.

use super::capture::Captures;
use super::revision::Revisions;
use super::snapshot::snapshot;
use super::verdict::{Assessment, Verdict, judge};
use crate::evidence::{Evidence, Secrets};
use crate::parse::scenario::Case;
use crate::plan::{self, HostProfile};
use crate::results::{Failure, Untested};

const WITHHELD: &str = "what was seen is withheld, because it holds a value of `pass_env`";

/// Leaves the evidence masked. Also returns whether a check read something that is now masked.
pub fn judge_and_mask(
    case: &Case,
    host: &HostProfile,
    evidence: &mut Evidence,
    revisions: &Revisions,
    secrets: &Secrets,
) -> (Assessment, bool) {
    let actual = judge(case, host, evidence, revisions);
    if secrets.is_empty() {
        return (actual, false);
    }
    evidence.mask(secrets);
    let quotable = judge(case, host, evidence, revisions);
    let rules = |it: &Assessment| it.untested.iter().map(|untested| untested.rule.clone()).collect::<Vec<_>>();
    let covers_other_rules = rules(&actual) != rules(&quotable);
    let reworded = |untested: Untested| {
        let twin = quotable.untested.iter().find(|other| other.rule == untested.rule);
        Untested { message: secrets.mask(twin.map_or(WITHHELD, |twin| &twin.message)).into_owned(), ..untested }
    };
    let untested = actual.untested.into_iter().map(reworded).collect();
    let snapshot = || held(case, host, evidence);
    let (verdict, differs) = quotable_verdict(actual.verdict, quotable.verdict, secrets, snapshot);
    (Assessment { verdict, untested }, differs || covers_other_rules)
}

/// The actual verdict in the words of the quotable one, and whether the two differ.
fn quotable_verdict(
    actual: Verdict,
    quotable: Verdict,
    secrets: &Secrets,
    held: impl Fn() -> Verdict,
) -> (Verdict, bool) {
    match (actual, quotable) {
        (Verdict::Held(_), quotable @ Verdict::Held(_)) => (quotable, false),
        (Verdict::Held(_), _) => (held(), true),
        (Verdict::Failed(actual), quotable) => {
            let quotable = if let Verdict::Failed(failures) = quotable { failures } else { Vec::new() };
            let agrees = actual.len() == quotable.len() && actual.iter().zip(&quotable).all(|(a, b)| is_same(a, b));
            let failures = actual.into_iter().map(|failure| reworded(failure, &quotable, secrets));
            (Verdict::Failed(failures.collect()), !agrees)
        }
        (Verdict::Skipped(_), Verdict::Skipped(reason)) => {
            (Verdict::Skipped(secrets.mask(&reason).into_owned()), false)
        }
        (Verdict::Skipped(_), _) => (Verdict::Skipped(WITHHELD.to_owned()), true),
        (Verdict::Error(_), quotable @ Verdict::Error(_)) => (quotable, false),
        (Verdict::Interrupted, _) => (Verdict::Interrupted, false),
        _ => (Verdict::Error(format!("the case could not be judged; {WITHHELD}")), true),
    }
}

fn is_same(one: &Failure, other: &Failure) -> bool {
    (&one.rule, one.kind, &one.check) == (&other.rule, other.kind, &other.check)
}

fn reworded(failure: Failure, quotable: &[Failure], secrets: &Secrets) -> Failure {
    let message = match quotable.iter().find(|other| is_same(&failure, other)) {
        // What a check expects comes from the scenario, which may spell the secret out.
        Some(other) => secrets.mask(&other.message).into_owned(),
        None => format!("{}\n{WITHHELD}", failure.check.as_deref().unwrap_or(&failure.rule)),
    };
    Failure { message, ..failure }
}

/// The verdict on a case whose checks held before they were masked.
fn held(case: &Case, host: &HostProfile, masked: &Evidence) -> Verdict {
    let observations = plan::observations(case, host, &masked.bindings).unwrap_or_default();
    snapshot(case, host, &observations, &Captures::default(), masked).map_or_else(Verdict::from, Verdict::Held)
}
