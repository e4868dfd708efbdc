//! Judging a case one step after another. `execute` does so to know whether to go on, and `verdict` to give the result.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::capture::Captures;
use super::checks::{expect_findings, given_findings, until_findings};
use super::finding::{Finding, Findings};
use super::revision::Revisions;
use crate::evidence::{Evidence, NotKept};
use crate::parse::scenario::{Case, Observation};
use crate::results::{Untested, Why};

/// What the steps so far leave to the next.
pub struct Progress<'a> {
    case: &'a Case,
    pub captures: Captures,
    /// The rules whose `given` did not hold. Their checks blame nobody from then on.
    pub without_basis: Vec<Untested>,
    /// The rules of other revisions that the host did not keep.
    pub unbinding_broken: BTreeSet<String>,
}

/// What came of one step's checks.
#[derive(Default)]
pub struct StepOutcome {
    /// The failed checks that count against the host, each naming one rule.
    pub blamed: Vec<Finding>,
    /// Why the whole case says nothing, if a `given` without a rule does not hold.
    pub not_reached: Option<String>,
    pub not_kept: Option<NotKept>,
    without_basis: Vec<Untested>,
    unbinding_broken: BTreeSet<String>,
    has_findings: bool,
}

impl StepOutcome {
    pub fn all_held(&self) -> bool {
        !self.has_findings
    }

    pub fn lets_the_case_go_on(&self) -> bool {
        self.blamed.is_empty() && self.not_reached.is_none() && self.not_kept.is_none()
    }
}

impl<'a> Progress<'a> {
    pub fn new(case: &'a Case) -> Self {
        Self { case, captures: Captures::default(), without_basis: Vec::new(), unbinding_broken: BTreeSet::new() }
    }

    /// Takes the step's captures. Returns its checks with all captured text in them, and the captures that failed.
    pub fn capture<'o>(
        &mut self,
        observation: &'o Observation,
        evidence: &Evidence,
        step: usize,
    ) -> Result<(Cow<'o, Observation>, Findings), String> {
        let of_captures = self.captures.take(observation, evidence, step)?;
        Ok((self.captures.fill(observation)?, of_captures))
    }

    /// Judges the step's `given`, and then its `until`, captures and `expect`.
    pub fn assess(
        &self,
        observation: &Observation,
        of_captures: Findings,
        evidence: &Evidence,
        step: usize,
        revisions: impl FnOnce() -> Revisions,
    ) -> StepOutcome {
        let given = given_findings(observation, evidence, step);
        let mut findings = until_findings(observation, evidence, step);
        findings.append(of_captures);
        findings.append(expect_findings(observation, evidence, step));
        if given.hold() && findings.hold() {
            return StepOutcome::default();
        }
        let mut outcome = StepOutcome {
            has_findings: true,
            not_kept: given.not_kept.or(findings.not_kept),
            ..StepOutcome::default()
        };
        for finding in &given.all {
            let message = format!("the case did not get there: {}\n{}", finding.name(step), finding.details());
            match &finding.rule {
                Some(rule) => outcome.without_basis.push(Untested::new(rule, Why::NotReached, message)),
                None => drop(outcome.not_reached.get_or_insert(message)),
            }
        }
        if outcome.not_reached.is_none() {
            self.blame(findings.all, &revisions(), &mut outcome);
        }
        outcome
    }

    fn blame(&self, findings: Vec<Finding>, revisions: &Revisions, outcome: &mut StepOutcome) {
        // The runner's own cases cite no rule.
        let all_subjects = if self.case.subjects().is_empty() { &[String::new()][..] } else { self.case.subjects() };
        for finding in findings {
            for rule in if finding.rule.is_some() { finding.rule.as_slice() } else { all_subjects } {
                if self.without_basis.iter().chain(&outcome.without_basis).any(|untested| untested.rule == *rule) {
                    continue;
                }
                if revisions.bind(self.case, rule) {
                    outcome.blamed.push(Finding { rule: Some(rule.clone()), ..finding.clone() });
                } else {
                    outcome.unbinding_broken.insert(rule.clone());
                }
            }
        }
    }

    /// Moves on to the next step.
    pub fn accept(&mut self, outcome: &StepOutcome) {
        self.without_basis.extend(outcome.without_basis.iter().cloned());
        self.unbinding_broken.extend(outcome.unbinding_broken.iter().cloned());
    }
}
