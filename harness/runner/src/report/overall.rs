//! What every report says about the run as a whole.

use indexmap::IndexMap;

use super::words::counted;
use crate::results::{HostInfo, Note, Outcome, Results};
use crate::text::abridged;

const LISTED_REASONS: usize = 10;

/// What fails the run without failing a case.
pub fn problems(results: &Results) -> Vec<Note> {
    let unjudged = results.unjudged_hosts().map(|host| judged_on_nothing(results, host));
    let stored = results.problems.iter().map(|it| Note { host: it.host.clone(), message: it.message.clone() });
    unjudged.chain(stored).collect()
}

pub fn judged_on_nothing(results: &Results, host: &HostInfo) -> Note {
    let mut reasons = IndexMap::<_, usize>::new();
    for case in results.results.iter().filter(|case| case.host == host.name) {
        let fate = if case.outcome == Outcome::Skip { "skipped" } else { "in error" };
        *reasons.entry((fate, case.reason.as_deref().unwrap_or("no reason is given"))).or_default() += 1;
    }
    reasons.sort_by(|_, one, _, other| other.cmp(one));
    let mut message = "no case was judged, so nothing is known of this host".to_owned();
    for ((fate, reason), count) in reasons.iter().take(LISTED_REASONS) {
        message += &format!("\n  {count} {fate}: {}", abridged(reason, 600).replace('\n', "\n    "));
    }
    if reasons.len() > LISTED_REASONS {
        message += &format!("\n  and {}", counted(reasons.len() - LISTED_REASONS, "other reason"));
    }
    Note { host: host.name.clone(), message }
}

/// Why cases are missing, if some are.
pub fn missing_cases(results: &Results) -> Option<&'static str> {
    match (results.interrupted, results.incomplete) {
        (true, _) => Some("the run was interrupted, so cases are missing"),
        (false, true) => Some("the run stopped early, so cases are missing"),
        (false, false) => None,
    }
}

/// What a reader must know before relying on the counts.
pub fn caveats(results: &Results) -> Vec<String> {
    let incomplete = missing_cases(results).map(|why| format!("Incomplete: {why}."));
    let shard = results.shard.as_ref().filter(|_| results.is_one_shard()).map(|shard| {
        format!("This is shard {} of {}. Merge all shards before you claim anything.", shard.index, shard.count)
    });
    let exposed = results.not_isolated.as_ref().map(|why| format!("Hosts ran without a private network: {why}"));
    [incomplete, shard, exposed].into_iter().flatten().collect()
}

/// The sentence that goes with the exit code.
pub fn conclusion(results: &Results) -> String {
    let (unexpected, problems) = (results.unexpected().count(), problems(results).len());
    let news = [
        (unexpected > 0).then(|| format!("{unexpected} unexpected")),
        (problems > 0).then(|| counted(problems, "problem")),
        missing_cases(results).map(|_| "run incomplete".into()),
    ];
    let news: Vec<_> = news.into_iter().flatten().collect();
    let news = if news.is_empty() { "all as expected".to_owned() } else { news.join(", ") };
    let judged = results.results.iter().filter(|case| case.was_judged()).count();
    format!("{}, {news}; {judged} judged", counted(results.results.len(), "case"))
}
