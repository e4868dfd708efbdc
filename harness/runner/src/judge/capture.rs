//! Text that steps capture for the checks and steps after them.

use std::borrow::Cow;
use std::collections::HashMap;

use super::finding::Findings;
use crate::evidence::Evidence;
use crate::parse::fill::Fill;
use crate::parse::key_path::KeyPath;
use crate::parse::scenario::{Capture, Observation};
use crate::text::abridged;

/// Each text by the name of its placeholder.
#[derive(Default)]
pub struct Captures(HashMap<String, String>);

impl Captures {
    /// With the text that has been captured so far. A placeholder without one stays, and matches no host's output.
    pub fn fill<'a, T: Fill + Clone>(&self, part: &'a T) -> Result<Cow<'a, T>, String> {
        if self.0.is_empty() {
            return Ok(Cow::Borrowed(part));
        }
        part.filled(&mut |name| self.0.get(name).cloned()).map(Cow::Owned)
    }

    /// Takes this step's captures from the evidence, and returns those that found nothing.
    pub fn take(&mut self, observation: &Observation, evidence: &Evidence, step: usize) -> Result<Findings, String> {
        let mut findings = Findings::default();
        for (name, capture) in self.fill(&observation.capture)?.iter() {
            let text = match capture {
                Capture::Output(_) => evidence.output_of(step).both(),
                Capture::Journal(_) => {
                    let events = &evidence.events[evidence.steps[step].events.clone()];
                    events.iter().map(|observed| format!("{observed}\n")).collect()
                }
            };
            let expression = capture.expression();
            match expression.captures(&text).and_then(|groups| groups.get(1)).filter(|group| !group.is_empty()) {
                Some(group) => drop(self.0.insert(format!("captured.{name}"), group.as_str().to_owned())),
                None => findings.add(
                    KeyPath::of("capture").key(name),
                    format_args!("text for the first group of {:?}", expression.as_str()),
                    format_args!("{:?}", abridged(&text, 1500)),
                ),
            }
        }
        Ok(findings)
    }
}
