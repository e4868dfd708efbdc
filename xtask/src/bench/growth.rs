//! The runner's memory, and cost at the usual size and at ten times that.

use std::process::Command;
use std::{fs, io};

use serde_json::Value;

use super::context::Bench;
use super::measure::{cost, in_turns};
use super::memory::memory;
use super::table::{Table, Target};
use crate::error::Result;
use crate::workspace;

const CORPUS_LIMIT_MIB: f64 = 64.0;

pub fn measure_memory(bench: &Bench, table: &mut Table) -> Result<()> {
    let corpus = memory(&mut bench.hostcheck("run"))?;
    let limit = ("the limit", CORPUS_LIMIT_MIB);
    table.row("Runner memory on the corpus", "MiB", corpus.own_mib, limit, Target::Within(1.0));
    table.row(
        "Memory of all processes in that run",
        "MiB",
        corpus.all_mib,
        ("the runner", corpus.own_mib),
        Target::None,
    );

    // Over HTTP, so that the bytes can be counted.
    let tools = memory(&mut bench.hostcheck(&write_scenario(bench, "memory", &many_tools(100_000, "http"))?))?;
    let wire = ("the bytes on the wire", tools.wire_mib);
    table.row("Runner memory with 100,000 tools", "MiB", tools.own_mib, wire, Target::Within(5.0));
    table.row("Memory of all processes in that run", "MiB", tools.all_mib, wire, Target::None);
    Ok(())
}

pub fn measure_time(bench: &Bench) -> Result<()> {
    println!("\n| Work | Usual size | Ten times | Growth |\n|---|---|---|---|");
    let row = |work: &str, usual: &str, tenfold: &str| -> Result<()> {
        let time = |line: &str| cost(&mut bench.hostcheck(line));
        let (usual, tenfold) = in_turns(3, || time(usual), || time(tenfold))?;
        let (usual, tenfold) = (usual.wall_ms, tenfold.wall_ms);
        println!("| {work} | {usual:.0} ms | {tenfold:.0} ms | {:.1}x |", tenfold / usual);
        Ok(())
    };
    write_tenfold_corpus(bench)?;
    let usual_s = cost(&mut bench.hostcheck("run --json usual.json"))?.cpu_ms / 1e3;
    let tenfold_s = cost(&mut bench.hostcheck("--corpus tenfold run --json all.json"))?.cpu_ms / 1e3;
    let cases = bench.cases_that_ran("usual.json")?.len();
    println!("| CPU for {cases} cases | {usual_s:.1} s | {tenfold_s:.1} s | {:.1}x |", tenfold_s / usual_s);
    row("`list`", "list", "--corpus tenfold list")?;
    write_tenfold_results(bench)?;
    row("`diff`", "diff usual.json usual.json", "diff tenfold.json tenfold.json")?;
    row("`report --html`", "report usual.json --html page.html", "report tenfold.json --html page.html")?;

    let engine = |work: &str, usual: u32, scenario: &dyn Fn(u32) -> String| {
        let tenfold = write_scenario(bench, "tenfold", &scenario(usual * 10))?;
        row(work, &write_scenario(bench, "usual", &scenario(usual))?, &tenfold)
    };
    for transport in ["stdio", "http", "sse", "ws"] {
        engine(&format!("900 round trips to a mock over {transport}"), 900, &|pages| {
            let server = format!("[server.docs]\ntransport = '{transport}'");
            format!(
                "[mock.docs]\ntools = [{{ name = 't', copies = {pages} }}]\npage_size = 1\n{server}\n{}",
                call(pages)
            )
        })?;
    }
    engine("The engine with 200 servers", 200, &|count| {
        let servers: String = (0..count).map(|index| format!("[server.s{index}]\nmock = 'docs'\n")).collect();
        let listed = format!("expect.event = {{ match.received.message.method = 'tools/list', count = {count} }}");
        format!("[mock.docs]\ntools = [{{ name = 't', copies = 2 }}]\n{servers}{}\n{listed}", call(2))
    })?;
    engine("The engine with 10,000 tools", 10_000, &|count| many_tools(count, "stdio"))
}

/// Returns the arguments that run it.
fn write_scenario(bench: &Bench, name: &str, body: &str) -> Result<String> {
    let head = "title = 'Benchmark'\nrules = ['mcp.tools.pagination']\nwaits_s = 20";
    bench.write(&format!("own/bench/{name}.toml"), &format!("{head}\n{body}"))?;
    Ok(format!("run bench/{name} --scenarios own --host engine-claude"))
}

fn many_tools(count: u32, transport: &str) -> String {
    // `copies` is at most 65,535.
    let others: String =
        (1..count / 10_000).map(|index| format!("{{ name = 'o{index}', copies = 10000 }}, ")).collect();
    let tools = format!("tools = [{others}{{ name = 't', copies = 10000 }}]");
    format!("[mock.docs]\n{tools}\npage_size = 1000\n[server.docs]\ntransport = '{transport}'\n{}", call(10_000))
}

/// A step that passes only if the last tool is reached.
fn call(last: u32) -> String {
    format!("[[step]]\nturn.calls = [{{ mock = 'docs', tool = 't_{last}' }}]\nexpect.mock.docs.called = ['t_{last}']")
}

fn write_tenfold_results(bench: &Bench) -> Result<()> {
    let mut file: Value = serde_json::from_slice(&fs::read(bench.folder.join("usual.json"))?)?;
    let cases = file["results"].as_array().ok_or("no results")?;
    let renamed = |copy: u32, case: &Value| {
        let mut case = case.clone();
        case["scenario"] = format!("{}-{copy}", case["scenario"].as_str().unwrap_or_default()).into();
        case
    };
    file["results"] = (0..10).flat_map(|copy| cases.iter().map(move |case| renamed(copy, case))).collect();
    bench.write("tenfold.json", &file.to_string())
}

fn write_tenfold_corpus(bench: &Bench) -> Result<()> {
    let corpus = bench.folder.join("tenfold");
    workspace::copy(&["scenarios", "golden"], &corpus)?;
    workspace::copy(&["harness/hosts"], &corpus.join("harness"))?;
    for copy in 2..=10 {
        let scenarios = corpus.join(format!("scenarios/copy-{copy}"));
        workspace::copy(&["scenarios/."], &scenarios)?;
        // A rule is declared once, and a capability has one probe.
        let single = ["(", "-name", "rules.toml", "-o", "-name", "*.probe.toml", ")"];
        workspace::run(Command::new("find").arg(scenarios).args(single).arg("-delete"))?;
        for host in fs::read_dir(workspace::root().join("golden"))?.collect::<io::Result<Vec<_>>>()? {
            let host = format!("golden/{}", host.file_name().display());
            workspace::copy(&[&format!("{host}/.")], &corpus.join(format!("{host}/copy-{copy}")))?;
        }
    }
    Ok(())
}
