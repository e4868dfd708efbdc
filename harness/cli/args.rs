//! The command line's shape.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{Parser, Subcommand};
use hostcheck_engine::Dialect;
use hostcheck_runner::schema::FileKind;

use crate::{baseline, bisect, catalogue, diff, explain, fuzz, goldens, host, judge, mock, record, report, run};

const EXAMPLES: &str = "Examples:
  hostcheck run                                  every scenario on the reference engine
  hostcheck host new acme                        start an adapter for your own client
  hostcheck run --host acme.toml --html out.html test it
  hostcheck diff old.json new.json               see what a new version changed

Exit codes: 0 as expected; 1 a failure, a changed golden, a stale baseline entry or a host that was judged on nothing;
2 bad usage or input, or nothing selected; 3 the harness could not do its work.";

/// A conformance harness and mock server suite for MCP hosts.
#[derive(Parser)]
#[command(name = "hostcheck", version, after_help = EXAMPLES)]
pub struct Cli {
    /// Read the bundled scenarios, goldens and adapters from this checkout of hostcheck
    #[arg(long, value_name = "DIR")]
    pub corpus: Option<PathBuf>,
    /// Log what the runner does to standard error
    #[arg(short, long, global = true)]
    pub verbose: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run scenarios against hosts
    Run(Box<run::RunArgs>),
    /// Judge the evidence that a run kept again, with no host
    Judge(judge::JudgeArgs),
    /// List scenarios, and what a host would skip
    List(catalogue::ListArgs),
    /// List rules and how many cases test each
    Rules(catalogue::RulesArgs),
    /// Go through pending goldens: accept, reject or skip each
    Review(goldens::PendingArgs),
    /// Accept pending goldens
    Accept(goldens::PendingArgs),
    /// Compare two results files: regressions, fixes and changed output
    Diff(diff::DiffArgs),
    /// Find the first published version of a host in which a case behaves differently
    Bisect(bisect::BisectArgs),
    /// Give two hosts generated configs, and write a scenario for each way in which they disagree
    Fuzz(fuzz::FuzzArgs),
    /// Merge results files and render reports from them
    Report(report::ReportArgs),
    /// Write a run's failures to a baseline, keeping the reasons that are there
    Baseline(baseline::BaselineArgs),
    /// Open a shell in a scenario's sandbox, with its mocks running
    Shell(host::ShellArgs),
    /// Install a real host, or write, show or try an adapter
    #[command(subcommand)]
    Host(host::HostCommand),
    /// Say what Claude Code or Muse Code would make of your own config files
    Explain(explain::ExplainArgs),
    /// Write a real server's catalogue as a mock script
    Record(record::RecordArgs),
    /// Show what hosts make of each tool of a mock script
    Replay(record::ReplayArgs),
    /// Serve a mock by itself
    Mock(mock::MockArgs),
    /// Run the reference host; it works only inside HOSTCHECK_SANDBOX
    Engine {
        dialect: Dialect,
        /// What `muse` or `claude` would take
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Print the JSON Schema of a kind of file
    Schema {
        #[arg(value_parser = PossibleValuesParser::new(FileKind::NAMES))]
        file: String,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}
