//! Everything that is rendered from a results file.

mod case;
mod causes;
mod claim;
pub mod diff;
mod gist;
mod github;
mod html;
mod input;
mod junit;
mod markdown;
mod markdown_claim;
mod markdown_text;
mod outputs;
mod overall;
mod styled;
mod styled_claim;
mod styled_diff;
mod support;
mod tally;
pub mod terminal;
#[cfg(test)]
mod tests;
mod unreached;
mod word_diff;
mod words;

pub use input::{merge, read, require_hosts};
pub use outputs::Outputs;
