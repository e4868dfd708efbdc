//! Running probes by themselves, to see what a host can do.

use std::path::{Path, PathBuf};

use super::dispatch::Dispatcher;
use super::measurements::{Measurement, Measurements, require_probes};
use super::{dialects, hosts, probe};
use crate::corpus::{Bundle, Corpus, Filter, admits};
use crate::error::{Error, Result};
use crate::execute::Workspace;
use crate::judge::Verdict;
use crate::parse::scenario::Case;
use crate::plan;
use crate::results::Moment;

pub struct Surveyed {
    pub capability: String,
    pub meaning: String,
    /// The adapter promises it.
    pub is_declared: bool,
    pub found: Found,
    /// What happened in its probe.
    pub timeline: Vec<Moment>,
}

/// Each with the cause, unless it is there.
pub enum Found {
    Yes,
    No(String),
    NotMeasured(String),
    Error(String),
}

/// `filters` are over the ids of probes and of capabilities.
pub fn survey(
    bundle: &Bundle,
    given_as: &str,
    bin: Option<&Path>,
    scenarios: &[PathBuf],
    filters: &[String],
) -> Result<Vec<Surveyed>> {
    let corpus = Corpus::open(bundle, scenarios)?;
    let mut adapters = hosts::load_adapters(&[given_as.to_owned()], bundle, &corpus)?;
    dialects::check(&corpus, &adapters, &[])?;
    let mut host = hosts::locate(adapters.remove(0), bin, bundle)?;
    let (probes, filters) = (corpus.probes()?, Vec::from_iter(filters.iter().map(|text| Filter::new(text))));
    require_probes(&probes.all, &corpus)?;
    let is_wanted = |probe: &Case| {
        let is_named = admits(&filters, &probe.id) || probe.measures.iter().any(|name| admits(&filters, name));
        is_named && probe.applies_to(host.profile.dialect())
    };
    let places: Vec<usize> = (0..probes.all.len()).filter(|place| is_wanted(&probes.all[*place])).collect();
    if places.is_empty() {
        return Err(Error::Input("no probe or capability matches; `hostcheck rules --features` lists them".into()));
    }

    let workspace = Workspace::enter(std::slice::from_ref(&host), &[])?;
    probe::learn_version(&mut host, &workspace)?;
    let (hosts, measurements) = ([host], [Measurements::default()]);
    let dispatcher = Dispatcher {
        corpus: &corpus,
        hosts: &hosts,
        measurements: &measurements,
        workspace: &workspace,
        store: None,
        at_once: None,
        record_all: true,
    };
    dispatcher.run_all(dispatcher.arrange(&[], std::slice::from_ref(&places), |_| false)?, |_, _| {});

    let mut surveyed = Vec::new();
    for place in places {
        let result = measurements[0].slot(probes, place).get();
        for name in &probes.all[place].measures {
            surveyed.push(Surveyed {
                capability: name.clone(),
                meaning: corpus.rulebook.feature(name).map_err(Error::Input)?.to_owned(),
                is_declared: hosts[0].profile.adapter.features.contains(name),
                found: found(result.and_then(|result| result.measurements.get(name))),
                timeline: result.map(|result| result.transcript.timeline.clone()).unwrap_or_default(),
            });
        }
    }
    Ok(surveyed)
}

fn found(measurement: Option<&Measurement>) -> Found {
    match measurement {
        Some(Measurement::Found) => Found::Yes,
        Some(Measurement::Lacking(cause)) => Found::No(cause.clone()),
        Some(Measurement::Blocked(reasons)) => Found::NotMeasured(plan::in_words(reasons)),
        Some(Measurement::Unknown(cause)) => Found::NotMeasured(cause.clone()),
        Some(Measurement::Broken(Verdict::Error(cause) | Verdict::MustRunAgain(cause))) => Found::Error(cause.clone()),
        Some(Measurement::Broken(_)) | None => Found::Error("the probe was interrupted".to_owned()),
    }
}
