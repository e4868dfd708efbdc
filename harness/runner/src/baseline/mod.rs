//! Baselines: each host's known failures, with a reason for every one, and the cases that it is expected to run.

mod apply;
mod document;
mod file;
mod layout;
mod update;

pub use apply::Baseline;
pub use file::BaselineFile;
pub use update::{Changes, UpdateOptions, update};
