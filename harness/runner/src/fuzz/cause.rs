//! Why two hosts disagree: a departure that the grammar lists, or a least config that the run has found.

use std::collections::BTreeSet;

use super::derivation::{Choices, Derivation};
use super::grammar::Grammar;
use super::launch::Sample;
use super::seen::{Aspect, AspectKind, Aspects, Difference, Side, aspects_of};

pub struct Cause {
    /// A sample must have all of these choices.
    pub needs: Choices,
    /// And one of these, without which the hosts agree. There are none if they differ on the plainest config.
    pub triggers: Choices,
    pub origin: Origin,
    /// The numbers of the generated entries that it accounts for.
    pub entries: BTreeSet<usize>,
}

pub enum Origin {
    Listed { name: String, reason: String, departing: Side, differs: Vec<AspectKind>, variables: Vec<String> },
    Found(Finding),
}

pub struct Finding {
    /// All that it was seen to change, also in other fields than those of its least config.
    pub aspects: Aspects,
    /// On its least config.
    pub differences: Vec<Difference>,
    /// That config as a scenario without its title and rules.
    pub scenario: String,
    /// The host on which the scenario passed while it failed on the other, unless no check could tell them apart.
    pub passes_on: Option<Side>,
}

impl Cause {
    /// The departures that are allowed between the hosts of these names.
    pub fn listed(grammar: &Grammar, names: [&str; 2]) -> Vec<Self> {
        let choices = |names: &[String]| names.iter().filter_map(|name| grammar.named(name)).collect();
        let mut causes = Vec::new();
        for (name, departure) in &grammar.departure {
            let departs =
                |side: &Side| names[*side as usize] == departure.host && names[side.other() as usize] == departure.from;
            let Some(departing) = Side::BOTH.into_iter().find(departs) else { continue };
            let (name, reason, differs) = (name.clone(), departure.reason.clone(), departure.differs.clone());
            causes.push(Self {
                needs: choices(&departure.with),
                triggers: choices(&departure.choices),
                origin: Origin::Listed { name, reason, departing, differs, variables: departure.variables.clone() },
                entries: BTreeSet::new(),
            });
        }
        causes
    }

    pub fn found(least: &Sample, finding: Finding) -> Self {
        let triggers = least.derivations().flat_map(Derivation::innermost).collect();
        Self { needs: least.odd(), triggers, origin: Origin::Found(finding), entries: BTreeSet::new() }
    }

    pub fn covers(&self, aspect: &Aspect) -> bool {
        match &self.origin {
            Origin::Listed { departing, differs, variables, .. } => {
                differs.contains(&aspect.kind(*departing))
                    || matches!(aspect, Aspect::Env(it) if variables.contains(it))
            }
            Origin::Found(finding) => finding.aspects.contains(aspect),
        }
    }

    /// Whether it could be why a sample with these choices differs so. Only a run without its triggers can tell.
    pub fn may_explain(&self, choices: &Choices, aspects: &Aspects) -> bool {
        let is_present = self.needs.is_subset(choices) && !self.triggers.is_disjoint(choices);
        is_present && aspects.iter().any(|aspect| self.covers(aspect))
    }

    /// Takes in another least config if it has the same choices, or if it differs in the same way and has more only
    /// because it stood in another place, such as a second definition.
    pub fn absorb(&mut self, choices: &Choices, differences: &[Difference]) -> bool {
        let (Origin::Found(finding), aspects) = (&mut self.origin, aspects_of(differences)) else { return false };
        let is_same = *choices == self.needs || (self.needs.is_subset(choices) && aspects.is_subset(&finding.aspects));
        if is_same {
            finding.aspects.extend(aspects);
        }
        is_same
    }
}
