//! The Claude Code dialect: `hostcheck engine claude`. `docs/claude.md` describes it.

mod cli;
mod config;
mod console;
mod control;
mod error;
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
use std::process::ExitCode;

use clap::Parser;

use self::cli::{Cli, Command, Mcp};
use self::config::places::Places;
use self::console::warn;
use self::error::Error;
use self::host::Host;

pub(crate) async fn main(args: Vec<OsString>) -> ExitCode {
    let cli = match Cli::try_parse_from(args) {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(u8::from(error.use_stderr()));
        }
    };
    let cwd = std::env::current_dir().map_err(|error| format!("cannot read the working directory: {error}"));
    let places = match cwd.and_then(|cwd| Places::find(cwd).map_err(|error| error.to_string())) {
        Ok(places) => places,
        Err(reason) => {
            warn(reason);
            return ExitCode::from(2);
        }
    };
    match run(cli, places).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            warn(error);
            ExitCode::FAILURE
        }
    }
}

async fn run(cli: Cli, places: Places) -> Result<(), Error> {
    let host = Host::new(places, &cli.sources)?;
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
