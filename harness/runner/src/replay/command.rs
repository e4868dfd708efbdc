//! A whole replay: writing the scenario, running it, and reading its evidence.

use std::path::PathBuf;

use super::fates;
use super::scenario::Scenario;
use crate::corpus::{Bundle, Selection};
use crate::error::{Doing, Result};
use crate::evidence::Store;
use crate::results::Results;
use crate::run::{self, Observer, Options, RunOptions};

pub struct ReplayOptions {
    pub script: PathBuf,
    pub hosts: Vec<String>,
    pub bin: Option<PathBuf>,
    /// The folder of scenarios in which to keep the test.
    pub save: Option<PathBuf>,
    /// The words that start a run, for the command that reruns the test.
    pub invoked_as: Vec<String>,
}

pub struct Replayed {
    pub results: Results,
    /// For each host, what it made of the tools. The lines hold text from the script and from hosts.
    pub report: Vec<String>,
    pub saved: Option<PathBuf>,
}

pub fn replay(options: ReplayOptions, bundle: &Bundle, observer: &mut dyn Observer) -> Result<Replayed> {
    let scenario = Scenario::of(&options.script)?;
    let scratch = tempfile::tempdir().doing("make a temporary folder")?;
    let folder = options.save.clone().unwrap_or_else(|| scratch.path().join("scenarios"));
    let file = scenario.save(&folder, &options.script)?;
    let evidence = scratch.path().join("evidence");
    let run_options = RunOptions {
        options: Options {
            selection: Selection { filters: vec![scenario.id.clone()], exact: true, ..Selection::default() },
            repeat: 1,
            bin: options.bin,
            scenarios: vec![folder],
            invoked_as: options.invoked_as,
            ..Options::default()
        },
        hosts: options.hosts,
        hosts_are_default: false,
        jobs: None,
        keep: false,
        fail_fast: false,
        record_all: true,
        evidence: Some(evidence.clone()),
    };
    let mut results = run::run(bundle, &run_options, observer)?;
    if options.save.is_none() {
        results.results.iter_mut().for_each(|case| case.rerun = None);
    }

    let (store, mut report) = (Store::open(&evidence)?, Vec::new());
    for host in &results.hosts {
        let record = store.read_case(&host.name, &scenario.id, 1)?;
        let lines = record.and_then(|record| fates::describe(&scenario.tools, &record.evidence));
        let mut lines = lines.unwrap_or_else(|| vec!["no request reached the model".to_owned()]);
        lines[0] = format!("{} {}: {}", host.name, host.version, lines[0]);
        report.extend(lines);
    }
    Ok(Replayed { results, report, saved: options.save.map(|_| file) })
}
