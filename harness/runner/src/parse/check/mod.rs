//! What a scenario expects. `judge` holds these checks against the evidence.

mod count;
mod event;
mod pattern;
mod table;
mod text;

pub use self::count::Count;
pub use self::event::{EventCheck, EventPattern, Landmark};
pub use self::table::{Checks, FileCheck, MockCheck, ModelCheck, ResultCheck};
