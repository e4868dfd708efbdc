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
mod own_cases;
mod rejudge;
mod shell;
mod suite;
mod survey;
mod trial;

pub use self::checkup::{CheckupEvent, check_adapter};
pub(crate) use self::hosts::open_one;
pub use self::list::{ListedCase, list};
pub use self::live::run;
pub use self::options::{FailedCases, Observer, Options, RunOptions, check_apart_from_evidence};
pub(crate) use self::own_cases::{case as own_case, learn_version};
pub use self::rejudge::{JudgeOptions, judge_again};
pub use self::shell::shell;
pub use self::survey::{Found, Surveyed, survey};
