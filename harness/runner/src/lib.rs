//! Runs scenarios against MCP hosts and judges the evidence.
//!
//! A case goes through five stages, each in a module of its own: `parse`, `plan`, `execute`, `judge` and `report`.
//! `run` takes cases through them. `docs/architecture.md` follows one case all the way.

pub mod baseline;
pub mod bisect;
mod child;
mod corpus;
pub mod disk;
pub mod error;
mod evidence;
mod execute;
mod exit;
pub mod golden;
pub mod install;
mod judge;
mod os;
mod parse;
mod plan;
pub mod record;
pub mod replay;
pub mod report;
pub mod results;
pub mod run;
pub mod schema;
#[cfg(test)]
mod testing;
mod text;
mod version;

pub use self::corpus::{Bundle, Corpus, FileTree, Filter, Selection, Shard, admits, open_bundled_adapter};
pub use self::execute::run_internal_command;
pub use self::os::watch_for_interrupt;
pub use self::parse::adapter::check_name;
pub use self::parse::ledger::{Coverage, Ledger, Sentence};
pub use self::parse::source::Source;
pub use self::text::abridged;
