//! The rows that tasks exchange, as columns in Arrow's `large_binary` layout.

use std::hash::{DefaultHasher, Hasher};

use serde::Serialize;
use serde_json::json;
use upheld::{ReadError, Report};

use crate::{Blobs, Error, ErrorKind};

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
    /// The key, the order within that key, and the cargo.
    columns: [Column; 3],
}

#[derive(Default)]
struct Column {
    ends: Vec<u64>,
    data: Vec<u8>,
}

/// The values of the column at `position`.
pub(super) fn column<'b>(blobs: &[&'b [u8]], position: usize) -> Result<Vec<&'b [u8]>, Error> {
    let values = || -> Option<Vec<&'b [u8]>> {
        let [offsets, data] = blobs.as_chunks().0.get(position)?;
        let offsets = offsets.as_chunks().0.iter().map(|offset| u64::from_ne_bytes(*offset) as usize);
        offsets.clone().zip(offsets.skip(1)).map(|(start, end)| data.get(start..end)).collect()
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
    }

    pub(super) fn add_report(&mut self, report: &Report<'_>) -> Result<(), Error> {
        report.runs.iter().try_for_each(|run| self.add_finished(run))?;
        report.summary.remarks.errors.iter().try_for_each(|error| self.add_error(error))
    }

    pub(super) fn add_error(&mut self, ReadError { source, line, message, .. }: &ReadError) -> Result<(), Error> {
        // A row's first line may be any line of its source.
        let line = line.filter(|line| *line > 1).map(|line| format!("line {line}: ")).unwrap_or_default();
        let result = json!({"status": "error", "explanation": format!("{line}{message}")});
        self.add_finished(&json!({"source": source, "status": "error", "results": [result]}))
    }

    /// Its key only spreads the load. It is not random, since a task that is run again must send each row the same way.
    fn add_finished(&mut self, value: &impl Serialize) -> Result<(), Error> {
        let (json, mut hasher) = (serde_json::to_vec(value)?, DefaultHasher::new());
        hasher.write(&json);
        self.add(kind::FINISHED, &(hasher.finish() as u32).to_be_bytes(), &[], &json);
        Ok(())
    }

    pub(super) fn into_blobs(self) -> Blobs {
        let offsets = |ends: Vec<u64>| [0].into_iter().chain(ends).flat_map(u64::to_ne_bytes).collect();
        self.columns.into_iter().flat_map(|column| [offsets(column.ends), column.data]).collect()
    }
}
