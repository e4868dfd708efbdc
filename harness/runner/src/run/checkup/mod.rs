//! `hostcheck host check`: finding out whether an adapter's keys do what they say.

mod check;
mod keys;
mod stages;

pub use self::check::{CheckupEvent, check_adapter};
