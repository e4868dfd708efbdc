//! `cargo xtask bench`: the speed targets side by side with their peers, and how cost grows with input.

mod configs;
mod context;
mod growth;
mod measure;
mod memory;
mod peers;
mod processes;
mod real_hosts;
mod table;
mod twins;

use std::ffi::OsString;
use std::path::{self, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};

use crate::error::Result;
use crate::{hosts, workspace};
use context::Bench;
use table::Table;

/// The hidden task with which this one goes on inside its namespace.
pub const ISOLATED: &str = "bench-isolated";

/// Measures the speed targets, and exits 1 if one is missed
#[derive(Parser)]
#[command(name = "cargo xtask bench", no_binary_name = true)]
struct Args {
    /// The parts to run [default: all, or `hosts` with --host]
    parts: Vec<Part>,
    /// A real host to measure (repeatable) [default: all that are pinned]
    #[arg(long = "host", value_name = "NAME")]
    hosts: Vec<String>,
    /// Measure this binary, in place of a release build
    #[arg(long, value_name = "PATH")]
    hostcheck: Option<PathBuf>,
    /// Use this build of the `official-client` example, in place of a release build
    #[arg(long, value_name = "PATH")]
    client: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// Against the official suite and reference server (needs Node 22)
    Peers,
    /// The runner's memory, and cost at ten times the usual size
    Growth,
    /// The portable suite and `judge` on real hosts
    Hosts,
    /// `fuzz` against one launch of Claude Code for each entry
    Fuzz,
    /// `explain` against `claude mcp list`
    Explain,
}

impl Args {
    fn includes(&self, part: Part) -> bool {
        let everything = self.parts.is_empty() && self.hosts.is_empty();
        everything || self.parts.contains(&part) || (part == Part::Hosts && !self.hosts.is_empty())
    }

    fn host_names(&self) -> Result<Vec<String>> {
        if self.hosts.is_empty() { hosts::pinned_names() } else { Ok(self.hosts.clone()) }
    }
}

/// Installs and builds what the parts need, while there is a network.
pub fn run(words: &[String]) -> Result<ExitCode> {
    let args = Args::parse_from(words);
    let mut words: Vec<OsString> = words.iter().map(OsString::from).collect();
    let mut needed = if args.includes(Part::Hosts) { args.host_names()? } else { Vec::new() };
    if args.includes(Part::Fuzz) || args.includes(Part::Explain) {
        needed.push(configs::HOST.to_owned());
    }
    if !needed.is_empty() {
        let installed = hosts::install(&needed)?;
        if installed != ExitCode::SUCCESS {
            return Ok(installed);
        }
    }
    if args.includes(Part::Peers) {
        crate::peers::install()?;
        if args.client.is_none() {
            let client = workspace::build_release("hostcheck-engine", ["--example", "official-client"])?;
            words.extend(["--client".into(), client.into()]);
        }
    }
    if args.hostcheck.is_none() {
        let hostcheck = workspace::build_release("mcp-hostcheck", ["--bin", "hostcheck"])?;
        words.extend(["--hostcheck".into(), hostcheck.into()]);
    }
    crate::peers::continue_isolated(ISOLATED, words)
}

pub fn run_isolated(words: &[String]) -> Result<ExitCode> {
    let args = Args::parse_from(words);
    let hostcheck = path::absolute(args.hostcheck.as_ref().ok_or("no --hostcheck")?)?;
    println!("Measuring {}\n", hostcheck.display());
    let bench = Bench { hostcheck, folder: workspace::fresh_folder("bench/work")? };
    let mut table = Table::begin();
    if args.includes(Part::Peers) {
        peers::measure(&bench, &mut table, &path::absolute(args.client.as_ref().ok_or("no --client")?)?)?;
    }
    if args.includes(Part::Hosts) {
        args.host_names()?.iter().try_for_each(|host| real_hosts::measure(&bench, &mut table, host))?;
    }
    if args.includes(Part::Fuzz) {
        configs::measure_fuzz(&bench, &mut table)?;
    }
    if args.includes(Part::Explain) {
        configs::measure_explain(&bench, &mut table)?;
    }
    if args.includes(Part::Growth) {
        growth::measure_memory(&bench, &mut table)?;
    }
    let missed = table.finish();
    if args.includes(Part::Growth) {
        growth::measure_time(&bench)?;
    }
    Ok(ExitCode::from(u8::from(missed)))
}
