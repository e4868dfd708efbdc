//! `hostcheck judge`

use std::path::PathBuf;

use clap::Args;
use hostcheck_runner::Bundle;
use hostcheck_runner::error::Result;
use hostcheck_runner::results::Exit;
use hostcheck_runner::run::{self, JudgeOptions};

use crate::progress::Progress;
use crate::report::{OutputArgs, conclude_run};

#[derive(Args)]
#[command(after_help = "Example:
  hostcheck run --host acme.toml --scenarios mine --evidence kept
  hostcheck judge kept --html report.html        after editing a check in mine/")]
pub struct JudgeArgs {
    /// A folder written by `run --evidence`
    #[arg(value_name = "DIR")]
    evidence: PathBuf,
    /// Your own scenarios and rules [default: the run's]
    #[arg(long, value_name = "DIR")]
    scenarios: Vec<PathBuf>,
    /// The only folder of goldens [default: the run's]
    #[arg(long, value_name = "DIR")]
    golden: Option<PathBuf>,
    /// Known failures [default: the run's]
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    outputs: OutputArgs,
}

pub fn run(args: JudgeArgs, bundle: &Bundle) -> Result<Exit> {
    let JudgeArgs { evidence, scenarios, golden, baseline, outputs } = args;
    let outputs = outputs.outputs();
    outputs.check(baseline.as_deref().as_slice())?;
    run::check_apart_from_evidence(&outputs.paths(), &evidence)?;
    let options = JudgeOptions { evidence, scenarios, golden, baseline, record_all: outputs.show_everything() };
    let (results, golden) = run::judge_again(bundle, &options, &mut Progress::default())?;
    conclude_run(&results, &outputs, golden.as_deref())
}
