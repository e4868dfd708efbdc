//! The two commands that are about configs, `fuzz` and `explain`, against the pinned Claude Code.

use std::fs;
use std::process::Stdio;

use super::context::Bench;
use super::measure::{Cost, cost, in_turns, logged_cost};
use super::table::{Table, Target};
use crate::error::Result;
use crate::{peers, workspace};

pub const HOST: &str = "claude-code";
const ENTRIES: u32 = 1000;
const LAUNCHES: u32 = 20;
/// A launch with one entry, which is the least that fuzzing without batches would pay for each.
const ONE_ENTRY: &str = r#"title = "One entry"
rules = ["claude.scope.user"]
mock.docs.tools = ["echo"]
file = [{ path = "{{home}}/.claude.json", text = '{ "mcpServers": { "docs": { "command": "{{mock.docs}}" } } }' }]
step = [{ turn = {}, expect.mock.docs.listed = true }]
"#;
const SERVERS: usize = 5;
/// The servers are mocks, which answer `mcp list` far sooner than real ones would.
const USUAL_SETUP: &str = r#"title = "A usual setup"
rules = ["claude.scope.user"]
mock = { docs = {}, issues = {}, notes = {}, database = {}, wiki = {} }
step = [{ run = ["mcp", "list"], expect.mock.docs.started = true }]

[[file]]
path = "{{home}}/.claude.json"
text = '''
{ "mcpServers": { "docs": { "command": "{{mock.docs}}" }, "issues": { "type": "http", "url": "{{url.issues}}" } },
  "projects": { "{{project}}": {
    "hasTrustDialogAccepted": true, "mcpServers": { "notes": { "command": "{{mock.notes}}" } } } } }
'''

[[file]]
path = "{{home}}/.claude/settings.json"
text = '{ "enableAllProjectMcpServers": true }'

[[file]]
path = ".mcp.json"
text = '''
{ "mcpServers": {
  "database": { "command": "{{mock.database}}", "args": ["${HOME}/data"], "env": { "LEVEL": "${LEVEL:-info}" } },
  "wiki": { "type": "http", "url": "{{url.wiki}}", "headers": { "X-Team": "${TEAM:-platform}" } } } }
'''
"#;

/// All of `fuzz` counts, with the engine's launches and the repeats. Both sides use every core.
pub fn measure_fuzz(bench: &Bench, table: &mut Table) -> Result<()> {
    bench.write("launch/one-entry.toml", ONE_ENTRY)?;
    let singly = cost(
        &mut bench.in_checkout(&format!("run one-entry --exact --scenarios launch --host {HOST} --repeat {LAUNCHES}")),
    )?;
    let mut fuzz = bench.in_checkout(&format!("fuzz --host engine-claude --against {HOST} --seed 1 --cases {ENTRIES}"));
    // A run that finds a disagreement has still been timed, with its shrinking.
    let (fuzzed, code) = logged_cost(&mut fuzz, &bench.folder.with_file_name("fuzz.log"), &[0, 1])?;
    table.note(format!("`fuzz` ended with exit code {code}; its output is in target/bench/fuzz.log"));
    let launch = (&format!("one launch of {HOST}")[..], singly.wall_ms / f64::from(LAUNCHES));
    let work = format!("`fuzz`, for each of {ENTRIES} entries");
    table.row(&work, "ms", fuzzed.wall_ms / f64::from(ENTRIES), launch, Target::Ahead(10.0));
    Ok(())
}

/// Both commands run in a case's sandbox, so that neither reads a file of this machine's.
pub fn measure_explain(bench: &Bench, table: &mut Table) -> Result<()> {
    bench.write("setup/usual.toml", USUAL_SETUP)?;
    let shell = || {
        let mut shell = bench.in_checkout(&format!("shell usual --scenarios setup --host {HOST}"));
        shell.env("SHELL", "/bin/sh");
        shell
    };
    let described = workspace::output(shell().stdin(Stdio::null()))?;
    let list = described.split("step 1: ").nth(1).and_then(|rest| rest.lines().next()).ok_or("no command is shown")?;
    let explain = format!("{} explain --dialect claude", peers::quoted(&bench.hostcheck));

    // A short command is repeated, so that reading the clock does not count. `word` marks each server in its output.
    let timed = |command: &str, times: usize, word: &str| -> Result<Cost> {
        let repeated = format!("{command} </dev/null; ").repeat(times);
        bench.write("timed.sh", &format!("s=$(date +%s%N); {repeated}e=$(date +%s%N); echo \"took $((e - s))\""))?;
        let printed = workspace::output(shell().stdin(fs::File::open(bench.folder.join("timed.sh"))?))?;
        let took = printed.rsplit_once("took ").filter(|(output, _)| output.matches(word).count() >= SERVERS * times);
        let ns: f64 = took.ok_or_else(|| format!("`{command}` did not show every server"))?.1.trim().parse()?;
        Ok(Cost { wall_ms: ns / 1e6 / times as f64, ..Cost::default() })
    };
    let (ours, theirs) = in_turns(11, || timed(&explain, 10, "loads"), || timed(list, 1, "Connected"))?;
    let work = format!("`explain` on {SERVERS} servers in three scopes");
    table.row(&work, "ms", ours.wall_ms, ("`claude mcp list`", theirs.wall_ms), Target::Ahead(50.0));
    Ok(())
}
