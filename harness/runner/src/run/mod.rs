//! The commands that take cases through the stages: a run, judging kept evidence again, and their smaller kin.

mod checkup;
mod collector;
mod dialects;
mod dispatch;
mod fresh;
mod halves;
mod hosts;
mod list;
mod live;
mod measurements;
mod options;
mod probe;
mod rejudge;
mod shell;
mod suite;
mod survey;
mod trial;

pub use self::checkup::{CheckupEvent, check_adapter};
pub use self::list::{ListedCase, list};
pub use self::live::run;
pub use self::options::{FailedCases, Observer, Options, RunOptions, check_apart_from_evidence};
pub use self::rejudge::{JudgeOptions, judge_again};
pub use self::shell::shell;
pub use self::survey::{Found, Surveyed, survey};
