use std::fmt::Write;

use foldhash::HashMap;
use postgres::types::ToSql;
use postgres::{Client, Statement};
use sha2::{Digest, Sha256};
use upheld_db::{DatabaseError, PostgresUrl};

use super::sql::{Field, Lock, Row, Sql};

pub(super) struct Postgres {
    client: Client,
    prepared: HashMap<String, Statement>,
}

impl Postgres {
    pub(super) fn connect(url: &PostgresUrl) -> Result<Self, DatabaseError> {
        let mut client = url.connect()?;
        client.batch_execute(
            "SET lock_timeout = '10s'; SET synchronous_commit = on; SET client_min_messages = warning",
        )?;
        Ok(Self { client, prepared: HashMap::default() })
    }
}

impl Sql for Postgres {
    fn batch(&mut self, statements: &str) -> Result<(), DatabaseError> {
        Ok(self.client.batch_execute(statements)?)
    }

    fn query(&mut self, statement: &str, parameters: &[Field]) -> Result<Vec<Row>, DatabaseError> {
        let prepared = match self.prepared.get(statement) {
            Some(prepared) => prepared.clone(),
            None => self.prepared.entry(statement.to_owned()).or_insert(self.client.prepare(statement)?).clone(),
        };
        let parameters = parameters.iter().map(|field| match field {
            Field::Integer(integer) => integer as &(dyn ToSql + Sync),
            Field::Text(text) => text,
        });
        let field = |row: &postgres::Row, column| {
            row.try_get(column).map(Field::Integer).or_else(|_| row.try_get(column).map(Field::Text))
        };
        let rows = self.client.query(&prepared, &parameters.collect::<Vec<_>>())?;
        Ok(rows
            .iter()
            .map(|row| (0..row.len()).map(|column| field(row, column)).collect())
            .collect::<Result<_, _>>()?)
    }

    /// Each statement must see what was committed while the locks were awaited.
    fn begin(&mut self, locks: &[Lock]) -> Result<(), DatabaseError> {
        let mut statements = String::from("BEGIN ISOLATION LEVEL READ COMMITTED");
        for (name, is_exclusive) in locks {
            let number = Sha256::digest(name).first_chunk().map_or(0, |bytes| u64::from_be_bytes(*bytes) >> 1);
            let _ = write!(
                statements,
                "; SELECT pg_advisory_xact_lock{}({number})",
                if *is_exclusive { "" } else { "_shared" }
            );
        }
        self.batch(&statements)
    }

    fn locks_everything(&self) -> bool {
        false
    }

    fn has_table(&mut self, name: &str) -> Result<bool, DatabaseError> {
        let statement = "SELECT 1 FROM pg_catalog.pg_tables WHERE schemaname = current_schema() AND tablename = $1";
        Ok(!self.client.query(statement, &[&name])?.is_empty())
    }

    fn serial_key(&self) -> &'static str {
        "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    }
}
