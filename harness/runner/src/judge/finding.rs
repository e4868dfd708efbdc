//! Checks that do not hold.

use std::fmt::{Debug, Display};

use crate::evidence::{NotKept, Observed};
use crate::parse::check::Count;
use crate::parse::key_path::KeyPath;
use crate::text::{abridged, framed};

#[derive(Clone, Debug)]
pub struct Finding {
    /// The check's place in its step.
    pub at: KeyPath,
    /// The one rule that it blames, if its table names one.
    pub rule: Option<String>,
    pub expected: String,
    pub seen: String,
    /// The events that it is about.
    pub events: Vec<usize>,
}

impl Finding {
    /// The check's stable name, such as `step 1: expect.exit`. `step` counts from 0.
    pub fn name(&self, step: usize) -> String {
        let at = self.at.dotted().replacen("expect[0]", "expect", 1).replacen("given[0]", "given", 1);
        format!("step {}: {at}", step + 1)
    }

    /// The lines that follow the name in a message.
    pub fn details(&self) -> String {
        format!("expected: {}\n    seen: {}", self.expected, self.seen)
    }
}

#[derive(Default)]
pub struct Findings {
    pub all: Vec<Finding>,
    /// What a check asked about and the evidence lacks. There is no verdict then.
    pub not_kept: Option<NotKept>,
    /// Only whether the checks hold is wanted, so no nearest miss is looked for.
    pub is_polled: bool,
}

impl Findings {
    pub fn hold(&self) -> bool {
        self.all.is_empty() && self.not_kept.is_none()
    }

    pub fn add(&mut self, at: KeyPath, expected: impl Display, seen: impl Display) {
        let (expected, seen) = (abridged(&expected.to_string(), 1000), abridged(&seen.to_string(), 2000));
        self.all.push(Finding { at, rule: None, expected, seen, events: Vec::new() });
    }

    /// What was seen is a terminal's text, which is shown row by row.
    pub fn add_screen(&mut self, at: KeyPath, expected: impl Display, text: &str) {
        self.add(at, expected, "on the terminal:");
        if let Some(finding) = self.all.last_mut().filter(|_| !self.is_polled) {
            finding.seen += &framed(text);
        }
    }

    pub fn append(&mut self, other: Self) {
        self.all.extend(other.all);
        self.not_kept = self.not_kept.take().or(other.not_kept);
    }

    /// Runs some checks, and notes that what they find is about these events.
    pub fn about(&mut self, events: &[&Observed], check: impl FnOnce(&mut Self)) {
        let earlier = self.all.len();
        check(self);
        for finding in &mut self.all[earlier..] {
            finding.events = events.iter().take(20).map(|observed| observed.index).collect();
        }
    }

    /// `mismatch` is what was expected and what was seen.
    pub fn mismatch(&mut self, at: KeyPath, mismatch: Option<(String, String)>) {
        if let Some((expected, seen)) = mismatch {
            self.add(at, expected, seen);
        }
    }

    pub fn count(&mut self, at: KeyPath, wanted: Option<Count>, seen: u64) {
        if let Some(wanted) = wanted.filter(|wanted| !wanted.admits(seen)) {
            self.add(at, wanted, seen);
        }
    }

    /// Like `count`, with what is counted.
    pub fn count_of(&mut self, things: &str, at: KeyPath, wanted: Option<Count>, seen: u64) {
        if let Some(wanted) = wanted.filter(|wanted| !wanted.admits(seen)) {
            self.add(at, format_args!("{wanted} {things}"), seen);
        }
    }

    /// Whether something happened, which `thing` names without an article.
    pub fn happened(&mut self, thing: &str, at: KeyPath, wanted: Option<bool>, seen: bool) {
        match (wanted, seen) {
            (Some(true), false) => self.add(at, format_args!("a {thing}"), "none"),
            (Some(false), true) => self.add(at, format_args!("no {thing}"), "at least one"),
            _ => {}
        }
    }

    pub fn equal<T: PartialEq + Debug>(&mut self, at: KeyPath, wanted: Option<T>, seen: T) {
        if let Some(wanted) = wanted.filter(|wanted| *wanted != seen) {
            self.add(at, format_args!("{wanted:?}"), format_args!("{seen:?}"));
        }
    }
}
