//! Running the case on one installed version.

use std::path::{Path, PathBuf};
use std::process::Command;

use tokio_util::sync::CancellationToken;

use crate::corpus::Bundle;
use crate::error::{Doing, Error, Result};
use crate::exit::Exit;
use crate::results::Results;
use crate::{child, report};

pub struct BisectOptions {
    /// A case's whole id.
    pub case: String,
    /// A bundled host's name or an adapter file.
    pub host: String,
    pub old: String,
    pub new: String,
    pub scenarios: Vec<PathBuf>,
    /// How often each of the two versions at the boundary is run again.
    pub repeat: u16,
    /// Leave every version that was installed.
    pub keep: bool,
}

/// The folder is gone by the time that anyone reruns the case.
fn without_golden_folder(mut results: Results, golden: &Path) -> Results {
    let option = format!(" --golden {}", shlex::try_quote(&golden.to_string_lossy()).unwrap_or_default());
    for rerun in results.results.iter_mut().filter_map(|case| case.rerun.as_mut()) {
        *rerun = rerun.replace(&option, "");
    }
    results
}

/// In a process of its own, because a run moves its process into a network namespace, where installers reach nothing.
pub fn run_case(
    options: &BisectOptions,
    bundle: &Bundle,
    program: &Path,
    times: u16,
    interrupted: &CancellationToken,
) -> Result<Results> {
    let scratch = tempfile::tempdir().doing("make a temporary folder")?;
    let (results, golden) = (scratch.path().join("results.json"), scratch.path().join("golden"));
    std::fs::create_dir(&golden).doing("make a temporary folder")?;

    let mut run = Command::new(std::env::current_exe().doing("find this executable")?);
    if let Some(checkout) = &bundle.checkout {
        run.arg("--corpus").arg(checkout);
    }
    run.args(["run", "--exact", "--slow", "--host", &options.host, "--repeat", &times.to_string()]);
    // Pending goldens go to the temporary folder, and a CI job's summary gets no trial.
    run.arg("--bin").arg(program).arg("--json").arg(&results).arg("--golden").arg(&golden);
    run.env_remove("GITHUB_ACTIONS").env("NO_COLOR", "1");
    for folder in &options.scenarios {
        run.arg("--scenarios").arg(folder);
    }
    let finished = child::run(run.args(["--", &options.case]), interrupted)?;
    if results.exists() {
        return Ok(without_golden_folder(report::read(&results)?, &golden));
    }
    let cause = finished.stderr.trim().trim_start_matches("error: ").to_owned();
    match finished.status.code() == Some(Exit::BadInput as i32) {
        true => Err(Error::Input(cause)),
        false => Err(Error::Harness(format!("the run failed ({}): {cause}", finished.status))),
    }
}
