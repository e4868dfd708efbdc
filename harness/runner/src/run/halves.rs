//! Judging the part of a case that a host can be put through, when its adapter has no way to list servers.

use std::borrow::Cow;

use crate::judge::{Witness, require_witness};
use crate::parse::adapter::CommandName;
use crate::parse::scenario::{Case, HostCommand, Intent, Observation, Step, uncontrolled_absences};
use crate::plan::{self, HostProfile, SkipReason};
use crate::results::Untested;

/// The case without its `inventory` steps if the host needs that and the rest still tests something, with the rules
/// that lose checks. Otherwise the case as it is.
pub fn runnable_part<'a>(case: &'a Case, host: &HostProfile) -> (Cow<'a, Case>, Vec<Untested>) {
    let mut listings = case.steps.iter().filter(|step| is_inventory(step));
    let has_inventory = listings.all(|step| plan::lists_servers(case, step, &host.adapter));
    let part = if has_inventory { None } else { without_inventory(case) };
    let Some(part) = part.filter(|part| still_tests_something(part, case)) else {
        return (Cow::Borrowed(case), Vec::new());
    };
    let reason = [SkipReason::AdapterLacks(format!("command.{}", CommandName::Inventory))];
    let lost_checks = |rule: &&String| checks_of(rule, &part) < checks_of(rule, case);
    let untested = |rule: &String| Untested { partly: checks_of(rule, &part) > 0, ..plan::untested(rule, &reason) };
    let untested = case.subjects().iter().filter(lost_checks).map(untested).collect();
    (Cow::Owned(part), untested)
}

fn is_inventory(step: &Step) -> bool {
    matches!(step.intent, Intent::Start(HostCommand::Inventory, _))
}

/// An empty step stands in for each that is left out, so that the others keep their numbers.
fn without_inventory(case: &Case) -> Option<Case> {
    let first = case.steps.iter().position(is_inventory)?;
    let is_built_on = |step: &Step| step.intent.background().is_some() || !step.observation.capture.is_empty();
    if case.steps.iter().any(|step| is_inventory(step) && is_built_on(step)) {
        return None;
    }
    let loses_golden = case.steps.iter().any(|step| is_inventory(step) && step.observation.is_pinned());
    let mut part = case.clone();
    for (index, step) in part.steps.iter_mut().enumerate() {
        if is_inventory(step) {
            (step.intent, step.observation) = (Intent::Wait, Observation::default());
        }
        // A table of the whole run may count on what the listing did. An empty one keeps its place.
        for table in step.observation.expect.iter_mut().filter(|table| index > first && table.whole_run) {
            *table = Default::default();
        }
        if loses_golden {
            (step.observation.golden, step.observation.golden_files) = Default::default();
        }
    }
    if let Some(control) = &mut part.control {
        **control = without_inventory(control)?;
    }
    Some(part)
}

fn still_tests_something(part: &Case, whole: &Case) -> bool {
    let of_whole = uncontrolled_absences(whole);
    let keeps_controls =
        uncontrolled_absences(part).iter().all(|(_, it)| of_whole.iter().any(|(_, other)| other == it));
    keeps_controls && require_witness(part, Witness::Observed).is_ok()
}

fn checks_of(rule: &str, case: &Case) -> usize {
    let tables = case.steps.iter().flat_map(|step| step.observation.tables()).map(|(_, table)| table);
    tables.filter(|table| !table.checks_nothing() && table.subject().is_none_or(|subject| subject == rule)).count()
}
