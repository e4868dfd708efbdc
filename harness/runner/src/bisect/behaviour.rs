//! What one run of a case showed, and the respects in which two runs can differ.

use std::collections::BTreeSet;
use std::fmt;

use crate::results::{CaseResult, Outcome};

#[derive(Clone, Debug, PartialEq)]
pub struct Behaviour {
    pub outcome: Outcome,
    pub output: Option<String>,
    pub failed_checks: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Aspect {
    #[strum(to_string = "outcome")]
    Outcome,
    #[strum(to_string = "pinned output")]
    Output,
    #[strum(to_string = "set of failed checks")]
    FailedChecks,
}

impl Behaviour {
    pub fn of(case: &CaseResult, version: &str) -> Self {
        Self {
            // Versions are compared with each other, so a golden plays no part.
            outcome: if case.checks_held() { Outcome::Pass } else { case.outcome },
            // Output that names the version would differ in every one.
            output: case.snapshot.as_ref().map(|output| output.replace(version, "")),
            failed_checks: case.failures.iter().map(|failure| failure.signature().to_string()).collect(),
        }
    }

    /// The weightiest respect in which the two differ.
    pub fn difference(&self, other: &Self) -> Option<Aspect> {
        [Aspect::Outcome, Aspect::Output, Aspect::FailedChecks].into_iter().find(|it| !self.agrees(other, *it))
    }

    pub fn agrees(&self, other: &Self, aspect: Aspect) -> bool {
        match aspect {
            Aspect::Outcome => self.outcome == other.outcome,
            Aspect::Output => self.output == other.output,
            Aspect::FailedChecks => self.failed_checks == other.failed_checks,
        }
    }
}

impl fmt::Display for Behaviour {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self.outcome {
            Outcome::Pass | Outcome::Changed => "passes",
            Outcome::Fail => "fails",
            Outcome::Skip => "is skipped",
            Outcome::Error => "ends in an error",
        })
    }
}
