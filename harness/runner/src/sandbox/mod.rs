//! The folders, ports, namespaces and processes in which a host runs.

mod files;
pub mod isolation;
mod layout;
mod port;
mod process;
pub mod reaper;
mod scratch;
pub mod warden;
mod warden_link;

pub use self::layout::Layout;
pub use self::port::Port;
pub use self::process::{Cursor, Process};
pub use self::scratch::Scratch;
pub use self::warden_link::{Ending, IdleWarden, Warden};
