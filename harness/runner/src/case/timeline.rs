//! A case's transcript, cut to a size that reports can hold.

use hostcheck_mocks::Event;

use super::redact::Redactor;
use crate::check::Seen;
use crate::results::Moment;
use crate::text::abridged;

const MAX_MOMENTS: usize = 300;
const MAX_EVENT_BYTES: usize = 1500;
pub const MAX_OUTPUT_BYTES: usize = 6000;

/// `own` holds the host's moments, each with the number of events that came before it.
pub fn build(events: &[Seen], own: &[(usize, Moment)], redactor: &Redactor) -> Vec<Moment> {
    let left_out = match events.len().checked_sub(MAX_MOMENTS) {
        Some(excess) => MAX_MOMENTS / 2..MAX_MOMENTS / 2 + excess,
        None => 0..0,
    };
    let mut own = own.iter().peekable();
    let mut moments = Vec::new();
    for (index, seen) in events.iter().enumerate() {
        while let Some((_, moment)) = own.next_if(|(before, _)| *before <= index) {
            moments.push(moment.clone());
        }
        let (kind, text) = match left_out.contains(&index) {
            false => (seen.kind().to_owned(), abridged(&describe(seen), MAX_EVENT_BYTES)),
            true if index == left_out.start => ("cut".to_owned(), format!("{} events are left out", left_out.len())),
            true => continue,
        };
        moments.push(Moment { at_ms: seen.entry.at_ms, party: seen.entry.source.clone(), kind, text });
    }
    moments.extend(own.map(|(_, moment)| moment.clone()));
    moments.iter_mut().for_each(|moment| moment.text = redactor.places(&moment.text));
    moments
}

fn describe(seen: &Seen) -> String {
    match &seen.entry.event {
        Event::Received { message, .. } | Event::Sent { message, .. } => message.to_string(),
        Event::ModelRequest { tools, .. } => {
            let names = |of_mocks: bool| -> Vec<&str> {
                tools.iter().filter(|it| it.mock.is_some() == of_mocks).map(|it| it.name.as_str()).collect()
            };
            format!("offered {:?} beside {}", names(true), abridged(&format!("{:?}", names(false)), 300))
        }
        _ => seen.fields().to_string(),
    }
}
