//! What a relay and its mock tell each other: one byte that carries two descriptors, then lines of JSON.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::signal::Signal;

/// How a process was started.
#[derive(Serialize, Deserialize)]
pub struct ProcessInfo {
    pub pid: u32,
    pub parent: u32,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: String,
}

impl ProcessInfo {
    pub fn of_this_process() -> Self {
        let text = |text: &OsStr| text.to_string_lossy().into_owned();
        Self {
            pid: std::process::id(),
            parent: std::os::unix::process::parent_id(),
            args: std::env::args_os().skip(1).map(|arg| text(&arg)).collect(),
            env: std::env::vars_os().map(|(name, value)| (text(&name), text(&value))).collect(),
            cwd: text(std::env::current_dir().unwrap_or_default().as_os_str()),
        }
    }

    pub fn event(self, instance: u32) -> Event {
        Event::Start { instance, pid: self.pid, args: self.args, env: self.env, cwd: self.cwd }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Instruction {
    /// This many bytes follow the line. Write them to stderr.
    Stderr(usize),
    CloseStdout,
    /// Start the link again as a child, and wait for it.
    Launch,
    Exit(u8),
    Die(Signal),
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    Signal(Signal),
    StderrWritten,
    /// The process is about to end as it was told to. An end without this report means that it was killed.
    Leaving,
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("relay messages serialize");
    line.push(b'\n');
    line
}
