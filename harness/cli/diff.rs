//! `hostcheck diff`.

use std::path::PathBuf;

use clap::Args;
use hostcheck_runner::error::Result;
use hostcheck_runner::report::diff::{Comparison, Side};
use hostcheck_runner::report::read;
use hostcheck_runner::results::Exit;

use crate::console::say;

#[derive(Args)]
#[command(after_help = "\
Exits 1 when NEW fails in a way that OLD did not, or tests less.

Examples:
  hostcheck diff v1.json v2.json
  hostcheck diff all.json all.json --old-host codex --new-host gemini")]
pub struct DiffArgs {
    /// The results to compare against, as written by `run --json`
    old: PathBuf,
    /// The results to judge
    new: PathBuf,
    /// Take only this host from OLD
    #[arg(long, value_name = "NAME")]
    old_host: Option<String>,
    /// Take only this host from NEW
    #[arg(long, value_name = "NAME")]
    new_host: Option<String>,
    /// Show every case in full, however long the list
    #[arg(long)]
    all: bool,
}

pub fn run(args: DiffArgs) -> Result<Exit> {
    let (old, new) = (read(&args.old)?, read(&args.new)?);
    let comparison = Comparison::new(
        Side { results: &old, host: args.old_host.as_deref() },
        Side { results: &new, host: args.new_host.as_deref() },
    )?;
    say(comparison.render(args.all).trim_end());
    Ok(comparison.exit())
}
