//! Plugins: their packages, their review, and the commands for both.

pub mod commands;
pub mod installed;
pub mod package;
