//! Grouping failed cases that are likely to share a cause.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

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
    pub cases: Vec<&'a CaseResult>,
}

impl Group<'_> {
    /// Such as "3 cases in which the host crashed".
    pub fn heading(&self) -> Option<String> {
        let level = self.level.map(|level| format!("{}: ", level.label())).unwrap_or_default();
        Some(format!("{level}{} {}", counted(self.cases.len(), "case"), self.shared.as_ref()?))
    }
}

/// The unexpected cases of a run.
pub fn unexpected(results: &Results) -> Vec<Group<'_>> {
    group(results.unexpected().map(|case| (case, symptoms(case))).collect(), &results.rules)
}

/// A case joins the first of its symptoms that another case has too. Groups that break a MUST come first, and within a
/// level the larger ones.
pub fn group<'a>(cases: Vec<(&'a CaseResult, Vec<Symptom>)>, rules: &[Rule]) -> Vec<Group<'a>> {
    let mut sightings = HashMap::<_, usize>::new();
    for (case, symptoms) in &cases {
        symptoms.iter().for_each(|symptom| *sightings.entry((&case.host, &symptom.key)).or_default() += 1);
    }
    let mut groups = IndexMap::new();
    for (at, (case, symptoms)) in cases.iter().enumerate() {
        let shared = symptoms.iter().find(|symptom| sightings[&(&case.host, &symptom.key)] > 1);
        let new = || Group { shared: shared.map(|it| it.phrase.clone()), level: None, cases: Vec::new() };
        groups.entry(shared.map(|it| (&case.host, &it.key)).ok_or(at)).or_insert_with(new).cases.push(*case);
    }
    let levels: HashMap<&str, Level> = rules.iter().map(|rule| (rule.id.as_str(), rule.level)).collect();
    let level = |case: &CaseResult| case.failures.iter().filter_map(|it| levels.get(it.rule.as_str()).copied()).min();
    let mut groups: Vec<Group> = groups.into_values().collect();
    for group in &mut groups {
        group.cases.sort_by_key(|case| (level(case).is_none(), level(case)));
        group.level = level(group.cases[0]);
        group.shared.take_if(|_| group.cases.len() == 1);
    }
    groups.sort_by_key(|group| (group.level.is_none(), group.level, Reverse(group.cases.len())));
    groups
}

/// From the nearest to a cause to the furthest. Changed output has none, since each change needs reading.
pub fn symptoms(case: &CaseResult) -> Vec<Symptom> {
    let found = match case.outcome {
        Outcome::Fail => vec![fault(case), model_refusal(case), same_sight(case), same_check(case)],
        Outcome::Error => vec![case.reason.as_ref().map(|reason| quoting("with the error", reason))],
        _ => Vec::new(),
    };
    found.into_iter().flatten().collect()
}

fn quoting(introduction: &str, text: &str) -> Symptom {
    Symptom {
        key: format!("{introduction} {}", without_ids(text)),
        phrase: format!("{introduction}: {}", abridged(text, 200)),
    }
}

/// A crash, a hang or a malformed message.
fn fault(case: &CaseResult) -> Option<Symptom> {
    let failure = case.failures.iter().find(|failure| failure.kind != FailureKind::Check)?;
    let headline = failure.message.lines().next()?;
    let after_step = failure.check.as_ref().and_then(|step| headline.strip_prefix(&format!("{step}: ")));
    let symptom = quoting("with the fault", after_step.unwrap_or(headline));
    // Two signals are two causes, where two deadlines are one.
    Some(if failure.kind == FailureKind::Crash { Symptom { key: symptom.phrase.clone(), ..symptom } } else { symptom })
}

fn model_refusal(case: &CaseResult) -> Option<Symptom> {
    let refusal = case.timeline.iter().find(|moment| moment.kind == "model_rejected")?;
    Some(quoting("in which the model API refused a request", &refusal.text))
}

/// The first failed check saw a text that says something, such as an error message.
fn same_sight(case: &CaseResult) -> Option<Symptom> {
    let (_, seen) = case.failures.first()?.message.split_once("\n    seen: ")?;
    (seen.starts_with('"') && seen.len() >= TELLING_BYTES).then(|| quoting("whose checks saw", seen))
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
