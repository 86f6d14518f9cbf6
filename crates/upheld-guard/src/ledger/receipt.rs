//! An entry as the ledger stores it.

use serde::{Deserialize, Serialize};
use upheld_model::{Nanos, Text};

use super::sql::{Columns, Field, Row, Sql};
use crate::{Entry, GuardError, sha256};

/// Its JSON is the `body` of its row, and the SHA-256 of that text is its digest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub run: Text,
    /// Its place in its run, from 1.
    pub number: u64,
    pub time: Nanos,
    /// The digest of the receipt before it in its run. Empty for the first.
    pub previous: String,
    pub entry: Entry,
}

/// The newest receipt of a run.
#[derive(Clone, Debug)]
pub(super) struct Head {
    run: Text,
    pub(super) number: u64,
    sha256: String,
}

impl Receipt {
    /// What its row repeats of it, for the indexes: `run`, `number`, `kind`, `call` and `expires`.
    pub(super) fn columns(&self) -> [Field; 5] {
        let Self { run, number, entry, .. } = self;
        let expires = if let Entry::Proposed { request: Some(request), .. } = entry { request.expires } else { 0 };
        [
            run.as_str().into(),
            (*number).into(),
            entry.kind().into(),
            entry.call().unwrap_or(*number).into(),
            expires.into(),
        ]
    }
}

impl Head {
    pub(super) fn of(sql: &mut dyn Sql, run: &str) -> Result<Self, GuardError> {
        const NEWEST: &str = "SELECT number, sha256 FROM upheld_receipts WHERE run = $1 ORDER BY number DESC LIMIT 1";
        let row = sql.query(NEWEST, &[run.into()])?.pop().unwrap_or_default();
        Ok(Self { run: run.into(), number: row.integer(0).unsigned_abs(), sha256: row.text(1).to_owned() })
    }

    pub(super) fn is_stored(&self, sql: &mut dyn Sql) -> Result<bool, GuardError> {
        const DIGEST: &str = "SELECT sha256 FROM upheld_receipts WHERE run = $1 AND number = $2";
        let rows = sql.query(DIGEST, &[self.run.as_str().into(), self.number.into()])?;
        Ok(rows.iter().any(|row| row.text(0) == self.sha256))
    }

    /// Appends `entries`, and gives the new head. Every shared cache but `current` is then behind on this run.
    pub(super) fn append(
        mut self,
        sql: &mut dyn Sql,
        time: Nanos,
        entries: Vec<Entry>,
        current: &str,
    ) -> Result<Self, GuardError> {
        const BEHIND: &str = "INSERT INTO upheld_behind SELECT cache, $1 FROM upheld_shared_caches WHERE cache <> $2 ON CONFLICT DO NOTHING";
        let mut rows: Vec<Row> = Vec::new();
        for entry in entries {
            let receipt =
                Receipt { run: self.run.clone(), number: self.number + 1, time, previous: self.sha256, entry };
            let body = serde_json::to_string(&receipt)?;
            (self.number, self.sha256) = (receipt.number, sha256(&body));
            rows.push(receipt.columns().into_iter().chain([body.into(), self.sha256.as_str().into()]).collect());
        }
        sql.insert("upheld_receipts (run, number, kind, call, expires, body, sha256)", "", &rows)?;
        sql.query(BEHIND, &[self.run.as_str().into(), current.into()])?;
        Ok(self)
    }
}

/// The receipts that `rest` chooses, each with its id. `rest` is what follows `WHERE`.
pub(super) fn select(sql: &mut dyn Sql, rest: &str, parameters: &[Field]) -> Result<Vec<(i64, Receipt)>, GuardError> {
    let rows = sql.query(&format!("SELECT id, body, sha256 FROM upheld_receipts WHERE {rest}"), parameters)?;
    if rows.iter().any(|row| sha256(row.text(1)) != row.text(2)) {
        return Err(GuardError::Ledger("a receipt was edited; see `upheld ledger verify`".to_owned()));
    }
    rows.iter().map(|row| Ok((row.integer(0), serde_json::from_str(row.text(1))?))).collect()
}
