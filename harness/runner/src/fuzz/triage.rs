//! From the entries on which the hosts differed once, to the few causes behind them.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::cause::{Cause, Finding};
use super::derivation::Choices;
use super::grammar::Grammar;
use super::launch::{Entry, Launch, MAX_ENTRIES, Sample};
use super::pair::{Compared, Pair, case_of};
use super::scenario::{self, Checks};
use super::seen::{Aspects, Side, aspects_of};
use super::shrink::shrink;
use crate::error::Result;
use crate::judge::Verdict;

/// An entry on which the hosts differed.
#[derive(Clone)]
pub struct Suspect {
    sample: Sample,
    /// What is left to explain.
    aspects: Aspects,
    first_launch: Rc<Launch>,
    has_repeated: bool,
}

pub struct Triage<'a> {
    pub grammar: &'a Arc<Grammar>,
    pub pair: &'a Pair,
    pub causes: Vec<Cause>,
    /// The numbers of the entries whose difference did not come again, not even in the same launch.
    pub unrepeated: BTreeSet<usize>,
}

impl Suspect {
    pub fn new(first_launch: &Rc<Launch>, entry: &Entry, aspects: Aspects) -> Self {
        let sample = Sample { world: first_launch.world.clone(), entry: entry.clone(), company: None };
        Self { sample, aspects, first_launch: Rc::clone(first_launch), has_repeated: false }
    }

    /// Back among the entries that it first stood with, since one of those may be the cause. `None` if it already is.
    fn in_first_company(&self) -> Option<Self> {
        let others = self.first_launch.entries.iter().filter(|entry| entry.number != self.sample.entry.number);
        let sample = Sample { company: Some(others.cloned().collect()), ..self.sample.clone() };
        self.sample.company.is_none().then(|| Self { sample, has_repeated: false, ..self.clone() })
    }
}

impl Triage<'_> {
    /// Shrinks a launch's worth at a time, since the causes that they show explain most of the others.
    pub fn explain(&mut self, mut suspects: Vec<Suspect>, note: fn(&str)) -> Result<()> {
        loop {
            suspects = self.sift(suspects)?;
            if suspects.is_empty() {
                return Ok(());
            }
            suspects.sort_by_key(|suspect| (suspect.sample.company.is_some(), suspect.sample.entry.number));
            let sharing = suspects.iter().take_while(|suspect| suspect.sample.company.is_none()).count();
            let count = sharing.clamp(1, MAX_ENTRIES);
            note(&format!("shrinking {count} of {} unexplained disagreements", suspects.len()));
            let wave: Vec<Suspect> = suspects.drain(..count).collect();
            suspects.extend(self.find_causes(&wave)?);
        }
    }

    /// Returns the suspects that differ again, and in a way that no known cause explains.
    fn sift(&mut self, mut waiting: Vec<Suspect>) -> Result<Vec<Suspect>> {
        let mut unexplained = Vec::new();
        while !waiting.is_empty() {
            let mut trials = Vec::new();
            for mut suspect in waiting.drain(..) {
                self.set_aside_constant_differences(&mut suspect);
                let choices = suspect.sample.odd();
                let fits = |place: &usize| self.causes[*place].may_explain(&choices, &suspect.aspects);
                let likely: Vec<usize> = (0..self.causes.len()).filter(fits).collect();
                if suspect.aspects.is_empty() {
                    continue;
                } else if likely.is_empty() && suspect.has_repeated {
                    unexplained.push(suspect);
                } else {
                    let triggers: Choices = likely.iter().flat_map(|it| &self.causes[*it].triggers).copied().collect();
                    trials.push((suspect.sample.without(self.grammar, &triggers), suspect, likely));
                }
            }
            let differences = self.pair.differences(self.grammar, &Vec::from_iter(trials.iter().map(|it| &it.0)))?;
            for ((tried, suspect, likely), differences) in trials.into_iter().zip(differences) {
                match likely.is_empty() {
                    true => waiting.extend(self.after_repeating(suspect, &aspects_of(&differences))),
                    false => waiting.extend(self.after_removing(suspect, &likely, tried, aspects_of(&differences))),
                }
            }
        }
        Ok(unexplained)
    }

    /// What differs on the plainest config differs on most others, and must not hide the rest.
    fn set_aside_constant_differences(&mut self, suspect: &mut Suspect) {
        for cause in self.causes.iter_mut().filter(|cause| cause.triggers.is_empty()) {
            if suspect.aspects.extract_if(.., |aspect| cause.covers(aspect)).count() > 0 {
                cause.entries.insert(suspect.sample.entry.number);
            }
        }
    }

    fn after_repeating(&mut self, suspect: Suspect, now: &Aspects) -> Option<Suspect> {
        let aspects = &suspect.aspects & now;
        if aspects.is_empty() {
            return self.try_in_company(&suspect);
        }
        Some(Suspect { aspects, has_repeated: true, ..suspect })
    }

    fn try_in_company(&mut self, suspect: &Suspect) -> Option<Suspect> {
        let again = suspect.in_first_company();
        if again.is_none() {
            self.unrepeated.insert(suspect.sample.entry.number);
        }
        again
    }

    /// A cause explains only what it is known to change, and only if that went away with its triggers.
    fn after_removing(&mut self, suspect: Suspect, likely: &[usize], tried: Sample, now: Aspects) -> Vec<Suspect> {
        let gone = &suspect.aspects - &now;
        let mut unexplained = gone.clone();
        for place in likely {
            let cause = &mut self.causes[*place];
            unexplained.retain(|aspect| !cause.covers(aspect));
            if gone.iter().any(|aspect| cause.covers(aspect)) {
                cause.entries.insert(tried.entry.number);
            }
        }
        let without_triggers = Suspect { sample: tried, aspects: now, has_repeated: false, ..suspect.clone() };
        vec![without_triggers, Suspect { aspects: unexplained, ..suspect }]
    }

    /// Returns the suspects that need another look.
    fn find_causes(&mut self, wave: &[Suspect]) -> Result<Vec<Suspect>> {
        let least = shrink(self.grammar, &Vec::from_iter(wave.iter().map(|it| &it.sample)), |candidates| {
            let differences =
                self.pair.differences(self.grammar, &Vec::from_iter(candidates.iter().map(|it| &it.1)))?;
            let outcomes = candidates.iter().zip(differences);
            Ok(outcomes.map(|((place, _), found)| !aspects_of(&found).is_disjoint(&wave[*place].aspects)).collect())
        })?;
        let mut again = Vec::new();
        for suspect in self.record(wave.iter().zip(least), &mut again)? {
            // Shrinking was misled, by another entry of the launch or by a host that does not always do the same.
            let whole = suspect.sample.company.is_some().then(|| (suspect, suspect.sample.clone()));
            if whole.is_none() || !self.record(whole, &mut again)?.is_empty() {
                again.extend(self.try_in_company(suspect));
            }
        }
        Ok(again)
    }

    /// Files each suspect under the cause that its least form shows in a launch of its own. Returns those whose form
    /// shows none. One that also differed in ways that its form does not goes to `again` with those.
    fn record<'s>(
        &mut self,
        shrunk: impl IntoIterator<Item = (&'s Suspect, Sample)>,
        again: &mut Vec<Suspect>,
    ) -> Result<Vec<&'s Suspect>> {
        let mut by_form = IndexMap::<Sample, Vec<&Suspect>>::new();
        shrunk.into_iter().for_each(|(suspect, least)| by_form.entry(least.by_itself()).or_default().push(suspect));
        by_form.sort_by_cached_key(|form, _| form.odd().len());
        let compared = self.pair.compare(self.grammar, &Vec::from_iter(by_form.keys().map(Sample::launch)))?;

        let mut unconfirmed = Vec::new();
        for ((form, suspects), compared) in by_form.into_iter().zip(compared) {
            let (choices, mut differences) = (form.odd(), compared.differences(&form.entry));
            differences.retain(|found| suspects.iter().any(|suspect| suspect.aspects.contains(&found.aspect())));
            let shown = aspects_of(&differences);
            let place = match shown.is_empty() {
                true => None,
                false => match self.causes.iter_mut().position(|cause| cause.absorb(&choices, &differences)) {
                    Some(known) => Some(known),
                    None => self.confirm(&form, compared, shown.clone())?.map(|finding| {
                        self.causes.push(Cause::found(&form, finding));
                        self.causes.len() - 1
                    }),
                },
            };
            for suspect in suspects {
                match place.filter(|_| !suspect.aspects.is_disjoint(&shown)) {
                    Some(place) => {
                        self.causes[place].entries.insert(suspect.sample.entry.number);
                        again.push(Suspect { aspects: &suspect.aspects - &shown, ..suspect.clone() });
                    }
                    None => unconfirmed.push(suspect),
                }
            }
        }
        Ok(unconfirmed)
    }

    /// Runs the scenario that is to be written, which must show the difference once more.
    fn confirm(&self, form: &Sample, first: Compared, aspects: Aspects) -> Result<Option<Finding>> {
        let mut differences = first.differences(&form.entry);
        differences.retain(|found| aspects.contains(&found.aspect()));
        // A scenario cannot pass on a host that started nothing.
        let side = if first.seen(Side::Against).0.is_empty() { Side::Host } else { Side::Against };
        let checks = Checks::expecting(side, first.seen(side), &differences);
        // A masked secret is a value that no scenario can name.
        let checks = Some(&checks).filter(|checks| case_of(self.grammar, &first.tree, Some(checks)).is_ok());

        let runs = self.pair.execute_all(&[case_of(self.grammar, &first.tree, checks)?])?.remove(0);
        let verdicts = [side, side.other()].map(|side| &runs[side as usize].verdict);
        let passes_on = matches!(verdicts, [Verdict::Held(_), Verdict::Failed(_)]).then_some(side);
        let second = Compared { tree: first.tree, runs };
        let scenario = scenario::text(&self.grammar.dialect, &second.tree, checks);
        let has_repeated = !aspects_of(&second.differences(&form.entry)).is_disjoint(&aspects);
        Ok(has_repeated.then_some(Finding { aspects, differences, scenario, passes_on }))
    }
}
