//! Judging checks of memory, processes and open files.

use super::finding::Findings;
use crate::evidence::{Evidence, NotKept, StepEvidence, Usage};
use crate::parse::check::{Checks, UsageCheck};
use crate::parse::key_path::KeyPath;

pub fn judge(table: &Checks, at: &KeyPath, evidence: &Evidence, step: usize, findings: &mut Findings) {
    let (now, earlier) = (&evidence.steps[step], &evidence.steps[..step]);
    let before = if table.whole_run { earlier.first() } else { earlier.last() };
    let is_running = |step: &StepEvidence| step.process.is_some() && step.exit.is_none();
    let mut compare = |key: &str, check: &UsageCheck, since: Option<Usage>| match now.usage.zip(since) {
        _ if !check.checks_something() => {}
        // Else a host that has died would hold nothing, and pass.
        _ if !is_running(now) => findings.add(at.key(key), "a running host", "none"),
        Some((usage, since)) => judge_counts(check, &at.key(key), usage, since, findings),
        None => findings.not_kept = Some(NotKept("what the host's processes held".to_owned())),
    };
    compare("usage", &table.usage, Some(Usage::default()));
    compare("growth", &table.growth, before.map_or(Some(Usage::default()), |before| before.usage));
}

/// What has shrunk has grown by 0.
fn judge_counts(check: &UsageCheck, at: &KeyPath, usage: Usage, since: Usage, findings: &mut Findings) {
    let memory_mb = usage.memory_bytes.saturating_sub(since.memory_bytes) >> 20;
    findings.count_of("MiB", at.key("memory_mb"), check.memory_mb, memory_mb);
    findings.count(at.key("processes"), check.processes, usage.processes.saturating_sub(since.processes));
    findings.count(at.key("open_files"), check.open_files, usage.open_files.saturating_sub(since.open_files));
}
