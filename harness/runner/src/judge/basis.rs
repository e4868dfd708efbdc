//! Whether a case whose checks held tested anything: its triggers must have fired, and its control must have worked.

use hostcheck_mocks::Event;

use super::checks::expect_findings;
use crate::evidence::{Evidence, Observed, UnmetTrigger};
use crate::parse::scenario::{Case, Observation};

/// Says which scripted behaviour never reached the host, if one did not.
pub fn missed_trigger(case: &Case, evidence: &Evidence) -> Option<String> {
    let skipped = |observed: &Observed| {
        let (mock, Event::Skipped { reason, .. }) = (&observed.entry.source, observed.event()) else { return None };
        let is_required = case.mocks.get(mock)?.script.requires_skippable_actions();
        is_required.then(|| format!("the mock `{mock}` had to leave out an action: {reason}"))
    };
    let unmet =
        |UnmetTrigger { mock, on }: &UnmetTrigger| format!("the rule of the mock `{mock}` on `{on}` never acted");
    let cause = evidence.unmet_triggers.first().map(unmet).or_else(|| evidence.events.iter().find_map(skipped))?;
    Some(format!("the host never met what the case is about: {cause}"))
}

/// Says what did not happen in a control, if its goal was missed.
pub fn missed_goal(goal: &Observation, evidence: &Evidence) -> Option<String> {
    let findings = expect_findings(goal, evidence, evidence.steps.len().checked_sub(1)?);
    let details = findings.all.first().map(|finding| {
        let dotted = finding.at.dotted();
        format!("\n{}\n{}", dotted.split_once('.').map_or(&*dotted, |(_, check)| check), finding.details())
    });
    let cause = "the control failed: with the cause removed, the host still does not do it, so the case shows nothing";
    (!findings.hold()).then(|| format!("{cause}{}", details.unwrap_or_default()))
}
