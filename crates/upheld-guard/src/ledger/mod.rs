//! An append-only log of receipts, hash-chained per run, on SQLite or PostgreSQL.
//!
//! The receipts are the truth. Each contract's states and cells lie beside them as a cache, changed in the same
//! transaction, so a decision reads only the keys that it touches.
//!
//! A [`Ledger`] writes. The free functions only read, and neither create nor change anything.

mod cache;
mod calls;
mod catch_up;
mod chain;
mod connection;
mod place;
mod postgres;
mod receipt;
mod runs;
mod schema;
mod sql;
mod sqlite;
mod transaction;

pub use calls::{InFlight, Waiting, in_flight, waiting};
pub use chain::{Fault, HeadDigest, Verification, verify};
pub use connection::{Ledger, Settings};
pub use place::{is_database, name_of};
pub use receipt::Receipt;
pub use runs::{Runs, read_runs};
