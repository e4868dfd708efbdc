//! Ending every descendant of this process, also those that left their session.

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};

/// From now on orphaned descendants become this process's children.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Kills and reaps children until none is left. Each death hands over the next generation.
pub fn end_descendants() {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => {
                let killed = children().into_iter().filter(|child| kill_process(*child, Signal::KILL).is_ok()).count();
                if killed == 0 || wait(WaitOptions::empty()).is_err() {
                    return;
                }
            }
            Err(_) => return,
        }
    }
}

fn children() -> Vec<Pid> {
    listed_children().unwrap_or_else(|_| children_among_all_processes())
}

/// Not every kernel keeps these lists, but reading every process would slow a run with many.
fn listed_children() -> std::io::Result<Vec<Pid>> {
    let mut children = Vec::new();
    for thread in std::fs::read_dir("/proc/self/task")? {
        let listed = std::fs::read_to_string(thread?.path().join("children"))?;
        children.extend(listed.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)));
    }
    Ok(children)
}

fn children_among_all_processes() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        // The name in parentheses may hold anything; the state and the parent follow it.
        (String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)? == own).then_some(pid)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}
