//! Reads receipts, and finds those that were edited, moved or removed.

use std::fmt;
use std::str::FromStr;

use foldhash::HashMap;
use serde::Serialize;
use sha2::{Digest, Sha256};
use upheld_model::Text;
use upheld_model::text::safe;

use super::place::reading;
use super::receipt::Receipt;
use super::schema::whole_ledger;
use super::sql::{Columns, Row, Sql};
use crate::{GuardError, sha256};

const PAGE: usize = 1024;

/// Stands for the first `receipts` receipts of a ledger. It is written `COUNT:SHA256`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeadDigest {
    receipts: u64,
    sha256: String,
}

/// A sign that a ledger was changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fault {
    /// `None` if it is of the ledger as a whole.
    pub run: Option<Text>,
    /// Fit for a terminal.
    pub message: String,
}

#[derive(Debug)]
pub struct Verification {
    pub receipts: u64,
    pub runs: usize,
    pub head: HeadDigest,
    /// The first of each run.
    pub faults: Vec<Fault>,
}

/// The chain of each run, as far as it has been read.
#[derive(Default)]
pub(super) struct Chains {
    /// The number and the digest of a run's newest receipt, or `None` once its chain has broken.
    heads: HashMap<Text, Option<(u64, String)>>,
    pub(super) faults: Vec<Fault>,
}

/// Checks every receipt, and that the ledger has only grown since it gave the head `earlier`.
pub fn verify(location: &str, earlier: Option<&HeadDigest>) -> Result<Verification, GuardError> {
    reading(location, |sql| {
        let last = settled_id(sql)?;
        sql.begin_snapshot()?;
        let (mut chains, mut digest, mut receipts) = (Chains::default(), Sha256::new(), 0);
        let head = |digest: &Sha256, receipts| HeadDigest { receipts, sha256: hex::encode(digest.clone().finalize()) };
        let mut is_continued = earlier.is_none_or(|earlier| *earlier == head(&digest, 0));
        chains.follow(sql, None, last, &mut |row, _| {
            digest.update(row.text(SHA256));
            receipts += 1;
            is_continued |= earlier.is_some_and(|it| it.receipts == receipts && *it == head(&digest, receipts));
        })?;
        if let Some(earlier) = earlier.filter(|_| !is_continued) {
            let message = match earlier.receipts {
                then if then > receipts => format!("the head stands for {then} receipts, and {receipts} are left"),
                then => format!("the first {then} receipts are not those that the head stands for"),
            };
            chains.faults.push(Fault { run: None, message });
        }
        Ok(Verification { receipts, runs: chains.heads.len(), head: head(&digest, receipts), faults: chains.faults })
    })
}

/// An id below which no receipt can still appear. PostgreSQL gives out ids before it commits, so writers are awaited.
fn settled_id(sql: &mut dyn Sql) -> Result<i64, GuardError> {
    if sql.locks_everything() {
        return Ok(i64::MAX);
    }
    sql.begin(&[whole_ledger(true)])?;
    let rows = sql.query("SELECT id FROM upheld_receipts ORDER BY id DESC LIMIT 1", &[])?;
    sql.roll_back()?;
    Ok(rows.first().map_or(0, |row| row.integer(0)))
}

/// The columns that are read: `id`, those of [`Receipt::columns`], the body and its digest.
const SELECT: &str = "SELECT id, run, number, kind, call, expires, body, sha256 FROM upheld_receipts";
const RUN: usize = 1;
const NUMBER: usize = 2;
const BODY: usize = 6;
const SHA256: usize = 7;

impl Chains {
    /// Visits the rows of one run or of all, up to the id `last`, each with its receipt while its chain holds.
    pub(super) fn follow(
        &mut self,
        sql: &mut dyn Sql,
        run: Option<&str>,
        last: i64,
        visit: &mut dyn FnMut(&Row, Option<Receipt>),
    ) -> Result<(), GuardError> {
        let mut after = i64::MIN;
        loop {
            let rows = match run {
                Some(run) => sql.query(
                    &format!("{SELECT} WHERE run = $1 AND number > $2 ORDER BY number LIMIT {PAGE}"),
                    &[run.into(), after.into()],
                ),
                None => sql.query(
                    &format!("{SELECT} WHERE id > $1 AND id <= $2 ORDER BY id LIMIT {PAGE}"),
                    &[after.into(), last.into()],
                ),
            }?;
            let Some(newest) = rows.last() else { return self.find_cut_tails(sql, run) };
            after = newest.integer(if run.is_some() { NUMBER } else { 0 });
            rows.iter().for_each(|row| visit(row, self.link(row)));
        }
    }

    pub(super) fn holds(&self, run: &str) -> bool {
        self.heads.get(run).is_some_and(Option::is_some)
    }

    fn link(&mut self, row: &Row) -> Option<Receipt> {
        let run = Text::from(row.text(RUN));
        let head = self.heads.entry(run.clone()).or_insert_with(|| Some(Default::default()));
        let (number, previous) = head.take()?;
        match next_receipt(row, number + 1, &previous) {
            Ok(receipt) => {
                *head = Some((receipt.number, row.text(SHA256).to_owned()));
                Some(receipt)
            }
            Err(message) => {
                self.faults.push(Fault { run: Some(run), message });
                None
            }
        }
    }

    /// A cached state says how many receipts its run had.
    fn find_cut_tails(&mut self, sql: &mut dyn Sql, run: Option<&str>) -> Result<(), GuardError> {
        const CUT: &str = "SELECT run, entries FROM upheld_states s WHERE entries > 0 AND NOT EXISTS
            (SELECT 1 FROM upheld_receipts r WHERE r.run = s.run AND r.number = s.entries)";
        let rows = match run {
            Some(run) => sql.query(&format!("{CUT} AND run = $1"), &[run.into()]),
            None => sql.query(&format!("{CUT} ORDER BY run"), &[]),
        }?;
        for row in rows {
            let (run, message) =
                (Text::from(row.text(0)), format!("it had {} receipts, and the last is missing", row.integer(1)));
            if self.heads.insert(run.clone(), None).is_none_or(|head| head.is_some()) {
                self.faults.push(Fault { run: Some(run), message });
            }
        }
        Ok(())
    }
}

fn next_receipt(row: &Row, expected: u64, previous: &str) -> Result<Receipt, String> {
    let (number, body) = (row.integer(NUMBER), row.text(BODY));
    if sha256(body) != row.text(SHA256) {
        return Err(format!("receipt {number} was edited: it does not match its digest"));
    }
    let receipt: Receipt = serde_json::from_str(body)
        .map_err(|error| format!("receipt {number} cannot be read: {}", safe(&error.to_string())))?;
    if row.get(RUN..BODY) != Some(&receipt.columns()) {
        return Err(format!("the columns of receipt {number} disagree with its body"));
    }
    match receipt.number {
        _ if receipt.number != expected => Err(format!("receipt {expected} is missing or out of order")),
        _ if receipt.previous != previous => Err(format!("receipt {number} does not follow from the one before it")),
        _ => Ok(receipt),
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.run.iter().try_for_each(|run| write!(f, "run `{}`: ", safe(run)))?;
        f.write_str(&self.message)
    }
}

impl fmt::Display for HeadDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.receipts, self.sha256)
    }
}

impl FromStr for HeadDigest {
    type Err = GuardError;

    fn from_str(text: &str) -> Result<Self, GuardError> {
        let parsed = text.trim().split_once(':').and_then(|(receipts, digest)| {
            let digest = hex::decode(digest).ok().filter(|bytes| bytes.len() == Sha256::output_size())?;
            Some(Self { receipts: receipts.parse().ok()?, sha256: hex::encode(digest) })
        });
        parsed.ok_or_else(|| {
            GuardError::Refused("a head is `COUNT:SHA256`, as `upheld ledger verify` prints it".to_owned())
        })
    }
}
