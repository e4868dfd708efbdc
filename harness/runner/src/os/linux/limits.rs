//! The limits of the machine, of this process's control groups and of its user.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit, getuid};

use super::processes::{numbered_entries, read};
use crate::os::backend::Limits;

/// No run comes near a limit on tasks that is higher, so the user's own need not be counted.
const AMPLE_TASKS: u64 = 20_000;

/// The folders of this process's control groups and of those above them, in version 2 and in version 1.
static GROUPS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
    let mut folders = Vec::new();
    for line in read("/proc/self/cgroup").lines() {
        let mut fields = line.splitn(3, ':').skip(1);
        if let (Some(controller @ ("" | "memory" | "pids")), Some(group)) = (fields.next(), fields.next()) {
            let top = Path::new("/sys/fs/cgroup").join(controller);
            folders.extend(Path::new(group.trim_start_matches('/')).ancestors().map(|above| top.join(above)));
        }
    }
    folders
});

pub fn limits() -> Limits {
    let number = |group: &Path, file: &str| read(group.join(file)).trim().parse::<u64>().ok();
    let of_machine = field(&read("/proc/meminfo"), "MemTotal:").map(|kib| kib << 10);
    let of_groups = GROUPS.iter().filter_map(|it| number(it, "memory.max").or(number(it, "memory.limit_in_bytes")));
    let spare_tasks = |group: &PathBuf| Some(number(group, "pids.max")?.saturating_sub(number(group, "pids.current")?));
    Limits {
        memory_bytes: of_groups.chain(of_machine).min().unwrap_or(u64::MAX),
        tasks: GROUPS.iter().filter_map(spare_tasks).chain(spare_tasks_of_user()).min(),
    }
}

fn spare_tasks_of_user() -> Option<u64> {
    let limit = getrlimit(Resource::Nproc).current.filter(|limit| *limit < AMPLE_TASKS)?;
    let user = u64::from(getuid().as_raw());
    let statuses = numbered_entries("/proc".into()).map(|process| read(format!("/proc/{process}/status")));
    let own = statuses.filter(|status| field(status, "Uid:") == Some(user));
    let in_use: u64 = own.filter_map(|status| field(&status, "Threads:")).sum();
    // This process is running, so a limit that is already exceeded does not bind it, as it does not bind root.
    limit.checked_sub(in_use)
}

pub fn refusals() -> u64 {
    let of_groups = GROUPS.iter().filter_map(|group| field(&read(group.join("pids.events")), "max "));
    of_groups.chain(field(&read("/proc/vmstat"), "oom_kill ")).sum()
}

/// The first number on the line that begins with this label.
fn field(text: &str, label: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?.parse().ok()
}
