//! `hostcheck run`

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::Args;
use hostcheck_runner::corpus::Filter;
use hostcheck_runner::error::Result;
use hostcheck_runner::report::terminal::{case_line, foreign};
use hostcheck_runner::results::{CaseResult, Exit, Outcome};
use hostcheck_runner::run::{self, Observer, Options};
use hostcheck_runner::selection::{Selection, Shard};
use hostcheck_runner::shelf::Bundle;
use indicatif::{ProgressBar, ProgressStyle};

use crate::console::{self, say};
use crate::report::{OutputArgs, conclude};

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
    /// Only scenarios that test this rule; globs work
    #[arg(long, value_name = "ID")]
    rule: Vec<String>,
    /// Your own scenarios and rules, beside the bundled ones
    #[arg(long, value_name = "DIR")]
    pub scenarios: Vec<PathBuf>,
}

impl SelectionArgs {
    pub fn selection(&self, slow: bool) -> Selection {
        Selection {
            filters: self.filters.iter().map(|text| Filter::new(text)).collect(),
            rules: self.rule.clone(),
            slow,
        }
    }
}

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct RunArgs {
    #[command(flatten)]
    selection: SelectionArgs,
    /// A bundled host or an adapter file
    #[arg(long, value_name = "NAME|FILE", default_values = DEFAULT_HOSTS)]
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
    /// Run at most this many cases at once [default: by cores and memory]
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
    let inputs = args.host.iter().map(Path::new).chain(args.bin.as_deref()).chain(args.baseline.as_deref());
    outputs.check(&inputs.collect::<Vec<_>>())?;
    let corpus = bundle.checkout.iter().flat_map(|folder| ["--corpus".to_owned(), folder.display().to_string()]);
    let options = Options {
        selection: args.selection.selection(args.slow),
        hosts: args.host,
        bin: args.bin,
        scenarios: args.selection.scenarios,
        golden: args.golden,
        baseline: args.baseline,
        jobs: args.jobs.map(usize::from),
        shard: args.shard,
        repeat: args.repeat.into(),
        keep: args.keep,
        fail_fast: args.fail_fast,
        record_all: outputs.json.is_some() || outputs.html.is_some(),
        invoked_as: match args.invoked_as {
            Some(words) => words.split_whitespace().map(str::to_owned).collect(),
            None => ["hostcheck".to_owned()].into_iter().chain(corpus).chain(["run".to_owned()]).collect(),
        },
    };
    let mut progress = Progress(None);
    let results = run::run(bundle, &options, &mut progress)?;
    progress.0.inspect(ProgressBar::finish_and_clear);
    let has_changes = results.results.iter().any(|result| result.outcome == Outcome::Changed);
    let golden = options.golden.map(|folder| format!(" --golden {}", folder.display())).unwrap_or_default();
    let advice = has_changes.then(|| format!("Go through the changed goldens with `hostcheck review{golden}`."));
    conclude(&results, &outputs, advice.as_deref())
}

/// A bar and the unexpected cases on a terminal; a line for every case elsewhere.
struct Progress(Option<ProgressBar>);

impl Observer for Progress {
    fn note(&mut self, text: &str) {
        console::note(text);
    }

    fn begin(&mut self, cases: usize) {
        if std::io::stdout().is_terminal() && std::io::stderr().is_terminal() {
            let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}");
            self.0 = style.ok().map(|style| ProgressBar::new(cases as u64).with_style(style));
            self.0.iter().for_each(|bar| bar.enable_steady_tick(std::time::Duration::from_millis(500)));
        }
    }

    fn finished(&mut self, result: &CaseResult) {
        let print = || {
            say(case_line(result));
            result.kept.iter().for_each(|sandbox| say(format_args!("    kept {}", foreign(sandbox))));
        };
        let Some(bar) = &self.0 else { return print() };
        bar.set_message(foreign(&result.scenario));
        bar.inc(1);
        if result.exit() != Exit::AsExpected || result.kept.is_some() || bar.length() <= Some(40) {
            bar.suspend(print);
        }
    }
}
