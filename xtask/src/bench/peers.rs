//! hostcheck against the official suite and reference server.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::context::Bench;
use super::measure::{cost, first_answer, in_turns, logged_cost};
use super::memory::memory;
use super::table::{Table, Target};
use super::twins;
use crate::error::Result;
use crate::{official, peers};

const ONE_SCENARIO: &str = "tools_call";
const SUITE: &str = "auth";

pub fn measure(bench: &Bench, table: &mut Table, client: &Path) -> Result<()> {
    let installed = peers::install()?;
    let official = |selection: [&str; 2]| {
        let mut suite = Command::new(peers::suite(&installed));
        suite.args(["client", "--command", &peers::quoted(client)]).args(selection).current_dir(&bench.folder);
        suite
    };
    twins::write_adapter(bench, client)?;
    table.note(format!("The client on both sides is {}.", client.display()));
    one_scenario(bench, table, || official(["--scenario", ONE_SCENARIO]))?;
    many_scenarios(bench, table, || official(["--suite", SUITE]))?;

    bench.write("echo.toml", "tools = [\"echo\"]")?;
    let everything = || first_answer(Command::new(peers::everything(&installed)).arg("stdio"));
    let (ours, peer) = in_turns(21, || first_answer(&mut bench.hostcheck("mock echo.toml")), everything)?;
    let peer = ("`server-everything`", peer.wall_ms);
    table.row("stdio mock, spawn to first answer", "ms", ours.wall_ms, peer, Target::Ahead(100.0));
    Ok(())
}

fn one_scenario(bench: &Bench, table: &mut Table, official: impl Fn() -> Command) -> Result<()> {
    // This official scenario does not log its requests, so they cannot be counted.
    twins::write_scenario(bench, ONE_SCENARIO, None)?;
    let twin = || bench.hostcheck(&format!("run twin/{ONE_SCENARIO} {}", twins::OPTIONS));
    require_cases(bench, twin(), 1)?;
    let (ours, peer) = in_turns(21, || cost(&mut twin()), || cost(&mut official()))?;
    let peer = (&*format!("official `{ONE_SCENARIO}`"), peer.wall_ms);
    table.row("One scenario, cold start to exit", "ms", ours.wall_ms, peer, Target::Ahead(20.0));
    Ok(())
}

fn many_scenarios(bench: &Bench, table: &mut Table, official: impl Fn() -> Command) -> Result<()> {
    cost(official().args(["--output-dir", "official"]))?;
    let mut count = 0;
    for entry in fs::read_dir(bench.folder.join("official").join(SUITE))? {
        let folder = entry?.path();
        let checks = official::read_checks(&folder)?;
        let requests = checks.iter().filter(|check| check.id.starts_with("incoming-")).count();
        twins::write_scenario(bench, &format!("{SUITE}/{}", scenario_name(&folder)), Some(requests.try_into()?))?;
        count += 1;
    }
    let twins = || bench.hostcheck(&format!("run twin/{SUITE}/ {}", twins::OPTIONS));
    require_cases(bench, twins(), count)?;

    let (ours, peer) = in_turns(7, || cost(&mut twins()), || cost(&mut official()))?;
    let (suite, each) = (format!("official `--suite {SUITE}`"), |cpu_ms: f64| cpu_ms / count as f64);
    let work = format!("CPU a scenario, over {count}");
    table.row(&work, "ms", each(ours.cpu_ms), (&suite, each(peer.cpu_ms)), Target::Ahead(5.0));
    let (ours, peer) = (memory(&mut twins())?, memory(&mut official())?);
    table.row("Memory of all processes in that run", "MiB", ours.all_mib, (&suite, peer.all_mib), Target::None);
    Ok(())
}

/// The suite names a scenario's folder `NAME-2027-01-31T23-59-59-999Z`.
fn scenario_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    name.rsplitn(7, '-').last().unwrap_or_default().to_owned()
}

/// Makes sure that a run passes so many cases, since skipped ones would be fast.
fn require_cases(bench: &Bench, mut run: Command, wanted: usize) -> Result<()> {
    logged_cost(run.args(["--json", "twins.json"]), &bench.folder.join("twins.log"), &[0])?;
    match bench.cases_that_ran("twins.json")?.len() {
        ran if ran == wanted => Ok(()),
        ran => Err(format!("{run:?} ran {ran} cases, and the official suite {wanted}").into()),
    }
}
