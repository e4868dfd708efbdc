//! The text that a case pins, which its golden is compared with.

use std::fmt::Write;

use super::capture::Captures;
use super::redact::Redactor;
use crate::evidence::{Evidence, NotKept};
use crate::parse::expression::Expression;
use crate::parse::scenario::{Case, Observation};
use crate::plan::{HostProfile, Resolver};
use crate::text::printable;

/// `observations` have all their placeholders filled in. Nothing, if no step is pinned.
pub fn snapshot(
    case: &Case,
    host: &HostProfile,
    observations: &[Observation],
    captures: &Captures,
    evidence: &Evidence,
) -> Result<Option<String>, NotKept> {
    if !case.has_golden() {
        return Ok(None);
    }
    let redactions: Vec<_> = case.redact.clone().into_iter().chain(host.adapter.redact.clone()).collect();
    let redactions = Resolver::new(&host.adapter, &evidence.bindings).filled(&redactions);
    let writer = Writer {
        evidence,
        redactor: Redactor::new(case, &evidence.bindings),
        redactions: &captures.fill(&redactions).map_err(NotKept)?,
    };
    let pinned = observations.iter().enumerate().filter(|(_, observation)| observation.is_pinned());
    let parts = pinned.map(|(step, observation)| writer.step(step, case.steps[step].intent.name(), observation));
    Ok(Some(parts.collect::<Result<Vec<_>, _>>()?.join("\n")))
}

struct Writer<'a> {
    evidence: &'a Evidence,
    redactor: Redactor,
    redactions: &'a [(String, Expression)],
}

impl Writer<'_> {
    /// Each file comes with its length, so that the comparison is exact to the byte.
    fn step(&self, step: usize, intent: &str, observation: &Observation) -> Result<String, NotKept> {
        let mut pinned = format!("== step {}: {intent}\n", step + 1);
        let mut section = |heading: String, text: &str| {
            let _ = writeln!(pinned, "-- {heading}\n{}", printable(text.strip_suffix('\n').unwrap_or(text)));
        };
        let redacted = |text: &str| self.redactor.everything(text, self.redactions);
        let (ended, output) = (&self.evidence.steps[step], self.evidence.output_of(step));
        let parts = match self.evidence.server_list(step) {
            Some(list) => vec![("screen", list)],
            None => vec![("stdout", &*output.stdout), ("stderr", &*output.stderr)],
        };
        for (name, text) in parts {
            if observation.golden && !text.is_empty() {
                section(name.to_owned(), &redacted(text));
            }
        }
        for path in &observation.golden_files {
            let name = self.redactor.places(path);
            match &ended.files_after.state(&self.evidence.bindings.sandbox.absolute(path))?.content {
                Ok(bytes) => match str::from_utf8(&bytes.0).map(redacted) {
                    Ok(text) => section(format!("{name} ({} bytes)", text.len()), &text),
                    Err(_) => section(format!("{name} (hex)"), &hex::encode(&bytes.0)),
                },
                Err(cause) => section(name, &format!("({})", cause.kind)),
            }
        }
        Ok(match ended.exit.filter(|_| observation.golden) {
            Some(exit) => pinned + &format!("-- exit {exit}"),
            None => pinned + "-- end",
        })
    }
}
