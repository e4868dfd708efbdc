//! Pairing the hosts and cases of two results, and finding how each verdict moved.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};

use crate::error::{Error, Result, suggestion};
use crate::report::styled::inline;
use crate::report::tally::{self, HostTally, Verdict};
use crate::results::{CaseResult, Exit, HostInfo, Outcome, Results, Signature};

/// One side of a comparison.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub results: &'a Results,
    /// Compare only this host.
    pub host: Option<&'a str>,
}

pub struct Comparison<'a> {
    pub(super) old: &'a Results,
    pub(super) new: &'a Results,
    pub(super) pairs: Vec<HostPair<'a>>,
    pub(super) only_old: Vec<&'a str>,
    pub(super) only_new: Vec<&'a str>,
    /// The hosts in `only_old` were left out on purpose.
    is_narrowed: bool,
}

pub(super) struct HostPair<'a> {
    pub(super) old: HostTally<'a>,
    pub(super) new: HostTally<'a>,
    pub(super) cases: Vec<CasePair<'a>>,
}

pub(super) struct CasePair<'a> {
    pub(super) scenario: &'a str,
    pub(super) old: Runs<'a>,
    pub(super) new: Runs<'a>,
    pub(super) shift: Option<Shift>,
    /// The rules that it no longer tests although it passes, each with the cause.
    pub(super) dropped: BTreeMap<&'a str, &'a str>,
}

/// How a case's verdict moved. A baseline plays no part: it changes no outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shift {
    Regression,
    Fix,
    FailsDifferently,
    /// It fails in fewer ways than before, or only at times.
    FailsLess,
    /// It fails, and the old results do not say whether it did before.
    FailsUncompared,
    NoLongerTested,
    /// It passes, but says less about some of its rules than it did.
    TestsLess,
    NewlyTested,
    NotComparable,
    New,
    Removed,
}

/// The repetitions of one case on one side. Empty when that side lacks the case.
#[derive(Default)]
pub(super) struct Runs<'a>(pub(super) Vec<&'a CaseResult>);

impl<'a> Runs<'a> {
    /// The repetition that speaks for all: one failure is enough to fail.
    pub(super) fn worst(&self) -> Option<&'a CaseResult> {
        let rank = [Outcome::Fail, Outcome::Error, Outcome::Changed, Outcome::Pass, Outcome::Skip];
        rank.into_iter().find_map(|outcome| self.0.iter().copied().find(|case| case.outcome == outcome))
    }

    pub(super) fn failed(&self) -> usize {
        self.0.iter().filter(|case| case.outcome == Outcome::Fail).count()
    }

    fn flaky(&self) -> bool {
        (1..self.0.len()).contains(&self.failed())
    }

    fn was_judged(&self) -> bool {
        self.0.iter().any(|case| case.was_judged())
    }

    pub(super) fn signatures(&self) -> BTreeSet<Signature<'a>> {
        self.0.iter().flat_map(|case| &case.failures).map(|failure| failure.signature()).collect()
    }

    pub(super) fn snapshots(&self) -> IndexSet<&'a str> {
        self.0.iter().filter_map(|case| case.snapshot.as_deref()).collect()
    }
}

impl<'a> Comparison<'a> {
    /// Pairs hosts by name, or whatever their names when each side has one.
    pub fn new(old: Side<'a>, new: Side<'a>) -> Result<Self> {
        let (old_hosts, mut new_hosts) = (old.hosts("old")?, new.hosts("new")?);
        let one_each = old_hosts.len() == 1 && new_hosts.len() == 1;
        let (mut pairs, mut only_old) = (Vec::new(), Vec::new());
        for old in old_hosts {
            match new_hosts.iter().position(|new| one_each || new.host.name == old.host.name) {
                Some(at) => pairs.push(HostPair::new(old, new_hosts.remove(at))),
                None => only_old.push(old.host.name.as_str()),
            }
        }
        let only_new = new_hosts.iter().map(|tally| tally.host.name.as_str()).collect();
        if pairs.is_empty() {
            return Err(Error::Input("the files share no host; choose two with --old-host and --new-host".into()));
        }
        let is_narrowed = new.host.is_some();
        let comparison = Self { old: old.results, new: new.results, pairs, only_old, only_new, is_narrowed };
        if !comparison.cases().any(CasePair::is_shared) {
            return Err(Error::Input("the files share no case, so there is nothing to compare".into()));
        }
        Ok(comparison)
    }

    /// Failing in a new way and testing less are both news. Without news, gaps in the new results still rule out a
    /// clean bill.
    pub fn exit(&self) -> Exit {
        let is_partial = self.new.incomplete || self.new.is_one_shard();
        let is_news = |case: &CasePair| match case.shift {
            Some(Shift::Regression | Shift::FailsDifferently | Shift::FailsUncompared | Shift::NoLongerTested) => true,
            Some(Shift::TestsLess) => true,
            Some(Shift::Removed) => case.old.was_judged() && !is_partial,
            _ => false,
        };
        if self.cases().any(is_news) || self.lost_hosts() > 0 || self.lost_capabilities() > 0 {
            Exit::Unexpected
        } else if is_partial || self.pairs.iter().any(|pair| pair.new.counts.error > 0) {
            Exit::HarnessFault
        } else if self.unjudged_hosts().next().is_some() {
            Exit::Unexpected
        } else {
            Exit::AsExpected
        }
    }

    pub(super) fn lost_capabilities(&self) -> usize {
        self.pairs.iter().map(|pair| pair.capabilities_now(false).len()).sum()
    }

    pub(super) fn lost_hosts(&self) -> usize {
        if self.is_narrowed { 0 } else { self.only_old.len() }
    }

    pub(super) fn unjudged_hosts(&self) -> impl Iterator<Item = &HostInfo> {
        self.new.unjudged_hosts().filter(|host| self.pairs.iter().any(|pair| pair.new.host == *host))
    }

    pub(super) fn cases(&self) -> impl Iterator<Item = &CasePair<'a>> {
        self.pairs.iter().flat_map(|pair| &pair.cases)
    }
}

impl<'a> CasePair<'a> {
    /// Repetitions can fail in different ways. The one that fails in a new way is the news.
    pub(super) fn news(&self) -> Option<&'a CaseResult> {
        let known = self.old.signatures();
        let is_new = |run: &&CaseResult| run.failures.iter().any(|failure| !known.contains(&failure.signature()));
        self.new.0.iter().copied().find(is_new).or(self.new.worst())
    }

    pub(super) fn is_shared(&self) -> bool {
        !self.old.0.is_empty() && !self.new.0.is_empty()
    }
}

impl<'a> Side<'a> {
    fn hosts(self, side: &str) -> Result<Vec<HostTally<'a>>> {
        let mut hosts = tally::by_host(self.results);
        if let Some(name) = self.host {
            hosts.retain(|tally| tally.host.name == name);
            if hosts.is_empty() {
                let hint = suggestion(name, self.results.hosts.iter().map(|host| &host.name));
                return Err(Error::Input(inline(&format!("the {side} results have no host `{name}`{hint}"))));
            }
        }
        Ok(hosts)
    }
}

impl<'a> HostPair<'a> {
    fn new(old: HostTally<'a>, new: HostTally<'a>) -> Self {
        let mut runs = IndexMap::<&str, [Runs; 2]>::new();
        for (side, tally) in [&old, &new].into_iter().enumerate() {
            for case in &tally.cases {
                runs.entry(&case.scenario).or_default()[side].0.push(case);
            }
        }
        runs.sort_unstable_keys();
        let pair = |(scenario, [before, after]): (_, [Runs<'a>; 2])| {
            let dropped = dropped_rules(&before, &after, &new);
            let shift = if dropped.is_empty() { shift(&before, &after, &old) } else { Some(Shift::TestsLess) };
            CasePair { scenario, shift, dropped, old: before, new: after }
        };
        let cases = runs.into_iter().map(pair).collect();
        Self { old, new, cases }
    }

    /// The capabilities that both sides measured, and that only the new one has, or only the new one lacks.
    pub(super) fn capabilities_now(&self, found: bool) -> Vec<&'a str> {
        let has_changed =
            |(id, now): &(&String, &bool)| **now == found && self.old.host.measured.get(*id) == Some(&!found);
        self.new.host.measured.iter().filter(has_changed).map(|(id, _)| id.as_str()).collect()
    }
}

/// A failure that went away because its rule is no longer tested is among these, and is no fix.
fn dropped_rules<'a>(old: &Runs<'a>, new: &Runs<'a>, new_host: &HostTally) -> BTreeMap<&'a str, &'a str> {
    let (Some(before), Some(after)) = (old.worst(), new.worst().filter(|case| case.checks_held())) else {
        return BTreeMap::new();
    };
    let was_tested = |rule: &&String| before.upholds(rule) || before.failures.iter().any(|it| it.rule == **rule);
    let cause = |rule: &'a String| match after.untested.iter().find(|it| it.rule == *rule) {
        Some(now) if now.partly && before.untested.iter().any(|it| it.rule == *rule) => None,
        Some(now) => Some((rule.as_str(), now.message.as_str())),
        // A rule that only moved to another scenario, or left the corpus, is no loss.
        None => {
            let is_untested = new_host.rules.get(rule.as_str()).is_some_and(|it| it.gap().is_some());
            is_untested.then_some((rule.as_str(), "the scenario no longer cites it"))
        }
    };
    before.rules.iter().filter(was_tested).filter_map(cause).collect()
}

fn shift(old: &Runs, new: &Runs, old_host: &HostTally) -> Option<Shift> {
    use Outcome::{Changed, Error, Fail, Pass, Skip};
    let Some(after) = new.worst() else { return Some(Shift::Removed) };
    if after.outcome == Fail && !old.was_judged() {
        return Some(Shift::FailsUncompared);
    }
    let Some(before) = old.worst() else { return Some(Shift::New) };
    match (before.outcome, after.outcome) {
        (_, Fail) if old.failed() == 0 => Some(Shift::Regression),
        (_, Fail) => shift_of_failure(old, new, old_host),
        (_, Skip) if old.was_judged() => Some(Shift::NoLongerTested),
        (Error, _) | (_, Error) => Some(Shift::NotComparable),
        (Pass | Changed, Pass | Changed) | (_, Skip) => None,
        (Fail, Pass | Changed) => Some(Shift::Fix),
        (Skip, Pass | Changed) => Some(Shift::NewlyTested),
    }
}

fn shift_of_failure(old: &Runs, new: &Runs, old_host: &HostTally) -> Option<Shift> {
    let (before, after) = (old.signatures(), new.signatures());
    let had_passed = |it: &Signature| old_host.rules.get(it.rule).is_some_and(|it| it.verdict() == Verdict::Passed);
    // One run cannot show that a flaky case now always fails.
    let now_always = old.flaky() && !new.flaky() && new.0.len() > 1;
    if after.iter().any(had_passed) {
        // A case that already failed must not hide a rule that breaks now.
        Some(Shift::Regression)
    } else if !after.is_subset(&before) || now_always {
        Some(Shift::FailsDifferently)
    } else {
        (after != before || (new.flaky() && !old.flaky())).then_some(Shift::FailsLess)
    }
}
