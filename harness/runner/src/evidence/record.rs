//! The evidence of one case.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::bytes::Bytes;
use super::event::Observed;
use super::files::{FileState, Files, NotKept};
use crate::os::Usage;
use crate::plan::Bindings;
use crate::results::{FailureKind, GivenFile};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub bindings: Bindings,
    /// The files that the host was given.
    pub given: Vec<GivenFile>,
    pub events: Vec<Observed>,
    /// What each start of the host printed.
    pub processes: Vec<Printed>,
    pub actions: Vec<ActionNote>,
    /// One for each step that began.
    pub steps: Vec<StepEvidence>,
    /// Why the case ended in the middle of its last step, or before its first.
    pub stop: Option<Stop>,
    /// The mocks' rules that had to act and never did.
    pub unmet_triggers: Vec<UnmetTrigger>,
    /// The names of the processes that still ran when the case ended.
    pub processes_left: Vec<String>,
    /// The sandbox's folder, if it was kept.
    pub kept: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct UnmetTrigger {
    pub mock: String,
    /// The rule's `on`.
    pub on: String,
}

/// With escape sequences stripped. On a terminal, `stdout` is the text that each step left on it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Printed {
    pub stdout: Bytes,
    pub stderr: Bytes,
}

/// A place in what a process printed, in bytes.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Cursor {
    pub stdout: usize,
    pub stderr: usize,
}

/// A part of what a process printed, as text.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub stdout: String,
    pub stderr: String,
}

/// A terminal as a person sees it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Screen {
    /// Its rows, without blanks at their ends. A line that the terminal wrapped is one line.
    pub text: String,
    /// In an `inventory` step, the part that the adapter names as the list.
    pub server_list: Option<String>,
    /// Each title that the window has had, on a line of its own.
    pub titles: String,
    /// Likewise all that was put on the clipboard.
    pub clipboard: String,
    /// Its text, with a line break wherever the colours or the emphasis change.
    #[serde(default)]
    pub spans: String,
    /// Where its hyperlinks lead, each on a line of its own.
    #[serde(default)]
    pub links: String,
}

/// Something that the runner did to the host.
#[derive(Clone, Serialize, Deserialize)]
pub struct ActionNote {
    pub at_ms: u64,
    pub step: usize,
    /// How many events came before it.
    pub after_events: usize,
    pub text: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StepEvidence {
    /// The process that it addressed.
    pub process: Option<usize>,
    pub began_ms: u64,
    pub ended_ms: u64,
    pub events: Range<usize>,
    /// How much each process had printed by its end.
    pub printed: Vec<Cursor>,
    /// How its process ended, as a shell reports it.
    pub exit: Option<u64>,
    /// What its process's terminal showed at its end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub screen: Option<Screen>,
    /// What the host and all that it started held at its end. Taken only in a case that checks this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// Its `until` held at some point. Later events cannot undo that.
    pub until_met: bool,
    /// Its checks held while servers were still stopping, so the runner did not wait for them.
    pub ended_early: bool,
    pub files_before: Files,
    pub files_after: Files,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The host's doing.
    Fault(Fault),
    /// The system lacks what the case needs.
    Skipped(String),
    /// The runner could not do its work.
    Error(String),
    Interrupted,
    /// A control has shown what it had to.
    GoalMet,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FailureKind,
    pub message: String,
}

impl Stop {
    pub fn fault(kind: FailureKind, message: impl Into<String>) -> Self {
        Self::Fault(Fault { kind, message: message.into() })
    }
}

impl From<crate::error::Error> for Stop {
    fn from(error: crate::error::Error) -> Self {
        Self::Error(error.to_string())
    }
}

impl Printed {
    pub fn end(&self) -> Cursor {
        Cursor { stdout: self.stdout.0.len(), stderr: self.stderr.0.len() }
    }

    pub fn between(&self, from: Cursor, to: Cursor) -> Output {
        let text = |bytes: &Bytes, range| String::from_utf8_lossy(bytes.0.get(range).unwrap_or_default()).into_owned();
        Output {
            stdout: text(&self.stdout, from.stdout..to.stdout),
            stderr: text(&self.stderr, from.stderr..to.stderr),
        }
    }
}

impl Output {
    pub fn both(&self) -> String {
        let needs_break = !self.stdout.is_empty() && !self.stdout.ends_with('\n') && !self.stderr.is_empty();
        format!("{}{}{}", self.stdout, if needs_break { "\n" } else { "" }, self.stderr)
    }
}

impl Evidence {
    /// What the step's process printed since the last step that addressed it.
    pub fn output_of(&self, step: usize) -> Output {
        let own = &self.steps[step];
        let Some(process) = own.process else { return Output::default() };
        let earlier = self.steps[..step].iter().rfind(|earlier| earlier.process == own.process);
        let from = earlier.map(|earlier| earlier.printed[process]).unwrap_or_default();
        self.processes[process].between(from, own.printed[process])
    }

    /// What all processes printed up to the step's end.
    pub fn output_up_to(&self, step: usize) -> Output {
        let mut all = Output::default();
        for (process, end) in self.processes.iter().zip(&self.steps[step].printed) {
            let Output { stdout, stderr } = process.between(Cursor::default(), *end);
            all.stdout += &stdout;
            all.stderr += &stderr;
        }
        all
    }

    pub fn server_list(&self, step: usize) -> Option<&str> {
        self.steps[step].screen.as_ref()?.server_list.as_deref()
    }

    /// A file as it was when the step began, which is also when the one before ended.
    pub fn file_before(&self, step: usize, path: &Path) -> Result<Cow<'_, FileState>, NotKept> {
        self.steps[step].files_before.state(path).or_else(|missing| match step.checked_sub(1) {
            Some(earlier) => self.steps[earlier].files_after.state(path),
            None => Err(missing),
        })
    }

    /// Whether every index points at something, which a damaged file need not satisfy.
    pub fn is_consistent(&self) -> bool {
        let is_numbered = self.events.iter().enumerate().all(|(index, observed)| observed.index == index);
        let is_sound = |step: &StepEvidence| {
            self.events.get(step.events.clone()).is_some()
                && step.printed.len() <= self.processes.len()
                && step.process.is_none_or(|process| process < step.printed.len())
                && step.began_ms <= step.ended_ms
        };
        is_numbered && self.steps.iter().all(is_sound) && self.steps.is_sorted_by_key(|step| step.began_ms)
    }
}
