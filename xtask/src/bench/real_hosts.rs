//! The portable suite on a real host, and judging its evidence again.

use std::fs;
use std::process::Stdio;

use super::context::Bench;
use super::measure::{Cost, cost, in_turns, logged_cost, median};
use super::table::{Table, Target};
use crate::error::Result;
use crate::workspace;

/// The host on which the overhead is measured. Its output shows that the bare command made its call.
const OVERHEAD_HOST: &str = "claude-code";
const OVERHEAD_SCENARIO: &str = "portable/tools/last-page";

/// Keeps `HOST.json`, `HOST.log` and `HOST-evidence` in `target/bench`.
pub fn measure(bench: &Bench, table: &mut Table, host: &str) -> Result<()> {
    let kept = |suffix: &str| bench.folder.with_file_name(format!("{host}{suffix}"));
    let (results, log, evidence) = (kept(".json"), kept(".log"), kept("-evidence"));
    if evidence.exists() {
        fs::remove_dir_all(&evidence)?;
    }
    let mut run = bench.in_checkout(&format!("run portable/ --host {host}"));
    // A host that fails a case in a new way has still been timed.
    let (run, code) = logged_cost(run.arg("--evidence").arg(&evidence).arg("--json").arg(&results), &log, &[0, 1])?;
    let printed = fs::read(&log)?;
    let printed = String::from_utf8_lossy(&printed);
    table.note(format!("{host} (exit code {code}): {}", printed.trim_end().lines().last().unwrap_or_default()));

    let cases = bench.cases_that_ran(&results)?;
    let longest_ms = cases.iter().map(|case| case.duration_ms).reduce(f64::max).ok_or("no case ran")?;
    let cores = std::thread::available_parallelism()?.get();
    let busy_ms = run.cpu_ms / cores as f64;
    let floor = format!("the larger of CPU / {cores} cores ({:.1} s) and the longest case", busy_ms / 1e3);
    let work = format!("The portable suite on {host}, {} cases", cases.len());
    table.row(&work, "s", run.wall_ms / 1e3, (&floor, busy_ms.max(longest_ms) / 1e3), Target::Within(1.15));

    let judge = |_| Ok(logged_cost(bench.in_checkout("judge").arg(&evidence), &kept("-judge.log"), &[code])?.0);
    let judged = median(&(0..3).map(judge).collect::<Result<Vec<_>>>()?);
    let work = format!("`judge` on the evidence from {host}");
    table.row(&work, "ms", judged.wall_ms, ("the run that made it", run.wall_ms), Target::Ahead(50.0));

    if host == OVERHEAD_HOST {
        let (ours, bare) = overhead(bench)?;
        let bare = ("its command, bare", bare.wall_ms);
        table.row(&format!("One scenario on {host}"), "ms", ours.wall_ms, bare, Target::Within(1.05));
    }
    Ok(())
}

/// A case under the runner, start-up included, against the host's command alone in a sandbox made beforehand.
fn overhead(bench: &Bench) -> Result<(Cost, Cost)> {
    const REPEAT: u32 = 4;
    let on_host = |line: &str| {
        let mut command = bench.in_checkout(&format!("{line} {OVERHEAD_SCENARIO} --host {OVERHEAD_HOST}"));
        command.env("SHELL", "/bin/sh");
        command
    };
    let described = workspace::output(on_host("shell").stdin(Stdio::null()))?;
    let command =
        described.split("step 1: ").nth(1).and_then(|rest| rest.lines().next()).ok_or("no command is shown")?;
    let timed = format!("s=$(date +%s%N); {command} </dev/null; e=$(date +%s%N); echo \"took $((e - s))\"");
    bench.write("bare.sh", &timed)?;
    let bare_ms = || -> Result<f64> {
        let printed = workspace::output(on_host("shell").stdin(fs::File::open(bench.folder.join("bare.sh"))?))?;
        let took = printed.rsplit_once("took ").filter(|(output, _)| output.contains("docs/third called"));
        Ok(took.ok_or("the bare command made no call")?.1.trim().parse::<f64>()? / 1e6)
    };
    let each = |wall_ms: f64| Cost { wall_ms: wall_ms / f64::from(REPEAT), ..Cost::default() };
    let under_runner = || Ok(each(cost(&mut on_host(&format!("run --jobs 1 --repeat {REPEAT}")))?.wall_ms));
    in_turns(11, under_runner, || Ok(each((0..REPEAT).map(|_| bare_ms()).sum::<Result<_>>()?)))
}
