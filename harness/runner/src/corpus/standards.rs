//! What a scenario must satisfy for its verdict to be trusted. More is asked of the bundled ones than of a user's own.

use crate::judge::{Witness, require_witness};
use crate::parse::key_path::{KeyPath, Mistake, require};
use crate::parse::rulebook::Rulebook;
use crate::parse::scenario::{Case, uncontrolled_absences};
use crate::results::Level;

pub fn check(case: &Case, is_probe: bool, is_bundled: bool, rulebook: &Rulebook) -> Result<(), Mistake> {
    if is_probe {
        require(case.rules.is_empty(), &KeyPath::of("rules"), "a probe has `measures` in place of `rules`")?;
        require(case.is_probe(), &KeyPath::of("measures"), "name at least one capability in `measures`")?;
        require_separate_checks(case, rulebook)?;
    } else {
        require(!case.is_probe(), &KeyPath::of("measures"), "a probe's file is named NAME.probe.toml")?;
        require(!case.rules.is_empty(), &KeyPath::of("rules"), "name at least one rule in `rules`")?;
    }
    require_witness(case, if is_bundled { Witness::Observed } else { Witness::Output })?;
    if is_bundled {
        require_control(case)?;
        require_separate_checks(case, rulebook)?;
        require_measured_needs(case, rulebook)?;
    }
    Ok(())
}

fn require_control(case: &Case) -> Result<(), Mistake> {
    match uncontrolled_absences(case).first().filter(|_| case.control.is_none()) {
        Some((step, absence)) => Err((step.origin.clone(), format!("the check that {absence} needs a `[control]`"))),
        None => Ok(()),
    }
}

/// One fault must count once, so each check is about one rule, and each rule has a check.
fn require_separate_checks(case: &Case, rulebook: &Rulebook) -> Result<(), Mistake> {
    if case.subjects().len() < 2 {
        return Ok(());
    }
    let (list, key) = if case.is_probe() { ("measures", "capability") } else { ("rules", "rule") };
    for step in &case.steps {
        for (at, table) in step.observation.tables().filter(|(_, table)| !table.checks_nothing()) {
            let cause = format!("there are several `{list}`, so this table must name its `{key}`");
            require(table.subject().is_some(), &step.origin.join(&at), &cause)?;
        }
    }
    let checked = case.subjects_of(&case.steps);
    for (index, subject) in case.subjects().iter().enumerate() {
        let is_checked = checked.contains(subject) || rulebook.is_checked_in_every_case(subject) || case.has_golden();
        require(is_checked, &KeyPath::of(list).index(index), &format!("no table checks `{subject}`"))?;
    }
    Ok(())
}

/// An adapter that declares less must not be spared a MUST or a SHOULD.
fn require_measured_needs(case: &Case, rulebook: &Rulebook) -> Result<(), Mistake> {
    let mut levels = case.rules.iter().filter_map(|id| rulebook.rules.get(id)).map(|rule| rule.level);
    let is_normative = case.is_probe() || levels.any(|level| matches!(level, Level::Must | Level::Should));
    let promise = case.needs.iter().position(|need| !rulebook.is_measured(need));
    match promise.filter(|_| is_normative) {
        Some(index) => {
            let cause = "a probe, or a scenario with a MUST or SHOULD, may need only capabilities; this is a feature";
            Err((KeyPath::of("needs").index(index), cause.to_owned()))
        }
        None => Ok(()),
    }
}
