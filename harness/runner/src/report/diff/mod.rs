//! Comparing the results of two versions of a host, or of two hosts.

mod compare;
mod divergence;
mod output;
mod render;

pub use compare::{Comparison, Side};
