//! The two hosts, and executing the same launches on both.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use super::derivation::Derivation;
use super::grammar::Grammar;
use super::launch::{Entry, Launch, Sample};
use super::scenario::{self, Checks};
use super::seen::{Difference, Fact, Seen, Side};
use super::tree::{Tree, WORLD};
use crate::corpus::{Bundle, Corpus};
use crate::error::{Error, Result};
use crate::execute::schedule::{self, Next, Retry, SharedAttempt};
use crate::execute::{Execution, Host, Worker, Workspace, execute};
use crate::install::Package;
use crate::judge::{Revisions, Verdict, judge_and_mask};
use crate::parse::scenario::Case;
use crate::run::{learn_version, open_one, own_case};

/// One side, as the user names it.
pub struct Contender {
    /// A bundled host or an adapter file, with `@VERSION` for an installed version other than the pinned one.
    pub host: String,
    pub bin: Option<PathBuf>,
}

pub struct Pair {
    pub hosts: [Host; 2],
    workspace: Workspace,
    /// The variables to which a host gives a new value in each launch, such as the id of its session.
    varying: BTreeSet<String>,
    /// How often each host has been started.
    pub launches: Cell<usize>,
}

/// What became of one launch on both hosts.
pub struct Compared {
    pub tree: Tree,
    pub runs: [Run; 2],
}

pub struct Run {
    pub seen: Seen,
    pub verdict: Verdict,
}

impl Contender {
    pub(super) fn open(&self, bundle: &Bundle, scenarios: &[PathBuf]) -> Result<(Corpus, Host)> {
        let Some((name, version)) = Package::split_version(&self.host) else {
            return open_one(bundle, &self.host, self.bin.as_deref(), scenarios);
        };
        if self.bin.is_some() {
            return Err(Error::Input(format!("{} names a version, so it takes no executable", self.host)));
        }
        let missing =
            || Error::Input(format!("{0} is not installed here: run `hostcheck host install {0}`", self.host));
        let installation = Package::of_host(name, bundle, scenarios)?.find(version, bundle).ok_or_else(missing)?;
        open_one(bundle, name, Some(&installation.program()), scenarios)
    }
}

impl Pair {
    pub fn enter(mut hosts: [Host; 2], grammar: &Grammar, note: fn(&str)) -> Result<Self> {
        let workspace = Workspace::enter(&hosts, &[])?;
        workspace.notes().iter().for_each(|text| note(text));
        for host in &mut hosts {
            // An unknown version changes only how the host is called here.
            learn_version(host, &workspace)?;
        }
        let mut pair = Self { hosts, workspace, varying: BTreeSet::new(), launches: Cell::new(0) };
        pair.varying = pair.varying_variables(grammar)?;
        Ok(pair)
    }

    /// Names that tell the two apart, also when they have one adapter.
    pub fn labels(&self) -> [String; 2] {
        let labels = self.hosts.each_ref().map(|Host { profile, .. }| match &profile.version {
            Some(version) => format!("{} {version}", profile.name),
            None => profile.name.clone(),
        });
        match labels {
            [host, against] if host == against => [format!("{host} (--host)"), format!("{against} (--against)")],
            distinct => distinct,
        }
    }

    /// Found by giving each host the plainest config twice.
    fn varying_variables(&self, grammar: &Grammar) -> Result<BTreeSet<String>> {
        let entries = vec![Entry { number: 1, derivation: Derivation::plain(grammar, grammar.entry()) }];
        let plain = Launch { world: Derivation::plain(grammar, grammar.world()), entries };
        let twice = self.compare(grammar, &[plain.clone(), plain])?;
        let mut varying = BTreeSet::new();
        for (first, second) in twice[0].runs.iter().zip(&twice[1].runs) {
            for mock in twice[0].tree.mocks.keys() {
                for difference in Seen::differences([&first.seen, &second.seen], mock) {
                    if let Fact::Env(name, _) = difference.fact {
                        varying.insert(name);
                    }
                }
            }
        }
        Ok(varying)
    }

    /// Where the hosts differ on each sample's entry.
    pub fn differences(&self, grammar: &Grammar, samples: &[&Sample]) -> Result<Vec<Vec<Difference>>> {
        let (launches, places) = Launch::pack(grammar, samples);
        let compared = self.compare(grammar, &launches)?;
        Ok(samples.iter().zip(places).map(|(sample, place)| compared[place].differences(&sample.entry)).collect())
    }

    pub fn compare(&self, grammar: &Grammar, launches: &[Launch]) -> Result<Vec<Compared>> {
        let trees = launches.iter().map(|launch| Tree::of(launch, grammar)).collect::<Result<Vec<_>>>()?;
        let cases = trees.iter().map(|tree| case_of(grammar, tree, None)).collect::<Result<Vec<_>>>()?;
        Ok(trees.into_iter().zip(self.execute_all(&cases)?).map(|(tree, runs)| Compared { tree, runs }).collect())
    }

    pub fn execute_all(&self, cases: &[Case]) -> Result<Vec<[Run; 2]>> {
        self.launches.set(self.launches.get() + cases.len());
        let Self { hosts, workspace, varying, .. } = self;
        let tasks: Vec<(&Case, usize)> = cases.iter().flat_map(|case| [(case, 0), (case, 1)]).collect();
        let jobs = Vec::from_iter(tasks.iter().map(|&(case, at)| schedule::job_for(case, at, &hosts[at], workspace)));
        let work = |index: usize, attempt: &SharedAttempt, worker: &mut Worker| {
            let (case, host) = (tasks[index].0, &hosts[tasks[index].1]);
            let Execution { mut evidence, went_well, disturbance } = execute(case, host, workspace, None, worker);
            match attempt.get().next(!went_well, disturbance) {
                Next::Retry { alone } => return Err(Retry { alone }),
                Next::GiveUp(cause) => return Ok(Err(cause.to_string())),
                Next::Judge => {}
            }
            let judged = judge_and_mask(case, &host.profile, &mut evidence, &Revisions::default(), &host.secrets);
            Ok(match judged.0.verdict {
                Verdict::Error(cause) => Err(cause),
                verdict => Ok(Run { seen: Seen::of(case, &evidence, varying), verdict }),
            })
        };
        let mut outcomes = Vec::new();
        let keep = |index, outcome: Result<Result<Run, String>, String>| outcomes.push((index, outcome.flatten()));
        schedule::run_all(&jobs, None, &workspace.stopped, |_| true, work, keep);
        if workspace.stopped.is_cancelled() {
            return Err(Error::Harness("interrupted".to_owned()));
        }
        outcomes.sort_by_key(|(index, _)| *index);
        let runs: Result<Vec<Run>, String> = outcomes.into_iter().map(|(_, outcome)| outcome).collect();
        let mut runs = runs.map_err(Error::Harness)?.into_iter();
        Ok(std::iter::from_fn(|| Some([runs.next()?, runs.next()?])).collect())
    }
}

pub fn case_of(grammar: &Grammar, tree: &Tree, expect: Option<&Checks>) -> Result<Case> {
    own_case("a generated scenario", &scenario::text(&grammar.dialect, tree, expect))
}

impl Compared {
    pub fn seen(&self, side: Side) -> &Seen {
        &self.runs[side as usize].seen
    }

    /// Why the launch could not be made, on a system or with an adapter that lacks what it needs.
    pub fn skipped(&self) -> Option<&str> {
        self.runs.iter().find_map(|run| if let Verdict::Skipped(why) = &run.verdict { Some(&why[..]) } else { None })
    }

    pub fn mocks_of(&self, owner: usize) -> impl Iterator<Item = &String> {
        self.tree.mocks.iter().filter(move |(_, number)| **number == owner).map(|(mock, _)| mock)
    }

    /// The world's mocks count for each entry, since no other sample stands for them.
    pub fn differences(&self, entry: &Entry) -> Vec<Difference> {
        let mocks = self.mocks_of(entry.number).chain(self.mocks_of(WORLD)).filter(|_| self.skipped().is_none());
        mocks.flat_map(|mock| Seen::differences(Side::BOTH.map(|side| self.seen(side)), mock)).collect()
    }
}
