//! Whether a session waits for input, judged by what it has shown and by how long it has rested.

use std::time::Duration;

use hostcheck_mocks::Event;

use super::recorder::Recorder;
use super::settling::{Activity, Settling};
use crate::evidence::Cursor;
use crate::parse::expression::Expression;
use crate::plan::Readiness;

const USUAL_SETTLE: Duration = Duration::from_millis(300);
/// How many times as long a turn must rest without the model's last answer, to count as waiting for the person.
const HALTED_TURN: u32 = 5;

/// What a session has been asked to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Awaited {
    Opening,
    Turn,
    Reply,
}

/// The current step's process at one moment.
pub struct HostState<'a> {
    pub recorder: &'a Recorder<'a>,
    pub settling: &'a Settling,
    /// Absent for a process that is no session.
    pub readiness: Option<&'a Readiness>,
    /// How long a correct host waits in this case.
    pub waiting: Duration,
}

impl HostState<'_> {
    /// `since` is the end of its output when it was asked.
    pub fn is_ready(&self, awaited: Awaited, since: Cursor) -> bool {
        match self.readiness {
            Some(Readiness { ready: Some(ready), .. }) => self.has_printed(ready, since),
            Some(readiness) => self.seems_ready(readiness, awaited),
            None => true,
        }
    }

    /// For a session whose prompt is not known.
    fn seems_ready(&self, readiness: &Readiness, awaited: Awaited) -> bool {
        if !self.has_rested(1) || readiness.busy.as_ref().is_some_and(|busy| self.shows(busy)) {
            return false;
        }
        // A host that waits for a slow server rests too.
        let has_waited = self.settling.idle_since_input() >= self.waiting;
        match (awaited, &readiness.opened) {
            (Awaited::Opening, Some(opened)) => self.shows(opened),
            (Awaited::Opening, None) => {
                has_waited && (self.recorder.printed_bytes() > 0 || self.has_rested(HALTED_TURN))
            }
            (Awaited::Turn, _) => {
                self.has_happened(|event| matches!(event, Event::ModelDone { .. }))
                    || (has_waited && self.has_rested(HALTED_TURN))
            }
            (Awaited::Reply, _) => true,
        }
    }

    /// What an adapter's author needs to know of a session that was waited for in vain.
    pub fn why_not_ready(&self, awaited: Awaited) -> Option<String> {
        let readiness = self.readiness?;
        let cause = match (&readiness.ready, &readiness.busy, &readiness.opened) {
            (Some(_), ..) => "it did not print what `ready` matches",
            (_, Some(busy), _) if self.shows(busy) => "its screen still matches `busy`",
            (.., Some(opened)) if awaited == Awaited::Opening && !self.shows(opened) => {
                "its screen does not match `opened`"
            }
            _ if !self.settling.is_moving() => "it showed nothing new, but never stopped using a core",
            _ => {
                let row = self.settling.moving_row.as_ref().filter(|_| self.screen().is_some())?;
                return Some(format!("the row {row:?} keeps changing, and `ignore` does not match what moves in it"));
            }
        };
        Some(cause.to_owned())
    }

    pub fn activity(&self) -> Activity {
        let shown = match (self.screen(), self.readiness.and_then(|readiness| readiness.ignore.as_ref())) {
            (Some(screen), Some(moving)) => moving.replace_all(screen, "").into_owned(),
            (Some(screen), None) => screen.to_owned(),
            (None, _) => self.recorder.printed_bytes().to_string(),
        };
        Activity { shown, events: self.recorder.evidence.events.len() }
    }

    /// For so many times as long as it takes to settle.
    pub fn has_rested(&self, times: u32) -> bool {
        self.settling.quiet >= self.settle_time() * times
    }

    pub fn settle_time(&self) -> Duration {
        self.readiness.and_then(|readiness| readiness.settle).unwrap_or(USUAL_SETTLE)
    }

    pub fn has_happened(&self, is_wanted: impl Fn(&Event) -> bool) -> bool {
        self.recorder.step_events().iter().any(|observed| is_wanted(observed.event()))
    }

    pub fn has_printed(&self, text: &Expression, since: Cursor) -> bool {
        text.is_match(&self.recorder.output_since(since).both())
    }

    /// On pipes, the step's output stands in for the screen.
    pub fn shows(&self, text: &Expression) -> bool {
        match self.screen() {
            Some(screen) => text.is_match(screen),
            None => text.is_match(&self.recorder.evidence.output_of(self.recorder.step_index()).both()),
        }
    }

    fn screen(&self) -> Option<&str> {
        self.recorder.step().screen.as_ref().map(|screen| screen.text.as_str())
    }
}
