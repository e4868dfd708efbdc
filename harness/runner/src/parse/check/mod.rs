//! What a scenario expects. `judge` holds these checks against the evidence.

mod count;
mod departure;
mod event;
mod event_names;
mod gaps;
mod log;
mod pattern;
mod table;
mod text;
mod usage;
mod wording;

pub use self::count::Count;
pub use self::event::{EventCheck, EventPattern, Landmark};
pub use self::gaps::Gaps;
pub use self::log::LogCheck;
pub use self::pattern::Pattern;
pub use self::table::{Checks, FileCheck, MockCheck, ModelCheck, ResultCheck};
pub use self::usage::UsageCheck;
