//! The rows that tasks exchange, as columns in Arrow's `large_binary` layout.

use std::hash::{DefaultHasher, Hasher};

use serde::Serialize;
use serde_json::json;
use upheld::{CheckedRun, ReadError, Report};

use crate::{Blobs, Error, ErrorKind};

/// A batch ends at about this size. Results may be many times their input, and Spark's columns hold under 2 GiB.
const BATCH_BYTES: usize = 4 << 20;

/// The first byte of a row's key, which says what its cargo is.
pub(super) mod kind {
    /// Pieces of the trace that the key names.
    pub(crate) const TRACE: u8 = b't';
    /// Pieces of the conversation that the key names.
    pub(crate) const CONVERSATION: u8 = b'c';
    /// A lone model call and its pieces. All have one key, since any might continue any other.
    pub(crate) const LONE_CALL: u8 = b'l';
    /// Pieces of the history that the key numbers.
    pub(crate) const HISTORY: u8 = b'h';
    /// JSON for the caller.
    pub(crate) const FINISHED: u8 = b'f';
    /// With no cargo, it says that a task saw a run. The caller's own row sorts after those, and asks if any did.
    pub(crate) const TALLY: u8 = b'?';
}

#[derive(Default)]
pub(super) struct Rows {
    full_batches: Blobs,
    /// The key, the order within that key, and the cargo.
    columns: [Column; 3],
}

/// Where an error lies.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin<'a> {
    pub(super) source: &'a str,
    pub(super) row_sha256: Option<&'a str>,
}

#[derive(Serialize)]
struct Finished<'a> {
    #[serde(flatten)]
    run: &'a CheckedRun<'a>,
    row_sha256: Option<&'a str>,
}

#[derive(Default)]
struct Column {
    ends: Vec<u64>,
    data: Vec<u8>,
}

/// The values of the column at `position`, whose data begins at its first offset.
pub(super) fn column<'b>(blobs: &[&'b [u8]], position: usize) -> Result<Vec<&'b [u8]>, Error> {
    let values = || -> Option<Vec<&'b [u8]>> {
        let [offsets, data] = blobs.as_chunks().0.get(position)?;
        let offsets = offsets.as_chunks().0.iter().map(|offset| u64::from_ne_bytes(*offset) as usize);
        let first = offsets.clone().next()?;
        let value = |(start, end): (usize, usize)| data.get(start.checked_sub(first)?..end.checked_sub(first)?);
        offsets.clone().zip(offsets.skip(1)).map(value).collect()
    };
    values().ok_or_else(|| Error::new(ErrorKind::Usage, format!("column {position} is missing or malformed")))
}

impl Rows {
    pub(super) fn add(&mut self, kind: u8, name: &[u8], order: &[u8], cargo: &[u8]) {
        let [keys, ..] = &mut self.columns;
        keys.data.push(kind);
        for (column, value) in self.columns.iter_mut().zip([name, order, cargo]) {
            column.data.extend_from_slice(value);
            column.ends.push(column.data.len() as u64);
        }
        if self.columns.iter().any(|column| column.data.len() >= BATCH_BYTES) {
            self.end_batch();
        }
    }

    pub(super) fn add_report(&mut self, report: &Report<'_>, row_sha256: Option<&str>) -> Result<(), Error> {
        report.runs.iter().try_for_each(|run| self.add_finished(&Finished { run, row_sha256 }))?;
        report.summary.remarks.errors.iter().try_for_each(|ReadError { source, line, message, .. }| {
            self.add_error(Origin { source, row_sha256 }, *line, message)
        })
    }

    pub(super) fn add_error(&mut self, origin: Origin<'_>, line: Option<usize>, message: &str) -> Result<(), Error> {
        let Origin { source, row_sha256 } = origin;
        // A row's first line may be any line of its source.
        let line = line.filter(|line| *line > 1).map(|line| format!("line {line}: ")).unwrap_or_default();
        let result = json!({"status": "error", "explanation": format!("{line}{message}")});
        self.add_finished(&json!({"source": source, "row_sha256": row_sha256, "status": "error", "results": [result]}))
    }

    /// Its key only spreads the load. It is not random, since a task that is run again must send each row the same way.
    fn add_finished(&mut self, value: &impl Serialize) -> Result<(), Error> {
        let (json, mut hasher) = (serde_json::to_vec(value)?, DefaultHasher::new());
        hasher.write(&json);
        self.add(kind::FINISHED, &(hasher.finish() as u32).to_be_bytes(), &[], &json);
        Ok(())
    }

    fn end_batch(&mut self) {
        let offsets = |ends: Vec<u64>| [0].into_iter().chain(ends).flat_map(u64::to_ne_bytes).collect();
        let columns = std::mem::take(&mut self.columns).into_iter().filter(|column| !column.ends.is_empty());
        self.full_batches.extend(columns.flat_map(|column| [offsets(column.ends), column.data]));
    }

    pub(super) fn into_blobs(mut self) -> Blobs {
        self.end_batch();
        self.full_batches
    }
}
