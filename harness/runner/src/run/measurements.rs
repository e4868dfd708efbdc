//! What the probes have found out about one host.

use std::collections::{BTreeMap, HashMap};
use std::sync::OnceLock;

use crate::corpus::{Corpus, Probes};
use crate::error::Result;
use crate::judge::{Assessment, Transcript, Verdict};
use crate::parse::scenario::Case;
use crate::plan::SkipReason;
use crate::results::FailureKind;

#[derive(Clone)]
pub enum Measurement {
    Found,
    /// With the check that failed.
    Lacking(String),
    /// Its probe cannot run on this host.
    Blocked(Vec<SkipReason>),
    /// Its probe ran and says nothing, so the cases that need it are tried.
    Unknown(String),
    /// The runner could not do its work. The cases that need it get this verdict.
    Broken(Verdict),
}

/// What came of one probe on one host.
pub struct ProbeResult {
    pub measurements: HashMap<String, Measurement>,
    pub revision: Option<&'static str>,
    pub transcript: Transcript,
}

impl ProbeResult {
    pub fn all(probe: &Case, measurement: &Measurement) -> Self {
        let measurements = probe.measures.iter().map(|name| (name.clone(), measurement.clone())).collect();
        Self { measurements, revision: None, transcript: Transcript::default() }
    }
}

/// What a probe's verdict says of one of its capabilities. `steps_run` counts the steps that began.
pub fn measurement(probe: &Case, capability: &str, assessment: &Assessment, steps_run: usize) -> Measurement {
    let untested = assessment.untested.iter().find(|untested| untested.rule == capability && !untested.partly);
    match (&assessment.verdict, untested) {
        (Verdict::Failed(failures), _) if failures[0].kind == FailureKind::Precondition => {
            Measurement::Unknown(failures[0].message.clone())
        }
        (Verdict::Failed(failures), _) if let Some(own) = failures.iter().find(|it| it.rule == capability) => {
            Measurement::Lacking(own.message.clone())
        }
        (Verdict::Held(_) | Verdict::Failed(_), Some(untested)) => match untested.adapter_keys.first() {
            Some(key) => Measurement::Blocked(vec![SkipReason::AdapterLacks(key.clone())]),
            None => Measurement::Unknown(untested.message.clone()),
        },
        (Verdict::Failed(_), None)
            if probe.subjects_of(&probe.steps[steps_run..]).iter().any(|it| it == capability) =>
        {
            Measurement::Lacking(format!("the probe ended in step {steps_run}"))
        }
        (Verdict::Held(_) | Verdict::Failed(_), None) => Measurement::Found,
        (Verdict::Skipped(reason), _) => Measurement::Unknown(reason.clone()),
        (verdict, _) => Measurement::Broken(verdict.clone()),
    }
}

/// Each probe runs at most once. Whoever needs one that another thread is running waits for it.
#[derive(Default)]
pub struct Measurements(OnceLock<Vec<OnceLock<ProbeResult>>>);

impl Measurements {
    pub fn slot(&self, probes: &Probes, place: usize) -> &OnceLock<ProbeResult> {
        &self.0.get_or_init(|| probes.all.iter().map(|_| OnceLock::new()).collect())[place]
    }

    /// Without running anything.
    pub fn known(&self, corpus: &Corpus, capability: &str) -> Option<&Measurement> {
        self.0.get()?[corpus.probes().ok()?.place_of(capability)?].get()?.measurements.get(capability)
    }

    /// Whether the host has each capability that was measured.
    pub fn summary(&self) -> BTreeMap<String, bool> {
        let results = self.0.get().into_iter().flatten().filter_map(OnceLock::get);
        let decided = |(name, measurement): (&String, &Measurement)| match measurement {
            Measurement::Found => Some((name.clone(), true)),
            Measurement::Lacking(_) => Some((name.clone(), false)),
            _ => None,
        };
        results.flat_map(|result| result.measurements.iter().filter_map(decided)).collect()
    }
}

/// Refuses a case that needs a capability which nothing measures.
pub fn require_probes<'a>(cases: impl IntoIterator<Item = &'a Case>, corpus: &Corpus) -> Result<()> {
    for case in cases {
        for (index, need) in case.needs.iter().enumerate().filter(|(_, need)| corpus.rulebook.is_measured(need)) {
            if corpus.probes()?.place_of(need).is_none() {
                let at = crate::parse::key_path::KeyPath::of("needs").index(index);
                return Err(case.source.error_at(&at, format!("no probe measures `{need}`")));
            }
        }
    }
    Ok(())
}
