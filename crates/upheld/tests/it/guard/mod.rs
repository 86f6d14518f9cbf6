//! The guard, in memory and on each kind of ledger.

mod decisions;
mod support;
