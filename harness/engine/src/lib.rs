//! The reference MCP host.
//!
//! A dialect turns files and environment into [`ServerSpec`]s and words all output. The core connects to them
//! (`connections`), names their tools (`naming`) and runs turns (`turn`). It never asks which dialect it serves.

mod backoff;
mod claude;
mod connections;
mod credential;
mod document;
mod explanation;
mod failure;
mod files;
mod json;
mod kept;
mod lifetime;
mod login;
mod model;
mod muse;
mod naming;
mod net;
mod oauth;
mod output;
mod sampling;
mod sandbox;
mod schema;
mod signing_key;
mod spec;
mod terminal;
#[cfg(test)]
mod testing;
mod transport;
mod turn;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

// The core, as far as a client without a dialect needs it: `examples/official-client.rs` and `tests/core`.
pub use connections::{CallError, ConnectionManager, ServerSnapshot, Status, Tool};
pub use credential::Credential;
pub use failure::Failure;
pub use json::Json;
pub use lifetime::run;
pub use login::{Login, LoginError, LoginOptions};
pub use oauth::tokens::logout;
pub use output::Output;
pub use sandbox::Sandbox;
pub use spec::{Attempt, Client, Elicitation, Remote, ServerSpec, Stdio, Transport};

// What `hostcheck explain` needs.
pub use explanation::{Explanation, Fate, FileState, Finding, FindingKind, ServerReport};
pub use terminal::printable;

/// The vendor whose configuration, command line and wording the engine follows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Dialect {
    Muse,
    Claude,
}

/// Runs the host with the arguments that the vendor's own binary would take.
pub fn main(dialect: Dialect, args: Vec<OsString>) -> ExitCode {
    match dialect {
        Dialect::Muse => run(muse::main(args)),
        Dialect::Claude => run(claude::main(args)),
    }
}

/// Says what the vendor's host would make of the config files if it were started in `folder`. It only reads.
///
/// `folder` has its symlinks resolved. `managed_dir` stands in for the system's folder of managed Claude Code settings.
pub fn explain(dialect: Dialect, home: &Path, folder: &Path, managed_dir: Option<&Path>) -> Explanation {
    match dialect {
        Dialect::Muse => muse::explain::explain(home, folder.to_owned()),
        Dialect::Claude => claude::explain::explain(home, folder.to_owned(), managed_dir),
    }
}
