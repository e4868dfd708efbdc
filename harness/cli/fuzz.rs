//! `hostcheck fuzz`

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use clap::Args;
use hostcheck_runner::Bundle;
use hostcheck_runner::error::Result;
use hostcheck_runner::fuzz::{Contender, FuzzOptions, fuzz};
use hostcheck_runner::report::terminal::foreign;
use hostcheck_runner::results::Exit;

use crate::console::{note, say};

#[derive(Args)]
#[command(after_help = "\
Exits 0 when the hosts agree, apart from the departures that the grammar lists for them, and 1 when they disagree or
neither started a server.

Examples:
  hostcheck fuzz --host acme.toml --against engine-claude
  hostcheck fuzz --host acme.toml --bin new/acme --against acme.toml --against-bin old/acme
  hostcheck fuzz --host claude-code --against claude-code@2.1.328 --seed 7 --cases 2000")]
pub struct FuzzArgs {
    /// A bundled host or an adapter file; with @VERSION, a version that `host install` has installed
    #[arg(long, value_name = "NAME|FILE")]
    host: String,
    /// The host to compare it with, named in the same way
    #[arg(long, value_name = "NAME|FILE")]
    against: String,
    /// The executable of --host
    #[arg(long, value_name = "PATH")]
    bin: Option<PathBuf>,
    /// The executable of --against
    #[arg(long, value_name = "PATH")]
    against_bin: Option<PathBuf>,
    /// The same seed gives the same configs [default: a new one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// How many entries to generate
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    cases: u32,
    /// Where a scenario for each cause is written, for `run --scenarios DIR`
    #[arg(long, value_name = "DIR", default_value = "hostcheck-fuzz")]
    out: PathBuf,
    /// Your own scenarios, rules and grammar, beside the bundled ones
    #[arg(long, value_name = "DIR")]
    scenarios: Vec<PathBuf>,
}

pub fn run(args: FuzzArgs, bundle: &Bundle) -> Result<Exit> {
    let FuzzArgs { host, against, bin, against_bin, seed, cases, out, scenarios } = args;
    let (host, against) = (Contender { host, bin }, Contender { host: against, bin: against_bin });
    // Short enough to type again.
    let seed = seed.unwrap_or_else(|| RandomState::new().hash_one(()) % 1_000_000_000);
    let summary = fuzz(&FuzzOptions { host, against, seed, cases: cases as usize, out, scenarios }, bundle, note)?;
    say(foreign(&summary.to_string()));
    Ok(summary.exit())
}
