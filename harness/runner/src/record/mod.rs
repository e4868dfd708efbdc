//! Turning what a real server offers into a mock script.

mod client;
mod command;
mod options;
mod script;
mod secrets;
mod server;
mod verbatim;

pub use self::command::{Recorded, record};
pub use self::options::{Call, Header, RecordOptions, Target};
