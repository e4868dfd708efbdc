//! The memory of a command and of all that it starts. Sampling costs time, so these runs are never the timed ones.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::processes;
use crate::error::Result;

const INTERVAL: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Memory {
    /// The peak resident size of the command's own process.
    pub own_mib: f64,
    /// The largest sum, at one time, of the proportional sizes of all processes.
    pub all_mib: f64,
    /// All that crossed a loopback interface meanwhile, in both directions.
    pub wire_mib: f64,
}

/// Runs a command that must succeed.
pub fn memory(command: &mut Command) -> Result<Memory> {
    let (own_network, earlier_bytes) = processes::loopback_bytes(std::process::id()).ok_or("no /proc")?;
    let mut bytes_by_network = BTreeMap::from([(own_network, earlier_bytes)]);
    let mut peak = Memory::default();
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    let status = loop {
        let pids = processes::others();
        peak.own_mib = peak.own_mib.max(processes::peak_resident_mib(child.id()));
        peak.all_mib = peak.all_mib.max(pids.iter().copied().map(processes::proportional_mib).sum());
        for (network, bytes) in pids.into_iter().filter_map(processes::loopback_bytes) {
            let most = bytes_by_network.entry(network).or_default();
            *most = bytes.max(*most);
        }
        match child.try_wait()? {
            Some(status) => break status,
            None => std::thread::sleep(INTERVAL),
        }
    };
    if !status.success() {
        return Err(format!("{command:?} ended with {status}").into());
    }
    let wire_bytes = bytes_by_network.values().sum::<f64>() - earlier_bytes;
    Ok(Memory { wire_mib: wire_bytes / f64::from(1 << 20), ..peak })
}
