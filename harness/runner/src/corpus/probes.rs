//! Probes: the cases that measure what a host can do.

use std::collections::HashMap;

use crate::error::Result;
use crate::parse::key_path::KeyPath;
use crate::parse::scenario::Case;

pub struct Probes {
    pub all: Vec<Case>,
    /// For each capability, the place of its probe.
    places: HashMap<String, usize>,
}

impl Probes {
    /// Refuses two probes of one capability, and probes that need each other.
    pub fn new(all: Vec<Case>) -> Result<Self> {
        let mut places = HashMap::new();
        for (place, probe) in all.iter().enumerate() {
            for (index, capability) in probe.measures.iter().enumerate() {
                if let Some(earlier) = places.insert(capability.clone(), place) {
                    let cause = format!("`{capability}` is measured by both {} and {}", all[earlier].id, probe.id);
                    return Err(probe.source.error_at(&KeyPath::of("measures").index(index), cause));
                }
            }
        }
        let probes = Self { all, places };
        match (0..probes.all.len()).find(|place| probes.needed_by(&probes.all[*place]).contains(place)) {
            Some(place) => Err(probes.all[place].source.error_at(&KeyPath::of("needs"), "this probe needs itself")),
            None => Ok(probes),
        }
    }

    pub fn place_of(&self, capability: &str) -> Option<usize> {
        self.places.get(capability).copied()
    }

    /// The places of the probes that a case needs, and of those that these need.
    pub fn needed_by(&self, case: &Case) -> Vec<usize> {
        let (mut needed, mut pending) = (Vec::new(), vec![case]);
        while let Some(case) = pending.pop() {
            for place in case.needs.iter().filter_map(|need| self.place_of(need)) {
                if !needed.contains(&place) {
                    needed.push(place);
                    pending.push(&self.all[place]);
                }
            }
        }
        needed
    }
}
