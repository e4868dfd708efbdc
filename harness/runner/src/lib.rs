//! Runs scenarios against MCP hosts and judges the evidence.

pub mod adapter;
mod allocator;
pub mod baseline;
pub mod case;
pub mod check;
pub mod checkup;
pub mod corpus;
pub mod disk;
pub mod error;
pub mod exit;
pub mod golden;
pub mod halt;
pub mod host;
pub mod interrupt;
pub mod report;
pub mod results;
pub mod rules;
pub mod run;
pub mod sandbox;
pub mod scenario;
mod schedule;
pub mod schema;
pub mod selection;
pub mod shapes;
pub mod shelf;
pub mod source;
mod template;
pub mod text;
pub mod version;

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
