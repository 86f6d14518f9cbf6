//! Worlds whose resources are tables and views. Only the `wanted` ones are read, all as of one moment.

mod postgres;
mod rows;
mod sqlite;

pub use self::postgres::read_postgres;
pub use self::sqlite::{is_sqlite, read_sqlite, with_sqlite};
