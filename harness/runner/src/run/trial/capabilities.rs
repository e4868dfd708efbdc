//! What a host can do. Each probe runs when a case first needs it.

use super::call_command;
use super::decider::{Decider, EvidenceSource, Halt, Judged, reasons_to_skip};
use crate::judge::Verdict;
use crate::parse::scenario::Case;
use crate::plan::{self, SkipReason};
use crate::run::measurements::{Measurement, ProbeResult, measurement};

impl<'a, Source: EvidenceSource> Decider<'a, Source> {
    pub(super) fn require_capabilities(&mut self, case: &Case) -> Result<(), Halt> {
        let (rulebook, mut reasons) = (&self.corpus.rulebook, Vec::new());
        let of_calls = if self.host.adapter.model { Vec::new() } else { call_command::assumed_by(case) };
        let needs = case.needs.iter().map(String::as_str).chain(of_calls);
        for (name, capability) in needs.filter_map(|need| rulebook.capabilities.get_key_value(need)) {
            match self.measure(name)? {
                Some(Measurement::Lacking(_)) => {
                    reasons.push(SkipReason::Capability { name: name.clone(), meaning: capability.meaning.clone() });
                }
                Some(Measurement::Blocked(of_probe)) => reasons.extend(of_probe.iter().cloned()),
                _ => {}
            }
        }
        if reasons.is_empty() { Ok(()) } else { Err(Halt::Skip(reasons)) }
    }

    pub(super) fn has(&mut self, capability: &str) -> Result<bool, Halt> {
        Ok(matches!(self.measure(capability)?, Some(Measurement::Found)))
    }

    /// Nothing, if no probe measures it.
    pub(super) fn measure(&mut self, capability: &str) -> Result<Option<&'a Measurement>, Halt> {
        match self.probe_of(capability)?.and_then(|result| result.measurements.get(capability)) {
            Some(Measurement::Broken(verdict)) => Err(verdict.clone().into()),
            measurement => Ok(measurement),
        }
    }

    pub(super) fn probe_of(&mut self, capability: &str) -> Result<Option<&'a ProbeResult>, Verdict> {
        let probes = self.corpus.probes().map_err(|error| Verdict::Error(error.to_string()))?;
        probes.place_of(capability).map(|place| self.run_probe(place)).transpose()
    }

    /// `place` is the probe's among those of the corpus.
    pub fn run_probe(&mut self, place: usize) -> Result<&'a ProbeResult, Verdict> {
        let probes = self.corpus.probes().map_err(|error| Verdict::Error(error.to_string()))?;
        Ok(self.measurements.slot(probes, place).get_or_init(|| self.probe_result(&probes.all[place])))
    }

    fn probe_result(&mut self, probe: &Case) -> ProbeResult {
        let reasons = reasons_to_skip(probe, self.host, self.corpus);
        let decided = if reasons.is_empty() { self.try_to_decide(probe) } else { Err(Halt::Skip(reasons)) };
        let Judged { assessment, revision, transcript, steps_run, .. } = match decided {
            Ok(judged) => judged,
            Err(Halt::Verdict(verdict)) => verdict.into(),
            Err(Halt::Skip(reasons)) => {
                let builds_on_a_lack = reasons.iter().any(|reason| matches!(reason, SkipReason::Capability { .. }));
                let lacking = builds_on_a_lack.then(|| Measurement::Lacking(plan::in_words(&reasons)));
                return ProbeResult::all(probe, &lacking.unwrap_or(Measurement::Blocked(reasons)));
            }
        };
        let measured = |name: &String| (name.clone(), measurement(probe, name, &assessment, steps_run));
        ProbeResult { measurements: probe.measures.iter().map(measured).collect(), revision, transcript }
    }
}
