//! The Muse Code 1.3.0 dialect. `docs/muse.md` lists what its documentation leaves open and what is chosen here.

mod approval;
mod child_env;
mod cli;
mod config;
mod console;
mod diagnostic;
mod environment;
mod error;
mod exec;
pub mod explain;
mod host;
mod interactive;
mod oauth;
mod places;
mod plugins;
mod provider;
mod record;
mod rewrite;
mod serve;
mod servers;
mod session;
mod settings;
mod skills;
#[cfg(test)]
mod testing;
mod tools;
mod trust;
mod wording;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use self::cli::{Cli, Command};
use self::environment::Environment;
use self::error::Error;
use self::record::Record;

const USAGE_ERROR: u8 = 2;

pub(crate) async fn main(args: Vec<OsString>) -> ExitCode {
    let cli = match Cli::try_parse_from(["muse".into()].into_iter().chain(args)) {
        Ok(cli) => cli,
        Err(message) => {
            let _ = message.print();
            return if message.use_stderr() { USAGE_ERROR.into() } else { ExitCode::SUCCESS };
        }
    };
    let Err(error) = run(cli).await else { return ExitCode::SUCCESS };
    console::note(&error);
    if let Error::Sandbox(_) = error { USAGE_ERROR.into() } else { ExitCode::FAILURE }
}

async fn run(cli: Cli) -> Result<(), Error> {
    let environment = &Environment::enter()?;
    match cli.command {
        None => interactive::run(Record::new(None), cli.flags, environment).await,
        Some(Command::Resume { session_id, flags }) => {
            interactive::run(Record::resume(session_id, environment)?, flags, environment).await
        }
        Some(Command::Exec { prompt, session_id, flags }) => exec::run(&prompt, session_id, flags, environment).await,
        Some(Command::Serve { trust_workspace, provider }) => serve::run(provider, trust_workspace, environment).await,
        Some(Command::Mcp(command)) => oauth::run(command, environment).await,
        Some(Command::Skills(command)) => skills::run(command, environment),
        Some(Command::Plugins(command)) => plugins::commands::run(command, environment),
    }
}
