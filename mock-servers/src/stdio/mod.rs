//! The stdio transport.

mod framing;
mod input;
pub mod own;
pub mod relayed;
pub mod tcp;
