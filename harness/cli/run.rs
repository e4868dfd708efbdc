//! `hostcheck run`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use hostcheck_runner::error::{Error, Result};
use hostcheck_runner::results::Exit;
use hostcheck_runner::run::{self, FailedCases, Options, RunOptions};
use hostcheck_runner::{Bundle, Selection, Shard, report};

use crate::progress::Progress;
use crate::report::{OutputArgs, conclude_run};

pub const DEFAULT_HOSTS: [&str; 2] = ["engine-muse", "engine-claude"];

const EXAMPLES: &str = "Examples:
  hostcheck run muse/oauth/                      one area
  hostcheck run 'portable/*@http' --host acme.toml --json results.json
  hostcheck run --host gemini --bin ./node_modules/.bin/gemini --shard 1/4
  hostcheck run --rule mcp.tools.pagination --repeat 20";

#[derive(Args)]
pub struct SelectionArgs {
    /// Prefixes or globs over scenario ids
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Take each filter as a whole id, not as a prefix
    #[arg(long)]
    exact: bool,
    /// Only scenarios that test this rule; globs work
    #[arg(long, value_name = "ID")]
    rule: Vec<String>,
    /// Your own scenarios and rules, beside the bundled ones
    #[arg(long, value_name = "DIR")]
    pub scenarios: Vec<PathBuf>,
}

impl SelectionArgs {
    pub fn selection(&self, slow: bool) -> Selection {
        Selection { filters: self.filters.clone(), exact: self.exact, rules: self.rule.clone(), slow }
    }
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct RunArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Only the cases that failed, changed or ended in an error in this results file
    #[arg(long, value_name = "RESULTS")]
    failed: Option<PathBuf>,
    /// A bundled host or an adapter file [default: engine-muse and engine-claude]
    #[arg(long, value_name = "NAME|FILE")]
    host: Vec<String>,
    /// The host's executable
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
    /// The only folder of goldens [default: ./golden, then the bundled ones]
    #[arg(long, value_name = "DIR")]
    golden: Option<PathBuf>,
    /// Known failures, in place of the bundled baselines
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    outputs: OutputArgs,
    /// Keep all evidence in this folder, for `hostcheck judge`
    #[arg(long, value_name = "DIR")]
    evidence: Option<PathBuf>,
    /// Run at most this many cases at once [default: by what the host is measured to use]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Run the K-th of N parts
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Run each case this many times
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    repeat: u16,
    /// Add the scenarios that wait longer than 20 s
    #[arg(long)]
    slow: bool,
    /// Keep the sandboxes, and print where they are
    #[arg(long)]
    keep: bool,
    /// Stop at the first unexpected result
    #[arg(long)]
    fail_fast: bool,
    /// How a wrapper was called, for the commands that rerun a case
    #[arg(long, hide = true, env = "HOSTCHECK_INVOKED_AS")]
    invoked_as: Option<String>,
}

pub fn run(args: RunArgs, bundle: &Bundle) -> Result<Exit> {
    let outputs = args.outputs.outputs();
    let files = [&args.bin, &args.baseline, &args.failed].into_iter().flatten().map(PathBuf::as_path);
    let inputs: Vec<&Path> = args.host.iter().map(Path::new).chain(files).collect();
    outputs.check(&inputs)?;
    if let Some(folder) = &args.evidence {
        run::check_apart_from_evidence(&[inputs, outputs.paths()].concat(), folder)?;
    }

    let failed = args.failed.as_deref().map(read_failed).transpose()?;
    let hosts_are_default = args.host.is_empty();
    let hosts = match &failed {
        _ if !hosts_are_default => args.host,
        Some(failed) => failed.hosts(),
        None => DEFAULT_HOSTS.map(str::to_owned).into(),
    };
    let options = Options {
        selection: args.selection.selection(args.slow || failed.is_some()),
        failed,
        shard: args.shard,
        repeat: args.repeat.into(),
        bin: args.bin,
        scenarios: args.selection.scenarios,
        golden: args.golden,
        baseline: args.baseline,
        invoked_as: invoked_as(args.invoked_as.as_deref(), bundle),
    };
    let run_options = RunOptions {
        options,
        hosts,
        hosts_are_default,
        jobs: args.jobs.map(usize::from),
        keep: args.keep,
        fail_fast: args.fail_fast,
        record_all: outputs.show_everything(),
        evidence: args.evidence,
    };
    let results = run::run(bundle, &run_options, &mut Progress::default())?;
    conclude_run(&results, &outputs, run_options.options.golden.as_deref())
}

fn read_failed(results: &Path) -> Result<FailedCases> {
    let failed = FailedCases::of(&report::read(results)?);
    if failed.hosts().is_empty() {
        return Err(Error::input_at(results, "nothing is selected: no case failed there"));
    }
    Ok(failed)
}

/// The words that start a run like this one.
pub fn invoked_as(wrapper: Option<&str>, bundle: &Bundle) -> Vec<String> {
    if let Some(words) = wrapper {
        return words.split_whitespace().map(str::to_owned).collect();
    }
    let corpus = bundle.checkout.iter().flat_map(|folder| ["--corpus".to_owned(), folder.display().to_string()]);
    ["hostcheck".to_owned()].into_iter().chain(corpus).chain(["run".to_owned()]).collect()
}
