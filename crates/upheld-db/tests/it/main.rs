#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

mod connecting;
mod postgres_worlds;
mod sqlite_worlds;

use upheld_db::PostgresUrl;
use upheld_model::{Value, World, json};

/// The URL that `.ci/postgres` printed.
fn server() -> String {
    std::env::var("UPHELD_TEST_POSTGRES").unwrap()
}

fn parsed(url: &str) -> PostgresUrl {
    PostgresUrl::parse_with(url, |_| None).unwrap()
}

#[track_caller]
fn assert_holds(world: &World, resource: &str, expected: &str) {
    assert_eq!(Value::from(world.records(resource).unwrap().to_vec()), json::parse(expected).unwrap());
}
