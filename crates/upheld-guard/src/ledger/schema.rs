//! The ledger's tables.

use super::sql::{Columns, Lock, Sql};
use crate::GuardError;

/// Of the receipts. The other tables are a cache.
const VERSION: i64 = 1;

const TABLES: &str = "
CREATE TABLE upheld_receipts (
    id {serial}, run TEXT NOT NULL, number BIGINT NOT NULL, kind TEXT NOT NULL, call BIGINT NOT NULL,
    expires BIGINT NOT NULL, body TEXT NOT NULL, sha256 TEXT NOT NULL, UNIQUE (run, number));
CREATE INDEX upheld_requests ON upheld_receipts (expires) WHERE expires > 0;
CREATE INDEX upheld_releases ON upheld_receipts (run) WHERE kind = 'released';
CREATE TABLE upheld_states (cache TEXT, run TEXT, state TEXT NOT NULL, PRIMARY KEY (cache, run));
CREATE TABLE upheld_cells (
    cache TEXT, run TEXT, slot BIGINT, key TEXT, place BIGINT, cell TEXT NOT NULL,
    PRIMARY KEY (cache, run, slot, key, place));
CREATE TABLE upheld_claims (cache TEXT, name TEXT, run TEXT, PRIMARY KEY (cache, name, run));
CREATE INDEX upheld_claimants ON upheld_claims (cache, run);
CREATE TABLE upheld_shared_caches (cache TEXT PRIMARY KEY, built BIGINT NOT NULL);
CREATE TABLE upheld_behind (cache TEXT, run TEXT, PRIMARY KEY (cache, run));
CREATE TABLE upheld_format (version BIGINT NOT NULL);";

/// Every transaction takes this lock first: for writing if it may change any run.
pub(super) fn whole_ledger(is_exclusive: bool) -> Lock {
    ("upheld ledger".to_owned(), is_exclusive)
}

pub(super) fn one_run(run: &str) -> Lock {
    (format!("upheld run {run}"), true)
}

pub(super) fn ensure(sql: &mut dyn Sql) -> Result<(), GuardError> {
    if !sql.has_table("upheld_format")? {
        sql.begin(&[whole_ledger(true)])?;
        if !sql.has_table("upheld_format")? {
            let tables = TABLES.replace("{serial}", sql.serial_key());
            sql.batch(&format!("{tables} INSERT INTO upheld_format VALUES ({VERSION})"))?;
        }
        sql.batch("COMMIT")?;
    }
    match sql.query("SELECT version FROM upheld_format", &[])?.first().map_or(0, |row| row.integer(0)) {
        VERSION => Ok(()),
        other => {
            Err(GuardError::Ledger(format!("its format is version {other}, and this program reads version {VERSION}")))
        }
    }
}
