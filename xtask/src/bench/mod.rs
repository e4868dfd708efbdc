//! `cargo xtask bench`: the speed targets side by side with their peers, and how cost grows with input.

mod growth;
mod measure;
mod targets;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde::Deserialize;

use crate::{Result, hosts, peers, workspace};

/// The hidden task with which this one goes on inside its namespace.
pub const ISOLATED: &str = "bench-isolated";

pub fn run() -> Result<ExitCode> {
    let installed = peers::install()?;
    hosts::install(&[targets::REAL_HOST.to_owned()])?;
    let client = peers::build_client()?;
    let hostcheck = workspace::build_release()?;
    peers::continue_isolated(ISOLATED, [installed, hostcheck, client])
}

pub fn run_isolated(installed: &str, hostcheck: &str, client: &str) -> Result<ExitCode> {
    let bench = Bench { hostcheck: hostcheck.into(), folder: workspace::fresh_folder("bench")? };
    let missed = targets::measure(&bench, Path::new(installed), Path::new(client))?;
    growth::measure(&bench)?;
    Ok(ExitCode::from(u8::from(missed)))
}

struct Bench {
    hostcheck: PathBuf,
    folder: PathBuf,
}

/// The parts of a results file that the benchmark reads.
#[derive(Deserialize)]
struct Results {
    results: Vec<CaseResult>,
}

#[derive(Deserialize)]
struct CaseResult {
    host: String,
    scenario: String,
    outcome: String,
    duration_ms: f64,
}

impl Bench {
    /// `line` is split at spaces.
    fn hostcheck(&self, line: &str) -> Command {
        let mut command = Command::new(&self.hostcheck);
        command.args(line.split_whitespace()).current_dir(&self.folder).env_remove("GITHUB_ACTIONS");
        command
    }

    fn write(&self, file: &str, text: &str) -> Result<()> {
        let path = self.folder.join(file);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(fs::write(path, text)?)
    }

    fn cases_that_ran(&self, results_file: &str) -> Result<Vec<CaseResult>> {
        let file: Results = serde_json::from_slice(&fs::read(self.folder.join(results_file))?)?;
        Ok(file.results.into_iter().filter(|case| case.outcome != "skip").collect())
    }
}
