//! Evidence: all that was observed while a case ran. `execute` makes it, and `judge` reads nothing else.

mod bytes;
mod event;
mod files;
mod mask;
mod record;
mod secrets;
mod store;

pub use self::bytes::Bytes;
pub use self::event::{Observed, running};
pub use self::files::{FileState, Files, LogFile, MAX_FILE_BYTES, Node, NotKept, Tree, Unreadable};
pub use self::record::{
    ActionNote, Cursor, Evidence, Fault, Output, Printed, Screen, StepEvidence, Stop, UnmetTrigger,
};
pub use self::secrets::Secrets;
pub use self::store::{CaseRecord, Manifest, RecordedHost, Store};
pub use crate::os::Usage;
