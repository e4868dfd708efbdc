//! What `hostcheck explain` finds, in a form that both dialects fill in.

mod near_misses;
mod references;
mod report;
mod syntax;
mod types;

pub use self::near_misses::files_of_other_clients;
pub use self::references::shell_references;
pub use self::report::Report;
pub use self::types::{Explanation, Fate, FieldOrigin, FileState, Finding, FindingKind, ServerReport, Verdict};
