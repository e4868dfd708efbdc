//! Stage 4: a case and its evidence become a verdict.
//!
//! Nothing here touches the system, so kept evidence gets the verdict that its run did. `execute` asks the same
//! questions while a case runs, to know when a step's `until` holds and whether to go on.

mod basis;
mod capture;
mod checks;
mod events;
mod failure_words;
mod files;
mod finding;
mod invariants;
mod log;
mod masked;
mod mock;
mod model;
mod nearest;
mod output;
mod progress;
mod redact;
mod revision;
mod screen;
mod silence;
mod snapshot;
mod symptoms;
mod timeline;
mod usage;
mod verdict;

pub use self::checks::{goal_holds, until_holds};
pub use self::masked::judge_and_mask;
pub use self::progress::Progress;
pub use self::redact::Redactor;
pub use self::revision::{Revisions, mocks_without_handshake, revisions_spoken};
pub use self::silence::{Witness, holds_on_silence, require_witness};
pub use self::symptoms::{Basic, basics_not_shown};
pub use self::timeline::{Transcript, transcript};
pub use self::verdict::{Assessment, Verdict, judge};
