//! One way in which a case failed.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "StoredFailure")]
pub struct Failure {
    pub rule: String,
    pub kind: FailureKind,
    /// The failed check's stable name, such as `step 1: expect.exit`. For the other kinds the step, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// The check, what it expected and what was seen.
    pub message: String,
    /// The check's line in the scenario's file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The entries of the case's timeline that the failure is about, as indexes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub moments: Vec<usize>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum FailureKind {
    /// One of the scenario's checks does not hold.
    Check,
    /// The host broke a rule that is checked in every case.
    Always,
    /// A signal ended the host.
    Crash,
    /// The host did not finish in time.
    Hang,
    /// The host printed or sent more than the limit.
    Flood,
    /// The host wrecked its sandbox or killed its parent.
    Damage,
    /// Something that the case builds on does not work even with a well-behaved server, such as the handshake.
    Precondition,
}

/// What makes two failures of one case the same, whatever was seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signature<'a> {
    pub kind: FailureKind,
    pub check: Option<&'a str>,
    pub rule: &'a str,
}

/// One way in which a case failed, and one rule that it blames.
#[derive(Deserialize, JsonSchema)]
struct StoredFailure {
    rule: String,
    /// Where it is missing, it and `check` are read from the message.
    kind: Option<FailureKind>,
    /// The failed check's stable name, such as `step 1: expect.exit`. For the other kinds the step, if there is one.
    check: Option<String>,
    /// The check, what it expected and what was seen.
    message: String,
    /// The check's line in the scenario's file.
    line: Option<usize>,
    /// The entries of the case's timeline that the failure is about, as indexes.
    #[serde(default)]
    moments: Vec<usize>,
}

/// How the messages of results without `kind` begin, after the step.
const FAULTS: [(&str, FailureKind); 6] = [
    ("the host crashed", FailureKind::Crash),
    ("the host did not finish", FailureKind::Hang),
    ("the host sent more than", FailureKind::Flood),
    ("the host printed more than", FailureKind::Flood),
    ("the host damaged its sandbox", FailureKind::Damage),
    ("the host killed its parent", FailureKind::Damage),
];

impl Failure {
    /// Takes the kind and the check from the message's first line.
    pub fn from_message(rule: String, message: String, line: Option<usize>) -> Self {
        let headline = message.lines().next().unwrap_or_default();
        let (kind, check) = match headline.split_once(": ") {
            _ if headline.starts_with("a malformed message to ") => (FailureKind::Always, None),
            Some((step, rest)) if step.starts_with("step ") => {
                let fault = FAULTS.iter().find(|(start, _)| rest.starts_with(start));
                fault.map_or((FailureKind::Check, Some(headline)), |(_, kind)| (*kind, Some(step)))
            }
            _ => (FailureKind::Check, None),
        };
        Self { rule, kind, check: check.map(str::to_owned), line, moments: Vec::new(), message }
    }

    pub fn signature(&self) -> Signature<'_> {
        Signature { kind: self.kind, check: self.check.as_deref(), rule: &self.rule }
    }
}

impl From<StoredFailure> for Failure {
    fn from(StoredFailure { rule, kind, check, message, line, moments }: StoredFailure) -> Self {
        match kind {
            Some(kind) => Self { rule, kind, check, message, line, moments },
            None => Self::from_message(rule, message, line),
        }
    }
}

impl fmt::Display for Signature<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.kind, self.check) {
            (FailureKind::Check, Some(check)) => write!(f, "`{check}` of {}", self.rule),
            (FailureKind::Check | FailureKind::Always, _) => f.write_str(self.rule),
            (kind, Some(step)) => write!(f, "{kind} in {step}"),
            (kind, None) => write!(f, "{kind}"),
        }
    }
}
