//! The ledger's tables.

use super::sql::{Columns, Lock, Sql};
use crate::GuardError;

/// Of the receipts. The other tables are a cache.
const VERSION: i64 = 1;

const TABLES: &str = "
CREATE TABLE upheld_receipts (
    id {serial}, run {text} NOT NULL, number BIGINT NOT NULL, kind TEXT NOT NULL, call BIGINT NOT NULL,
    expires BIGINT NOT NULL, body TEXT NOT NULL, sha256 TEXT NOT NULL, UNIQUE (run, number));
CREATE INDEX upheld_requests ON upheld_receipts (expires) WHERE expires > 0;
CREATE INDEX upheld_releases ON upheld_receipts (run) WHERE kind = 'released';
CREATE TABLE upheld_states (
    cache {text}, run {text}, entries BIGINT NOT NULL, state TEXT NOT NULL, PRIMARY KEY (run, cache));
CREATE TABLE upheld_cells (
    cache {text}, run {text}, slot BIGINT, key {text}, place BIGINT, cell TEXT NOT NULL,
    PRIMARY KEY (cache, run, slot, key, place)) {by key};
CREATE TABLE upheld_claims (cache {text}, name {text}, run {text}, PRIMARY KEY (name, cache, run)) {by key};
CREATE INDEX upheld_claimants ON upheld_claims (run, cache);
CREATE TABLE upheld_shared_caches (cache {text} PRIMARY KEY, used BIGINT NOT NULL) {by key};
CREATE TABLE upheld_behind (cache {text}, run {text}, PRIMARY KEY (cache, run)) {by key};
CREATE TABLE upheld_format (version BIGINT NOT NULL);";

/// Every transaction takes this lock first: for writing if it may change any run.
pub(super) fn whole_ledger(is_exclusive: bool) -> Lock {
    ("upheld ledger".to_owned(), is_exclusive)
}

pub(super) fn one_run(run: &str) -> Lock {
    (format!("upheld run {run}"), true)
}

pub(super) fn ensure(sql: &mut dyn Sql, creates: bool) -> Result<(), GuardError> {
    if !sql.has_table("upheld_format")? {
        if !creates {
            return Err(GuardError::Ledger("the database holds no ledger".to_owned()));
        }
        sql.begin(&[whole_ledger(true)])?;
        if !sql.has_table("upheld_format")? {
            let tables = sql.dialect(TABLES);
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
