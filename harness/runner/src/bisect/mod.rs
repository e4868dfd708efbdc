//! Finding the published version of a host in which a case begins to behave differently.

mod behaviour;
mod cache;
mod command;
mod search;
mod trial;

pub use self::command::{Conclusion, bisect};
pub use self::trial::BisectOptions;
