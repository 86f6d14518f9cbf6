use std::fs::OpenOptions;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ToSql, params_from_iter};
use upheld_db::DatabaseError;

use super::sql::{Field, Lock, Row, Sql};

/// How long a call waits for another process before it is denied.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Sqlite(Connection);

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, DatabaseError> {
        // Closing a file drops the process's locks on it, so an existing one is left to SQLite.
        if !path.exists() {
            let mut options = OpenOptions::new();
            // SQLite gives its other files the mode of this one.
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            options.create(true).append(true).open(path)?;
        }
        let connection = Connection::open(path)?;
        connection.busy_timeout(PATIENCE)?;
        connection.set_prepared_statement_cache_capacity(64);
        connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")?;
        Ok(Self(connection))
    }
}

impl Sql for Sqlite {
    fn batch(&mut self, statements: &str) -> Result<(), DatabaseError> {
        Ok(self.0.execute_batch(statements)?)
    }

    fn query(&mut self, statement: &str, parameters: &[Field]) -> Result<Vec<Row>, DatabaseError> {
        let mut prepared = self.0.prepare_cached(&statement.replace('$', "?"))?;
        let columns = prepared.column_count();
        let field = |value: ValueRef<'_>| match value {
            ValueRef::Integer(integer) => Field::Integer(integer),
            other => other.as_str().unwrap_or_default().into(),
        };
        let parameters = parameters.iter().map(|field| match field {
            Field::Integer(integer) => integer as &dyn ToSql,
            Field::Text(text) => text,
        });
        let rows = prepared.query_map(params_from_iter(parameters), |row| {
            (0..columns).map(|column| row.get_ref(column).map(field)).collect()
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn begin(&mut self, _: &[Lock]) -> Result<(), DatabaseError> {
        self.batch("BEGIN IMMEDIATE")
    }

    fn locks_everything(&self) -> bool {
        true
    }

    fn has_table(&mut self, name: &str) -> Result<bool, DatabaseError> {
        Ok(self.0.table_exists(None, name)?)
    }

    fn serial_key(&self) -> &'static str {
        "INTEGER PRIMARY KEY"
    }
}
