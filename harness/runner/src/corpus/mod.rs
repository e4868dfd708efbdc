//! Finding the scenarios, rules and adapters, bundled or a user's, and choosing among them.

mod adapters;
mod file_tree;
mod filter;
mod probes;
mod scenarios;
mod selection;
mod standards;

pub use self::adapters::{LoadedAdapter, load_adapter, open_bundled_adapter};
pub use self::file_tree::{Bundle, FileTree};
pub use self::filter::{Filter, admits};
pub use self::probes::Probes;
pub use self::scenarios::{Corpus, PROBE_SUFFIX};
pub use self::selection::{Selection, Shard};
