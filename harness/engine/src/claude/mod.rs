//! The Claude Code dialect: `hostcheck engine claude`. `docs/claude.md` describes it.

mod cli;
mod config;
mod console;
mod control;
mod error;
pub mod explain;
mod headless;
mod host;
mod interactive;
mod launch;
mod manage;
mod permissions;
mod report;
mod session;
mod sign_in;
mod splice;
mod status;
mod tools;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use self::cli::{Cli, Command, Mcp};
use self::config::places::moved_config_dir;
use self::console::warn;
use self::error::Error;
use self::host::Host;
use crate::sandbox::Sandbox;

pub(crate) async fn main(args: Vec<OsString>) -> ExitCode {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let (sandbox, cwd) = match enter() {
        Ok(entered) => entered,
        Err(reason) => {
            warn(reason);
            return ExitCode::from(2);
        }
    };
    match run(cli, sandbox, cwd).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            warn(error);
            ExitCode::FAILURE
        }
    }
}

/// The sandbox and the working directory.
fn enter() -> Result<(Sandbox, PathBuf), String> {
    let cwd = std::env::current_dir().map_err(|error| format!("cannot read the working directory: {error}"))?;
    let sandbox = Sandbox::enter(moved_config_dir().as_deref().as_slice()).map_err(|error| error.to_string())?;
    Ok((sandbox, cwd))
}

async fn run(cli: Cli, sandbox: Sandbox, cwd: PathBuf) -> Result<(), Error> {
    let mut host = Host::new(sandbox, cwd, &cli.sources, cli.command.is_none())?;
    host.given.is_headless = cli.command.is_none() && cli.turns.print;
    match cli.command {
        Some(Command::Mcp(command)) => match command {
            Mcp::Add(add) => manage::add(&host, add),
            Mcp::AddJson { scope, name, json } => manage::add_json(&host, scope, &name, &json),
            Mcp::Remove { scope, name } => manage::remove(&host, scope, &name),
            Mcp::List => report::list(&host).await,
            Mcp::Get { name } => report::get(&host, &name).await,
            Mcp::Login { name, no_browser } => sign_in::login(&host, &name, no_browser).await,
            Mcp::Logout { name } => sign_in::logout(&host, &name).await,
        },
        None if cli.turns.print => headless::run(host, cli.turns).await,
        None => interactive::run(host, cli.turns).await,
    }
}
