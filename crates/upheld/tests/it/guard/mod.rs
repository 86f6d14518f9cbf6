//! The guard, in memory and on each kind of ledger.

mod agreement;
mod decisions;
mod support;
