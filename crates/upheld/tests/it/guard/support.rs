use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use upheld::Contract;
use upheld::guard::{Answer, Decision, Ending, Guard, Ledger, Options, Proposal};
use upheld::model::json;

use super::database::Database;

/// Makes two tests of each function that takes a [`Database`].
macro_rules! on_each_database {
    ($($name:ident),* $(,)?) => {
        mod sqlite {$(
            #[test]
            fn $name() {
                super::$name(super::Database::sqlite());
            }
        )*}
        mod postgres {$(
            #[test]
            #[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
            fn $name() {
                super::$name(super::Database::postgres());
            }
        )*}
    };
}
pub(crate) use on_each_database;

/// A contract, a ledger and a clock that tests move.
pub(crate) struct Desk {
    pub(crate) contract: Contract,
    pub(crate) location: String,
    clock: Arc<AtomicI64>,
    pub(crate) database: Database,
}

pub(crate) fn contract(sections: &str) -> Contract {
    Contract::builder().text("test", &format!("upheld: 1\n{sections}")).build().unwrap()
}

impl Desk {
    pub(crate) fn new(contract: Contract) -> Self {
        Self::on(Database::sqlite(), contract)
    }

    pub(crate) fn on(database: Database, contract: Contract) -> Self {
        Self { contract, location: database.location(), clock: Arc::new(AtomicI64::new(1 << 60)), database }
    }

    pub(crate) fn options(&self, run: &str) -> Options {
        let clock = Arc::clone(&self.clock);
        Options { clock: Some(Arc::new(move || clock.fetch_add(1_000, Ordering::Relaxed))), ..Options::new(run) }
    }

    /// A guard on a connection of its own, as another process would have.
    pub(crate) fn guard(&self, run: &str) -> Guard {
        self.contract.guard(self.options(run), Some(Ledger::open(&self.location).unwrap())).unwrap()
    }

    /// One in memory, and one on the ledger.
    pub(crate) fn guards(&self) -> [Guard; 2] {
        [self.contract.guard(self.options("run"), None).unwrap(), self.guard("run")]
    }

    pub(crate) fn wait_minutes(&self, minutes: i64) {
        self.clock.fetch_add(minutes * 60_000_000_000, Ordering::Relaxed);
    }
}

/// Proposes text such as `refund {"id": 1}`.
pub(crate) fn before(guard: &mut Guard, call: &str) -> Decision {
    let (tool, args) = call.split_once(' ').unwrap_or((call, "{}"));
    guard.before(&Proposal::new(tool, json::parse(args).unwrap()))
}

/// Proposes a call and, if it is allowed, has it return `result`.
pub(crate) fn make(guard: &mut Guard, call: &str, result: &str) -> Decision {
    let decision = before(guard, call);
    if decision.is_allowed() {
        guard.after(decision.call.unwrap(), &Ending::succeeded(json::parse(result).unwrap())).unwrap();
    }
    decision
}

pub(crate) fn approval(by: &str) -> Answer {
    Answer { approves: true, by: by.into(), out_of_band: true }
}
