//! What the runner and a supervisor tell each other.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::parse::limits::ProcessLimits;

/// The hidden subcommand that starts a supervisor.
pub const COMMAND: &str = "internal-supervisor";

/// Sent as its length, with any file descriptors, and then as JSON.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// A new case begins. It gets no reply.
    Begin(Assignment),
    /// Shows this folder's entries in `/etc`.
    PrivateEtc(PathBuf),
    /// Comes with the standard input, output and error.
    Start {
        program: PathBuf,
        args: Vec<String>,
        env: BTreeMap<String, String>,
        cwd: String,
        attachment: Attachment,
        limits: Option<ProcessLimits>,
    },
    /// Ends every process of the case.
    Clear,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Assignment {
    /// The sandbox as hosts see it.
    pub sandbox: PathBuf,
    /// The folder to remove if the runner dies during the case.
    pub to_remove: Option<PathBuf>,
}

/// A process's relation to terminals.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Attachment {
    /// None at all, and a process group of its own.
    Detached,
    /// Its standard input is its controlling terminal.
    OwnTerminal,
    /// The caller's, for `hostcheck shell`.
    CallersTerminal,
}

/// Sent as a line of JSON.
#[derive(Serialize, Deserialize)]
pub enum Reply {
    Mounted,
    Started(i32),
    /// With the names of the processes that were still there.
    Cleared(Vec<String>),
    Refused {
        errno: Option<i32>,
        message: String,
    },
    /// Unasked, whenever a started process ends.
    Ended(i32, Ending),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Code(i32),
    Signal(i32),
}

impl Ending {
    /// As a shell reports it.
    pub fn status(self) -> u64 {
        match self {
            Self::Code(code) => code as u64,
            Self::Signal(number) => 128 + number as u64,
        }
    }
}
