//! The speed targets.

use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, io};

use super::Bench;
use super::measure::{Cost, cost, first_answer, in_turns};
use crate::{Result, peers, workspace};

pub const REAL_HOST: &str = "claude-code";
const ONE_SCENARIO: &str = "portable/tools/last-page";
const OFFICIAL_SCENARIOS: f64 = 48.0;

#[derive(Clone, Copy)]
enum Target {
    /// The other figure is at least so many times ours.
    Ahead(f64),
    /// Ours is at most so many times the other.
    Within(f64),
}

#[derive(Default)]
struct Table {
    missed: bool,
}

impl Table {
    fn row(&mut self, work: &str, unit: &str, ours: f64, (other_name, other): (&str, f64), target: Target) {
        let (ratio, wanted, met) = match target {
            Target::Ahead(least) => {
                (format!("{:.1}x less", other / ours), format!("{least}x less"), other / ours >= least)
            }
            Target::Within(most) => (format!("{:.2}x", ours / other), format!("at most {most}x"), ours / other <= most),
        };
        self.missed |= !met;
        let verdict = if met { "met" } else { "**missed**" };
        println!("| {work} | {ours:.1} {unit} | {other_name}: {other:.1} {unit} | {ratio} | {wanted} | {verdict} |");
    }
}

/// Returns whether a target was missed.
pub fn measure(bench: &Bench, installed: &Path, client: &Path) -> Result<bool> {
    use Target::{Ahead, Within};
    println!("| Work | hostcheck | Compared with | Ratio | Target | |\n|---|---|---|---|---|---|");
    let mut table = Table::default();
    let official = |selection: [&str; 2]| {
        let mut suite = Command::new(peers::suite(installed));
        suite.args(["client", "--command", &peers::quoted(client)]).args(selection).current_dir(&bench.folder);
        suite
    };

    let one = || cost(&mut bench.hostcheck(&format!("run {ONE_SCENARIO} --host engine-claude")), &[0]);
    let (ours, peer) = in_turns(21, one, || cost(&mut official(["--scenario", "initialize"]), &[0]))?;
    table.row(
        "One scenario, cold start to exit",
        "ms",
        ours.wall_ms,
        ("official `initialize`", peer.wall_ms),
        Ahead(20.0),
    );

    cost(&mut bench.hostcheck("run --json usual.json"), &[0])?;
    let ran = bench.cases_that_ran("usual.json")?;
    // The suite exits 1 for its optional extensions, which the client does not have.
    let whole_suite = || cost(&mut official(["--suite", "all"]), &[0, 1]);
    let (usual, peer) = in_turns(3, || cost(&mut bench.hostcheck("run"), &[0]), whole_suite)?;
    let (cases, suite) = (ran.len() as f64, "official `--suite all`");
    let work = format!("CPU a scenario over {cases} cases");
    table.row(&work, "ms", usual.cpu_ms / cases, (suite, peer.cpu_ms / OFFICIAL_SCENARIOS), Ahead(5.0));
    table.row("Peak memory of the runner", "MiB", usual.memory_mib, (suite, peer.memory_mib), Ahead(5.0));

    bench.write("echo.toml", "tools = [\"echo\"]")?;
    let everything = || first_answer(Command::new(peers::everything(installed)).arg("stdio"));
    let (ours, peer) = in_turns(21, || first_answer(&mut bench.hostcheck("mock echo.toml")), everything)?;
    let server = "`server-everything`";
    table.row("stdio mock, spawn to first answer", "ms", ours.wall_ms, (server, peer.wall_ms), Ahead(40.0));
    table.row("stdio mock, memory", "MiB", ours.memory_mib, (server, peer.memory_mib), Ahead(10.0));

    let longest = ran.iter().max_by(|a, b| a.duration_ms.total_cmp(&b.duration_ms)).ok_or("no case ran")?;
    let longest =
        cost(&mut bench.hostcheck(&format!("run {} --host {}", longest.scenario, longest.host)), &[0])?.wall_ms;
    table.row(
        "Whole default run",
        "s",
        usual.wall_ms / 1e3,
        ("its longest scenario, alone", longest / 1e3),
        Within(1.15),
    );

    let (ours, bare) = on_real_host(bench)?;
    table.row("One scenario on Claude Code", "ms", ours.wall_ms, ("its command, bare", bare.wall_ms), Within(1.05));

    write_tenfold_corpus(bench)?;
    let tenfold = cost(&mut bench.hostcheck("--corpus tenfold run"), &[0])?;
    let corpus = "the usual corpus";
    table.row("Ten times the scenarios, CPU", "s", tenfold.cpu_ms / 1e3, (corpus, usual.cpu_ms / 1e3), Within(11.0));
    table.row("Ten times the scenarios, memory", "MiB", tenfold.memory_mib, (corpus, usual.memory_mib), Within(2.0));
    Ok(table.missed)
}

/// A case under the runner, start-up included, against the host's command alone in a sandbox made beforehand.
fn on_real_host(bench: &Bench) -> Result<(Cost, Cost)> {
    const REPEAT: u32 = 4;
    let on_host = |line: &str| {
        let mut command = bench.hostcheck("--corpus");
        command.arg(workspace::root()).args(line.split(' ')).args([ONE_SCENARIO, "--host", REAL_HOST]);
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
    let under_runner = || Ok(each(cost(&mut on_host(&format!("run --jobs 1 --repeat {REPEAT}")), &[0])?.wall_ms));
    in_turns(11, under_runner, || Ok(each((0..REPEAT).map(|_| bare_ms()).sum::<Result<_>>()?)))
}

fn write_tenfold_corpus(bench: &Bench) -> Result<()> {
    let corpus = bench.folder.join("tenfold");
    workspace::copy(&["scenarios", "golden"], &corpus)?;
    workspace::copy(&["harness/hosts"], &corpus.join("harness"))?;
    for copy in 2..=10 {
        let scenarios = corpus.join(format!("scenarios/copy-{copy}"));
        workspace::copy(&["scenarios/."], &scenarios)?;
        workspace::run(Command::new("find").arg(scenarios).args(["-name", "rules.toml", "-delete"]))?;
        for host in fs::read_dir(workspace::root().join("golden"))?.collect::<io::Result<Vec<_>>>()? {
            let host = format!("golden/{}", host.file_name().display());
            workspace::copy(&[&format!("{host}/.")], &corpus.join(format!("{host}/copy-{copy}")))?;
        }
    }
    Ok(())
}
