//! A whole run: selecting, playing and recording cases on several hosts.

mod verdict;

use std::path::PathBuf;
use std::time::Duration;

use self::verdict::Judge;
use crate::baseline::Baseline;
use crate::case::Conditions;
use crate::corpus::Corpus;
use crate::error::{Doing, Error, Result};
use crate::golden::Goldens;
use crate::host::Host;
use crate::results::{CaseResult, Exit, FORMAT, Results};
use crate::sandbox::{isolation, reaper};
use crate::scenario::Case;
use crate::schedule::{self, Cost};
use crate::selection::{Selection, Shard};
use crate::shelf::Bundle;
use crate::source::Source;

pub struct Options {
    pub selection: Selection,
    pub hosts: Vec<String>,
    pub bin: Option<PathBuf>,
    pub scenarios: Vec<PathBuf>,
    pub golden: Option<PathBuf>,
    pub baseline: Option<PathBuf>,
    pub jobs: Option<usize>,
    pub shard: Option<Shard>,
    pub repeat: usize,
    pub keep: bool,
    /// Stop at the first unexpected result.
    pub fail_fast: bool,
    /// Keep the files and timeline of passing cases too, for a report.
    pub record_all: bool,
    /// The words that start a run, such as `hostcheck run`, for the command that reruns a case.
    pub invoked_as: Vec<String>,
}

/// Hears of a run as it goes.
pub trait Observer {
    fn note(&mut self, text: &str);
    fn begin(&mut self, cases: usize);
    fn finished(&mut self, result: &CaseResult);
}

/// Moves this process to a loopback-only network and makes it answer for its descendants. It must come before any
/// thread is started. Returns why there is no such network, if the system refuses.
pub fn take_charge() -> Result<Option<String>> {
    reaper::adopt_orphans();
    crate::allocator::stay_small();
    // The caller's would change the modes of the files that a host writes.
    rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    Ok(isolation::enter_private_network().doing("set up the private network")?.err())
}

pub fn not_isolated_note(reason: &str) -> String {
    format!("hosts can reach the network in this run: {reason}")
}

pub fn run(bundle: &Bundle, options: &Options, observer: &mut dyn Observer) -> Result<Results> {
    let corpus = Corpus::open(bundle, &options.scenarios)?;
    let open = |name: &String| Host::open(name, options.bin.as_deref(), bundle, &corpus.rulebook);
    let mut hosts: Vec<Host> = options.hosts.iter().map(open).collect::<Result<_>>()?;
    if let Some(twice) = hosts.iter().enumerate().find(|(at, host)| hosts[..*at].iter().any(|it| it.name == host.name))
    {
        return Err(Error::Input(format!("two hosts are named {}", twice.1.name)));
    }
    let loaded = options.selection.load(&corpus)?;
    let mut selected: Vec<&Case> = loaded.iter().filter(|case| options.selection.wants(case)).collect();
    selected.sort_by(|a, b| b.waits_s.total_cmp(&a.waits_s));
    hosts.retain(|host| selected.iter().any(|case| case.applies_to(host.adapter.dialect.as_deref())));
    if hosts.is_empty() {
        return Err(nothing_selected(&loaded, options));
    }
    let own_baseline = options.baseline.as_deref().map(Source::read).transpose()?;

    let not_isolated = take_charge()?;
    if let Some(reason) = &not_isolated {
        observer.note(&not_isolated_note(reason));
    }
    let signalled = crate::interrupt::watch()?;
    let mut conditions = Conditions { interrupted: signalled.child_token(), ..Conditions::default() };
    hosts.iter_mut().for_each(|host| host.learn_version(&conditions));
    (conditions.keep_sandboxes, conditions.record_all) = (options.keep, options.record_all);
    conditions.separate_networks = not_isolated.is_none();

    let goldens = Goldens::new(options.golden.as_deref(), bundle);
    let (mut baselines, mut problems, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
    for host in &hosts {
        let (filters, dialect) = (&options.selection.filters, host.adapter.dialect.as_deref());
        if let Some(baseline) = baseline_of(host, &hosts, own_baseline.as_ref(), bundle)? {
            let listed = baseline.filters();
            let listed = if listed.is_empty() { Vec::new() } else { corpus.matching(&listed)? };
            let existing = listed.into_iter().filter(|case| case.applies_to(dialect)).map(|case| case.id);
            baselines.push((baseline, existing.collect::<Vec<_>>()));
        }
        // One shard reports what all of them would find.
        if options.shard.is_none_or(|shard| shard.index == 1) {
            problems.extend(goldens.orphans(host, filters, &loaded)?);
        }
        let own: Vec<&Case> = selected.iter().copied().filter(|case| case.applies_to(dialect)).collect();
        for case in options.shard.iter().fold(own, |cases, shard| shard.deal(cases)) {
            jobs.extend(std::iter::repeat_n((host, case), options.repeat));
        }
    }
    // The bulky ones are done before the waiting ones pile up, so that the runner never holds both.
    jobs.sort_by(|(_, a), (_, b)| b.is_bulky.cmp(&a.is_bulky).then(b.waits_s.total_cmp(&a.waits_s)));

    observer.begin(jobs.len());
    let judge = Judge { rulebook: &corpus.rulebook, goldens: &goldens, conditions: &conditions, options };
    let mut results = Vec::with_capacity(jobs.len());
    let record = |result: Option<CaseResult>| {
        let Some(mut result) = result else { return };
        baselines.iter().for_each(|(baseline, _)| baseline.excuse(&mut result));
        observer.finished(&result);
        if options.fail_fast && result.exit() != Exit::AsExpected {
            conditions.interrupted.cancel();
        }
        results.push(result);
    };
    schedule::run_all(
        &jobs,
        options.jobs,
        &conditions.interrupted,
        |(host, case)| cost(host, case, &conditions),
        |(host, case), desk| judge.result(host, case, desk),
        record,
    );
    reaper::end_descendants();

    results
        .sort_by_cached_key(|result| (hosts.iter().position(|host| host.name == result.host), result.scenario.clone()));
    let applies =
        |dialect: &Option<String>| dialect.is_none() || hosts.iter().any(|host| host.adapter.dialect == *dialect);
    let mut results = Results {
        format: FORMAT,
        incomplete: results.len() < jobs.len(),
        interrupted: results.len() < jobs.len() && signalled.is_cancelled(),
        shard: options.shard.map(|shard| shard.info(selected.iter().copied())),
        not_isolated,
        hosts: hosts.iter().map(Host::info).collect(),
        rules: corpus.rulebook.rules.values().filter(|rule| applies(&rule.dialect)).cloned().collect(),
        results,
        problems,
        notes: Vec::new(),
    };
    baselines.iter().for_each(|(baseline, existing)| baseline.review(existing, &mut results));
    Ok(results)
}

fn nothing_selected(loaded: &[Case], options: &Options) -> Error {
    let cited: Vec<&Case> = loaded.iter().filter(|case| options.selection.cites_a_wanted_rule(case)).collect();
    let cause = match cited.first() {
        None => "no scenario within the filters tests those rules".to_owned(),
        Some(_) if !options.selection.slow && cited.iter().all(|case| case.is_slow()) => {
            "those scenarios need --slow".to_owned()
        }
        Some(_) => format!("those scenarios are for another dialect than that of {}", options.hosts.join(" or ")),
    };
    Error::Input(format!("nothing is selected: {cause}"))
}

fn baseline_of(host: &Host, hosts: &[Host], own: Option<&Source>, bundle: &Bundle) -> Result<Option<Baseline>> {
    let source = match own {
        Some(source) => Some(source.clone()),
        None if host.is_bundled => bundle.hosts.read(&format!("{}.baseline.toml", host.name))?,
        None => None,
    };
    let names: Vec<&str> = hosts.iter().map(|host| host.name.as_str()).collect();
    source.map(|source| Baseline::open(&source, &host.name, &host.version, &names)).transpose()
}

fn cost(host: &Host, case: &Case, conditions: &Conditions) -> Cost {
    let busy = Duration::from_millis(host.adapter.busy_ms().into());
    let may_hold_a_port = case.signs_in && !host.adapter.picks_free_ports && !conditions.separate_networks;
    Cost { busy, memory_mb: host.adapter.memory_mb().into(), is_bulky: case.is_bulky, may_hold_a_port }
}
