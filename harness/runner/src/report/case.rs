//! What every report says about one case.

use indexmap::IndexMap;
use serde::Serialize;

use crate::results::{CaseResult, Failure, Outcome};

/// An outcome, with baselined failures set apart. Ordered from the least to the most alarming.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Skip,
    Pass,
    Changed,
    Known,
    Fail,
    Error,
}

impl Status {
    pub fn of(case: &CaseResult) -> Self {
        match case.outcome {
            Outcome::Pass => Self::Pass,
            Outcome::Fail if case.baselined => Self::Known,
            Outcome::Fail => Self::Fail,
            Outcome::Changed => Self::Changed,
            Outcome::Skip => Self::Skip,
            Outcome::Error => Self::Error,
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Skip => "skip",
            Self::Pass => "pass",
            Self::Changed => "CHANGED",
            Self::Known => "known",
            Self::Fail => "FAIL",
            Self::Error => "ERROR",
        }
    }
}

/// One failed check, however many rules it blames.
#[derive(Serialize)]
pub struct FailedCheck<'a> {
    pub line: Option<usize>,
    pub message: &'a str,
    pub rules: Vec<&'a str>,
    /// The entries of the timeline that it is about.
    pub moments: &'a [usize],
}

pub fn failed_checks(case: &CaseResult) -> Vec<FailedCheck<'_>> {
    let mut checks = IndexMap::new();
    for Failure { rule, message, line, moments, .. } in &case.failures {
        let check = || FailedCheck { line: *line, message, rules: Vec::new(), moments };
        checks.entry((line, message)).or_insert_with(check).rules.push(rule);
    }
    checks.into_values().collect()
}

/// Why a case did not simply pass, in the fewest words that the results hold.
pub fn cause(case: &CaseResult) -> &str {
    let reason = case.reason.as_deref().unwrap_or_default();
    match Status::of(case) {
        Status::Pass => "",
        Status::Changed if case.golden.is_none() => "there is no golden yet",
        Status::Changed => "the output differs from the golden",
        Status::Fail => case.failures.first().map_or(reason, |failure| &failure.message),
        Status::Skip | Status::Known | Status::Error => reason,
    }
}

/// The first two folders of a scenario's id, such as `portable/tools`.
pub fn area(scenario: &str) -> &str {
    let path = scenario.split_once('@').map_or(scenario, |(path, _)| path);
    path.match_indices('/').take(2).last().map_or("(top level)", |(end, _)| &path[..end])
}
