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
#[derive(Clone, Debug, Default)]
pub(super) struct Head {
    pub(super) number: u64,
    pub(super) sha256: String,
}

impl Head {
    pub(super) fn of(sql: &mut dyn Sql, run: &str) -> Result<Self, GuardError> {
        let rows = sql.query(
            "SELECT number, sha256 FROM upheld_receipts WHERE run = $1 ORDER BY number DESC LIMIT 1",
            &[run.into()],
        )?;
        Ok(rows
            .first()
            .map(|row| Self { number: row.integer(0).unsigned_abs(), sha256: row.text(1).to_owned() })
            .unwrap_or_default())
    }

    /// Appends `entries`. Every shared cache but `current` is then behind on this run.
    pub(super) fn append(
        mut self,
        sql: &mut dyn Sql,
        run: &str,
        time: Nanos,
        entries: Vec<Entry>,
        current: &str,
    ) -> Result<(), GuardError> {
        let mut rows: Vec<Row> = Vec::new();
        for entry in entries {
            let (number, kind, call) = (self.number + 1, entry.kind(), entry.call().unwrap_or(self.number + 1));
            let expires = if let Entry::Proposed { request: Some(request), .. } = &entry { request.expires } else { 0 };
            let body = serde_json::to_string(&Receipt { run: run.into(), number, time, previous: self.sha256, entry })?;
            self = Self { number, sha256: sha256(&body) };
            rows.push(vec![
                run.into(),
                number.into(),
                kind.into(),
                call.into(),
                expires.into(),
                body.into(),
                self.sha256.as_str().into(),
            ]);
        }
        sql.insert("upheld_receipts (run, number, kind, call, expires, body, sha256)", "", &rows)?;
        let behind = "INSERT INTO upheld_behind SELECT cache, $1 FROM upheld_shared_caches WHERE cache <> $2 ON CONFLICT DO NOTHING";
        Ok(sql.query(behind, &[run.into(), current.into()]).map(drop)?)
    }
}

/// The receipts that `rest` chooses, each with its id. `rest` is what follows `WHERE`.
pub(super) fn select(sql: &mut dyn Sql, rest: &str, parameters: &[Field]) -> Result<Vec<(i64, Receipt)>, GuardError> {
    let rows = sql.query(&format!("SELECT id, body FROM upheld_receipts WHERE {rest}"), parameters)?;
    rows.iter().map(|row| Ok((row.integer(0), serde_json::from_str(row.text(1))?))).collect()
}
