//! Running a program to its end, unless the user interrupts.

use std::io::{self, Read, Seek};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio_util::sync::CancellationToken;

use crate::error::{Doing, Error, Result};

const POLL: Duration = Duration::from_millis(10);

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// An interruption is passed on to the program, and is an error once the program has ended.
pub fn run(command: &mut Command, interrupted: &CancellationToken) -> Result<Finished> {
    let finished = run_and_collect(command, interrupted);
    if interrupted.is_cancelled() {
        return Err(Error::Harness("interrupted".to_owned()));
    }
    finished.doing(format_args!("run {}", command.get_program().display()))
}

fn run_and_collect(command: &mut Command, interrupted: &CancellationToken) -> io::Result<Finished> {
    // Files, since a pipe stays open for as long as any process that the program left behind.
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut child = command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    while child.try_wait()?.is_none() {
        if interrupted.is_cancelled() {
            kill_process(Pid::from_child(&child), Signal::TERM)?;
            break;
        }
        thread::sleep(POLL);
    }
    Ok(Finished { status: child.wait()?, stdout: text_of(stdout)?, stderr: text_of(stderr)? })
}

/// All that a program wrote to this file.
pub fn text_of(mut file: std::fs::File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
