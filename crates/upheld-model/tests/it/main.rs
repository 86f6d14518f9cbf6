#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

mod json;
mod names;
mod numbers;
mod text;
mod yaml;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
