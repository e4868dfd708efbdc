//! Offering a mock script's tools to hosts, and telling what each host makes of each tool.

mod command;
mod fates;
mod scenario;

pub use self::command::{ReplayOptions, Replayed, replay};
