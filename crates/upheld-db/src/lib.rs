//! Connects to PostgreSQL, and reads worlds from it and from SQLite.
//!
//! A [`PostgresUrl`] gives an ordinary client, which may also write. The readers in [`world`] never do.

mod error;
mod postgres;
pub mod world;

pub use crate::error::DatabaseError;
pub use crate::postgres::PostgresUrl;

/// A name as an SQL identifier, so that nothing in it is read as SQL.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
