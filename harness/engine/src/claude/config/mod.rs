//! From files and the environment to a ranked list of servers and diagnostics.

pub mod diagnostic;
pub mod endpoint;
pub mod entry;
pub mod expand;
pub mod load;
pub mod names;
pub mod places;
mod plugin;
pub mod precedence;
pub mod reader;
pub mod rules;
pub mod settings;
pub mod source;
#[cfg(test)]
mod tests;
