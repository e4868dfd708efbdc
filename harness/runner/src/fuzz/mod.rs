//! Giving two hosts the same generated configs, and finding the least config for each way in which they disagree.
//!
//! A `grammar` is drawn from into `derivation`s. A `launch` holds many of them, and becomes a `tree` of files and then
//! a `scenario`, which the `pair` of hosts executes like any other. `seen` compares their evidence. `triage` repeats
//! each disagreement, has it shrunk, and sorts it under its `cause`.

mod cause;
mod command;
mod derivation;
mod document;
mod grammar;
mod guard;
mod launch;
mod output;
mod pair;
mod scenario;
mod seen;
mod shrink;
#[cfg(test)]
mod tests;
mod tree;
mod triage;

pub use self::command::{FuzzOptions, fuzz};
pub use self::output::Summary;
pub use self::pair::Contender;
