//! Stage 3: a plan is carried out, and what happens becomes evidence.
//!
//! This is the only stage that starts processes, binds ports and writes a sandbox.

mod access;
mod accounts;
mod acp;
mod case;
mod disturbance;
mod emulator;
mod files;
mod fixture;
mod host;
mod host_processes;
mod log;
mod observe;
mod port;
mod printed_url;
mod process;
mod readiness;
mod recorder;
pub mod schedule;
mod scratch;
mod settling;
mod shell;
mod steps;
mod styles;
mod supervisor;
mod typing;
mod wait;
mod worker;
mod workspace;

pub use self::case::{Execution, execute};
pub use self::host::Host;
pub use self::shell::shell;
pub use self::supervisor::run_internal_command;
pub use self::worker::Worker;
pub use self::workspace::Workspace;
