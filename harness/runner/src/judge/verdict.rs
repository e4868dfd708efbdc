//! From a case and its evidence to a verdict.

use hostcheck_mocks::Event;

use super::capture::Captures;
use super::checks::{step_findings, until_findings};
use super::finding::{Finding, Findings};
use super::redact::Redactor;
use super::snapshot::snapshot;
use crate::evidence::{Evidence, Fault, NotKept, Observed, Stop};
use crate::parse::key_path::KeyPath;
use crate::parse::scenario::Case;
use crate::plan::{self, HostProfile, NoPlan};
use crate::results::{Failure, FailureKind};
use crate::text::abridged;

/// The rule that a host breaks by sending a malformed message, in any scenario.
const WELL_FORMED: &str = "mcp.rpc.well-formed";

pub enum Verdict {
    /// All checks held. With what the case pins, if anything.
    Held(Option<String>),
    /// The `moments` of each failure count events here. The timeline's own places go in once that is made.
    Failed(Vec<Failure>),
    Skipped(String),
    /// The runner could not do its work.
    Error(String),
    /// The evidence cannot answer what the case now asks. It says why.
    MustRunAgain(String),
    Interrupted,
}

impl From<NotKept> for Verdict {
    fn from(NotKept(what): NotKept) -> Self {
        Self::MustRunAgain(format!("the evidence does not hold {what}"))
    }
}

pub fn judge(case: &Case, host: &HostProfile, evidence: &Evidence) -> Verdict {
    let fault = match &evidence.stop {
        Some(Stop::Skipped(reason)) => return Verdict::Skipped(reason.clone()),
        Some(Stop::Error(cause)) => return Verdict::Error(cause.clone()),
        Some(Stop::Interrupted) => return Verdict::Interrupted,
        Some(Stop::Fault(fault)) => Some(fault),
        None => None,
    };
    let malformed = evidence.events.iter().find_map(malformed);
    let mut failures = match (judge_steps(case, host, evidence, fault), &malformed) {
        (Ok(Verdict::Failed(failures)), _) => failures,
        (Ok(Verdict::Held(_)), Some(_)) => Vec::new(),
        (Ok(verdict) | Err(verdict), _) => return verdict,
    };
    failures.extend(malformed);
    let redactor = Redactor::new(case, &evidence.bindings);
    failures.iter_mut().for_each(|failure| failure.message = redactor.places(&failure.message));
    Verdict::Failed(failures)
}

/// Stops at the first step that fails. The error is a verdict that says nothing about the host.
fn judge_steps(
    case: &Case,
    host: &HostProfile,
    evidence: &Evidence,
    fault: Option<&Fault>,
) -> Result<Verdict, Verdict> {
    let mut observations = plan::observations(case, host, &evidence.bindings).map_err(|no_plan| match no_plan {
        NoPlan::Skip(reasons) => Verdict::Skipped(plan::in_words(&reasons)),
        NoPlan::Error(cause) => Verdict::MustRunAgain(cause),
    })?;
    let mut captures = Captures::default();
    for (step, observation) in observations.iter_mut().enumerate() {
        let Some(recorded) = evidence.steps.get(step) else {
            return Err(Verdict::MustRunAgain(format!("the run stopped after step {step}, where a check failed then")));
        };
        // A step that the host cut short has only got as far as its `until`.
        let fault = fault.filter(|_| step + 1 == evidence.steps.len());
        let of_captures = match fault {
            Some(_) => Findings::default(),
            None => captures.take(observation, evidence, step).map_err(Verdict::Error)?,
        };
        *observation = captures.fill(observation).map_err(Verdict::Error)?.into_owned();
        let findings = match fault {
            Some(_) => until_findings(observation, evidence, step),
            None => step_findings(observation, of_captures, evidence, step),
        };
        if let Some(missing) = findings.not_kept {
            return Err(missing.into());
        }
        if !findings.hold() && recorded.ended_early {
            let cause = format!("a check of step {} fails, but its servers were not given time to stop", step + 1);
            return Err(Verdict::MustRunAgain(cause));
        }
        if fault.is_some() || !findings.hold() {
            return Ok(Verdict::Failed(failures(case, step, fault, &findings.all)));
        }
    }
    Ok(Verdict::Held(snapshot(case, host, &observations, &captures, evidence)?))
}

/// One for each rule that the fault or a finding blames.
fn failures(case: &Case, step: usize, fault: Option<&Fault>, findings: &[Finding]) -> Vec<Failure> {
    let tree = case.source.tree().ok();
    let line_of =
        |at: &KeyPath| Some(case.source.line_of(case.steps[step].origin.join(at).span_in(tree.as_ref()?).start));
    // The runner's own cases cite no rule.
    let all_rules = if case.rules.is_empty() { &[String::new()][..] } else { &case.rules };
    let blaming = |rules: &[String], failure: Failure| -> Vec<Failure> {
        rules.iter().map(|rule| Failure { rule: rule.clone(), ..failure.clone() }).collect()
    };
    let (step_name, mut failures) = (format!("step {}", step + 1), Vec::new());
    if let Some(Fault { kind, message }) = fault {
        let (message, check) = (format!("{step_name}: {message}"), Some(step_name.clone()));
        let line = line_of(&KeyPath::default());
        failures.extend(blaming(
            all_rules,
            Failure { rule: String::new(), kind: *kind, check, message, line, moments: Vec::new() },
        ));
    }
    for Finding { at, rule, expected, seen, events } in findings {
        let check = format!("{step_name}: {}", at.dotted().replacen("expect[0]", "expect", 1));
        let failure = Failure {
            rule: String::new(),
            kind: FailureKind::Check,
            message: format!("{check}\nexpected: {expected}\n    seen: {seen}"),
            check: Some(check),
            line: line_of(at),
            moments: events.clone(),
        };
        failures.extend(blaming(if rule.is_some() { rule.as_slice() } else { all_rules }, failure));
    }
    failures
}

fn malformed(observed: &Observed) -> Option<Failure> {
    let Event::Malformed { problem, text } = observed.event() else { return None };
    let mock = &observed.entry.source;
    Some(Failure {
        rule: WELL_FORMED.to_owned(),
        kind: FailureKind::Always,
        check: None,
        message: format!("a malformed message to `{mock}`: {problem}\n    seen: {}", abridged(text, 2000)),
        line: None,
        moments: vec![observed.index],
    })
}
