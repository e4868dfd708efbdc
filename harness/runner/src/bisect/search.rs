//! The binary search over a list of versions, which knows them only by their places.

use std::collections::{BTreeMap, BTreeSet};

use super::behaviour::{Aspect, Behaviour};
use crate::error::Result;

pub trait Tester {
    /// Runs the case so many times. Nothing if this version cannot be tested, which for an end is an error.
    fn test(&mut self, place: usize, times: u16) -> Result<Option<Vec<Behaviour>>>;
}

#[derive(Debug, PartialEq)]
pub enum Finding {
    /// No version between the two can be tested. `changes_again` means that `after` is not yet like the newest.
    Boundary {
        before: usize,
        after: usize,
        aspect: Aspect,
        changes_again: bool,
    },
    EndsAgree(Behaviour),
    /// Repetitions on this version disagree.
    Flaky(usize, Aspect),
}

/// Follows the weightiest difference between the ends, so that a change of wording does not hide a later break.
pub fn search(count: usize, repeat: u16, tester: &mut impl Tester) -> Result<Finding> {
    // `None` is a version that cannot be tested.
    let mut seen: BTreeMap<usize, Option<Behaviour>> = BTreeMap::new();
    let mut repeated = BTreeSet::new();
    for end in [0, count - 1] {
        seen.insert(end, tester.test(end, 1)?.and_then(|mut runs| runs.pop()));
    }
    loop {
        let tested: Vec<(usize, &Behaviour)> = seen.iter().filter_map(|(at, it)| Some((*at, it.as_ref()?))).collect();
        let (oldest, newest) = (tested[0].1, tested[tested.len() - 1].1);
        let Some(aspect) = oldest.difference(newest) else { return Ok(Finding::EndsAgree(oldest.clone())) };
        let first_changed = tested.iter().position(|(_, it)| !it.agrees(oldest, aspect)).expect("the newest differs");
        let ((before, _), (after, changed)) = (tested[first_changed - 1], tested[first_changed]);

        let untried: Vec<usize> = (before..after).filter(|place| !seen.contains_key(place)).collect();
        if let Some(&middle) = untried.get(untried.len() / 2) {
            seen.insert(middle, tester.test(middle, 1)?.and_then(|mut runs| runs.pop()));
        } else if let Some(place) = [before, after].into_iter().find(|place| !repeated.contains(place)) {
            let runs = tester.test(place, repeat)?.unwrap_or_default();
            if runs.iter().any(|run| !run.agrees(&runs[0], aspect)) {
                return Ok(Finding::Flaky(place, aspect));
            }
            // Runs that agree outvote the single one before them, and the search goes on if that one misled it.
            seen.insert(place, runs.into_iter().next());
            repeated.insert(place);
        } else {
            return Ok(Finding::Boundary { before, after, aspect, changes_again: changed != newest });
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::results::Outcome;

    struct History {
        first_failing: usize,
        broken: BTreeSet<usize>,
        /// The first run of this version gives the wrong answer.
        fluke: usize,
    }

    impl Tester for History {
        fn test(&mut self, place: usize, times: u16) -> Result<Option<Vec<Behaviour>>> {
            let fails = (place >= self.first_failing) != (place == self.fluke && times == 1);
            let outcome = if fails { Outcome::Fail } else { Outcome::Pass };
            let run = Behaviour { outcome, output: None, failed_checks: BTreeSet::new() };
            Ok((!self.broken.contains(&place)).then(|| vec![run; times.into()]))
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn neither_broken_versions_nor_a_fluke_mislead_it(
            first_failing in 1..20usize,
            broken in prop::collection::btree_set(1..19usize, 0..12),
            fluke in 1..19usize,
        ) {
            let before = (0..first_failing).rfind(|place| !broken.contains(place)).unwrap();
            let after = (first_failing..20).find(|place| !broken.contains(place)).unwrap();
            let finding = search(20, 3, &mut History { first_failing, broken, fluke }).unwrap();
            prop_assert_eq!(finding, Finding::Boundary { before, after, aspect: Aspect::Outcome, changes_again: false });
        }
    }
}
