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
    Held(String),
}

/// A fact that only one of the runs has.
#[derive(Clone)]
pub struct Difference {
    pub run: Run,
    /// The fact as this case has it.
    pub shown: String,
    fact: Fact,
    /// The index of its entry in that run's timeline.
    at: usize,
}

/// The differences in the cases whose verdict stayed. Those explain no change of a verdict.
#[derive(Default)]
pub struct Harmless(HashSet<(Run, Fact)>);

impl Harmless {
    pub fn add(&mut self, old: &CaseResult, new: &CaseResult) {
        self.0.extend(differences(old, new).into_iter().map(|difference| (difference.run, difference.fact)));
    }
}

/// Each run's first fact that the other lacks, the earlier one first.
pub fn first_differences(old: &CaseResult, new: &CaseResult, harmless: &Harmless) -> Vec<Difference> {
    let mut all = differences(old, new);
    all.retain(|difference| !harmless.0.contains(&(difference.run, difference.fact.clone())));
    // An HTTP request comes just before the message that it carries, which says more.
    let place =
        |it: &Difference| (it.at + usize::from(it.fact.event.starts_with("http ")), it.fact.detail != Detail::Happened);
    let first = |run| all.iter().filter(|difference| difference.run == run).min_by_key(|it| place(it)).cloned();
    let mut firsts: Vec<Difference> = [Run::New, Run::Old].into_iter().filter_map(first).collect();
    firsts.sort_by_key(place);
    firsts
}

impl Difference {
    pub fn symptom(&self) -> Symptom {
        let Fact { event, detail } = &self.fact;
        let fact = match detail {
            Detail::Happened => event.clone(),
            Detail::HappenedAgain => format!("{event} again"),
            Detail::Held(what) => format!("{event}: {what}"),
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
    old.only_here(Run::Old, &new).chain(new.only_here(Run::New, &old)).collect()
}

#[derive(Default)]
struct Facts<'a> {
    /// By party, fact and how often it has happened: its entry's index, and how to show it.
    found: IndexMap<(&'a str, Fact, usize), (usize, String)>,
    /// The events of which some entry was cut, so that a detail may just be out of sight.
    cut: HashSet<String>,
}

impl<'a> Facts<'a> {
    fn of(timeline: &'a [Moment]) -> Self {
        let (mut facts, mut counts) = (Self::default(), HashMap::<_, usize>::new());
        for (at, moment) in timeline.iter().enumerate() {
            let gist = gist(moment);
            let event = format!("{} {}", deed(moment), gist.action).trim_end().to_owned();
            let count = *counts.entry((&moment.party, event.clone())).and_modify(|count| *count += 1).or_insert(1);
            let heading = format!("{}  {} {}", moment.party, deed(moment), gist.words()).trim_end().to_owned();
            let mut add = |detail, count, shown| {
                let key = (moment.party.as_str(), Fact { event: event.clone(), detail }, count);
                facts.found.entry(key).or_insert((at, shown));
            };
            match (count, moment.kind.as_str()) {
                // That something was printed says less than its lines do.
                (_, "stdout" | "stderr") => {}
                (1, _) => add(Detail::Happened, 0, heading.clone()),
                // These only count the messages that they carry.
                (_, "http" | "http_response" | "bearer") => {}
                _ => add(Detail::HappenedAgain, count, format!("{heading} (time {count})")),
            }
            for detail in details(moment, &gist.subject) {
                add(Detail::Held(without_ids(&detail)), 0, format!("{heading}: {}", abridged(&detail, 200)));
            }
            if moment.kind != "model_request" && is_cut(&moment.text) {
                facts.cut.insert(event);
            }
        }
        facts
    }

    fn only_here(&self, run: Run, other: &Self) -> impl Iterator<Item = Difference> {
        let may_be_hidden = |fact: &Fact| matches!(fact.detail, Detail::Held(_)) && other.cut.contains(&fact.event);
        let own = self.found.iter().filter(move |(key, _)| !other.found.contains_key(*key) && !may_be_hidden(&key.1));
        own.map(move |((_, fact, _), (at, shown))| Difference {
            run,
            shown: shown.clone(),
            fact: fact.clone(),
            at: *at,
        })
    }
}

fn is_cut(text: &str) -> bool {
    text.contains(" bytes ...]")
}

/// What an entry holds: each member of its JSON, or each line of its text.
fn details(moment: &Moment, subject: &str) -> Vec<String> {
    let mut details = Vec::new();
    match moment.kind.as_str() {
        // A step's command line names the executable, which differs by design.
        "step" | "exit" | "cut" => {}
        "model_request" => details.extend(subject.split(", ").filter(|it| !it.is_empty()).map(str::to_owned)),
        _ => {
            for line in moment.text.lines().map(str::trim).filter(|line| !line.is_empty() && !is_cut(line)) {
                match serde_json::from_str(line) {
                    Ok(Value::Object(members)) => members.iter().for_each(|(key, it)| flatten(key, it, &mut details)),
                    _ => details.push(line.to_owned()),
                }
            }
        }
    }
    details
}

fn flatten(path: &str, value: &Value, out: &mut Vec<String>) {
    match value {
        Value::Object(members) if !members.is_empty() => {
            members.iter().for_each(|(key, inner)| flatten(&format!("{path}.{key}"), inner, out));
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().for_each(|item| flatten(&format!("{path}[]"), item, out))
        }
        _ => out.push(format!("{path} = {value}")),
    }
}
