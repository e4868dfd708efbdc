//! Development tasks: `cargo xtask TASK`.

mod bench;
mod dist;
mod error;
mod history;
mod hosts;
mod macos;
mod mutants;
mod npm;
mod official;
mod peers;
mod workspace;

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use crate::error::Result;

const USAGE: &str = "Usage: cargo xtask TASK

  conformance [ARGS]   build, then `hostcheck run ARGS` on this checkout's scenarios and goldens
  hosts [NAME]...      install the pinned real hosts under target/hosts
  official             check the engine and the mocks against the official suite and server (needs Node 22)
  bench [peers] [growth] [hosts] [--host NAME]... [--hostcheck PATH] [--client PATH]
                       measure the speed targets, or some of them (`peers` needs Node 22)
  mutants [--seed N] [--viable N]
                       plant bugs in the engine and count those that the scenarios catch (needs cargo-mutants)
  history [FILTER]... [--hostcheck PATH]
                       run cases on the releases of real hosts before and with a fix (needs Node 24 and Python 3)
  macos                type-check the workspace for macOS (needs Python 3, and rustup or micromamba)
  dist [--hostcheck PATH]
                       build the release archive, npm package and wheel in target/dist (needs Python 3)";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let done = match args.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("conformance", rest)) => conformance(rest),
        Some(("hosts", rest)) => hosts::install(rest),
        Some(("official", [])) => official::run(),
        Some((official::ISOLATED, [installed, hostcheck, client])) => {
            official::run_isolated(installed, hostcheck, client)
        }
        Some(("bench", rest)) => bench::run(rest),
        Some((bench::ISOLATED, rest)) => bench::run_isolated(rest),
        Some(("mutants", rest)) => mutants::run(rest),
        Some(("history", rest)) => history::run(rest),
        Some(("macos", [])) => macos::run(),
        Some(("dist", [])) => dist::run(None),
        Some(("dist", [option, path])) if option == "--hostcheck" => dist::run(Some(path)),
        Some(("--help" | "-h" | "help", _)) => {
            println!("{USAGE}");
            Ok(ExitCode::SUCCESS)
        }
        _ => {
            eprintln!("{USAGE}");
            Ok(ExitCode::from(2))
        }
    };
    done.unwrap_or_else(|cause| {
        eprintln!("error: {cause}");
        ExitCode::from(3)
    })
}

fn conformance(args: &[String]) -> Result<ExitCode> {
    let mut hostcheck = Command::new(workspace::build(&["--bin", "hostcheck"])?);
    let root = workspace::root();
    let corpus = if std::env::current_dir()? == root { ".".as_ref() } else { root };
    hostcheck.arg("--corpus").arg(corpus).arg("run").args(args).env("HOSTCHECK_INVOKED_AS", "cargo xtask conformance");
    Err(hostcheck.exec().into())
}
