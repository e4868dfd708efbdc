//! All that is particular to an operating system.
//!
//! There are two back ends. Linux has namespaces, `/proc` and a way to adopt orphans. The portable one uses only what
//! every Unix has, and is the one for macOS.

mod backend;
#[cfg(target_os = "linux")]
mod linux;
mod portable;
mod resources;
mod select;
mod signals;
mod terminal;
mod upward;

pub use self::backend::{CaseProcesses, Footprint, Limits, PrivateRoot, SANDBOX_VARIABLE, Usage, Workload};
pub use self::portable::{end_marked_processes, usage_below};
pub use self::resources::{is_disk_full, is_out_of_descriptors, limit, raise_descriptor_limit};
pub use self::select::{BACKEND_VARIABLE, backend, check_backend_choice, run_probe};
pub use self::signals::{PauseWatch, watch_for_interrupt};
pub use self::terminal::{open_terminal, take_terminal};
pub use self::upward::findable_above;
