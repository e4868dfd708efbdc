//! Nothing passes on silence: a scenario is refused if its checks hold for a host that did nothing.

use super::checks::{Window, judge_journal};
use super::finding::Findings;
use super::{log, output, screen};
use crate::evidence::{Evidence, Output, Screen, StepEvidence};
use crate::parse::check::Checks;
use crate::parse::key_path::{KeyPath, Mistake, require};
use crate::parse::scenario::Case;

/// The least that a host must do to satisfy a table of checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Witness {
    Nothing,
    Output,
    /// A mock or the model must observe something, or a file must change.
    Observed,
}

/// Whether a host that does nothing at all keeps these checks.
pub fn holds_on_silence(table: &Checks) -> bool {
    witness(table, &silence()) == Witness::Nothing
}

fn silence() -> Evidence {
    Evidence { steps: vec![StepEvidence::default()], ..Evidence::default() }
}

/// Refuses a case unless one of its tables asks for at least this much.
pub fn require_witness(case: &Case, least: Witness) -> Result<(), Mistake> {
    let silence = silence();
    let tables = case.steps.iter().flat_map(|step| step.observation.tables());
    if let Some(goal) = case.control.as_ref().and_then(|control| control.goal.as_ref()) {
        let demands_something = goal.tables().any(|(_, table)| !holds_on_silence(table) || !table.file.is_empty());
        require(demands_something, &KeyPath::of("control"), "the control must check something that happens")?;
    }
    let strongest = tables.map(|(_, table)| witness(table, &silence)).max().unwrap_or(Witness::Nothing);
    let host = if strongest == Witness::Nothing { "does nothing" } else { "only prints the expected text" };
    let advice = "add a check of something that must happen, such as `expect.mock.NAME.started = true`";
    let cause = format!("no positive evidence: a host that {host} would pass; {advice}");
    require(strongest >= least, &KeyPath::of("step"), &cause)
}

fn witness(table: &Checks, silence: &Evidence) -> Witness {
    let (mut observed, mut printed, at) = (Findings::default(), Findings::default(), KeyPath::default());
    judge_journal(table, &at, Window { evidence: silence, step: 0, whole_run: false, is_polled: false }, &mut observed);
    output::judge(table, &at, &Output::default(), false, &mut printed);
    screen::judge_server_list(table, &at, "", &mut printed);
    screen::judge(table, &at, Some(&Screen::default()), &[], &mut printed);
    table.log.iter().for_each(|check| log::judge(check, &at, Some(&[]), "", &mut printed));
    let own = if !observed.hold() || table.file.iter().any(|file| file.changed == Some(true)) {
        Witness::Observed
    } else if printed.hold() {
        Witness::Nothing
    } else {
        Witness::Output
    };
    let weakest_alternative = table.any.iter().map(|alternative| witness(alternative, silence)).min();
    own.max(weakest_alternative.unwrap_or(Witness::Nothing))
}
