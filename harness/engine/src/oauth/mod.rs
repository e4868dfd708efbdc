//! Using a stored OAuth grant: keeping it fresh, and revoking it. [`crate::login`] obtains one.

pub mod client;
pub mod tokens;
