//! What the property tests share.

use proptest::test_runner::{Config, RngSeed};

pub fn seeded() -> Config {
    Config { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
