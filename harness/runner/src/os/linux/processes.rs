//! Processes as `/proc` shows them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};

use crate::os::backend::Footprint;

/// Not every kernel lists a thread's children. Without the lists, every process has to be read.
static LISTS_CHILDREN: LazyLock<bool> = LazyLock::new(|| Path::new("/proc/thread-self/children").exists());

/// Kills and reaps children until none is left, and returns their names. Each death hands over the next generation.
pub fn end_descendants() -> Vec<String> {
    let mut names = std::collections::BTreeMap::new();
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => continue,
            Ok(None) => {}
            Err(_) => break,
        }
        let mut has_killed = false;
        for child in children(std::process::id() as i32) {
            names.entry(child).or_insert_with(|| read(format!("/proc/{child}/comm")).trim_end().to_owned());
            has_killed |= Pid::from_raw(child).is_some_and(|child| kill_process(child, Signal::KILL).is_ok());
        }
        if !has_killed || wait(WaitOptions::empty()).is_err() {
            break;
        }
    }
    names.into_values().collect()
}

/// Whether this thread runs, would if a core were free, or waits for the disk.
pub fn is_runnable(thread: i32) -> bool {
    status(thread).first().is_some_and(|state| state == "R" || state == "D")
}

/// Whether that holds for any thread of this process or of its descendants.
pub fn wants_a_core(process: i32) -> bool {
    is_runnable(process)
        || threads(process).any(|thread| thread != process && is_runnable(thread))
        || children(process).into_iter().any(wants_a_core)
}

pub fn footprint(process: i32) -> Footprint {
    // In pages: the size, what is resident, and what of that is shared with others, such as the program's file.
    let pages: Vec<u64> = read(format!("/proc/{process}/statm")).split(' ').filter_map(|it| it.parse().ok()).collect();
    let own_pages = if let [_, resident, shared, ..] = pages[..] { resident.saturating_sub(shared) } else { 0 };
    let mut total = Footprint {
        memory_bytes: own_pages * rustix::param::page_size() as u64,
        tasks: threads(process).count() as u64,
    };
    for Footprint { memory_bytes, tasks } in children(process).into_iter().map(footprint) {
        total.memory_bytes += memory_bytes;
        total.tasks += tasks;
    }
    total
}

fn children(process: i32) -> Vec<i32> {
    if !*LISTS_CHILDREN {
        let is_child = |other: &i32| status(*other).get(1).is_some_and(|parent| parent.parse() == Ok(process));
        return numbered_entries("/proc".into()).filter(is_child).collect();
    }
    let lists = threads(process).map(|thread| read(format!("/proc/{process}/task/{thread}/children")));
    lists.collect::<String>().split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

fn threads(process: i32) -> impl Iterator<Item = i32> {
    numbered_entries(format!("/proc/{process}/task").into())
}

pub fn numbered_entries(folder: PathBuf) -> impl Iterator<Item = i32> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

/// A thread's state and its parent's id.
fn status(thread: i32) -> Vec<String> {
    // The name in parentheses comes before them, and may hold anything.
    let line = read(format!("/proc/{thread}/task/{thread}/stat"));
    line.rsplit_once(')').unwrap_or_default().1.split_whitespace().take(2).map(str::to_owned).collect()
}

/// Empty for a process that has gone meanwhile.
pub fn read(path: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}
