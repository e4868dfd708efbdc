//! When another case may start, and when one must run again. These decisions are arithmetic on measurements.

use std::time::Duration;

use crate::execute::disturbance::Disturbance;
use crate::os::{Footprint, Limits};

/// A little more work than cores, so that no core idles while a case waits for a moment.
const DEMAND_A_CORE: f64 = 1.125;
/// Below this demand a case is waiting, and is looked at less and less often.
const IDLE_DEMAND: f64 = 0.1;
const SHORTEST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_BUSY_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_IDLE_PAUSE: Duration = Duration::from_millis(500);
/// What a host is taken to need until one of its cases has been measured.
const UNMEASURED: Footprint = Footprint { memory_bytes: 400 << 20, tasks: 32 };
/// With fewer tasks to spare than this, a burst between two looks can meet the limit unseen.
const TIGHT_TASKS: u64 = 1000;
/// A runtime such as Node starts this many threads at once, and dies if it cannot.
const BURST_TASKS: u64 = 32;
const MAX_ATTEMPTS: u32 = 3;

/// What the scheduler knows of a case on a host before it runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Job {
    /// Jobs with the same number have the same host, and so about the same needs.
    pub host: usize,
    /// The adapter's hint.
    pub memory_mb: Option<u32>,
    /// It may listen on a fixed port, in a network that all jobs share.
    pub may_hold_a_port: bool,
}

/// What the running cases may use together.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Absent when the user has fixed the number of cases at once.
    pub cores: Option<usize>,
    pub cases: usize,
    pub limits: Limits,
}

/// What one running case is counted as.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    pub demand: f64,
    pub footprint: Footprint,
    pub may_hold_a_port: bool,
}

impl Budget {
    /// Only half of the memory and of the tasks is planned for, since a case can outgrow what it was measured at.
    /// A case that fits nowhere still runs, alone.
    pub fn admits(&self, running: &[Load], next: Load) -> bool {
        let total =
            |part: fn(&Footprint) -> u64| running.iter().chain([&next]).map(|it| part(&it.footprint)).sum::<u64>();
        let demand: f64 = running.iter().map(|load| load.demand).sum();
        let fits = running.len() < self.cases
            && self.cores.is_none_or(|cores| demand < cores as f64 * DEMAND_A_CORE)
            && total(|it| it.memory_bytes) <= self.limits.memory_bytes / 2
            && self.limits.tasks.is_none_or(|tasks| total(|it| it.tasks) <= tasks / 2)
            && !(next.may_hold_a_port && running.iter().any(|load| load.may_hold_a_port));
        fits || running.is_empty()
    }

    pub fn has_few_tasks(&self) -> bool {
        self.limits.tasks.is_some_and(|tasks| tasks < TIGHT_TASKS)
    }
}

/// How much of a core a case wants, from looks at whether it is runnable. A timer could not tell a case that waits
/// from one that a loaded machine starves, and would pile more load on it.
#[derive(Clone, Copy, Debug)]
pub struct Meter {
    /// From 0 to 1. A new case counts as busy.
    pub demand: f64,
    /// The time until the next look.
    pub pause: Duration,
    pub peak: Footprint,
    /// It has come to wait at least once, so its host has fully started.
    pub has_settled: bool,
}

impl Default for Meter {
    fn default() -> Self {
        Self { demand: 1.0, pause: SHORTEST_PAUSE, peak: Footprint::default(), has_settled: false }
    }
}

impl Meter {
    /// Takes in one look at a case that has run for `age`.
    pub fn look(&mut self, is_runnable: bool, age: Duration) {
        self.demand = (self.demand + f64::from(u8::from(is_runnable))) / 2.0;
        let is_idle = self.demand < IDLE_DEMAND;
        self.has_settled |= is_idle;
        self.pause = match is_idle {
            true => (self.pause * 2).min(LONGEST_IDLE_PAUSE),
            false => (age / 8).clamp(SHORTEST_PAUSE, LONGEST_BUSY_PAUSE),
        };
    }

    pub fn weigh(&mut self, now: Footprint) {
        self.peak = larger(self.peak, now);
    }

    /// What to set aside for it: until it has settled, as much as its host usually comes to.
    pub fn reservation(&self, usual: Footprint) -> Footprint {
        if self.has_settled { self.peak } else { larger(self.peak, usual) }
    }
}

/// What one case on a host usually takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate(Option<Footprint>);

impl Estimate {
    pub fn get(self, memory_hint_mb: Option<u32>) -> Footprint {
        let hinted = memory_hint_mb.map(|megabytes| u64::from(megabytes) << 20);
        self.0.unwrap_or(Footprint { memory_bytes: hinted.unwrap_or(UNMEASURED.memory_bytes), ..UNMEASURED })
    }

    /// It rises at once and sinks slowly, so that one case with 200 servers holds up only the next few.
    pub fn learn(&mut self, peak: Footprint) {
        let Footprint { memory_bytes, tasks } = self.0.unwrap_or_default();
        self.0 = Some(larger(peak, Footprint { memory_bytes: memory_bytes / 10 * 9, tasks: tasks - tasks / 10 }));
    }
}

fn larger(one: Footprint, other: Footprint) -> Footprint {
    Footprint { memory_bytes: one.memory_bytes.max(other.memory_bytes), tasks: one.tasks.max(other.tasks) }
}

/// One try of a job, as the scheduler saw it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attempt {
    /// How many came before it.
    pub earlier: u32,
    /// No other job ran beside it.
    pub is_alone: bool,
    /// The fewest tasks that were to spare while it ran, if the limit on them is tight.
    pub spare_tasks: Option<u64>,
}

/// What follows an attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    /// Its evidence stands.
    Judge,
    Retry {
        alone: bool,
    },
    /// It cannot be run undisturbed here.
    GiveUp(Disturbance),
}

impl Attempt {
    /// `may_blame` says that the attempt could count against the host.
    pub fn next(self, may_blame: bool, disturbance: Option<Disturbance>) -> Next {
        let margin = if may_blame { BURST_TASKS } else { 1 };
        let came_close = self.spare_tasks.is_some_and(|spare| spare < margin || (may_blame && !self.is_alone));
        match disturbance.or(came_close.then_some(Disturbance::FewProcesses)) {
            None => Next::Judge,
            Some(Disturbance::Paused) if self.earlier + 1 < MAX_ATTEMPTS => Next::Retry { alone: self.is_alone },
            Some(shortage) if !self.is_alone && shortage != Disturbance::Paused => Next::Retry { alone: true },
            Some(disturbance) => Next::GiveUp(disturbance),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;
    const AMPLE: Budget = Budget { cores: Some(2), cases: 100, limits: Limits { memory_bytes: 64 * GIB, tasks: None } };

    fn load(demand: f64, memory_bytes: u64, tasks: u64) -> Load {
        Load { demand, footprint: Footprint { memory_bytes, tasks }, may_hold_a_port: false }
    }

    /// How many such cases run at once.
    fn at_once(budget: Budget, each: Load) -> usize {
        (0..).find(|running| !budget.admits(&vec![each; *running], each)).unwrap()
    }

    #[test]
    fn busy_cases_are_held_to_the_cores_and_waiting_ones_overlap() {
        assert_eq!(at_once(AMPLE, load(1.0, 0, 0)), 3);
        assert_eq!(at_once(Budget { cores: Some(16), ..AMPLE }, load(1.0, 0, 0)), 18);
        assert_eq!(at_once(AMPLE, load(0.25, 0, 0)), 9);
        assert_eq!(at_once(AMPLE, load(0.0, 0, 0)), 100);
        assert_eq!(at_once(Budget { cores: None, cases: 7, ..AMPLE }, load(1.0, 0, 0)), 7);
    }

    #[test]
    fn memory_tasks_and_a_shared_port_bound_even_waiting_cases() {
        let small = Budget { limits: Limits { memory_bytes: 4 * GIB, tasks: Some(200) }, ..AMPLE };
        assert_eq!(at_once(small, load(0.0, GIB / 2, 1)), 4);
        assert_eq!(at_once(small, load(0.0, 0, 20)), 5);
        assert_eq!(at_once(small, load(0.0, 100 * GIB, 1)), 1);
        assert_eq!(at_once(AMPLE, Load { may_hold_a_port: true, ..load(0.0, 0, 0) }), 1);
    }

    #[test]
    fn a_case_frees_its_core_when_it_waits_and_takes_it_back_when_it_wakes() {
        let (mut meter, age) = (Meter::default(), Duration::from_secs(1));
        (0..50).for_each(|_| meter.look(true, age));
        assert!(meter.demand == 1.0 && !meter.has_settled && meter.pause == LONGEST_BUSY_PAUSE);
        meter.look(false, age);
        assert!(meter.demand >= 0.5, "one look can fall between two processes");
        (0..20).for_each(|_| meter.look(false, age));
        assert!(meter.demand < 0.01 && meter.pause == LONGEST_IDLE_PAUSE);
        meter.look(true, age);
        assert!(meter.demand >= 0.5 && meter.pause == LONGEST_BUSY_PAUSE);
    }

    #[test]
    fn a_hint_counts_only_until_the_host_is_measured() {
        let (mut estimate, usual) = (Estimate::default(), Footprint { memory_bytes: GIB / 10, tasks: 12 });
        assert_eq!(estimate.get(Some(1024)).memory_bytes, GIB);
        estimate.learn(usual);
        assert_eq!(estimate.get(Some(1024)), usual);
        estimate.learn(Footprint { tasks: 400, ..usual });
        assert_eq!(estimate.get(None).tasks, 400);
        (0..50).for_each(|_| estimate.learn(usual));
        assert_eq!(estimate.get(None), usual);
    }

    #[test]
    fn a_disturbed_case_runs_again_and_is_never_blamed() {
        use Disturbance::{DiskFull, FewProcesses, Paused};
        let attempt = |earlier, is_alone, spare_tasks| Attempt { earlier, is_alone, spare_tasks };
        for (attempt, may_blame, disturbance, next) in [
            (attempt(0, false, None), true, None, Next::Judge),
            (attempt(0, false, None), false, Some(Paused), Next::Retry { alone: false }),
            (attempt(2, false, None), true, Some(Paused), Next::GiveUp(Paused)),
            (attempt(0, false, None), true, Some(DiskFull), Next::Retry { alone: true }),
            (attempt(1, true, None), true, Some(DiskFull), Next::GiveUp(DiskFull)),
            (attempt(0, false, Some(80)), false, None, Next::Judge),
            (attempt(0, false, Some(80)), true, None, Next::Retry { alone: true }),
            (attempt(1, true, Some(80)), true, None, Next::Judge),
            (attempt(1, true, Some(5)), true, None, Next::GiveUp(FewProcesses)),
        ] {
            assert_eq!(attempt.next(may_blame, disturbance), next, "{attempt:?}");
        }
    }
}
