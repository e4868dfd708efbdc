//! The back end for any Unix. It knows processes only from the system's table of them.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{Resource, WaitOptions, getrlimit};
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::backend::{Backend, CaseProcesses, Footprint, Limits, SANDBOX_VARIABLE, Usage, Workload};

/// Reading the table takes milliseconds, and some systems count CPU time in steps of ten.
const TABLE_LIFETIME: Duration = Duration::from_millis(50);
/// A process that was killed is gone in moments, unless it is stuck in the kernel.
const MAX_SWEEPS: usize = 200;

pub struct Portable(Mutex<Table>);

struct Table {
    system: System,
    read_at: Option<Instant>,
    /// The CPU time of each process at the reading before.
    earlier_cpu_ms: HashMap<Pid, u64>,
}

impl Portable {
    pub fn new() -> Self {
        Self(Mutex::new(Table { system: empty_table(), read_at: None, earlier_cpu_ms: HashMap::new() }))
    }

    fn recent_table(&self) -> MutexGuard<'_, Table> {
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if table.read_at.is_none_or(|read_at| read_at.elapsed() > TABLE_LIFETIME) {
            let processes = table.system.processes().iter();
            table.earlier_cpu_ms = processes.map(|(pid, process)| (*pid, process.accumulated_cpu_time())).collect();
            table.system.refresh_processes_specifics(ProcessesToUpdate::All, true, basics().with_cpu().with_memory());
            table.read_at = Some(Instant::now());
        }
        table
    }
}

impl Backend for Portable {
    fn end_processes(&self, case: &CaseProcesses<'_>) -> Vec<String> {
        let names = end_marked_processes(case);
        while let Ok(Some(_)) = rustix::process::wait(WaitOptions::NOHANG) {}
        names
    }

    fn wants_a_core(&self, workload: Workload) -> bool {
        let (table, supervisor) = (self.recent_table(), workload.supervisor.map(pid));
        let tree = with_descendants(&table.system, supervisor.into_iter().collect());
        let has_worked = |it: &&Process| table.earlier_cpu_ms.get(&it.pid()) != Some(&it.accumulated_cpu_time());
        // Until the table shows a host, the case is being set up.
        tree.len() <= 1 || tree.iter().any(|it| has_worked(it) || it.status() == ProcessStatus::Run)
    }

    fn footprint(&self, process: i32) -> Footprint {
        let table = self.recent_table();
        let tree = with_descendants(&table.system, HashSet::from([pid(process)]));
        Footprint { memory_bytes: tree.iter().map(|process| process.memory()).sum(), tasks: tree.len() as u64 }
    }

    fn limits(&self) -> Limits {
        let mut table = self.recent_table();
        table.system.refresh_memory();
        let in_use = table.system.processes().len() as u64;
        let tasks = getrlimit(Resource::Nproc).current.map(|limit| limit.saturating_sub(in_use).max(limit / 4));
        Limits { memory_bytes: table.system.total_memory(), tasks }
    }
}

/// Kills a case's processes where no one adopts them, and returns their names.
///
/// They are the supervisor's descendants, those in its session, and those whose environment names the sandbox. So
/// only a process that has left its parent, left its session and dropped the variable is missed.
pub fn end_marked_processes(case: &CaseProcesses<'_>) -> Vec<String> {
    let (mut system, mut names) = (empty_table(), HashMap::new());
    for _ in 0..MAX_SWEEPS {
        let alive = marked_processes(&mut system, case);
        if alive.is_empty() {
            break;
        }
        for process in alive {
            names.insert(process.pid(), process.name().to_string_lossy().into_owned());
            process.kill();
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    names.into_values().collect()
}

/// Of this process's descendants. Those that have ended and were never collected count as processes too.
pub fn usage_below(ancestor: i32) -> Usage {
    let mut system = empty_table();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, basics().with_memory());
    let mut tree = with_descendants(&system, HashSet::from([pid(ancestor)]));
    tree.retain(|process| process.pid() != pid(ancestor));
    Usage {
        memory_bytes: tree.iter().map(|process| process.memory()).sum(),
        processes: tree.len() as u64,
        open_files: tree.iter().filter_map(|process| process.open_files()).sum::<usize>() as u64,
    }
}

fn marked_processes<'a>(system: &'a mut System, case: &CaseProcesses<'_>) -> Vec<&'a Process> {
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, basics());
    let supervisor = pid(case.supervisor);
    // An older process cannot be the case's, so its environment is not read.
    let began = system.process(supervisor).map_or(0, Process::start_time);
    let younger: Vec<Pid> =
        system.processes().values().filter(|it| it.start_time() >= began).map(Process::pid).collect();
    let with_environment = basics().with_environ(UpdateKind::OnlyIfNotSet);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&younger), false, with_environment);

    let mut marker = OsString::from(format!("{SANDBOX_VARIABLE}="));
    marker.push(case.sandbox);
    let is_marked = |it: &&Process| it.session_id() == Some(supervisor) || it.environ().contains(&marker);
    let marked = younger.iter().filter_map(|pid| system.process(*pid)).filter(is_marked).map(Process::pid);
    let mut processes = with_descendants(system, marked.chain([supervisor]).collect());
    processes
        .retain(|it| it.pid() != supervisor && !matches!(it.status(), ProcessStatus::Zombie | ProcessStatus::Dead));
    processes
}

fn with_descendants(system: &System, mut tree: HashSet<Pid>) -> Vec<&Process> {
    loop {
        let known = tree.len();
        for process in system.processes().values() {
            if process.parent().is_some_and(|parent| tree.contains(&parent)) {
                tree.insert(process.pid());
            }
        }
        if tree.len() == known {
            return tree.into_iter().filter_map(|pid| system.process(pid)).collect();
        }
    }
}

fn empty_table() -> System {
    System::new().expect("it fails only on systems that the runner does not build for")
}

fn basics() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().without_tasks()
}

fn pid(number: i32) -> Pid {
    Pid::from_u32(number as u32)
}
