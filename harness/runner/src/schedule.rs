//! Running jobs side by side: busy ones held to the cores, waiting ones overlapping, all within memory.

use std::collections::VecDeque;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_util::sync::CancellationToken;

const MAX_AT_ONCE: usize = 256;
/// A job that waits costs only memory, about 300 KB.
const WAITING_JOBS_A_CORE: usize = 20;
const FREE_WORKERS_A_CORE: usize = 3;
const DESCRIPTORS_A_JOB: u64 = 32;
/// One look can fall between two processes that hand work to each other.
const LOOKS_TO_BE_IDLE: u32 = 2;

pub struct Cost {
    /// About how long the job is busy at first.
    pub busy: Duration,
    pub memory_mb: u64,
    /// It holds much of this process's memory.
    pub is_bulky: bool,
    /// It may listen on a fixed port, in a network that all jobs share.
    pub may_hold_a_port: bool,
}

impl Cost {
    fn excludes(&self, other: &Self) -> bool {
        (self.is_bulky && other.is_bulky) || (self.may_hold_a_port && other.may_hold_a_port)
    }
}

/// A thread that takes one job after another, until this is dropped.
struct Worker {
    jobs: mpsc::Sender<usize>,
    /// Its folder in `/proc`.
    thread: Arc<OnceLock<PathBuf>>,
}

struct Active {
    job: usize,
    cost: Cost,
    worker: Worker,
    next_look: Instant,
    idle_looks: u32,
}

impl Active {
    /// A timer cannot tell a job that waits from one that a loaded machine starves, and would pile more load on it.
    fn look(&mut self, now: Instant) {
        let is_idle = self.worker.thread.get().is_some_and(|thread| !wants_a_core(thread));
        self.idle_looks = if is_idle { self.idle_looks + 1 } else { 0 };
        let pause = (self.cost.busy / 8).max(Duration::from_millis(2));
        let longer = 4_u32.saturating_pow(self.idle_looks.saturating_sub(1));
        self.next_look = now + pause.saturating_mul(longer).min(Duration::from_secs(1));
    }
}

/// Whether this thread, or any thread of a process below it, is runnable or waits for the disk.
fn wants_a_core(thread: &Path) -> bool {
    let read = |file| fs::read_to_string(thread.join(file)).unwrap_or_default();
    read("stat").rsplit_once(") ").is_some_and(|(_, state)| state.starts_with(['R', 'D']))
        || read("children").split_whitespace().any(|child| {
            fs::read_dir(format!("/proc/{child}/task"))
                .into_iter()
                .flatten()
                .flatten()
                .any(|it| wants_a_core(&it.path()))
        })
}

/// Starts the jobs, which come longest first, and hands each result to `finished` on this thread. `limit` replaces the pacing with
/// a fixed number at once. Nothing more is started after an interrupt. `S` is what a thread keeps between its jobs.
pub fn run_all<J: Sync, R: Send, S: Default>(
    jobs: &[J],
    limit: Option<usize>,
    interrupted: &CancellationToken,
    cost: impl Fn(&J) -> Cost,
    work: impl Fn(&J, &mut S) -> R + Sync,
    mut finished: impl FnMut(R),
) {
    let at_once = limit.unwrap_or(MAX_AT_ONCE).min((raise_descriptor_limit() / DESCRIPTORS_A_JOB) as usize).max(1);
    let cores = limit.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from)).min(at_once);
    let memory_mb = memory_budget_mb();
    let (done, results) = mpsc::channel();
    std::thread::scope(|scope| {
        let hire = || {
            let (done, work) = (done.clone(), &work);
            let ((sender, given), thread) = (mpsc::channel(), Arc::new(OnceLock::new()));
            let worker = Worker { jobs: sender, thread: Arc::clone(&thread) };
            scope.spawn(move || {
                thread.get_or_init(|| Path::new("/proc").join(fs::read_link("/proc/thread-self").unwrap_or_default()));
                let mut kept = S::default();
                for job in given {
                    // A panic is handed over, or the loop would wait for this job for ever.
                    let _ = done.send((job, catch_unwind(AssertUnwindSafe(|| work(&jobs[job], &mut kept)))));
                }
            });
            worker
        };
        let (mut queue, mut active, mut free) = (VecDeque::from_iter(0..jobs.len()), Vec::<Active>::new(), Vec::new());
        loop {
            if interrupted.is_cancelled() {
                queue.clear();
            }
            let (now, paced) = (Instant::now(), limit.is_none() && !queue.is_empty());
            active.iter_mut().filter(|it| paced && it.next_look <= now).for_each(|it| it.look(now));
            loop {
                // When enough jobs wait, the cores go to those at the end of the queue, which do not.
                let from_front = active.len() < cores * WAITING_JOBS_A_CORE;
                let Some(&job) = (if from_front { queue.front() } else { queue.back() }) else { break };
                let cost = cost(&jobs[job]);
                let fits = active.len() < at_once
                    && active.len() < cores * (WAITING_JOBS_A_CORE + 1)
                    && active.iter().filter(|it| it.idle_looks < LOOKS_TO_BE_IDLE).count() < cores
                    && active.iter().map(|it| it.cost.memory_mb).sum::<u64>() + cost.memory_mb <= memory_mb
                    && !active.iter().any(|it| it.cost.excludes(&cost));
                if !fits && !active.is_empty() {
                    break;
                }
                queue.remove(if from_front { 0 } else { queue.len() - 1 });
                let worker: Worker = free.pop().unwrap_or_else(hire);
                let _ = worker.jobs.send(job);
                active.push(Active { job, next_look: now + cost.busy, cost, worker, idle_looks: 0 });
            }
            if active.is_empty() {
                return;
            }
            free.truncate(cores * FREE_WORKERS_A_CORE);
            let next_look = active.iter().filter(|_| paced).map(|it| it.next_look).min();
            if let Ok((job, result)) = results.recv_timeout(next_look.map_or(Duration::MAX, |at| at - now)) {
                free.extend(active.extract_if(.., |it| it.job == job).map(|it| it.worker));
                finished(result.unwrap_or_else(|panic| resume_unwind(panic)));
            }
        }
    });
}

fn raise_descriptor_limit() -> u64 {
    let wanted = MAX_AT_ONCE as u64 * DESCRIPTORS_A_JOB;
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let (current, raised) = (current.unwrap_or(wanted), maximum.unwrap_or(wanted).min(wanted));
    if current < raised && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum }).is_ok() {
        return raised;
    }
    current
}

/// Half of what the machine, or this process's control group, has.
fn memory_budget_mb() -> u64 {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let machine = read("/proc/meminfo").split_whitespace().nth(1).and_then(|kib| kib.parse::<u64>().ok());
    let group = read("/sys/fs/cgroup/memory.max").trim().parse::<u64>().ok();
    machine.map(|kib| kib >> 10).into_iter().chain(group.map(|bytes| bytes >> 20)).min().unwrap_or(8192) / 2
}
