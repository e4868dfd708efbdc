//! From files and the environment to a ranked list of servers and diagnostics. Nothing here can write.

pub mod credentials;
pub mod diagnostic;
pub mod endpoint;
pub mod entry;
pub mod expand;
pub mod layer;
pub mod load;
pub mod names;
pub mod parse;
pub mod places;
mod plugin;
pub mod policy;
pub mod precedence;
pub mod reader;
pub mod rules;
pub mod settings;
pub mod source;
mod state;
#[cfg(test)]
mod tests;
