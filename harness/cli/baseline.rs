//! `hostcheck baseline`

use std::path::PathBuf;

use clap::Args;
use hostcheck_runner::baseline::{Changes, UpdateOptions, update};
use hostcheck_runner::disk::{Output, check_outputs, is_stream};
use hostcheck_runner::error::Result;
use hostcheck_runner::report::{self, terminal::foreign};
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
    /// Also record what failed in the entries that have only a reason, so that they excuse only that
    #[arg(long)]
    upgrade: bool,
}

pub fn run(args: &BaselineArgs) -> Result<Exit> {
    // `update` tells a file of another kind by reading it.
    check_outputs(&[Output { option: "the baseline", path: &args.file, is_same_kind: |_| true }], &[&args.results])?;
    let options = UpdateOptions { prune: args.prune, upgrade: args.upgrade };
    let Changes { added, removed, revised, unmatched, skipped } =
        update(&args.file, &report::read(&args.results)?, options)?;
    // Standard output may be the baseline itself, so this is a comment there.
    let say = |line: &str| say(format_args!("{}{}", if is_stream(&args.file) { "# " } else { "" }, foreign(line)));
    say(&format!("{}: {added} added, {removed} removed, {} revised", args.file.display(), revised.len()));
    if added > 0 {
        say("Each new entry's reason is what was seen. Confirm it, and say why.");
    }
    if !revised.is_empty() {
        say("These excuse other failures or versions now. Check that their reasons still hold:");
        revised.iter().for_each(|id| say(&format!("  {}", id.escape_debug())));
    }
    if skipped > 0 {
        say(&format!("Accepted that {skipped} of the cases that used to run are skipped."));
    }
    if unmatched > 0 {
        say(&format!("Kept {unmatched} that named no scenario in that run. If those are gone for good, add --prune."));
    }
    Ok(Exit::AsExpected)
}
