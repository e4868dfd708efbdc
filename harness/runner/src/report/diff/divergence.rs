//! Where the timelines of two runs of a case first part.
//!
//! Messages race each other, so the timelines are compared as sets of facts and not line by line. A fact is that
//! something happened, that a member of a message had some value, or that the host printed some line.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::Value;

use crate::report::causes::Symptom;
use crate::report::gist::{deed, gist};
use crate::report::words::without_ids;
use crate::results::{CaseResult, Moment};
use crate::text::abridged;

/// A member that took this many new values to no effect is taken to differ in every run, as a nonce does.
const EVER_CHANGING: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Run {
    Old,
    New,
}

/// A fact, in words that are the same in every case that has it.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Fact {
    /// Such as `host sent tools/call`.
    event: String,
    detail: Detail,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Detail {
    Happened,
    HappenedAgain,
    /// A member of its JSON, by path, or a line of its text.
    Held {
        member: Option<String>,
        value: String,
    },
}

/// A fact that only one of the runs has.
#[derive(Clone)]
pub struct Difference {
    pub run: Run,
    /// The fact as this case has it.
    pub shown: String,
    fact: Fact,
    place: Place,
}

/// When a fact came about, comparable between the runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    step: usize,
    /// A step's output and exit code are recorded at its end, however early that came.
    is_at_end: bool,
    entry: usize,
    is_detail: bool,
}

/// How often each difference is found, in the cases whose verdict stayed and in those that now fail.
#[derive(Default)]
pub struct Background {
    unmoved_cases: usize,
    in_unmoved: HashMap<(Run, Fact), usize>,
    in_failing: HashMap<(Run, Fact), usize>,
    /// By event and member, how many different values the new runs of unmoved cases brought.
    new_values: HashMap<(String, String), usize>,
}

impl Background {
    pub fn add_unmoved(&mut self, old: &CaseResult, new: &CaseResult) {
        self.unmoved_cases += usize::from(!new.timeline.is_empty());
        for (run, fact) in distinct_differences(old, new) {
            let member = fact.member().filter(|_| run == Run::New);
            let count = self.in_unmoved.entry((run, fact)).or_default();
            *count += 1;
            if let (1, Some(member)) = (*count, member) {
                *self.new_values.entry(member).or_default() += 1;
            }
        }
    }

    pub fn add_failing(&mut self, old: &CaseResult, new: &CaseResult) {
        distinct_differences(old, new).into_iter().for_each(|key| *self.in_failing.entry(key).or_default() += 1);
    }

    /// A cause may spare a few cases. What most cases have, or what fails no more cases than it spares, explains nothing.
    fn is_harmless(&self, Difference { run, fact, .. }: &Difference) -> bool {
        let key = (*run, fact.clone());
        let [spared, failed] =
            [&self.in_unmoved, &self.in_failing].map(|counts| counts.get(&key).copied().unwrap_or(0));
        let values = fact.member().and_then(|member| self.new_values.get(&member));
        spared >= failed || spared * 2 > self.unmoved_cases || values.is_some_and(|values| *values >= EVER_CHANGING)
    }
}

fn distinct_differences(old: &CaseResult, new: &CaseResult) -> HashSet<(Run, Fact)> {
    differences(old, new).into_iter().map(|difference| (difference.run, difference.fact)).collect()
}

impl Fact {
    fn member(&self) -> Option<(String, String)> {
        let Detail::Held { member: Some(member), .. } = &self.detail else { return None };
        Some((self.event.clone(), member.clone()))
    }
}

/// Each run's first fact that the other lacks, the earlier one first.
pub fn first_differences(old: &CaseResult, new: &CaseResult, background: &Background) -> Vec<Difference> {
    let mut all = differences(old, new);
    all.retain(|difference| !background.is_harmless(difference));
    let first = |run| all.iter().filter(|difference| difference.run == run).min_by_key(|it| it.place).cloned();
    let mut firsts: Vec<Difference> = [Run::New, Run::Old].into_iter().filter_map(first).collect();
    firsts.sort_by_key(|difference| difference.place);
    firsts
}

impl Difference {
    pub fn symptom(&self) -> Symptom {
        let Fact { event, detail } = &self.fact;
        let fact = match detail {
            Detail::Happened => event.clone(),
            Detail::HappenedAgain => format!("{event} again"),
            Detail::Held { member, value } => format!("{event}: {}", spelled(member, value)),
        };
        let verb = if self.run == Run::Old { "lacks" } else { "has" };
        let phrase = format!("that first differ where the new run {verb} `{}`", abridged(&fact, 200));
        Symptom { key: format!("{verb} {fact}"), phrase }
    }
}

fn differences(old: &CaseResult, new: &CaseResult) -> Vec<Difference> {
    if old.timeline.is_empty() || new.timeline.is_empty() {
        return Vec::new();
    }
    let (old, new) = (Facts::of(&old.timeline), Facts::of(&new.timeline));
    [old.only_here(Run::Old, &new), new.only_here(Run::New, &old)].concat()
}

#[derive(Default)]
struct Facts<'a> {
    /// By party, fact and how often it has happened: when it came about, and how to show it.
    found: IndexMap<(&'a str, Fact, usize), (Place, String)>,
    /// The events of which some entry was cut, so that a detail may just be out of sight.
    cut: HashSet<String>,
}

impl<'a> Facts<'a> {
    fn of(timeline: &'a [Moment]) -> Self {
        let (mut facts, mut counts) = (Self::default(), HashMap::<_, usize>::new());
        let mut step = 0;
        for (at, moment) in timeline.iter().enumerate() {
            if moment.kind == "step" {
                // Its command line names the executable, which differs by design.
                step += 1;
                continue;
            }
            let gist = gist(moment);
            let event = format!("{} {}", deed(moment), gist.action).trim_end().to_owned();
            let count = *counts.entry((&moment.party, event.clone())).and_modify(|count| *count += 1).or_insert(1);
            let heading = format!("{}  {} {}", moment.party, deed(moment), gist.words()).trim_end().to_owned();
            // An HTTP request comes just before the message that it carries, which says more.
            let entry = at + usize::from(moment.kind == "http");
            let mut add = |detail, count, shown| {
                let place =
                    Place { step, is_at_end: moment.party == "host", entry, is_detail: detail != Detail::Happened };
                let key = (moment.party.as_str(), Fact { event: event.clone(), detail }, count);
                facts.found.entry(key).or_insert((place, shown));
            };
            match (count, moment.kind.as_str()) {
                // That something was printed says less than its lines do.
                (_, "stdout" | "stderr") => {}
                (1, _) => add(Detail::Happened, 0, heading.clone()),
                // These only count the messages that they carry.
                (_, "http" | "http_response" | "bearer") => {}
                _ => add(Detail::HappenedAgain, count, format!("{heading} (time {count})")),
            }
            for (member, value) in details(moment, &gist.subject) {
                let shown = format!("{heading}: {}", abridged(&spelled(&member, &value), 200));
                add(Detail::Held { member, value: without_ids(&value) }, 0, shown);
            }
            if moment.kind != "model_request" && is_cut(&moment.text) {
                facts.cut.insert(event);
            }
        }
        facts
    }

    fn only_here(&self, run: Run, other: &Self) -> Vec<Difference> {
        let mut differences = Vec::new();
        for (key @ (_, fact, _), (place, shown)) in &self.found {
            let may_be_hidden = matches!(fact.detail, Detail::Held { .. }) && other.cut.contains(&fact.event);
            if !other.found.contains_key(key) && !may_be_hidden {
                differences.push(Difference { run, shown: shown.clone(), fact: fact.clone(), place: *place });
            }
        }
        differences
    }
}

fn spelled(member: &Option<String>, value: &str) -> String {
    member.as_ref().map_or(value.to_owned(), |member| format!("{member} = {value}"))
}

fn is_cut(text: &str) -> bool {
    text.contains(" bytes ...]")
}

/// What an entry holds: each member of its JSON, or each line of its text.
fn details(moment: &Moment, subject: &str) -> Vec<(Option<String>, String)> {
    let mut details = Vec::new();
    match moment.kind.as_str() {
        "exit" | "cut" => {}
        "model_request" => {
            details.extend(subject.split(", ").filter(|it| !it.is_empty()).map(|it| (None, it.to_owned())))
        }
        _ => {
            for line in moment.text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_cut(line)) {
                match serde_json::from_str(line) {
                    Ok(Value::Object(members)) => members.iter().for_each(|(key, it)| flatten(key, it, &mut details)),
                    _ => details.push((None, line.to_owned())),
                }
            }
        }
    }
    details
}

fn flatten(path: &str, value: &Value, out: &mut Vec<(Option<String>, String)>) {
    match value {
        Value::Object(members) if !members.is_empty() => {
            members.iter().for_each(|(key, inner)| flatten(&format!("{path}.{key}"), inner, out));
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().for_each(|item| flatten(&format!("{path}[]"), item, out))
        }
        _ => out.push((Some(path.to_owned()), value.to_string())),
    }
}
