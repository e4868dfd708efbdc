//! The cases of one run, and which host gets which.

use super::measurements::require_probes;
use super::options::Options;
use crate::corpus::{Bundle, Corpus};
use crate::error::Result;
use crate::parse::scenario::Case;
use crate::plan::HostProfile;

pub struct Suite<'a> {
    pub bundle: &'a Bundle,
    pub options: &'a Options,
    pub corpus: Corpus,
    /// Every case that the filters admit, whatever its rules and speed.
    pub loaded: Vec<Case>,
}

/// A host as results, goldens and baselines know it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub profile: &'a HostProfile,
    /// The argument of `--host` that names it.
    pub given_as: &'a str,
    pub is_bundled: bool,
}

/// One execution of one case on one host.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    /// The host's place among those of the run.
    pub host: usize,
    pub case: &'a Case,
    /// Counted from 1.
    pub repetition: usize,
}

impl<'a> Suite<'a> {
    pub fn load(bundle: &'a Bundle, options: &'a Options) -> Result<Self> {
        let corpus = Corpus::open(bundle, &options.scenarios)?;
        let loaded = options.selection.load(&corpus)?;
        require_probes(&loaded, &corpus)?;
        tracing::debug!(cases = loaded.len(), "read the scenarios");
        Ok(Self { bundle, options, corpus, loaded })
    }

    /// The selected cases, those that wait longest first. Shards are taken in this order.
    pub fn selected(&self) -> Vec<&Case> {
        let mut selected: Vec<&Case> = self.loaded.iter().filter(|case| self.options.selection.wants(case)).collect();
        selected.sort_by(|a, b| b.waits_s.total_cmp(&a.waits_s));
        selected
    }

    /// Those of them that are for this host, in all shards.
    pub fn cases_for(&self, host: &HostProfile) -> Vec<&Case> {
        let has_failed = |case: &Case| self.options.failed.iter().all(|failed| failed.includes(&host.name, &case.id));
        self.selected().into_iter().filter(|case| case.applies_to(host.dialect()) && has_failed(case)).collect()
    }

    /// The places of the probes that run whether or not a case needs them: all, in a run that makes a claim.
    pub fn standing_probes(&self, host: &HostProfile) -> Result<Vec<usize>> {
        let Options { selection, failed, shard, .. } = self.options;
        if !selection.covers_all_portable() || failed.is_some() || shard.is_some_and(|shard| !shard.is_first()) {
            return Ok(Vec::new());
        }
        let is_wanted = |probe: &Case| probe.applies_to(host.dialect()) && (selection.slow || !probe.is_slow());
        let probes = self.corpus.probes()?.all.iter().enumerate();
        Ok(probes.filter(|(_, probe)| is_wanted(probe)).map(|(place, _)| place).collect())
    }

    pub fn trials(&self, hosts: &[Subject<'_>]) -> Vec<Trial<'_>> {
        let mut trials = Vec::new();
        for (host, subject) in hosts.iter().enumerate() {
            let cases = self.cases_for(subject.profile);
            for case in if let Some(shard) = self.options.shard { shard.take(cases) } else { cases } {
                trials.extend((1..=self.options.repeat).map(|repetition| Trial { host, case, repetition }));
            }
        }
        trials
    }
}
