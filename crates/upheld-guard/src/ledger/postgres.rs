use std::fmt::Write;
use std::time::Duration;

use foldhash::HashMap;
use postgres::error::SqlState;
use postgres::types::ToSql;
use postgres::{Client, Statement};
use sha2::{Digest, Sha256};
use upheld_db::{DatabaseError, PostgresUrl};

use super::sql::{Field, Lock, Row, Sql, locked};

/// A client that freezes loses its locks. A commit is durable, and waits for a standby if the server says so. A plan
/// that was made while a table was small must still suit it when it is large.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '60s'; SET client_min_messages = warning;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET enable_seqscan = off; SET jit = off";

pub(super) struct Postgres {
    client: Client,
    prepared: HashMap<String, Statement>,
    /// Advisory locks belong to a whole database, which may have a ledger in each schema.
    schema: String,
    patience: Duration,
}

impl Postgres {
    pub(super) fn connect(url: &PostgresUrl, patience: Duration) -> Result<Self, DatabaseError> {
        let mut client = url.connect()?;
        client.batch_execute(&format!("SET lock_timeout = {}; {SETTINGS}", patience.as_millis().max(1)))?;
        let schema = client.query_one("SELECT coalesce(current_schema()::text, '')", &[])?.try_get(0)?;
        Ok(Self { client, prepared: HashMap::default(), schema, patience })
    }
}

fn failure(patience: Duration) -> impl Fn(postgres::Error) -> DatabaseError {
    move |error| if error.code() == Some(&SqlState::LOCK_NOT_AVAILABLE) { locked(patience) } else { error.into() }
}

impl Sql for Postgres {
    fn batch(&mut self, statements: &str) -> Result<(), DatabaseError> {
        self.client.batch_execute(statements).map_err(failure(self.patience))
    }

    fn query(&mut self, statement: &str, parameters: &[Field]) -> Result<Vec<Row>, DatabaseError> {
        let prepared = match self.prepared.get(statement) {
            Some(prepared) => prepared.clone(),
            None => self
                .prepared
                .entry(statement.to_owned())
                .or_insert(self.client.prepare(statement).map_err(failure(self.patience))?)
                .clone(),
        };
        let parameters = parameters.iter().map(|field| match field {
            Field::Integer(integer) => integer as &(dyn ToSql + Sync),
            Field::Text(text) => text,
        });
        let field = |row: &postgres::Row, column| {
            row.try_get(column).map(Field::Integer).or_else(|_| row.try_get(column).map(Field::Text))
        };
        let rows = self.client.query(&prepared, &parameters.collect::<Vec<_>>()).map_err(failure(self.patience))?;
        Ok(rows
            .iter()
            .map(|row| (0..row.len()).map(|column| field(row, column)).collect())
            .collect::<Result<_, _>>()?)
    }

    /// Each statement must see what was committed while the locks were awaited.
    fn begin(&mut self, locks: &[Lock]) -> Result<(), DatabaseError> {
        let mut statements = String::from("BEGIN ISOLATION LEVEL READ COMMITTED");
        for (name, is_exclusive) in locks {
            let number = Sha256::digest(format!("{} {name}", self.schema))
                .first_chunk()
                .map_or(0, |bytes| u64::from_be_bytes(*bytes) >> 1);
            let _ = write!(
                statements,
                "; SELECT pg_advisory_xact_lock{}({number})",
                if *is_exclusive { "" } else { "_shared" }
            );
        }
        self.batch(&statements)
    }

    fn begin_snapshot(&mut self) -> Result<(), DatabaseError> {
        self.batch("BEGIN ISOLATION LEVEL REPEATABLE READ")
    }

    fn roll_back(&mut self) -> Result<(), DatabaseError> {
        self.batch("ROLLBACK")
    }

    fn is_in_place(&self) -> bool {
        true
    }

    /// Closing it would say goodbye on the parent's socket.
    fn abandon(self: Box<Self>) {
        std::mem::forget(self);
    }

    fn locks_everything(&self) -> bool {
        false
    }

    fn has_table(&mut self, name: &str) -> Result<bool, DatabaseError> {
        let statement = "SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = current_schema() AND tablename = $1";
        Ok(!self.client.query(statement, &[&name])?.is_empty())
    }

    fn dialect(&self, tables: &str) -> String {
        let tables = tables.replace("{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY");
        tables.replace("{by key}", "").replace("{text}", r#"TEXT COLLATE "C""#)
    }
}
