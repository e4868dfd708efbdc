//! Timing processes.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use wait4::Wait4;

use super::processes;
use crate::error::Result;
use crate::peers::Running;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall_ms: f64,
    /// With all descendants.
    pub cpu_ms: f64,
}

/// Runs a command that must succeed.
pub fn cost(command: &mut Command) -> Result<Cost> {
    let (cost, status) = timed(command.stdout(Stdio::null()).stderr(Stdio::null()))?;
    if status.success() { Ok(cost) } else { Err(format!("{command:?} ended with {status}").into()) }
}

/// Runs a command that must end with one of these codes, and keeps what it prints. Returns the code too.
pub fn logged_cost(command: &mut Command, log: &Path, codes: &[i32]) -> Result<(Cost, i32)> {
    let file = fs::File::create(log)?;
    let (cost, status) = timed(command.stdout(file.try_clone()?).stderr(file))?;
    let code = status.code().filter(|code| codes.contains(code));
    Ok((cost, code.ok_or_else(|| format!("{command:?} ended with {status}; see {}", log.display()))?))
}

fn timed(command: &mut Command) -> Result<(Cost, ExitStatus)> {
    // A command's usage leaves out descendants that it did not wait for. Those stay in /proc as orphans.
    let orphans_cpu_ms = || processes::others().into_iter().map(processes::cpu_ms).sum::<f64>();
    let earlier_ms = orphans_cpu_ms();
    let began = Instant::now();
    let used = command.stdin(Stdio::null()).spawn()?.wait4()?;
    let wall_ms = began.elapsed().as_secs_f64() * 1e3;
    let waited_for_ms = (used.rusage.utime + used.rusage.stime).as_secs_f64() * 1e3;
    Ok((Cost { wall_ms, cpu_ms: waited_for_ms + orphans_cpu_ms() - earlier_ms }, used.status))
}

/// From the start of a stdio server to its answer to `initialize`.
pub fn first_answer(command: &mut Command) -> Result<Cost> {
    const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}"#;
    let began = Instant::now();
    let mut server = Running(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?);
    writeln!(server.0.stdin.as_mut().ok_or("no input")?, "{INITIALIZE}")?;
    let mut answer = String::new();
    BufReader::new(server.0.stdout.as_mut().ok_or("no output")?).read_line(&mut answer)?;
    let wall_ms = began.elapsed().as_secs_f64() * 1e3;
    if !answer.contains("serverInfo") {
        return Err(format!("{command:?} answered {answer:?}").into());
    }
    Ok(Cost { wall_ms, ..Cost::default() })
}

/// The medians of two measurements, taken in turns so that a change in load meets both.
pub fn in_turns(
    rounds: usize,
    mut first: impl FnMut() -> Result<Cost>,
    mut second: impl FnMut() -> Result<Cost>,
) -> Result<(Cost, Cost)> {
    let taken: Result<(Vec<_>, Vec<_>)> = (0..rounds).map(|_| Ok((first()?, second()?))).collect();
    taken.map(|(first, second)| (median(&first), median(&second)))
}

pub fn median(costs: &[Cost]) -> Cost {
    let of = |part: fn(&Cost) -> f64| {
        let mut values: Vec<f64> = costs.iter().map(part).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    Cost { wall_ms: of(|it| it.wall_ms), cpu_ms: of(|it| it.cpu_ms) }
}
