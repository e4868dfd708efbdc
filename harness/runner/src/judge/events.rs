//! Judging checks of any event in the journal.

use super::finding::Findings;
use super::nearest::{miss_lines, nearest_miss};
use crate::evidence::Observed;
use crate::parse::check::{Count, EventCheck, EventPattern, Gaps, Landmark};
use crate::parse::key_path::KeyPath;
use crate::text::abridged;

/// `began_ms` is when the step began, from which `ms` counts unless there is an `after`.
pub fn judge(check: &EventCheck, at: &KeyPath, visible: &[Observed], began_ms: u64, findings: &mut Findings) {
    let (mut origin_ms, mut events) = (began_ms, visible);
    if let Some(after) = &check.after {
        let Some(position) = position(after, events) else {
            let from = after.from.as_deref();
            let miss = || nearest(from, &after.r#match, events);
            return too_few(at.key("after"), described(from, &after.r#match, Count::SOME), &[], miss, findings);
        };
        (origin_ms, events) = (events[position].entry.at_ms, &events[position + 1..]);
    }
    if let Some(position) = check.before.as_ref().and_then(|before| position(before, events)) {
        events = &events[..position];
    }
    let found: Vec<&Observed> = events.iter().filter(|it| selects(check.from.as_deref(), &check.r#match, it)).collect();
    let count = check.count.or(check.sequence.is_none().then_some(Count::SOME));
    if let Some(count) = count.filter(|count| !count.admits(found.len() as u64)) {
        let (at, expected) = (at.key("match"), expectation(check, count));
        if count.wants_more_than(found.len() as u64) {
            let miss =
                || misplaced(check, visible, &found).or_else(|| nearest(check.from.as_deref(), &check.r#match, events));
            return too_few(at, expected, &found, miss, findings);
        }
        return findings.about(&found, |findings| findings.add(at, expected, listed(&found)));
    }
    if let Some(all) = &check.all
        && let Some(&departing) = found.iter().find(|observed| !matches(all, observed))
    {
        findings.about(&[departing], |findings| findings.mismatch(at.key("all"), mismatch(all, departing)));
    }
    if let Some(sequence) = &check.sequence {
        judge_sequence(check, sequence, &at.key("sequence"), &found, findings);
    }
    if let Some(path) = &check.rises {
        let pointer = format!("/{}", path.replace('.', "/"));
        let numbers: Option<Vec<f64>> = found.iter().map(|it| it.fields().pointer(&pointer)?.as_f64()).collect();
        if !numbers.is_some_and(|numbers| numbers.is_sorted_by(|earlier, later| earlier < later)) {
            findings
                .about(&found, |findings| findings.add(at.key("rises"), format!("a rising `{path}`"), listed(&found)));
        }
    }
    if let Some(&first) = found.first() {
        let elapsed_ms = first.entry.at_ms.saturating_sub(origin_ms);
        findings.about(&[first], |findings| {
            findings.count_of("ms until the first such event", at.key("ms"), check.ms, elapsed_ms)
        });
    }
    if let Some(gaps) = &check.gaps {
        findings.about(&found, |findings| judge_gaps(gaps, &at.key("gaps"), &found, findings));
    }
}

fn judge_gaps(wanted: &Gaps, at: &KeyPath, found: &[&Observed], findings: &mut Findings) {
    let gaps = Vec::from_iter(found.windows(2).map(|pair| pair[1].entry.at_ms.saturating_sub(pair[0].entry.at_ms)));
    let (Some(first), Some(last)) = (gaps.first(), gaps.last()) else {
        return findings.add(at.clone(), "at least 2 such events, with a gap between them", found.len());
    };
    if let Some(departing) = gaps.iter().find(|gap| wanted.each_ms.is_some_and(|count| !count.admits(**gap))) {
        findings.count_of("ms between two such events", at.key("each_ms"), wanted.each_ms, *departing);
    }
    let (spread, growth) = (spread(gaps.clone()), last.saturating_sub(*first));
    findings.count_of("ms of spread among the gaps", at.key("spread_ms"), wanted.spread_ms, spread);
    findings.count_of("ms more in the last gap than in the first", at.key("growth_ms"), wanted.growth_ms, growth);
}

/// The range of what is left without the shortest and the longest quarter.
fn spread(mut gaps: Vec<u64>) -> u64 {
    gaps.sort_unstable();
    let quarter = gaps.len() / 4;
    gaps[gaps.len() - 1 - quarter] - gaps[quarter]
}

fn judge_sequence(
    check: &EventCheck,
    sequence: &[EventPattern],
    at: &KeyPath,
    found: &[&Observed],
    findings: &mut Findings,
) {
    if sequence.len() != found.len() {
        let expected = expectation(check, Count::exactly(sequence.len() as u64));
        return findings.about(found, |findings| findings.add(at.clone(), expected, listed(found)));
    }
    for (index, (wanted, &observed)) in sequence.iter().zip(found).enumerate() {
        findings.about(&[observed], |findings| findings.mismatch(at.index(index), mismatch(wanted, observed)));
    }
}

/// The event that came nearest, and the lines that show it.
type Miss<'a> = Option<(&'a Observed, String)>;

fn too_few<'a>(
    at: KeyPath,
    expected: String,
    found: &[&'a Observed],
    miss: impl FnOnce() -> Miss<'a>,
    findings: &mut Findings,
) {
    if findings.is_polled {
        return findings.add(at, expected, found.len());
    }
    let (nearest, lines) = miss().unzip();
    let about = Vec::from_iter(nearest.into_iter().chain(found.iter().copied()));
    let seen = abridged(&listed(found), 1000) + &lines.unwrap_or_default();
    findings.about(&about, |findings| findings.add(at, expected, seen));
}

fn nearest<'a>(from: Option<&str>, pattern: &'a EventPattern, events: &'a [Observed]) -> Miss<'a> {
    let own = events.iter().filter(|observed| is_from(from, observed));
    nearest_miss(own.filter_map(|observed| Some((observed, pattern.of_kind(observed.kind())?, observed.fields()))))
}

/// An event that matches, but at the wrong time.
fn misplaced<'a>(check: &EventCheck, visible: &'a [Observed], found: &[&Observed]) -> Miss<'a> {
    if check.after.is_none() && check.before.is_none() {
        return None;
    }
    let is_left_out = |observed: &&Observed| found.binary_search_by_key(&observed.index, |it| it.index).is_err();
    let outside = visible.iter().filter(is_left_out).find(|it| selects(check.from.as_deref(), &check.r#match, it))?;
    let start = check.after.as_ref().and_then(|after| position(after, visible));
    let is_early = start.is_some_and(|start| outside.index <= visible[start].index);
    Some((outside, miss_lines(outside, if is_early { "it came too early" } else { "it came too late" })))
}

fn expectation(check: &EventCheck, count: Count) -> String {
    let mut words = described(check.from.as_deref(), &check.r#match, count);
    for (side, landmark) in [("after", &check.after), ("before", &check.before)] {
        if let Some(Landmark { from, r#match }) = landmark {
            words += &format!(", {side} the first {}{}", r#match.describe(), party(from.as_deref()));
        }
    }
    words
}

fn described(from: Option<&str>, pattern: &EventPattern, count: Count) -> String {
    format!("{} {}{}", count.before_a_noun(), pattern.describe(), party(from))
}

fn party(from: Option<&str>) -> String {
    from.map(|from| format!(" (at `{from}`)")).unwrap_or_default()
}

fn listed(found: &[&Observed]) -> String {
    let shown: Vec<String> = found.iter().take(8).map(|observed| abridged(&observed.to_string(), 400)).collect();
    if found.is_empty() { "none".to_owned() } else { format!("{}: {}", found.len(), shown.join("; ")) }
}

fn position(landmark: &Landmark, events: &[Observed]) -> Option<usize> {
    events.iter().position(|observed| selects(landmark.from.as_deref(), &landmark.r#match, observed))
}

fn selects(from: Option<&str>, pattern: &EventPattern, observed: &Observed) -> bool {
    is_from(from, observed) && matches(pattern, observed)
}

fn is_from(from: Option<&str>, observed: &Observed) -> bool {
    from.is_none_or(|from| from == observed.entry.source)
}

fn matches(pattern: &EventPattern, observed: &Observed) -> bool {
    pattern.of_kind(observed.kind()).is_some_and(|pattern| pattern.matches(Some(observed.fields())))
}

fn mismatch(pattern: &EventPattern, observed: &Observed) -> Option<(String, String)> {
    match pattern.of_kind(observed.kind()) {
        Some(pattern) => pattern.mismatch(Some(observed.fields())),
        None => Some((described(None, pattern, Count::exactly(1)), observed.to_string())),
    }
}
