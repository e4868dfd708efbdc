//! What `/proc` says about processes. The benchmark has a process namespace, so it sees only those that it started.

use std::fs;

/// Linux reports CPU time in hundredths of a second.
const TICK_MS: f64 = 10.0;

/// Every process but this one, dead ones that nobody has waited for included.
pub fn others() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|pid| *pid != std::process::id()).collect()
}

/// A file of a process; empty if the process is gone.
fn read(pid: u32, file: &str) -> String {
    fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default()
}

/// The number after a label such as `Pss:`.
fn number_after(text: &str, label: &str) -> f64 {
    let rest = text.lines().find_map(|line| line.trim_start().strip_prefix(label));
    rest.and_then(|rest| rest.split_whitespace().next()?.parse().ok()).unwrap_or(0.0)
}

/// The CPU time of a process and of the children that it has waited for.
pub fn cpu_ms(pid: u32) -> f64 {
    let stat = read(pid, "stat");
    let after_name = stat.rsplit_once(')').map_or("", |(_, fields)| fields);
    // utime, stime, cutime and cstime
    let ticks = after_name.split_whitespace().skip(11).take(4).filter_map(|ticks| ticks.parse::<f64>().ok());
    ticks.sum::<f64>() * TICK_MS
}

pub fn peak_resident_mib(pid: u32) -> f64 {
    number_after(&read(pid, "status"), "VmHWM:") / 1024.0
}

/// Resident memory, with each shared page divided among the processes that share it.
pub fn proportional_mib(pid: u32) -> f64 {
    number_after(&read(pid, "smaps_rollup"), "Pss:") / 1024.0
}

/// A process's network namespace, and the bytes that have crossed its loopback interface.
pub fn loopback_bytes(pid: u32) -> Option<(String, f64)> {
    let namespace = fs::read_link(format!("/proc/{pid}/ns/net")).ok()?;
    Some((namespace.display().to_string(), number_after(&read(pid, "net/dev"), "lo:")))
}
