//! The `hostcheck` binary: arguments and wiring.

mod args;
mod baseline;
mod bisect;
mod catalogue;
mod console;
mod coverage;
mod diff;
mod explain;
mod goldens;
mod host;
mod install;
mod judge;
mod mock;
mod mock_outputs;
mod progress;
mod record;
mod report;
mod run;
#[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
mod static_glibc;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, ValueEnum};
use hostcheck_engine::Dialect;
use hostcheck_runner::error::{Doing, Result};
use hostcheck_runner::results::Exit;
use hostcheck_runner::schema::schema;
use hostcheck_runner::{Bundle, FileTree, run_internal_command};
use include_dir::{Dir, include_dir};

use crate::args::{Cli, Command};
use crate::console::{complain, say};

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");
static GOLDEN: Dir = include_dir!("$CARGO_MANIFEST_DIR/golden");
static HOSTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/harness/hosts");

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu", target_feature = "crt-static"))]
    static_glibc::prepare();
    hostcheck_mocks::relay::run_if_linked().or_else(run_if_part_of_a_scenario).unwrap_or_else(|| {
        let cli = Cli::parse();
        if cli.verbose {
            console::log_to_stderr();
        }
        let bundle = cli.corpus.as_deref().map_or_else(built_in, Bundle::in_checkout);
        dispatch(cli.command, &bundle).unwrap_or_else(|error| {
            complain(&error);
            ExitCode::from(error.exit() as u8)
        })
    })
}

/// These start in every scenario, so they skip the argument parser; the engine also gets `--help` and `--` untouched.
fn run_if_part_of_a_scenario() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let done = match args.next()?.to_str()? {
        "engine" => {
            let dialect = Dialect::from_str(args.next()?.to_str()?, false).ok()?;
            return Some(hostcheck_engine::main(dialect, args.collect::<Vec<OsString>>()));
        }
        other => run_internal_command(other)?,
    };
    Some(done.inspect_err(|cause| eprintln!("{cause}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn built_in() -> Bundle {
    Bundle {
        scenarios: FileTree::Embedded("scenarios", &SCENARIOS),
        golden: FileTree::Embedded("golden", &GOLDEN),
        hosts: FileTree::Embedded("harness/hosts", &HOSTS),
        checkout: None,
    }
}

fn dispatch(command: Command, bundle: &Bundle) -> Result<ExitCode> {
    let exit = match command {
        Command::Run(args) => run::run(*args, bundle)?,
        Command::Judge(args) => judge::run(args, bundle)?,
        Command::List(args) => catalogue::list(&args, bundle)?,
        Command::Rules(args) => catalogue::rules(&args, bundle)?,
        Command::Review(args) => goldens::review(&args, bundle)?,
        Command::Accept(args) => goldens::accept(&args, bundle)?,
        Command::Diff(args) => diff::run(args)?,
        Command::Bisect(args) => bisect::run(args, bundle)?,
        Command::Report(args) => report::run(args)?,
        Command::Baseline(args) => baseline::run(&args)?,
        Command::Shell(args) => host::shell(&args, bundle)?,
        Command::Host(command) => host::run(command, bundle)?,
        Command::Explain(args) => return Ok(explain::run(&args)),
        Command::Record(args) => record::record(args)?,
        Command::Replay(args) => record::replay(args, bundle)?,
        Command::Mock(args) => return mock::run(&args),
        Command::Engine { dialect, args } => return Ok(hostcheck_engine::main(dialect, args)),
        Command::Schema { file } => {
            say(format_args!("{:#}", schema(file.parse().doing("name the schema")?)));
            Exit::AsExpected
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hostcheck", &mut script);
            say(String::from_utf8_lossy(&script).trim_end());
            Exit::AsExpected
        }
    };
    Ok(ExitCode::from(exit as u8))
}
