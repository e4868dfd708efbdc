//! A run: cases are planned, executed and judged, on several hosts side by side.

use std::path::PathBuf;

use super::collector::Collector;
use super::dispatch::Dispatcher;
use super::measurements::Measurements;
use super::options::{Observer, Options, RunOptions};
use super::suite::{Subject, Suite};
use super::{dialects, hosts, own_cases};
use crate::corpus::Bundle;
use crate::error::{Doing, Error, Result};
use crate::evidence::{Manifest, RecordedHost, Store};
use crate::execute::{Host, Workspace};
use crate::exit::Exit;
use crate::parse::scenario::Case;
use crate::results::{Note, Results};

pub fn run(bundle: &Bundle, run: &RunOptions, observer: &mut dyn Observer) -> Result<Results> {
    let suite = Suite::load(bundle, &run.options)?;
    let (names, mut hosts) = open_hosts(&suite, run)?;
    let store = run.evidence.as_deref().map(Store::create).transpose()?;
    let also_needed: Vec<PathBuf> = store.iter().map(|store| store.folder().to_owned()).collect();
    let mut workspace = Workspace::enter(&hosts, &also_needed)?;
    workspace.notes().iter().for_each(|note| observer.note(note));
    let for_these_hosts =
        suite.loaded.iter().filter(|case| hosts.iter().any(|it| case.applies_to(it.profile.dialect())));
    if let count @ 1.. = run.options.selection.slow_cases_left_out(for_these_hosts) {
        observer.note(&format!("slow cases are left out ({count}); --slow adds them"));
    }

    let mut notes = Vec::new();
    for host in &mut hosts {
        let warning = own_cases::learn_version(host, &workspace)?;
        notes.extend(warning.map(|message| Note { host: host.profile.name.clone(), message }));
    }
    workspace.keep_sandboxes(run.keep);
    let subjects: Vec<Subject> = hosts.iter().zip(&names).map(subject).collect();
    let mut collector = Collector::new(&suite, &subjects)?;
    let mut manifest = manifest(&run.options, &subjects, &notes, &workspace)?;
    store.iter().try_for_each(|store| store.write_manifest(&manifest))?;

    let trials = suite.trials(&subjects);
    let measurements: Vec<Measurements> = hosts.iter().map(|_| Measurements::default()).collect();
    let dispatcher = Dispatcher {
        corpus: &suite.corpus,
        hosts: &hosts,
        measurements: &measurements,
        workspace: &workspace,
        store: store.as_ref(),
        at_once: run.jobs,
        record_all: run.record_all,
    };
    let standing = hosts.iter().map(|host| suite.standing_probes(&host.profile)).collect::<Result<Vec<_>>>()?;
    let work = dispatcher.arrange(&trials, &standing, |trial| collector.is_known_to_fail(trial))?;
    observer.begin(trials.len());
    dispatcher.run_all(work, |trial, judged| {
        let Some(result) = collector.add(trial, judged) else { return };
        observer.finished(result);
        if run.fail_fast && result.exit() != Exit::AsExpected {
            workspace.stopped.cancel();
        }
    });

    manifest.interrupted = workspace.interrupted.is_cancelled();
    let results = collector.finish(trials.len(), &measurements, &manifest);
    (manifest.complete, manifest.interrupted) = (!results.incomplete, results.interrupted);
    // The results matter more than their evidence, which reads as that of an unfinished run without this.
    if let Some(Err(error)) = store.map(|store| store.write_manifest(&manifest)) {
        observer.note(&error.to_string());
    }
    Ok(results)
}

/// The hosts that have a case to run, each with the argument that names it.
fn open_hosts(suite: &Suite<'_>, run: &RunOptions) -> Result<(Vec<String>, Vec<Host>)> {
    let adapters = hosts::load_adapters(&run.hosts, suite.bundle, &suite.corpus)?;
    dialects::check(&suite.corpus, &adapters, &suite.loaded)?;
    let has_host = |case: &Case| adapters.iter().any(|adapter| case.applies_to(adapter.profile.dialect()));
    suite.options.selection.require_effect(&suite.loaded, has_host)?;

    let mut opened = Vec::new();
    for (name, adapter) in run.hosts.iter().zip(adapters) {
        if !suite.cases_for(&adapter.profile).is_empty() {
            opened.push((name.clone(), hosts::locate(adapter, suite.options.bin.as_deref(), suite.bundle)?));
        } else if !run.hosts_are_default {
            let cause =
                if suite.options.failed.is_some() { "none of them failed" } else { "they are for another dialect" };
            return Err(Error::Input(format!("{} has none of the selected cases: {cause}", adapter.profile.name)));
        }
    }
    if opened.is_empty() {
        return Err(Error::Input("nothing is selected: none of those cases failed".to_owned()));
    }
    Ok(opened.into_iter().unzip())
}

fn subject<'a>((host, given_as): (&'a Host, &'a String)) -> Subject<'a> {
    Subject { profile: &host.profile, given_as, is_bundled: host.adapter_folder.as_os_str().is_empty() }
}

fn manifest(
    options: &Options,
    hosts: &[Subject<'_>],
    notes: &[Note],
    workspace: &Workspace,
) -> Result<Manifest<Options>> {
    let recorded = |host: &Subject<'_>| RecordedHost {
        name: host.profile.name.clone(),
        given_as: host.given_as.to_owned(),
        is_bundled: host.is_bundled,
        version: host.profile.version.clone(),
        os: host.profile.os.clone(),
        adapter: host.profile.written.clone(),
    };
    Ok(Manifest {
        cwd: std::env::current_dir().doing("find the working directory")?,
        options: options.clone(),
        hosts: hosts.iter().map(recorded).collect(),
        notes: notes.to_vec(),
        not_isolated: workspace.not_isolated.clone(),
        complete: false,
        interrupted: false,
    })
}
