//! The supervisor: a process that starts a case's hosts and outlives them.
//!
//! It serves one case at a time, and ends all of that case's processes when it is told to, or when its socket closes
//! because the runner died. The runner itself never kills by descent, since it may have children that are not its own.

mod client;
mod protocol;
mod server;

pub use self::client::{IdleSupervisor, Supervisor};
pub use self::protocol::{Attachment, Ending};
pub use self::server::run_internal_command;
