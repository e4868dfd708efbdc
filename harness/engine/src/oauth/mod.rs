//! Using a stored OAuth grant: keeping it fresh, and revoking it. [`crate::login`] obtains one that needs a person.

pub mod client;
mod discovery;
pub mod dpop;
pub mod extensions;
pub mod tokens;
mod unattended;
