//! Stage 4: a case and its evidence become a verdict.
//!
//! Nothing here touches the system, so kept evidence gets the verdict that its run did. `execute` asks the same
//! questions while a case runs, to know when a step's `until` holds and whether to go on.

mod capture;
mod checks;
mod events;
mod files;
mod finding;
mod masked;
mod mock;
mod model;
mod nearest;
mod output;
mod redact;
mod silence;
mod snapshot;
mod timeline;
mod verdict;

pub use self::capture::Captures;
pub use self::checks::{step_findings, until_findings};
pub use self::masked::judge_and_mask;
pub use self::silence::{Witness, require_witness};
pub use self::timeline::{Transcript, transcript};
pub use self::verdict::{Verdict, judge};
