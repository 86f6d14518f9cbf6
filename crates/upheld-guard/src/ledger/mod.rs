//! An append-only log of receipts, hash-chained per run, on SQLite or PostgreSQL.
//!
//! The receipts are the truth. Each contract's states and cells lie beside them as a cache, changed in the same
//! transaction, so a decision reads only the keys that it touches.

mod cache;
mod catch_up;
mod postgres;
mod receipt;
mod schema;
mod sql;
mod sqlite;
mod transaction;

use std::sync::{Arc, Mutex, PoisonError};

use upheld_db::PostgresUrl;

pub use receipt::Receipt;
use sql::Sql;

use crate::GuardError;

/// A connection to a ledger. Clones share it, and it is made again after a failure.
#[derive(Clone)]
pub struct Ledger(Arc<Shared>);

struct Shared {
    place: Place,
    connection: Mutex<Option<Box<dyn Sql>>>,
}

enum Place {
    Sqlite(std::path::PathBuf),
    Postgres(PostgresUrl),
}

impl Ledger {
    /// Opens a SQLite file or a PostgreSQL URL, and creates the ledger there if there is none.
    pub fn open(location: &str) -> Result<Self, GuardError> {
        let place = match PostgresUrl::is_url(location) {
            true => Place::Postgres(PostgresUrl::parse(location)?),
            false => Place::Sqlite(std::path::absolute(location).map_err(upheld_db::DatabaseError::from)?),
        };
        let connection = Mutex::new(Some(place.connect()?));
        Ok(Self(Arc::new(Shared { place, connection })))
    }

    /// Does `work` on the connection, and undoes whatever it leaves uncommitted by failing.
    fn with<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T, GuardError>) -> Result<T, GuardError> {
        let mut slot = self.0.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let mut sql = slot.take().map_or_else(|| self.0.place.connect(), Ok)?;
        let done = work(&mut *sql);
        let is_sound = match &done {
            Ok(_) => true,
            Err(GuardError::Refused(_)) => sql.batch("ROLLBACK").is_ok(),
            Err(GuardError::Ledger(_)) => false,
        };
        *slot = is_sound.then_some(sql);
        done
    }
}

impl Place {
    fn connect(&self) -> Result<Box<dyn Sql>, GuardError> {
        let mut sql: Box<dyn Sql> = match self {
            Self::Sqlite(path) => Box::new(sqlite::Sqlite::open(path)?),
            Self::Postgres(url) => Box::new(postgres::Postgres::connect(url)?),
        };
        schema::ensure(&mut *sql).map(|()| sql)
    }
}
