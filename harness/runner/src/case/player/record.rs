//! What remains of a case: its transcript, its snapshot and its failures.

use super::judge::malformed;
use super::{Player, Tables};
use crate::case::redact::Redactor;
use crate::case::{Conditions, Played, snapshot, timeline};
use crate::check::{Finding, Output};
use crate::halt::Halt;
use crate::results::{GivenFile, Moment};
use crate::sandbox::Ending;
use crate::text::abridged;

const MAX_GIVEN_FILE_BYTES: usize = 20_000;

impl Player<'_> {
    pub(super) fn note(&mut self, kind: &str, text: String) {
        let text = abridged(&text, timeline::MAX_OUTPUT_BYTES);
        let moment = Moment { at_ms: self.stage.journal.elapsed_ms(), party: "host".into(), kind: kind.into(), text };
        self.moments.push((self.stage.journal.len(), moment));
    }

    fn note_output(&mut self, output: Output) {
        let exit = self.ending().map(|ending| ending.status().to_string()).unwrap_or_default();
        for (kind, text) in [("stdout", output.stdout), ("stderr", output.stderr), ("exit", exit)] {
            if !text.is_empty() {
                self.note(kind, text);
            }
        }
    }

    pub(super) fn close_step(&mut self) {
        let (step, output) = (&self.stage.scenario.step[self.step], self.step_output());
        if step.is_pinned() {
            let ended = (self.ending().map(Ending::status), &output);
            self.pinned.push(snapshot::of_step(
                self.step + 1,
                step,
                ended,
                self.stage.layout(),
                &Redactor::new(&self.stage),
            ));
        }
        if self.step + 1 < self.stage.scenario.step.len() {
            self.note_output(output);
            if let Some(running) = self.target.map(|index| &mut self.processes[index]) {
                running.judged = running.process.cursor();
            }
        }
    }

    pub(super) fn conclude(&mut self, played: Result<Vec<Finding>, Halt>, conditions: &Conditions) -> Played {
        let output = self.step_output();
        self.note_output(output.clone());
        let redactor = Redactor::new(&self.stage);
        let (halt, mut failures) = match played {
            Ok(findings) => (None, self.failures(&findings, None)),
            Err(Halt::Host(cause)) => (None, self.failures(&self.judge(Tables::Until), Some(&cause))),
            Err(halt) => (Some(halt), Vec::new()),
        };
        let complete = halt.is_none() && failures.is_empty();
        failures.extend(self.events.iter().find_map(malformed));
        failures.iter_mut().for_each(|failure| failure.message = redactor.places(&failure.message));
        let mut played = Played { halt, failures, output, ..Played::default() };
        played.snapshot = (complete && !self.pinned.is_empty()).then(|| self.pinned.join("\n"));
        played.kept = conditions.keep_sandboxes.then(|| self.stage.scratch.path().display().to_string());
        if conditions.record_all || !complete || !played.failures.is_empty() {
            played.timeline = timeline::build(&self.events, &self.moments, &redactor);
            let shown = |file: &GivenFile| GivenFile {
                path: redactor.places(&file.path),
                text: redactor.places(&abridged(&file.text, MAX_GIVEN_FILE_BYTES)),
            };
            played.files = self.stage.given.iter().map(shown).collect();
        }
        played
    }
}
