//! The guard, in memory and on each kind of ledger.

mod agreement;
mod database;
mod decisions;
mod evidence;
mod faults;
mod processes;
mod receipts;
mod support;
mod trials;
mod worker;
