//! The worker threads, and the loop that measures them and hands them jobs.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use tokio_util::sync::CancellationToken;

use super::policy::{Attempt, Budget, Estimate, Job, Load, Meter};
use crate::execute::disturbance::without_panic;
use crate::execute::worker::{SharedWorkload, Worker};
use crate::os::{self, Footprint};

const MAX_AT_ONCE: usize = 256;
const DESCRIPTORS_A_JOB: u64 = 32;
const IDLE_WORKERS_A_CORE: usize = 3;
/// A worker's own thread, one that its mocks may start, and its supervisor.
const TASKS_A_WORKER: u64 = 3;
/// Weighing reads every thread of a case, so it is rarer than a look.
const WEIGHING_PAUSE: Duration = Duration::from_millis(100);

/// The scheduler updates it while the attempt runs.
#[derive(Clone)]
pub struct SharedAttempt(Arc<Mutex<Attempt>>);

impl SharedAttempt {
    pub fn get(&self) -> Attempt {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn note_spare_tasks(&self, spare: u64) {
        let mut attempt = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        attempt.spare_tasks = attempt.spare_tasks.map(|fewest| fewest.min(spare));
    }
}

/// Asks for another attempt in place of a result.
pub struct Retry {
    pub alone: bool,
}

/// A thread that takes one job after another, until this is dropped.
struct WorkerHandle {
    jobs: mpsc::Sender<(usize, SharedAttempt)>,
    workload: SharedWorkload,
}

struct Running {
    index: usize,
    attempt: SharedAttempt,
    worker: WorkerHandle,
    meter: Meter,
    began: Instant,
    next_look: Instant,
    next_weighing: Instant,
}

struct Pool<'a> {
    jobs: &'a [Job],
    budget: Budget,
    queue: VecDeque<(usize, Attempt)>,
    running: Vec<Running>,
    idle: Vec<WorkerHandle>,
    estimates: HashMap<usize, Estimate>,
}

/// Starts the jobs in their order and hands each result to `finished` on this thread, with the job's index. A job
/// that could not be run gets the reason in place of a result. `at_once` replaces the pacing with a fixed number.
/// A job that is not `is_ready` lets later ones pass, for as long as any runs that could make it so.
pub fn run_all<R: Send>(
    jobs: &[Job],
    at_once: Option<usize>,
    stopped: &CancellationToken,
    is_ready: impl Fn(usize) -> bool,
    work: impl Fn(usize, &SharedAttempt, &mut Worker) -> Result<R, Retry> + Sync,
    mut finished: impl FnMut(usize, Result<R, String>),
) {
    let mut pool = Pool::new(jobs, at_once);
    let (done, results) = mpsc::channel();
    std::thread::scope(|scope| {
        let start_worker = || {
            let (done, work) = (done.clone(), &work);
            let ((sender, given), workload) = (mpsc::channel(), SharedWorkload::default());
            let handle = WorkerHandle { jobs: sender, workload: workload.clone() };
            let serve = move || {
                let mut worker = Worker::new(workload);
                for (index, attempt) in given {
                    let _ = done.send((index, without_panic(|| work(index, &attempt, &mut worker))));
                }
            };
            std::thread::Builder::new().spawn_scoped(scope, serve).map(|_| handle)
        };
        loop {
            if stopped.is_cancelled() {
                pool.queue.clear();
            }
            pool.measure();
            while let Err((index, cause)) = pool.start_jobs(&is_ready, start_worker) {
                finished(index, Err(format!("could not start a thread: {cause}")));
            }
            let Some(pause) = pool.time_to_next_look() else { break };
            let Ok((index, outcome)) = results.recv_timeout(pause) else { continue };
            let attempt = pool.end_job(index);
            match outcome {
                Ok(Ok(result)) => finished(index, Ok(result)),
                Ok(Err(Retry { alone })) => pool.enqueue(index, attempt.earlier + 1, alone),
                Err(panic) => finished(index, Err(panic)),
            }
        }
        // The workers end when their handles go, and the scope waits for that.
        pool.idle.clear();
    });
}

impl<'a> Pool<'a> {
    fn new(jobs: &'a [Job], at_once: Option<usize>) -> Self {
        let descriptors = os::raise_descriptor_limit(MAX_AT_ONCE as u64 * DESCRIPTORS_A_JOB);
        let budget = Budget {
            cores: at_once.is_none().then(cores),
            cases: at_once.unwrap_or(MAX_AT_ONCE).min((descriptors / DESCRIPTORS_A_JOB) as usize),
            limits: os::backend().limits(),
        };
        tracing::debug!(?budget, jobs = jobs.len(), "pacing");
        let (queue, estimates) = (VecDeque::new(), HashMap::new());
        let mut pool = Self { jobs, budget, queue, running: Vec::new(), idle: Vec::new(), estimates };
        (0..jobs.len()).for_each(|index| pool.enqueue(index, 0, false));
        pool
    }

    fn enqueue(&mut self, index: usize, earlier: u32, is_alone: bool) {
        let spare_tasks = self.budget.limits.tasks.filter(|_| self.budget.has_few_tasks());
        self.queue.push_back((index, Attempt { earlier, is_alone, spare_tasks }));
    }

    /// Measurements serve to start more jobs, and to notice a tight limit on tasks.
    fn needs_measurements(&self) -> bool {
        !self.queue.is_empty() || self.budget.has_few_tasks()
    }

    fn time_to_next_look(&self) -> Option<Duration> {
        let next_look = self.running.iter().map(|running| running.next_look).min()?;
        Some(if self.needs_measurements() {
            next_look.saturating_duration_since(Instant::now())
        } else {
            Duration::MAX
        })
    }

    fn measure(&mut self) {
        if !self.needs_measurements() {
            return;
        }
        let (now, has_few_tasks) = (Instant::now(), self.budget.has_few_tasks());
        for running in self.running.iter_mut().filter(|running| running.next_look <= now) {
            let (workload, had_settled) = (running.worker.workload.get(), running.meter.has_settled);
            running.meter.look(os::backend().wants_a_core(workload), now - running.began);
            running.next_look = now + running.meter.pause;
            let settles = running.meter.has_settled && !had_settled;
            if settles || has_few_tasks || running.next_weighing <= now {
                let of_hosts = workload.supervisor.map(|process| os::backend().footprint(process)).unwrap_or_default();
                running.meter.weigh(Footprint { tasks: of_hosts.tasks + TASKS_A_WORKER, ..of_hosts });
                running.next_weighing = now + WEIGHING_PAUSE.max(running.meter.pause * 4);
            }
            if settles {
                self.estimates.entry(self.jobs[running.index].host).or_default().learn(running.meter.peak);
            }
        }
        if let Some(limit) = self.budget.limits.tasks.filter(|_| has_few_tasks) {
            let of_jobs: u64 = self.running.iter().map(|running| running.meter.peak.tasks).sum();
            let spare = limit.saturating_sub(of_jobs + self.idle.len() as u64 * TASKS_A_WORKER);
            self.running.iter().for_each(|running| running.attempt.note_spare_tasks(spare));
        }
    }

    fn load(&self, index: usize, meter: &Meter) -> Load {
        let job = self.jobs[index];
        let usual = self.estimates.get(&job.host).copied().unwrap_or_default().get(job.memory_mb);
        Load { demand: meter.demand, footprint: meter.reservation(usual), may_hold_a_port: job.may_hold_a_port }
    }

    /// Starts as many as the budget admits. Fails with a job for which there is no thread, even with nothing running.
    fn start_jobs(
        &mut self,
        is_ready: impl Fn(usize) -> bool,
        start_worker: impl Fn() -> io::Result<WorkerHandle>,
    ) -> Result<(), (usize, io::Error)> {
        while let Some(place) = self.next_in_queue(&is_ready) {
            let (index, attempt) = self.queue[place];
            let loads: Vec<Load> = self.running.iter().map(|it| self.load(it.index, &it.meter)).collect();
            let is_exclusive = attempt.is_alone || self.running.iter().any(|it| it.attempt.get().is_alone);
            let must_wait = is_exclusive && !self.running.is_empty();
            if must_wait || !self.budget.admits(&loads, self.load(index, &Meter::default())) {
                break;
            }
            let worker = match self.idle.pop().map_or_else(&start_worker, Ok) {
                Ok(worker) => worker,
                Err(_) if !self.running.is_empty() => break,
                Err(cause) => {
                    self.queue.remove(place);
                    return Err((index, cause));
                }
            };
            self.queue.remove(place);
            let (attempt, meter, now) =
                (SharedAttempt(Arc::new(Mutex::new(attempt))), Meter::default(), Instant::now());
            let _ = worker.jobs.send((index, attempt.clone()));
            let (next_look, next_weighing) = (now + meter.pause, now + WEIGHING_PAUSE / 4);
            self.running.push(Running { index, attempt, worker, meter, began: now, next_look, next_weighing });
        }
        self.idle.truncate(if self.budget.has_few_tasks() { 1 } else { cores() * IDLE_WORKERS_A_CORE });
        Ok(())
    }

    fn next_in_queue(&self, is_ready: impl Fn(usize) -> bool) -> Option<usize> {
        let first_ready = self.queue.iter().position(|(index, _)| is_ready(*index));
        first_ready.or((self.running.is_empty() && !self.queue.is_empty()).then_some(0))
    }

    fn end_job(&mut self, index: usize) -> Attempt {
        let place = self.running.iter().position(|running| running.index == index).expect("only a running job ends");
        let Running { attempt, worker, meter, .. } = self.running.swap_remove(place);
        if meter.peak != Footprint::default() {
            self.estimates.entry(self.jobs[index].host).or_default().learn(meter.peak);
        }
        self.idle.push(worker);
        attempt.get()
    }
}

/// Those of the machine, or fewer if a container's quota or this process's affinity allows fewer.
fn cores() -> usize {
    static CORES: std::sync::LazyLock<usize> =
        std::sync::LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}
