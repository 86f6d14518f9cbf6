//! Decides an agent's calls before they run.
//!
//! Everything that happens in a run is an [`Entry`], and a run's state is what its entries add up to. A [`Guard`] turns
//! a question into entries, and applies them in memory or within one transaction of a [`Ledger`].

mod book;
mod decide;
mod decision;
mod entry;
mod error;
mod guard;
pub mod ledger;
mod policy;
mod requests;
mod state;

pub use decision::{Action, Decision, Ending, Objection, Proposal};
pub use entry::{Entry, Request, Spending};
pub use error::GuardError;
pub use guard::{Guard, Mode, Options};
pub use ledger::Ledger;
pub use policy::{Budget, Policy, REDACTED, without_secrets};
pub use requests::{Answer, CallId};

use upheld_model::{Nanos, sha256_hex};

pub(crate) fn sha256(text: &str) -> String {
    sha256_hex(text.as_bytes())
}

pub(crate) fn now() -> Nanos {
    let elapsed = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    Nanos::try_from(elapsed.as_nanos()).unwrap_or(Nanos::MAX)
}
