//! Changes in pinned output, with a change that repeats over many cases told once.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::compare::CasePair;
use crate::report::word_diff::{self, Line, Piece};

/// Lines shown for one repeated change, which can stand in many different lines.
const EXAMPLES: usize = 3;

pub struct ChangedOutput<'a> {
    pub scenario: &'a str,
    pub lines: Vec<Line<'a>>,
    /// The repetitions on one side do not agree among themselves.
    pub varies: bool,
    /// The places in `lines` of the changes that no other case has.
    pub unique: BTreeSet<usize>,
}

/// The changes that exactly these cases share.
pub struct Repeated<'a> {
    pub scenarios: Vec<&'a str>,
    pub examples: IndexSet<Line<'a>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Change<'a> {
    Words(&'a str, &'a str),
    Line(Line<'a>),
}

#[derive(Default)]
struct Sightings<'a> {
    outputs: IndexSet<usize>,
    places: Vec<usize>,
    examples: IndexSet<Line<'a>>,
}

pub fn changes<'a>(cases: &[CasePair<'a>]) -> (Vec<ChangedOutput<'a>>, Vec<Repeated<'a>>) {
    let mut outputs: Vec<_> = cases.iter().filter_map(changed_output).collect();
    let mut sightings = IndexMap::<Change, Sightings>::new();
    for (at, output) in outputs.iter().enumerate() {
        for (place, line) in output.lines.iter().enumerate() {
            for change in changes_in(line) {
                let seen = sightings.entry(change).or_default();
                seen.outputs.insert(at);
                seen.places.push(place);
                if seen.examples.len() < EXAMPLES {
                    seen.examples.insert(line.clone());
                }
            }
        }
    }
    let mut groups = IndexMap::<Vec<usize>, IndexSet<Line>>::new();
    for seen in sightings.into_values() {
        match seen.outputs.len() {
            1 => outputs[seen.outputs[0]].unique.extend(seen.places),
            _ => groups.entry(seen.outputs.into_iter().collect()).or_default().extend(seen.examples),
        }
    }
    groups.sort_by(|one, _, other, _| other.len().cmp(&one.len()));
    let named = |members: Vec<usize>| members.into_iter().map(|at| outputs[at].scenario).collect();
    let repeated = groups.into_iter().map(|(members, examples)| Repeated { scenarios: named(members), examples });
    let repeated = repeated.collect();
    (outputs, repeated)
}

fn changed_output<'a>(case: &CasePair<'a>) -> Option<ChangedOutput<'a>> {
    let (old, new) = (case.old.snapshots(), case.new.snapshots());
    let lines = word_diff::lines(old.first()?, new.difference(&old).next()?);
    Some(ChangedOutput {
        scenario: case.scenario,
        lines,
        varies: old.len() > 1 || new.len() > 1,
        unique: BTreeSet::new(),
    })
}

fn changes_in<'a>(line: &Line<'a>) -> Vec<Change<'a>> {
    // `0` to `1` means something else on each line, so a change that short repeats only on an equal line.
    let telling = |words: &str| words.chars().filter(|character| character.is_alphanumeric()).count() >= 3;
    match line {
        Line::Same(_) => Vec::new(),
        Line::Removed(_) | Line::Added(_) => vec![Change::Line(line.clone())],
        Line::Edited(pieces) => {
            let (mut changes, mut short) = (Vec::new(), false);
            for piece in pieces {
                match *piece {
                    Piece::Swapped(old, new) if telling(old) || telling(new) => changes.push(Change::Words(old, new)),
                    Piece::Swapped(..) => short = true,
                    Piece::Same(_) => {}
                }
            }
            changes.extend(short.then(|| Change::Line(line.clone())));
            changes
        }
    }
}
