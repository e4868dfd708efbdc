//! Judging checks of any event in the journal.

use super::finding::Findings;
use crate::evidence::Observed;
use crate::parse::check::{Count, EventCheck, EventPattern, Landmark};
use crate::parse::key_path::KeyPath;
use crate::text::abridged;

/// `began_ms` is when the step began, from which `ms` counts unless there is an `after`.
pub fn judge(check: &EventCheck, at: &KeyPath, mut events: &[Observed], began_ms: u64, findings: &mut Findings) {
    let mut origin_ms = began_ms;
    if let Some(after) = &check.after {
        let Some(position) = position(after, events) else {
            return findings.add(at.key("after"), format_args!("an event {}", after.r#match), "none");
        };
        (origin_ms, events) = (events[position].entry.at_ms, &events[position + 1..]);
    }
    if let Some(position) = check.before.as_ref().and_then(|before| position(before, events)) {
        events = &events[..position];
    }
    let found: Vec<&Observed> = events.iter().filter(|it| selects(check.from.as_deref(), &check.r#match, it)).collect();
    let count = check.count.or(check.sequence.is_none().then_some(Count::SOME));
    if let Some(count) = count.filter(|count| !count.admits(found.len() as u64)) {
        let expected = format!("{count} of {}", check.r#match);
        return findings.about(&found, |findings| findings.add(at.key("match"), expected, listed(&found)));
    }
    if let Some(all) = &check.all
        && let Some(&departing) = found.iter().find(|observed| !matches(all, observed))
    {
        findings.about(&[departing], |findings| findings.mismatch(at.key("all"), mismatch(all, departing)));
    }
    if let Some(sequence) = &check.sequence {
        judge_sequence(sequence, &at.key("sequence"), &found, findings);
    }
    if let Some(&first) = found.first() {
        let elapsed_ms = first.entry.at_ms.saturating_sub(origin_ms);
        findings.about(&[first], |findings| findings.count(at.key("ms"), check.ms, elapsed_ms));
    }
}

fn judge_sequence(sequence: &[EventPattern], at: &KeyPath, found: &[&Observed], findings: &mut Findings) {
    if sequence.len() != found.len() {
        let expected = format!("{} events", sequence.len());
        return findings.about(found, |findings| findings.add(at.clone(), expected, listed(found)));
    }
    for (index, (wanted, &observed)) in sequence.iter().zip(found).enumerate() {
        findings.about(&[observed], |findings| findings.mismatch(at.index(index), mismatch(wanted, observed)));
    }
}

fn listed(found: &[&Observed]) -> String {
    let shown: Vec<String> = found.iter().take(8).map(|observed| abridged(&observed.to_string(), 400)).collect();
    if found.is_empty() { "none".to_owned() } else { format!("{}: {}", found.len(), shown.join("; ")) }
}

fn position(landmark: &Landmark, events: &[Observed]) -> Option<usize> {
    events.iter().position(|observed| selects(landmark.from.as_deref(), &landmark.r#match, observed))
}

fn selects(from: Option<&str>, pattern: &EventPattern, observed: &Observed) -> bool {
    from.is_none_or(|from| from == observed.entry.source) && matches(pattern, observed)
}

fn matches(pattern: &EventPattern, observed: &Observed) -> bool {
    pattern.of_kind(observed.kind()).is_some_and(|pattern| pattern.matches(Some(observed.fields())))
}

fn mismatch(pattern: &EventPattern, observed: &Observed) -> Option<(String, String)> {
    match pattern.of_kind(observed.kind()) {
        Some(pattern) => pattern.mismatch(Some(observed.fields())),
        None => Some((pattern.to_string(), observed.to_string())),
    }
}
