//! Stdio mocks whose behaviour runs in another process.
//!
//! A host starts a symlink to a program whose `main` begins with [`run_if_linked`]. That process connects to the socket
//! `<link>.sock`, where a `Mock` listens, and hands over its stdin and stdout. The mock then reads and
//! writes the host's pipes itself, so nothing that the host wrote is lost when it kills the process. The process keeps
//! running as the host's child: it reports signals, writes stderr and exits when told to.

mod child;
mod parent;
pub(crate) mod protocol;
mod socket;

pub use child::run_if_linked;
pub(crate) use parent::{Control, Process, listen};
