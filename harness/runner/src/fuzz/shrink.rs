//! Shrinking many disagreements side by side, so that one launch tries a step for each of them.

use std::collections::HashSet;
use std::sync::Arc;

use proptest::bool::weighted;
use proptest::strategy::{BoxedStrategy, Just, Strategy, ValueTree};
use proptest::test_runner::TestRunner;

use super::derivation::Derivation;
use super::grammar::Grammar;
use super::launch::{Entry, Sample};
use crate::error::Result;

/// The least form of each sample. `still_differ` gets candidates, each with the place of the sample that it came from.
pub fn shrink(
    grammar: &Arc<Grammar>,
    samples: &[&Sample],
    mut still_differ: impl FnMut(&[(usize, Sample)]) -> Result<Vec<bool>>,
) -> Result<Vec<Sample>> {
    let mut shrinkers: Vec<Shrinker> = samples.iter().map(|sample| Shrinker::new(grammar, sample)).collect();
    loop {
        let numbered = shrinkers.iter_mut().enumerate();
        let candidates: Vec<_> = numbered.filter_map(|(place, it)| Some((place, it.next_candidate()?))).collect();
        if candidates.is_empty() {
            return Ok(shrinkers.into_iter().map(|shrinker| shrinker.least).collect());
        }
        for (differs, (place, candidate)) in still_differ(&candidates)?.into_iter().zip(candidates) {
            match differs {
                true => shrinkers[place].least = candidate,
                false => drop(shrinkers[place].agreed_on.insert(candidate)),
            }
        }
    }
}

struct Shrinker {
    tree: Box<dyn ValueTree<Value = Sample>>,
    /// The least sample on which the hosts are known to differ.
    least: Sample,
    agreed_on: HashSet<Sample>,
    is_done: bool,
}

impl Shrinker {
    fn new(grammar: &Arc<Grammar>, sample: &Sample) -> Self {
        let company = match &sample.company {
            Some(entries) => fewer(grammar, entries).prop_map(Some).boxed(),
            None => Just(None).boxed(),
        };
        // The world comes before the entry, because samples with a plain world can share a launch.
        let parts = (company, plainer(grammar, &sample.world), plainer_entry(grammar, &sample.entry));
        let strategy = parts.prop_map(|(company, world, entry)| Sample { world, entry, company });
        let tree = strategy.new_tree(&mut TestRunner::deterministic()).expect("the strategy rejects nothing");
        Self { tree: Box::new(tree), least: sample.clone(), agreed_on: HashSet::new(), is_done: false }
    }

    /// Steps over the candidates whose outcome is known.
    fn next_candidate(&mut self) -> Option<Sample> {
        while !self.is_done {
            self.is_done = match self.tree.current() {
                candidate if candidate == self.least => !self.tree.simplify(),
                candidate if self.agreed_on.contains(&candidate) => !self.tree.complicate(),
                candidate => return Some(candidate),
            };
        }
        None
    }
}

/// True at first, and false once it is shrunk.
fn stays() -> impl Strategy<Value = bool> {
    weighted(1.0)
}

/// Starts at this derivation. It tries to make all of it plain, then only its own choice, and then each part.
fn plainer(grammar: &Arc<Grammar>, derivation: &Derivation) -> BoxedStrategy<Derivation> {
    if derivation.odd().is_empty() {
        return Just(derivation.clone()).boxed();
    }
    let parts: Vec<_> = derivation.parts.iter().map(|part| plainer(grammar, part)).collect();
    let (grammar, id) = (Arc::clone(grammar), derivation.id);
    let rebuild = move |(any_stays, choice_stays, parts)| match (any_stays, choice_stays) {
        (false, _) => Derivation::plain(&grammar, id.symbol),
        (true, false) => Derivation::plain_around(&grammar, id.symbol, parts),
        (true, true) => Derivation { id, parts },
    };
    (stays(), stays(), parts).prop_map(rebuild).boxed()
}

fn plainer_entry(grammar: &Arc<Grammar>, entry: &Entry) -> BoxedStrategy<Entry> {
    let number = entry.number;
    plainer(grammar, &entry.derivation).prop_map(move |derivation| Entry { number, derivation }).boxed()
}

/// Starts at these entries, and drops them by halves.
fn fewer(grammar: &Arc<Grammar>, entries: &[Entry]) -> BoxedStrategy<Vec<Entry>> {
    let kept = match entries {
        [] => return Just(Vec::new()).boxed(),
        [only] => plainer_entry(grammar, only).prop_map(|entry| vec![entry]).boxed(),
        _ => {
            let (first, second) = entries.split_at(entries.len() / 2);
            [fewer(grammar, first), fewer(grammar, second)].prop_map(|halves| halves.concat()).boxed()
        }
    };
    (stays(), kept).prop_map(|(stay, entries)| if stay { entries } else { Vec::new() }).boxed()
}
