//! A whole run: generating launches, comparing the hosts on them, and telling what was found.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use super::cause::Cause;
use super::grammar::Grammar;
use super::launch::Launch;
use super::output::{Folder, Summary};
use super::pair::{Contender, Pair};
use super::seen::aspects_of;
use super::triage::{Suspect, Triage};
use crate::corpus::Bundle;
use crate::error::{Error, Result};
use crate::execute::Host;

/// So many launches are executed side by side, and their evidence is then dropped.
const LAUNCHES_AT_ONCE: usize = 24;

pub struct FuzzOptions {
    pub host: Contender,
    pub against: Contender,
    pub seed: u64,
    /// How many entries to generate.
    pub cases: usize,
    pub out: PathBuf,
    /// Folders that may hold a grammar of the user's own.
    pub scenarios: Vec<PathBuf>,
}

pub fn fuzz(options: &FuzzOptions, bundle: &Bundle, note: fn(&str)) -> Result<Summary> {
    let (corpus, host) = options.host.open(bundle, &options.scenarios)?;
    let hosts = [host, options.against.open(bundle, &options.scenarios)?.1];
    let grammar = Arc::new(Grammar::of_dialect(shared_dialect(&hosts)?, &corpus.grammars)?);
    let folder = Folder::open(&options.out)?;
    let causes = Cause::listed(&grammar, hosts.each_ref().map(|host| host.profile.name.as_str()));
    let pair = Pair::enter(hosts, &grammar, note)?;

    note(&format!("generating {} entries from seed {}", options.cases, options.seed));
    let mut summary = Summary::default();
    (summary.seed, summary.labels) = (options.seed, pair.labels());
    let suspects = first_pass(options, &grammar, &pair, &mut summary, note)?;
    let mut triage = Triage { grammar: &grammar, pair: &pair, causes, unrepeated: BTreeSet::new() };
    let explained = triage.explain(suspects, note);
    // What was found before an interruption is still written.
    triage.causes.iter().try_for_each(|cause| summary.add(cause, &grammar, &folder))?;
    (summary.unrepeated, summary.launches) = (triage.unrepeated.len(), pair.launches.get());
    explained.map(|()| summary)
}

fn shared_dialect(hosts: &[Host; 2]) -> Result<&str> {
    match hosts.each_ref().map(|host| (&host.profile.name, host.profile.dialect())) {
        [(name, None), _] | [_, (name, None)] => {
            Err(Error::Input(format!("the adapter of {name} has no `dialect`, so there is no grammar for its config")))
        }
        [(_, Some(dialect)), (_, Some(other))] if dialect == other => Ok(dialect),
        [(host, Some(dialect)), (against, Some(other))] => {
            Err(Error::Input(format!("{host} reads the dialect {dialect}, and {against} reads {other}")))
        }
    }
}

/// Gives every launch to both hosts once.
fn first_pass(
    options: &FuzzOptions,
    grammar: &Grammar,
    pair: &Pair,
    summary: &mut Summary,
    note: fn(&str),
) -> Result<Vec<Suspect>> {
    let mut generated = Launch::generate(grammar, options.seed, options.cases);
    let (mut suspects, mut skips) = (Vec::new(), BTreeSet::new());
    while summary.entries < options.cases {
        let launches: Vec<Launch> = generated.by_ref().take(LAUNCHES_AT_ONCE).collect();
        for (compared, launch) in pair.compare(grammar, &launches)?.into_iter().zip(launches.into_iter().map(Rc::new)) {
            summary.entries += launch.entries.len();
            if let Some(why) = compared.skipped() {
                if skips.insert(why.to_owned()) {
                    note(&format!("a launch is left out: {why}"));
                }
            } else if compared.runs.iter().any(|run| !run.seen.0.is_empty()) {
                summary.compared += launch.entries.len();
                for entry in &launch.entries {
                    let has_started = |mock: &String| compared.runs.iter().any(|run| run.seen.0.contains_key(mock));
                    summary.started += usize::from(compared.mocks_of(entry.number).any(has_started));
                    let aspects = aspects_of(&compared.differences(entry));
                    suspects.extend((!aspects.is_empty()).then(|| Suspect::new(&launch, entry, aspects)));
                }
            }
        }
        note(&format!("{} of {} entries tried, {} differ", summary.entries, options.cases, suspects.len()));
    }
    Ok(suspects)
}
