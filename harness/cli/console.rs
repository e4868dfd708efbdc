//! Printing that honours `NO_COLOR` and survives a closed pipe.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use hostcheck_runner::error::Error;
use hostcheck_runner::report::terminal::foreign;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::prelude::*;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub const BOLD: Style = Style::new().bold();

/// A reader that has left is no reason to stop: the run's files and exit code still matter.
pub fn say(line: impl Display) {
    let _ = anstream::stdout().write_all(format!("{line}\n").as_bytes());
}

pub fn note(text: &str) {
    let _ = writeln!(anstream::stderr(), "{CAUTION}note{CAUTION:#}: {}", foreign(text));
}

pub fn complain(error: &Error) {
    let _ = writeln!(anstream::stderr(), "{BAD}error{BAD:#}: {}", foreign(&error.to_string()));
}

/// Turns on the runner's log. Libraries' own events stay out, since they may quote messages unmasked.
pub fn log_to_stderr() {
    let ours = Targets::new().with_target("hostcheck_runner", LevelFilter::DEBUG);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_timer(Uptime::default());
    tracing_subscriber::registry().with(lines.with_target(false)).with(ours).init();
}
