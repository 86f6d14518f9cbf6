//! Times the Rust API for `scripts/bench`, and tries a ledger at full size. Each trial prints its figures as JSON.
//!
//! ```text
//! cargo run --release --example trials guard|rules|rate|history|race|kill SIZE [postgres]
//! ```
//!
//! With `postgres`, the ledger is on the server that `UPHELD_TEST_POSTGRES` names.

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a trial fails by panicking")]

#[path = "../../tests/it/guard/database.rs"]
mod database;
mod guard;
mod ledger;
mod rules;
#[path = "../../tests/it/guard/trials.rs"]
mod trials;
#[path = "../../tests/it/guard/worker.rs"]
mod worker;

use std::process::ExitCode;
use std::time::Instant;

use database::Database;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    if worker::serve() {
        return ExitCode::SUCCESS;
    }
    let [name, size, kind] = [1, 2, 3].map(|place| std::env::args().nth(place).unwrap_or_default());
    let database = if kind == "postgres" { Database::postgres } else { Database::sqlite };
    let figures = match (name.as_str(), size.parse()) {
        ("guard", Ok(calls)) => guard::stretches(calls),
        ("rules", Ok(calls)) => rules::each(calls),
        ("rate", Ok(calls)) => ledger::rates(&database(), calls),
        ("history", Ok(charges)) => ledger::history(database, charges),
        ("race", Ok(rounds)) => ledger::race(&database(), rounds),
        ("kill", Ok(rounds)) => ledger::kill(&database(), rounds),
        _ => {
            eprintln!("usage: trials guard|rules|rate|history|race|kill SIZE [postgres]");
            return ExitCode::from(2);
        }
    };
    println!("{figures}");
    ExitCode::SUCCESS
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}
