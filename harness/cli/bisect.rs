//! `hostcheck bisect`

use std::path::PathBuf;

use clap::Args;
use hostcheck_runner::Bundle;
use hostcheck_runner::bisect::{BisectOptions, bisect};
use hostcheck_runner::error::Result;
use hostcheck_runner::report::terminal::foreign;
use hostcheck_runner::results::Exit;

use crate::console::{note, say};

#[derive(Args)]
#[command(after_help = "\
Exits 0 with the first version that differs as the last line of standard output, and 1 when the two versions do not
differ or the case is flaky.

Example:
  hostcheck bisect claude/name/blocked-in-command@constructor --host claude-code --old 2.1.328 --new 2.1.358")]
pub struct BisectArgs {
    /// A case's whole id
    case: String,
    /// A bundled host, or an adapter file with `install`
    #[arg(long, value_name = "NAME|FILE")]
    host: String,
    /// The earlier version
    #[arg(long, value_name = "VERSION")]
    old: String,
    /// The later version, or a tag such as `latest`
    #[arg(long, value_name = "VERSION")]
    new: String,
    /// Your own scenarios and rules, beside the bundled ones
    #[arg(long, value_name = "DIR")]
    scenarios: Vec<PathBuf>,
    /// Run the two versions at the boundary this many more times
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(2..))]
    repeat: u16,
    /// Keep every version that the search installs
    #[arg(long)]
    keep: bool,
}

pub fn run(args: BisectArgs, bundle: &Bundle) -> Result<Exit> {
    let BisectArgs { case, host, old, new, scenarios, repeat, keep } = args;
    let conclusion = bisect(&BisectOptions { case, host, old, new, scenarios, repeat, keep }, bundle, note)?;
    conclusion.diff.iter().for_each(say);
    say(foreign(&conclusion.summary));
    conclusion.version.iter().for_each(say);
    Ok(if conclusion.version.is_some() { Exit::AsExpected } else { Exit::Unexpected })
}
