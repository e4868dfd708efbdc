//! `hostcheck host install`

use std::path::PathBuf;

use clap::Args;
use hostcheck_runner::error::Result;
use hostcheck_runner::install::Package;
use hostcheck_runner::report::terminal::foreign;
use hostcheck_runner::results::Exit;
use hostcheck_runner::{Bundle, watch_for_interrupt};

use crate::console::{note, say};

#[derive(Args)]
#[command(after_help = "The last line of standard output is the host's executable.

Examples:
  hostcheck host install claude-code             the pinned version, which `run --host claude-code` then finds
  hostcheck host install codex@latest")]
pub struct InstallArgs {
    /// A bundled host or an adapter file, with a version or a tag [default: the version that the adapter pins]
    #[arg(value_name = "NAME[@VERSION]")]
    host: String,
    /// Your own scenarios and rules, if the adapter names their features
    #[arg(long, value_name = "DIR")]
    scenarios: Vec<PathBuf>,
}

pub fn run(args: &InstallArgs, bundle: &Bundle) -> Result<Exit> {
    let (host, wanted) = match Package::split_version(&args.host) {
        Some((host, version)) => (host, Some(version)),
        None => (args.host.as_str(), None),
    };
    let package = Package::of_host(host, bundle, &args.scenarios)?;
    let interrupted = watch_for_interrupt()?;
    let version = package.resolve(wanted.unwrap_or(&package.pinned_version), &interrupted)?;
    let installation = package.destination(&version, bundle)?;
    if !installation.is_complete() {
        let installer = package.installer(&interrupted)?;
        note(&format!("installing {}", installation.spec));
        installation.install(&*installer)?;
    }
    match version == package.pinned_version {
        true => note(&format!("{} is installed, and `hostcheck run --host {host}` finds it", installation.spec)),
        false => note(&format!("{} is installed; to run it, give this path to --bin", installation.spec)),
    }
    say(foreign(&installation.program().to_string_lossy()));
    Ok(Exit::AsExpected)
}
