//! `hostcheck report`, and the report options that `run` shares.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::FalseyValueParser;
use hostcheck_runner::error::Result;
use hostcheck_runner::report::{self, Outputs, terminal};
use hostcheck_runner::results::{Exit, Outcome, Results};

use crate::console::say;

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct OutputArgs {
    /// Write the results file, from which `report` and `diff` work
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write one self-contained HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Write a Markdown summary
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
    /// Write the host-by-area table alone, as Markdown
    #[arg(long, value_name = "FILE")]
    matrix: Option<PathBuf>,
    /// Write the matrix of what each host was measured to support, as Markdown
    #[arg(long, value_name = "FILE")]
    support: Option<PathBuf>,
    /// Print GitHub annotations and append the summary to $GITHUB_STEP_SUMMARY
    #[arg(long, env = "GITHUB_ACTIONS", hide_env_values = true, value_name = "BOOL")]
    #[arg(value_parser = FalseyValueParser::new(), hide_possible_values = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    github: Option<bool>,
}

impl OutputArgs {
    pub fn outputs(&self) -> Outputs {
        Outputs {
            json: self.json.clone(),
            junit: self.junit.clone(),
            html: self.html.clone(),
            markdown: self.markdown.clone(),
            matrix: self.matrix.clone(),
            support: self.support.clone(),
            github: self.github.unwrap_or(false),
        }
    }
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  hostcheck report results.json --html report.html
  hostcheck report shards/*.json --json merged.json --junit junit.xml")]
pub struct ReportArgs {
    /// Files written by `run --json`: any hosts, and every shard of each
    #[arg(required = true)]
    results: Vec<PathBuf>,
    /// Refuse the files unless they hold this host, as when its job wrote none
    #[arg(long, value_name = "NAME")]
    expect_host: Vec<String>,
    #[command(flatten)]
    outputs: OutputArgs,
}

pub fn run(args: ReportArgs) -> Result<Exit> {
    let outputs = args.outputs.outputs();
    outputs.check(&args.results.iter().map(PathBuf::as_path).collect::<Vec<_>>())?;
    let files = args.results.into_iter().map(|path| report::read(&path).map(|results| (path, results)));
    let results = report::merge(files.collect::<Result<_>>()?)?;
    report::require_hosts(&results, &args.expect_host)?;
    conclude(&results, &outputs, None)
}

/// Like `conclude`, for a command that compared goldens in this folder.
pub fn conclude_run(results: &Results, outputs: &Outputs, golden: Option<&Path>) -> Result<Exit> {
    let has_changes = results.results.iter().any(|result| result.outcome == Outcome::Changed);
    let golden = golden.map(|folder| format!(" --golden {}", folder.display())).unwrap_or_default();
    let advice = has_changes.then(|| format!("Go through the changed goldens with `hostcheck review{golden}`."));
    conclude(results, outputs, advice.as_deref())
}

/// Prints the unexpected cases and the summary, and writes the reports. `advice` goes just above the last line.
fn conclude(results: &Results, outputs: &Outputs, advice: Option<&str>) -> Result<Exit> {
    say(format_args!("{}\n{}", terminal::unexpected(results), terminal::summary(results).trim_end()));
    let written = outputs.write(results);
    say("");
    advice.inspect(|advice| say(terminal::foreign(advice)));
    say(terminal::conclusion(results).trim_end());
    written.map(|()| results.exit())
}
