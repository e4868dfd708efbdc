//! Many independent entries in one start of a host.

use indexmap::IndexSet;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::derivation::{Choices, Derivation};
use super::grammar::Grammar;

/// More would save little time, and a run would try fewer worlds.
pub const MAX_ENTRIES: usize = 50;

/// One server's name, with all that defines it and all settings about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// It keeps the entry's names apart from those of the others.
    pub number: usize,
    pub derivation: Derivation,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Launch {
    /// What the entries share: folders, trust, settings and mistakes in whole files.
    pub world: Derivation,
    pub entries: Vec<Entry>,
}

/// One entry that the hosts are compared on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sample {
    pub world: Derivation,
    pub entry: Entry,
    /// The only other entries of its launch. `None` lets it share one with any.
    pub company: Option<Vec<Entry>>,
}

impl Launch {
    /// The launches that hold this many entries. Those of a shorter run are the start of a longer one's.
    pub fn generate(grammar: &Grammar, seed: u64, count: usize) -> impl Iterator<Item = Self> {
        let mut random = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
        let mut made = 0;
        std::iter::from_fn(move || {
            let mut launch = Self::empty(Derivation::draw(grammar, grammar.world(), &mut random));
            for _ in 0..launch.room(grammar).min(count - made) {
                let derivation = Derivation::draw(grammar, grammar.entry(), &mut random);
                let entry = Entry { number: made + 1, derivation };
                if launch.admits(grammar, &entry) {
                    launch.entries.push(entry);
                    made += 1;
                }
            }
            Some(launch).filter(|launch| !launch.entries.is_empty())
        })
    }

    /// As few launches as hold all samples, and the place of each sample's launch among them.
    pub fn pack(grammar: &Grammar, samples: &[&Sample]) -> (Vec<Self>, Vec<usize>) {
        let fixed = samples.iter().filter(|sample| sample.company.is_some());
        let fixed: IndexSet<Self> = fixed.map(|sample| sample.launch()).collect();
        let mut shared: Vec<Self> = Vec::new();
        let place_of = |sample: &&Sample| {
            if sample.company.is_some() {
                return fixed.get_index_of(&sample.launch()).expect("it was collected");
            }
            let fits = |it: &Self| it.world == sample.world && it.admits(grammar, &sample.entry);
            let place = shared.iter().position(fits).unwrap_or_else(|| {
                shared.push(Self::empty(sample.world.clone()));
                shared.len() - 1
            });
            shared[place].entries.push(sample.entry.clone());
            fixed.len() + place
        };
        let places = samples.iter().map(place_of).collect();
        (fixed.into_iter().chain(shared).collect(), places)
    }

    fn empty(world: Derivation) -> Self {
        Self { world, entries: Vec::new() }
    }

    fn room(&self, grammar: &Grammar) -> usize {
        self.world.all().into_iter().filter_map(|id| grammar.choice(id).entries).fold(MAX_ENTRIES, usize::min)
    }

    fn admits(&self, grammar: &Grammar, entry: &Entry) -> bool {
        let claims: Choices = entry.derivation.all().into_iter().filter(|id| grammar.choice(*id).once).collect();
        let clashes = |other: &Entry| {
            other.number == entry.number || (!claims.is_empty() && !claims.is_disjoint(&other.derivation.all()))
        };
        self.entries.len() < self.room(grammar) && !self.entries.iter().any(clashes)
    }
}

impl Sample {
    /// With no entry beyond its company.
    pub fn launch(&self) -> Launch {
        let mut entries: Vec<Entry> = self.company.iter().flatten().chain([&self.entry]).cloned().collect();
        entries.sort_by_key(|entry| entry.number);
        Launch { world: self.world.clone(), entries }
    }

    /// For a launch of its own, and numbered from 1, so that equal configs are equal samples.
    pub fn by_itself(&self) -> Self {
        let earlier = self.launch().entries;
        let renumbered = |entry: &Entry| Entry {
            number: 1 + earlier.iter().filter(|other| other.number < entry.number).count(),
            derivation: entry.derivation.clone(),
        };
        let company = Some(self.company.iter().flatten().map(renumbered).collect());
        Self { world: self.world.clone(), entry: renumbered(&self.entry), company }
    }

    pub fn derivations(&self) -> impl Iterator<Item = &Derivation> {
        let entries = [&self.entry].into_iter().chain(self.company.iter().flatten());
        [&self.world].into_iter().chain(entries.map(|entry| &entry.derivation))
    }

    /// The choices that are not plain.
    pub fn odd(&self) -> Choices {
        self.derivations().flat_map(Derivation::odd).collect()
    }

    pub fn without(&self, grammar: &Grammar, unwanted: &Choices) -> Self {
        let plainer = |entry: &Entry| Entry { derivation: entry.derivation.without(grammar, unwanted), ..*entry };
        Self {
            world: self.world.without(grammar, unwanted),
            entry: plainer(&self.entry),
            company: self.company.as_ref().map(|company| company.iter().map(plainer).collect()),
        }
    }
}
