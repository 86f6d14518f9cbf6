//! Where a ledger is.

use std::path::{Path, PathBuf};

use upheld_db::world::{is_sqlite, with_sqlite};
use upheld_db::{DatabaseError, PostgresUrl};
use upheld_model::text::without_password;

use super::postgres::Postgres;
use super::sql::Sql;
use super::sqlite::{self, Sqlite};
use super::{Settings, schema};
use crate::GuardError;

pub(super) enum Place {
    Sqlite(PathBuf),
    Postgres(Box<PostgresUrl>),
}

/// Whether `location` is a PostgreSQL URL or a SQLite file.
pub fn is_database(location: &str) -> bool {
    // Reading the header would drop the locks of a guard in this process, which has the index open if it has any.
    let is_open = || std::fs::canonicalize(location).is_ok_and(|path| sqlite::beside(&path, "-shm").exists());
    PostgresUrl::is_url(location) || is_open() || is_sqlite(Path::new(location))
}

/// What to call a ledger in any output, since its location may hold a password.
pub fn name_of(location: &str) -> String {
    match Place::parse(location) {
        Ok(Place::Postgres(url)) => url.to_string(),
        Ok(Place::Sqlite(_)) => location.to_owned(),
        Err(_) => without_password(location).into_owned(),
    }
}

/// Does `work` on a connection that cannot write, perhaps twice.
pub(super) fn reading<T>(
    location: &str,
    work: impl Fn(&mut dyn Sql) -> Result<T, GuardError>,
) -> Result<T, GuardError> {
    let patience = Settings::default().patience;
    let checked = |sql: &mut dyn Sql| schema::ensure(sql, false).and_then(|()| work(sql));
    match Place::parse(location)? {
        Place::Sqlite(path) => {
            sqlite::require(&path).map_err(DatabaseError::from)?;
            with_sqlite(&path, |connection| checked(&mut Sqlite::new(connection, patience)?))
        }
        Place::Postgres(url) => {
            let mut sql = Postgres::connect(&url, patience)?;
            sql.batch("SET default_transaction_read_only = on; SET idle_in_transaction_session_timeout = 0")?;
            checked(&mut sql)
        }
    }
}

impl Place {
    pub(super) fn parse(location: &str) -> Result<Self, GuardError> {
        if PostgresUrl::is_url(location) {
            return Ok(Self::Postgres(Box::new(PostgresUrl::parse(location)?.watchful())));
        }
        let is_other_address = without_password(location) != location && !Path::new(location).exists();
        if is_other_address || ["", ":memory:"].contains(&location) {
            return Err(GuardError::Ledger("it must be a SQLite file or a `postgresql://` URL".to_owned()));
        }
        Ok(Self::Sqlite(std::path::absolute(location).map_err(DatabaseError::from)?))
    }

    pub(super) fn connect(&self, settings: Settings) -> Result<Box<dyn Sql>, GuardError> {
        let mut sql: Box<dyn Sql> = match self {
            Self::Sqlite(path) => Box::new(Sqlite::open(path, settings)?),
            Self::Postgres(url) => Box::new(Postgres::connect(url, settings.patience)?),
        };
        schema::ensure(&mut *sql, settings.creates).map(|()| sql)
    }
}
