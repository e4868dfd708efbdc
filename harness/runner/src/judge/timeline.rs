//! What the results file shows of a case's evidence, cut to a size that reports can hold.

use std::collections::HashMap;

use hostcheck_mocks::{Event, MAIN_CONVERSATION};

use super::redact::Redactor;
use crate::evidence::{Evidence, Observed};
use crate::parse::scenario::Case;
use crate::results::{GivenFile, Moment};
use crate::text::abridged;

const MAX_EVENTS: usize = 300;
const MAX_EVENT_BYTES: usize = 1500;
const MAX_OUTPUT_BYTES: usize = 6000;
const MAX_GIVEN_FILE_BYTES: usize = 20_000;

#[derive(Default)]
pub struct Transcript {
    pub files: Vec<GivenFile>,
    pub timeline: Vec<Moment>,
    /// Where each event that is shown stands in the timeline.
    pub places: HashMap<usize, usize>,
}

pub fn transcript(case: &Case, evidence: &Evidence) -> Transcript {
    let redactor = Redactor::new(case, &evidence.bindings);
    let shown = |file: &GivenFile| GivenFile {
        path: redactor.places(&file.path),
        text: redactor.places(&abridged(&file.text, MAX_GIVEN_FILE_BYTES)),
    };
    let mut transcript = Transcript { files: evidence.given.iter().map(shown).collect(), ..Transcript::default() };
    let excess = evidence.events.len().saturating_sub(MAX_EVENTS);
    let left_out = MAX_EVENTS / 2..MAX_EVENTS / 2 + excess;
    let mut of_host = host_moments(evidence).into_iter().peekable();
    for observed in &evidence.events {
        while let Some((_, moment)) = of_host.next_if(|(after_events, _)| *after_events <= observed.index) {
            transcript.timeline.push(moment);
        }
        let (kind, text) = if !left_out.contains(&observed.index) {
            transcript.places.insert(observed.index, transcript.timeline.len());
            (observed.kind(), abridged(&describe(observed), MAX_EVENT_BYTES))
        } else if observed.index == left_out.start {
            ("cut", format!("{excess} events are left out"))
        } else {
            continue;
        };
        let (at_ms, party) = (observed.entry.at_ms, observed.entry.source.clone());
        transcript.timeline.push(Moment { at_ms, party, kind: kind.to_owned(), text });
    }
    transcript.timeline.extend(of_host.map(|(_, moment)| moment));
    transcript.timeline.iter_mut().for_each(|moment| moment.text = redactor.places(&moment.text));
    transcript
}

/// What was done to the host and what it printed, each with the number of events that came before.
fn host_moments(evidence: &Evidence) -> Vec<(usize, Moment)> {
    let mut moments = Vec::new();
    let mut add = |after_events, at_ms, kind: &str, text: &str| {
        let text = abridged(text, MAX_OUTPUT_BYTES);
        moments.push((after_events, Moment { at_ms, party: "host".to_owned(), kind: kind.to_owned(), text }));
    };
    for (index, step) in evidence.steps.iter().enumerate() {
        for action in evidence.actions.iter().filter(|action| action.step == index) {
            add(action.after_events, action.at_ms, "step", &action.text);
        }
        let (output, exit) = (evidence.output_of(index), step.exit.map(|exit| exit.to_string()).unwrap_or_default());
        for (kind, text) in [("stdout", output.stdout), ("stderr", output.stderr), ("exit", exit)] {
            if !text.is_empty() {
                add(step.events.end, step.ended_ms, kind, &text);
            }
        }
    }
    moments
}

fn describe(observed: &Observed) -> String {
    match observed.event() {
        Event::Received { message, .. } | Event::Sent { message, .. } => message.to_string(),
        Event::ModelRequest { conversation, tools, .. } => {
            let names = |of_mocks: bool| -> Vec<&str> {
                tools.iter().filter(|it| it.mock.is_some() == of_mocks).map(|it| it.name.as_str()).collect()
            };
            let whose = if conversation == MAIN_CONVERSATION { String::new() } else { format!(" to {conversation}") };
            format!("offered {:?} beside {}{whose}", names(true), abridged(&format!("{:?}", names(false)), 300))
        }
        _ => {
            // Only a sub-agent is worth naming.
            let mut fields = observed.fields().clone();
            if let Some(fields) = fields.as_object_mut() {
                fields.retain(|key, value| key != "conversation" || value != MAIN_CONVERSATION);
            }
            fields.to_string()
        }
    }
}
