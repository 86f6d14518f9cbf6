//! A ledger at full size.

use serde_json::{Value, json};
use upheld::Contract;
use upheld::guard::{Ending, Ledger, Options, Proposal};

use crate::database::Database;
use crate::seconds;
use crate::trials::{self, ONCE_EVER, PAYMENTS, charge};

pub(crate) fn race(database: &Database, rounds: u64) -> Value {
    trials::race(database, &[ONCE_EVER], rounds.try_into().unwrap());
    json!({"rounds_with_one_allow": rounds})
}

pub(crate) fn kill(database: &Database, rounds: u64) -> Value {
    json!({"kills": rounds, "calls_allowed_once_and_kept": trials::kill(database, rounds)})
}

pub(crate) fn rates(database: &Database, calls: u64) -> Value {
    json!({"one_guard": rate(database, 1, calls), "eight_guards": rate(database, 8, calls)})
}

pub(crate) fn history(new: fn() -> Database, charges: u64) -> Value {
    let database = new();
    trials::fill(&database, charges);
    let rebuild = trials::rebuild(&database).as_secs_f64();
    trials::payments(&database, charges);
    json!({"rebuild_s": rebuild, "empty_rate": rate(&new(), 1, 500), "full_rate": rate(&database, 1, 500)})
}

/// Allowed charges a second under the payments contract, ten to a run.
fn rate(database: &Database, guards: u64, calls: u64) -> f64 {
    let (contract, location) = (Contract::builder().text("test", PAYMENTS).build().unwrap(), database.location());
    let work = |name: String, ledger: Ledger| {
        for index in 0..calls / guards {
            let run = format!("{name}-{}", index / 10);
            let call = charge(&format!("{name}-{index}"), "k", &run, 100).replace("charge ", "");
            let mut guard = contract.guard(Options::new(run), Some(ledger.clone())).unwrap();
            let decision = guard.before(&Proposal::new("charge", upheld::model::json::parse(&call).unwrap()));
            assert!(decision.is_allowed(), "{decision:?}");
            guard.after(decision.call.unwrap(), &Ending::succeeded(r#"{"status": "paid"}"#.into())).unwrap();
        }
    };
    let ledgers: Vec<_> = (0..guards).map(|n| (format!("{n}-of-{guards}"), Ledger::open(&location).unwrap())).collect();
    let spent = seconds(|| {
        std::thread::scope(|scope| {
            ledgers.into_iter().for_each(|(name, ledger)| _ = scope.spawn(move || work(name, ledger)));
        });
    });
    (calls / guards * guards) as f64 / spent
}
