//! From a case and its evidence to a verdict.

use super::basis::{missed_goal, missed_trigger};
use super::finding::{Finding, Findings};
use super::invariants;
use super::progress::{Progress, StepOutcome};
use super::redact::Redactor;
use super::revision::Revisions;
use super::snapshot::snapshot;
use crate::evidence::{Evidence, Fault, NotKept, Stop};
use crate::parse::key_path::KeyPath;
use crate::parse::scenario::{Case, Observation};
use crate::plan::{self, HostProfile, NoPlan};
use crate::results::{Failure, FailureKind, Untested, Why};
use crate::text::framed;

#[derive(Clone)]
pub enum Verdict {
    /// All checks held. With what the case pins, if anything.
    Held(Option<String>),
    /// The `moments` of each failure count events here. The timeline's own places go in once that is made.
    Failed(Vec<Failure>),
    /// The case did not run, or it ran and tested none of its rules.
    Skipped(String),
    /// The runner could not do its work.
    Error(String),
    /// The evidence cannot answer what the case now asks. It says why.
    MustRunAgain(String),
    Interrupted,
}

/// A verdict, and the cited rules that it does not cover.
#[derive(Clone)]
pub struct Assessment {
    pub verdict: Verdict,
    pub untested: Vec<Untested>,
}

impl From<Verdict> for Assessment {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, untested: Vec::new() }
    }
}

impl From<NotKept> for Verdict {
    fn from(NotKept(what): NotKept) -> Self {
        Self::MustRunAgain(format!("the evidence does not hold {what}"))
    }
}

impl From<NoPlan> for Verdict {
    fn from(no_plan: NoPlan) -> Self {
        match no_plan {
            NoPlan::Skip(reasons) => Self::Skipped(plan::in_words(&reasons)),
            NoPlan::Error(cause) => Self::MustRunAgain(cause),
        }
    }
}

impl Assessment {
    /// Notes that the case says nothing about those of its rules that have no entry yet.
    pub fn leave_untested(&mut self, case: &Case, why: Why, message: &str) {
        self.untested.retain(|untested| !untested.partly);
        for rule in case.subjects() {
            if !self.untested.iter().any(|untested| untested.rule == *rule) {
                self.untested.push(Untested::new(rule, why, message));
            }
        }
    }
}

/// `revisions` are those that the host spoke.
pub fn judge(case: &Case, host: &HostProfile, evidence: &Evidence, revisions: &Revisions) -> Assessment {
    let fault = match &evidence.stop {
        Some(Stop::Skipped(reason)) => return Verdict::Skipped(reason.clone()).into(),
        Some(Stop::Error(cause)) => return Verdict::Error(cause.clone()).into(),
        Some(Stop::Interrupted) => return Verdict::Interrupted.into(),
        Some(Stop::Fault(fault)) => Some(fault),
        Some(Stop::GoalMet) | None => None,
    };
    let mut judge = Judge { case, host, evidence, revisions, progress: Progress::new(case) };
    let judged = if case.goal.is_some() { judge.control() } else { judge.steps(fault) };
    let mut assessment = match judged {
        Ok(verdict) if case.goal.is_none() => judge.complete(verdict),
        Ok(verdict) | Err(verdict) => verdict.into(),
    };
    hide_places(&mut assessment, &Redactor::new(case, &evidence.bindings));
    assessment
}

/// An error of its methods is a verdict that says nothing about the host.
struct Judge<'a> {
    case: &'a Case,
    host: &'a HostProfile,
    evidence: &'a Evidence,
    revisions: &'a Revisions,
    progress: Progress<'a>,
}

impl Judge<'_> {
    fn control(&self) -> Result<Verdict, Verdict> {
        let goal = plan::goal(self.case, self.host, &self.evidence.bindings)?;
        match missed_goal(&goal, self.evidence) {
            None => Ok(Verdict::Held(None)),
            Some(_) if matches!(self.evidence.stop, Some(Stop::GoalMet)) => {
                Err(Verdict::MustRunAgain("its control ended before what it now has to show".to_owned()))
            }
            Some(cause) => Ok(Verdict::Skipped(cause)),
        }
    }

    /// Stops at the first step that fails.
    fn steps(&mut self, fault: Option<&Fault>) -> Result<Verdict, Verdict> {
        let Self { case, host, evidence, .. } = *self;
        let mut observations = plan::observations(case, host, &evidence.bindings)?;
        for (step, observation) in observations.iter_mut().enumerate() {
            if step == evidence.steps.len() {
                return self.stopped_before(step);
            }
            let fault = fault.filter(|_| step + 1 == evidence.steps.len());
            let outcome = self.step(observation, step, fault.is_some())?;
            self.progress.accept(&outcome);
            // A host that waits for something that never came is not at fault, unlike one that crashes.
            if let Some(cause) = outcome.not_reached.filter(|_| fault.is_none_or(|it| it.kind == FailureKind::Hang)) {
                return Ok(Verdict::Skipped(cause));
            }
            let mut failures = fault.map(|fault| self.fault_failures(fault, step)).unwrap_or_default();
            failures.extend(outcome.blamed.iter().map(|finding| self.check_failure(finding, step)));
            if !failures.is_empty() {
                return Ok(Verdict::Failed(failures));
            }
            if let Some(Fault { message, .. }) = fault.filter(|_| !case.is_probe()) {
                return Ok(Verdict::Skipped(format!("step {}: {message}", step + 1)));
            }
        }
        match missed_trigger(case, evidence) {
            Some(cause) => Ok(Verdict::Skipped(cause)),
            None => Ok(Verdict::Held(snapshot(case, host, &observations, &self.progress.captures, evidence)?)),
        }
    }

    /// Leaves the captured text in `observation`.
    fn step(
        &mut self,
        observation: &mut Observation,
        step: usize,
        was_cut_short: bool,
    ) -> Result<StepOutcome, Verdict> {
        // A step that the host cut short has only got as far as its `until`. A probe takes what there is.
        if was_cut_short && !self.case.is_probe() {
            (observation.capture, observation.expect) = Default::default();
        }
        let (filled, of_captures): (_, Findings) =
            self.progress.capture(observation, self.evidence, step).map_err(Verdict::Error)?;
        *observation = filled.into_owned();
        let mut outcome =
            self.progress.assess(observation, of_captures, self.evidence, step, || self.revisions.clone());
        if let Some(missing) = outcome.not_kept.take() {
            return Err(missing.into());
        }
        if !outcome.all_held() && self.evidence.steps[step].ended_early {
            let cause = format!("a check of step {} fails, but its servers were not given time to stop", step + 1);
            return Err(Verdict::MustRunAgain(cause));
        }
        Ok(outcome)
    }

    /// The execution ended after a step that is not held against the host now.
    fn stopped_before(&self, step: usize) -> Result<Verdict, Verdict> {
        let was_cut_short = self.evidence.stop.is_some();
        if self.progress.unbinding_broken.is_empty() && !was_cut_short {
            return Err(Verdict::MustRunAgain(format!("the run stopped after step {step}, where a check failed then")));
        }
        Ok(Verdict::Skipped(format!("the case could not go on after step {step}")))
    }

    /// A crash or a hang blames the rules of its step.
    fn fault_failures(&self, Fault { kind, message }: &Fault, step: usize) -> Vec<Failure> {
        let case = self.case;
        let mut rules = case.subjects_of([&case.steps[step]]);
        if rules.is_empty() {
            rules = if case.subjects().is_empty() { vec![String::new()] } else { case.subjects().to_vec() };
        }
        // What a probe saw before the fault still stands.
        rules.retain(|rule| !case.is_probe() && (*kind != FailureKind::Hang || self.counts(rule)));
        let check = format!("step {}", step + 1);
        let screen = self.evidence.steps[step].screen.as_ref().map(|screen| framed(&screen.text)).unwrap_or_default();
        let failure = |rule| Failure {
            rule,
            kind: *kind,
            message: format!("{check}: {message}{screen}"),
            check: Some(check.clone()),
            line: self.line_of(step, &KeyPath::default()),
            moments: Vec::new(),
        };
        rules.into_iter().map(failure).collect()
    }

    fn counts(&self, rule: &str) -> bool {
        self.revisions.bind(self.case, rule) && self.progress.without_basis.iter().all(|it| it.rule != rule)
    }

    fn check_failure(&self, finding: &Finding, step: usize) -> Failure {
        let check = finding.name(step);
        Failure {
            rule: finding.rule.clone().unwrap_or_default(),
            kind: FailureKind::Check,
            message: format!("{check}\n{}", finding.details()),
            check: Some(check),
            line: self.line_of(step, &finding.at),
            moments: finding.events.clone(),
        }
    }

    fn line_of(&self, step: usize, at: &KeyPath) -> Option<usize> {
        let source = &self.case.source;
        Some(source.line_of(self.case.steps[step].origin.join(at).span_in(&source.tree().ok()?).start))
    }

    /// Adds the rules that were not tested, and the failures of those that are checked in every case.
    fn complete(self, verdict: Verdict) -> Assessment {
        let untested = self.untested(&verdict);
        let mut assessment = Assessment { verdict, untested };
        match assessment.verdict.clone() {
            Verdict::Skipped(cause) => assessment.leave_untested(self.case, Why::NotReached, &cause),
            Verdict::Held(_)
                if !assessment.untested.is_empty() && assessment.untested.len() == self.case.subjects().len() =>
            {
                assessment.verdict = Verdict::Skipped(assessment.untested[0].message.clone());
            }
            _ => {}
        }
        let mut broken = invariants::failures(self.case, self.host, self.evidence, self.revisions);
        if !broken.is_empty() && !self.case.is_probe() {
            if let Verdict::Failed(own) = assessment.verdict {
                // The rule's own scenario has told of the same fault already.
                broken.retain(|failure| {
                    own.iter().all(|other| other.rule != failure.rule || other.kind != FailureKind::Check)
                });
                broken.splice(0..0, own);
            }
            assessment.verdict = Verdict::Failed(broken);
        }
        if let Verdict::Failed(failures) = &assessment.verdict {
            assessment.untested.retain(|untested| failures.iter().all(|failure| failure.rule != untested.rule));
        }
        assessment
    }

    fn untested(&self, verdict: &Verdict) -> Vec<Untested> {
        let spoken = Vec::from_iter(self.revisions.0.iter().copied()).join(" and ");
        let of_rule = |rule: &String| {
            let without_basis = self.progress.without_basis.iter().find(|untested| untested.rule == *rule);
            if self.revisions.bind(self.case, rule) {
                return without_basis.cloned();
            }
            let is_broken = self.progress.unbinding_broken.contains(rule);
            let is_known = is_broken || (matches!(verdict, Verdict::Held(_)) && without_basis.is_none());
            let message = format!("`{rule}` does not bind in revision {spoken}, which the host spoke");
            Some(Untested { held: is_known.then_some(!is_broken), ..Untested::new(rule, Why::OtherRevision, message) })
        };
        self.case.subjects().iter().filter_map(of_rule).collect()
    }
}

/// Sandbox paths and ports differ from run to run, so messages show placeholders for them.
fn hide_places(Assessment { verdict, untested }: &mut Assessment, redactor: &Redactor) {
    let mut messages: Vec<&mut String> = untested.iter_mut().map(|untested| &mut untested.message).collect();
    match verdict {
        Verdict::Failed(failures) => messages.extend(failures.iter_mut().map(|failure| &mut failure.message)),
        Verdict::Skipped(reason) => messages.push(reason),
        _ => {}
    }
    messages.into_iter().for_each(|message| *message = redactor.places(message));
}
