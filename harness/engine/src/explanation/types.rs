//! The result, which `--json` prints as it is. No text in it holds a configured value.

use serde::Serialize;

#[derive(Debug, Default, Serialize)]
pub struct Explanation {
    /// The files that the host consults, in order, and then those that it passes over.
    pub files: Vec<FileReport>,
    /// One for each entry in each file.
    pub servers: Vec<ServerReport>,
}

#[derive(Debug, Serialize)]
pub struct FileReport {
    pub file: String,
    pub state: FileState,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FileState {
    Read,
    Missing,
    Invalid,
    /// It exists and looks as if it configured servers, but the host does not read it.
    Ignored,
}

#[derive(Debug, Serialize)]
pub struct ServerReport {
    pub name: String,
    pub file: String,
    pub line: Option<usize>,
    #[serde(flatten)]
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    /// For an entry that is merged with others, where each field of the result came from.
    pub fields: Vec<FieldOrigin>,
    /// The keys that lead to the entry in its file.
    #[serde(skip)]
    pub(super) keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Verdict {
    pub fate: Fate,
    pub reason: String,
    /// The id of a rule that `hostcheck rules` lists.
    pub rule: &'static str,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Fate {
    Loads,
    Shadowed,
    Invalid,
    Disabled,
    Unapproved,
    Ignored,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub line: Option<usize>,
    pub message: String,
    pub rule: &'static str,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FindingKind {
    Error,
    Warning,
    /// The real host does something else than the engine here.
    Departure,
    /// The host drops this when it saves the file.
    Loss,
}

#[derive(Debug, Serialize)]
pub struct FieldOrigin {
    pub field: String,
    pub file: String,
    pub line: Option<usize>,
}

impl Explanation {
    pub fn has_invalid(&self) -> bool {
        self.files.iter().any(|file| file.state == FileState::Invalid)
            || self.servers.iter().any(|server| server.verdict.fate == Fate::Invalid)
    }
}

impl Verdict {
    pub(crate) fn new(fate: Fate, reason: impl Into<String>, rule: &'static str) -> Self {
        Self { fate, reason: reason.into(), rule, fix: None }
    }

    pub(crate) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }

    /// `invalid`, for all the errors among `findings`, if there are any.
    pub(crate) fn of_errors(findings: &[Finding]) -> Option<Self> {
        let errors: Vec<_> = findings.iter().filter(|finding| finding.kind == FindingKind::Error).collect();
        let first = errors.first()?;
        let reason = errors.iter().map(|error| error.message.as_str()).collect::<Vec<_>>().join("; ");
        Some(Self { fate: Fate::Invalid, reason, rule: first.rule, fix: first.fix.clone() })
    }
}

impl Finding {
    pub(crate) fn error(message: impl Into<String>, rule: &'static str) -> Self {
        Self { kind: FindingKind::Error, line: None, message: message.into(), rule, fix: None }
    }

    pub(crate) fn warning(message: impl Into<String>, rule: &'static str) -> Self {
        Self { kind: FindingKind::Warning, ..Self::error(message, rule) }
    }

    pub(crate) fn departure(message: impl Into<String>, rule: &'static str) -> Self {
        Self { kind: FindingKind::Departure, ..Self::error(message, rule) }
    }

    pub(crate) fn loss(message: impl Into<String>, rule: &'static str) -> Self {
        Self { kind: FindingKind::Loss, ..Self::error(message, rule) }
    }

    pub(crate) fn at(self, line: Option<usize>) -> Self {
        Self { line, ..self }
    }

    pub(crate) fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}
