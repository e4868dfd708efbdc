//! `hostcheck baseline`

use std::path::PathBuf;

use clap::Args;
use hostcheck_runner::baseline::{Changes, update};
use hostcheck_runner::error::Result;
use hostcheck_runner::report;
use hostcheck_runner::results::Exit;

use crate::console::say;

#[derive(Args)]
#[command(after_help = "Example:
  hostcheck run --host acme.toml --json results.json
  hostcheck baseline results.json acme.baseline.toml
  hostcheck run --host acme.toml --baseline acme.baseline.toml")]
pub struct BaselineArgs {
    /// A results file
    results: PathBuf,
    /// The baseline to create or update
    #[arg(default_value = "baseline.toml")]
    file: PathBuf,
    /// Also remove the entries that name none of the run's scenarios
    #[arg(long)]
    prune: bool,
}

pub fn run(args: &BaselineArgs) -> Result<Exit> {
    let Changes { added, removed, unmatched } = update(&args.file, &report::read(&args.results)?, args.prune)?;
    say(format_args!("{}: {added} added, {removed} removed", args.file.display()));
    if added > 0 {
        say("Each new entry's reason is what was seen. Confirm it, and say why.");
    }
    if unmatched > 0 {
        say(format_args!(
            "Kept {unmatched} that named no scenario in that run. If those are gone for good, add --prune."
        ));
    }
    Ok(Exit::AsExpected)
}
