//! Grouping failed cases that are likely to share a cause.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use serde_json::Value;

use super::gist::gist;
use super::words::{counted, without_ids};
use crate::results::{CaseResult, FailureKind, Level, Outcome, Results, Rule};
use crate::text::abridged;

/// A shorter text, such as `none` or `false`, is seen for all kinds of reasons.
const TELLING_BYTES: usize = 24;

/// Something that a case shows, and that other cases with the same cause would show too.
#[derive(Clone)]
pub struct Symptom {
    /// Equal in all cases that show it.
    pub key: String,
    /// Completes "3 cases ...".
    pub phrase: String,
}

/// Cases of one host with one symptom, or a case that shares none. The gravest come first.
pub struct Group<'a> {
    /// What the cases share, if there are several.
    pub shared: Option<String>,
    /// The strongest level among the rules that they break.
    pub level: Option<Level>,
    /// Some of them break only weaker rules.
    is_mixed: bool,
    pub cases: Vec<&'a CaseResult>,
}

impl Group<'_> {
    /// Such as "3 cases in which the host crashed".
    pub fn heading(&self) -> Option<String> {
        let weaker = if self.is_mixed { " and weaker" } else { "" };
        let level = self.level.map(|level| format!("{}{weaker}: ", level.label())).unwrap_or_default();
        Some(format!("{level}{} {}", counted(self.cases.len(), "case"), self.shared.as_ref()?))
    }
}

/// The unexpected cases of a run.
pub fn unexpected(results: &Results) -> Vec<Group<'_>> {
    group(results.unexpected().map(|case| (case, symptoms(case))).collect(), &results.rules)
}

/// The most widespread symptom takes its cases first. Groups that break a MUST come first, and within a level the
/// larger ones.
pub fn group<'a>(cases: Vec<(&'a CaseResult, Vec<Symptom>)>, rules: &[Rule]) -> Vec<Group<'a>> {
    let mut sightings = IndexMap::<_, Vec<(usize, &Symptom)>>::new();
    for (at, (case, symptoms)) in cases.iter().enumerate() {
        for symptom in symptoms {
            sightings.entry((&case.host, &symptom.key)).or_default().push((at, symptom));
        }
    }
    sightings.sort_by_cached_key(|_, seen| Reverse(seen.len()));

    let mut left: Vec<Option<&CaseResult>> = cases.iter().map(|(case, _)| Some(*case)).collect();
    let mut groups = Vec::new();
    for mut seen in sightings.into_values() {
        seen.retain(|(at, _)| left[*at].is_some());
        if let [(_, first), _, ..] = seen[..] {
            let cases = seen.iter().filter_map(|(at, _)| left[*at].take()).collect();
            groups.push(Group { shared: Some(first.phrase.clone()), level: None, is_mixed: false, cases });
        }
    }
    groups.extend(left.into_iter().flatten().map(|case| Group {
        shared: None,
        level: None,
        is_mixed: false,
        cases: vec![case],
    }));

    let levels: HashMap<&str, Level> = rules.iter().map(|rule| (rule.id.as_str(), rule.level)).collect();
    let level = |case: &CaseResult| case.failures.iter().filter_map(|it| levels.get(it.rule.as_str()).copied()).min();
    for group in &mut groups {
        group.cases.sort_by_key(|case| (level(case).is_none(), level(case)));
        group.level = level(group.cases[0]);
        group.is_mixed = group.cases.iter().any(|case| level(case) != group.level);
    }
    groups.sort_by_key(|group| (group.level.is_none(), group.level, Reverse(group.cases.len())));
    groups
}

/// From the nearest to a cause to the furthest. Changed output has none, since each change needs reading.
pub fn symptoms(case: &CaseResult) -> Vec<Symptom> {
    if let Some(precondition) = failed_precondition(case) {
        return vec![precondition];
    }
    let found = match case.outcome {
        Outcome::Fail => {
            [fault, model_refusal, failed_call, last_words, same_sight, same_check].map(|it| it(case)).into()
        }
        Outcome::Error => vec![case.reason.as_ref().map(|reason| quoting(case, "with the error", reason))],
        _ => Vec::new(),
    };
    found.into_iter().flatten().collect()
}

/// Texts count as the same when they differ only in ids and in the tools that the model called.
fn quoting(case: &CaseResult, introduction: &str, text: &str) -> Symptom {
    let calls = case.timeline.iter().filter(|moment| moment.kind == "model_call");
    let tools = calls.map(|call| gist(call).subject).filter(|tool| !tool.is_empty());
    let general = tools.fold(text.to_owned(), |text, tool| text.replace(&tool, "#"));
    Symptom {
        key: format!("{introduction} {}", without_ids(&general)),
        phrase: format!("{introduction}: {}", abridged(text, 120)),
    }
}

/// It is the known cause, so a case that has it shows no other symptom.
pub fn failed_precondition(case: &CaseResult) -> Option<Symptom> {
    let failure = case.failures.iter().find(|failure| failure.kind == FailureKind::Precondition)?;
    let phrase = format!("that cannot get past {}", failure.rule);
    Some(Symptom { key: phrase.clone(), phrase })
}

/// A crash, a hang or a malformed message.
fn fault(case: &CaseResult) -> Option<Symptom> {
    let failure = case.failures.iter().find(|failure| failure.kind != FailureKind::Check)?;
    let headline = failure.message.lines().next()?;
    let after_step = failure.check.as_ref().and_then(|step| headline.strip_prefix(&format!("{step}: ")));
    let headline = after_step.unwrap_or(headline);
    // Two signals are two causes, where two deadlines are one.
    let headline = match headline.split_once(" within ") {
        Some((what, _deadline)) if failure.kind == FailureKind::Hang => &format!("{what} in time"),
        _ => headline,
    };
    let symptom = quoting(case, "with the fault", headline);
    Some(if failure.kind == FailureKind::Crash { Symptom { key: symptom.phrase.clone(), ..symptom } } else { symptom })
}

fn model_refusal(case: &CaseResult) -> Option<Symptom> {
    let refusal = case.timeline.iter().find(|moment| moment.kind == "model_rejected")?;
    Some(quoting(case, "in which the model API refused a request", &refusal.text))
}

fn failed_call(case: &CaseResult) -> Option<Symptom> {
    let results = case.timeline.iter().filter(|moment| moment.kind == "model_result");
    let mut results = results.filter_map(|moment| serde_json::from_str::<Value>(&moment.text).ok());
    let error = results.find(|result| result["is_error"] == true)?;
    Some(quoting(case, "in which a call gave the model the error", error["text"].as_str()?))
}

/// The last line on standard error of a host that gave up.
fn last_words(case: &CaseResult) -> Option<Symptom> {
    let [.., printed, exit] = &case.timeline[..] else { return None };
    let gave_up = printed.kind == "stderr" && exit.kind == "exit" && exit.text != "0";
    let line = printed.text.trim_end().lines().last().filter(|line| gave_up && line.len() >= TELLING_BYTES)?;
    Some(quoting(case, "in which the host gave up with", line))
}

/// The first failed check saw a text that says something, such as an error message.
fn same_sight(case: &CaseResult) -> Option<Symptom> {
    let (_, seen) = case.failures.first()?.message.split_once("\n    seen: ")?;
    // The nearest miss, on the lines below, differs with what each check wanted.
    let seen = seen.lines().next()?;
    (seen.starts_with('"') && seen.len() >= TELLING_BYTES).then(|| quoting(case, "whose checks saw", seen))
}

fn same_check(case: &CaseResult) -> Option<Symptom> {
    let first = case.failures.first()?;
    let check =
        first.check.as_deref().map_or("a check", |name| name.split_once(": ").map_or(name, |(_step, check)| check));
    let blamed = case.failures.iter().filter(|failure| failure.check == first.check);
    let rules = Vec::from_iter(BTreeSet::from_iter(blamed.map(|failure| failure.rule.as_str())));
    let phrase = format!("that fail {check} of {}", rules.join(", "));
    Some(Symptom { key: phrase.clone(), phrase })
}
