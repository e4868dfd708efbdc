//! The binary under measurement, and the folder in which it runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use crate::error::Result;
use crate::workspace;

pub struct Bench {
    pub hostcheck: PathBuf,
    /// For scratch files, and the working directory of each command.
    pub folder: PathBuf,
}

/// The parts of a results file that the benchmark reads.
#[derive(Deserialize)]
struct Results {
    results: Vec<CaseResult>,
}

#[derive(Deserialize)]
pub struct CaseResult {
    outcome: String,
    pub duration_ms: f64,
}

impl Bench {
    /// `line` is split at spaces.
    pub fn hostcheck(&self, line: &str) -> Command {
        let mut command = Command::new(&self.hostcheck);
        command.args(line.split_whitespace()).current_dir(&self.folder).env_remove("GITHUB_ACTIONS");
        command
    }

    /// Like `hostcheck`, for a command that needs the pinned hosts, which are installed in this checkout.
    pub fn in_checkout(&self, line: &str) -> Command {
        let mut command = self.hostcheck("--corpus");
        command.arg(workspace::root()).args(line.split(' '));
        command
    }

    pub fn write(&self, file: &str, text: &str) -> Result<()> {
        let path = self.folder.join(file);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(fs::write(path, text)?)
    }

    pub fn cases_that_ran(&self, results_file: impl AsRef<Path>) -> Result<Vec<CaseResult>> {
        let file: Results = serde_json::from_slice(&fs::read(self.folder.join(results_file))?)?;
        Ok(file.results.into_iter().filter(|case| case.outcome != "skip").collect())
    }
}
