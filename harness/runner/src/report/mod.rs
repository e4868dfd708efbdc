//! Everything that is rendered from a results file.

mod case;
mod causes;
pub mod diff;
mod gist;
mod github;
mod html;
mod input;
mod junit;
mod markdown;
mod outputs;
mod overall;
mod styled;
mod styled_diff;
mod tally;
pub mod terminal;
#[cfg(test)]
mod tests;
mod word_diff;
mod words;

pub use input::{merge, read, require_hosts};
pub use outputs::Outputs;
