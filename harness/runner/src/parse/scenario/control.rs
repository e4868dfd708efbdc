//! Controls: a check that something did not happen says nothing unless, with its one cause removed, it does happen.

use std::fmt;

use serde::Deserialize;
use serde_json::json;

use super::case::Case;
use super::step::{Observation, Step};
use crate::parse::check::{Checks, Count, MockCheck};
use crate::parse::key_path::{KeyPath, Mistake, require};

/// Something that a step expects not to happen.
#[derive(Clone, Debug, PartialEq)]
pub enum Absence {
    /// Of this mock.
    Start(String),
    /// Of any tool of this mock.
    Call(String),
    /// Of this tool to the model.
    Offer(String),
}

impl fmt::Display for Absence {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Start(mock) => write!(formatter, "`{mock}` is not started"),
            Self::Call(mock) => write!(formatter, "`{mock}` is not called"),
            Self::Offer(tool) => write!(formatter, "`{tool}` is not offered"),
        }
    }
}

impl Absence {
    fn all_in(table: &Checks) -> Vec<Self> {
        let of_mock = |(name, check): (&String, &MockCheck)| {
            if check.started == Some(false) || check.starts.is_some_and(Count::is_zero) {
                return Some(Self::Start(name.clone()));
            }
            check.called.as_ref().is_some_and(Vec::is_empty).then(|| Self::Call(name.clone()))
        };
        let hidden = table.model.iter().flat_map(|model| model.not_offered.iter().cloned());
        table.mock.iter().filter_map(of_mock).chain(hidden.map(Self::Offer)).collect()
    }

    /// Whether the table holds only if the thing does happen.
    fn is_contradicted_by(&self, table: &Checks) -> bool {
        let mut offered = table.model.iter().flat_map(|model| model.offered.iter());
        match self {
            Self::Start(mock) => {
                let is_of_mock = |tool: &String| tool.split_once('/').is_some_and(|(owner, _)| owner == mock);
                table.mock.get(mock).is_some_and(MockCheck::demands_contact) || offered.any(is_of_mock)
            }
            Self::Call(mock) => table.mock.get(mock).is_some_and(MockCheck::demands_a_call),
            Self::Offer(tool) => offered.any(|name| name == tool),
        }
    }

    fn opposite(&self) -> Checks {
        let written = match self {
            Self::Start(mock) => json!({ "mock": { mock: { "started": true } } }),
            Self::Call(mock) => {
                json!({ "event": { "from": mock, "match": { "received": { "message": { "method": "tools/call" } } } } })
            }
            Self::Offer(tool) => json!({ "model": { "offered": tool } }),
        };
        Checks::deserialize(written).expect("these are valid checks")
    }
}

/// The absences that no step of the case itself shows to be possible, each with its step.
pub fn uncontrolled_absences(case: &Case) -> Vec<(&Step, Absence)> {
    let tables = || case.steps.iter().flat_map(|step| step.observation.tables().map(move |(_, table)| (step, table)));
    let absences = tables().flat_map(|(step, table)| Absence::all_in(table).into_iter().map(move |it| (step, it)));
    absences.filter(|(_, absence)| !tables().any(|(_, table)| absence.is_contradicted_by(table))).collect()
}

/// Makes the control of `case` from the same file read with the control's variables. `stated` is its `control.expect`.
pub fn control_of(case: &Case, mut control: Case, stated: &[Checks]) -> Result<Option<Box<Case>>, Mistake> {
    let absences = uncontrolled_absences(case);
    if control.fingerprint == case.fingerprint {
        let cause = "the control's variables change nothing that is executed";
        return require(absences.is_empty(), &KeyPath::of("control"), cause).map(|()| None);
    }
    let stated = stated.iter().filter(|table| !table.checks_nothing()).cloned();
    let tables = stated.chain(absences.iter().map(|(_, absence)| absence.opposite()));
    let expect: Vec<Checks> = tables.map(|table| Checks { whole_run: true, ..table }).collect();
    if expect.is_empty() {
        return Ok(None);
    }
    for Step { observation, .. } in &mut control.steps {
        let Observation { until, capture, .. } = std::mem::take(observation);
        *observation = Observation { until, capture, ..Observation::default() };
    }
    Ok(Some(Box::new(Case { goal: Some(Observation { expect, ..Observation::default() }), ..control })))
}
