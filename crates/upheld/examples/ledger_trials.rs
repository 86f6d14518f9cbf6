//! Tries a ledger at full size: on SQLite, and on PostgreSQL if `UPHELD_TEST_POSTGRES` is set.
//!
//! ```text
//! cargo run --release --example ledger_trials [race|kill|rate|history] [SIZE]
//! ```

#![expect(clippy::unwrap_used, clippy::indexing_slicing, reason = "a trial fails by panicking")]

#[path = "../tests/it/guard/database.rs"]
mod database;
#[path = "../tests/it/guard/trials.rs"]
mod trials;
#[path = "../tests/it/guard/worker.rs"]
mod worker;

use std::time::Instant;

use database::Database;
use trials::{ONCE_EVER, PAYMENTS, charge};
use upheld::Contract;
use upheld::guard::{Ending, Ledger, Options, Proposal};
use upheld::model::json;

type Maker = fn() -> Database;
/// Takes a size, and gives what it found.
type Trial = fn(&Database, u64) -> String;

fn main() {
    if worker::serve() {
        return;
    }
    let (chosen, size) = (std::env::args().nth(1), std::env::args().nth(2).map(|size| size.parse().unwrap()));
    let mut databases: Vec<(&str, Maker)> = vec![("SQLite", Database::sqlite)];
    if std::env::var_os("UPHELD_TEST_POSTGRES").is_some() {
        databases.push(("PostgreSQL", Database::postgres));
    }
    let all: [(&str, Trial, u64); 4] =
        [("race", race, 1000), ("kill", kill, 200), ("rate", rates, 1000), ("history", history, 1_000_000)];
    for (name, trial, full) in all.into_iter().filter(|(name, ..)| chosen.as_ref().is_none_or(|chosen| chosen == name))
    {
        databases.iter().for_each(|(kind, new)| println!("{name} on {kind}: {}", trial(&new(), size.unwrap_or(full))));
    }
}

fn race(database: &Database, rounds: u64) -> String {
    trials::race(database, &[ONCE_EVER], rounds.try_into().unwrap());
    format!("8 processes, {rounds} rounds, one allow in each")
}

fn kill(database: &Database, rounds: u64) -> String {
    format!("{rounds} kills among {} allowed calls, none lost and none twice", trials::kill(database, rounds))
}

fn rates(database: &Database, calls: u64) -> String {
    let [one, eight] = [1, 8].map(|guards| rate(database, guards, calls));
    format!(
        "{one:.0} calls a second by one guard and {eight:.0} by eight, each call a durable decision and a durable outcome"
    )
}

fn history(database: &Database, charges: u64) -> String {
    let empty =
        rate(&if let Database::Sqlite(_) = database { Database::sqlite() } else { Database::postgres() }, 1, 500);
    trials::fill(database, charges);
    let rebuild = trials::rebuild(database);
    trials::payments(database, charges);
    let full = rate(database, 1, 500);
    format!(
        "every rule holds after {charges} charges; rebuilt in {rebuild:.1?}; {full:.0} calls a second, and {empty:.0} with no history"
    )
}

/// Allowed charges a second under the payments contract, ten to a run.
fn rate(database: &Database, guards: u64, calls: u64) -> f64 {
    let (contract, location) = (Contract::builder().text("test", PAYMENTS).build().unwrap(), database.location());
    let work = |name: String, ledger: Ledger| {
        for index in 0..calls / guards {
            let run = format!("{name}-{}", index / 10);
            let call = charge(&format!("{name}-{index}"), "k", &run, 100).replace("charge ", "");
            let mut guard = contract.guard(Options::new(run), Some(ledger.clone())).unwrap();
            let decision = guard.before(&Proposal::new("charge", json::parse(&call).unwrap()));
            assert!(decision.is_allowed(), "{decision:?}");
            guard.after(decision.call.unwrap(), &Ending::succeeded(r#"{"status": "paid"}"#.into())).unwrap();
        }
    };
    let ledgers: Vec<_> = (0..guards).map(|n| (format!("{n}-of-{guards}"), Ledger::open(&location).unwrap())).collect();
    let start = Instant::now();
    std::thread::scope(|scope| {
        ledgers.into_iter().for_each(|(name, ledger)| _ = scope.spawn(move || work(name, ledger)))
    });
    (calls / guards * guards) as f64 / start.elapsed().as_secs_f64()
}
