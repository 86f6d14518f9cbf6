//! The runs that are kept for the horizon, and the names of those past it. They lie in a temporary SQLite database,
//! so memory does not grow with the horizon.

use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::{Deserialize, Serialize};
use upheld::model::limits::RUNS_REMEMBERED;
use upheld::pieces::Piece;

use super::WatchError;
use super::results::Written;

/// Nothing is ever committed: SQLite writes pages out as its cache fills, to a file that it has already unlinked.
const SCHEMA: &str = "
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -4096;
    BEGIN;
    CREATE TABLE runs (number INTEGER PRIMARY KEY, touched INTEGER, run BLOB);
    CREATE INDEX runs_by_age ON runs (touched);
    CREATE TABLE parts (run INTEGER, trace INTEGER, pieces BLOB);
    CREATE INDEX parts_by_run ON parts (run, trace);
    CREATE TABLE names (key INTEGER PRIMARY KEY, run INTEGER);
    CREATE TABLE links (key INTEGER, is_free INTEGER, trace INTEGER, start INTEGER, run INTEGER);
    CREATE INDEX links_by_key ON links (key, is_free);
";
/// About what a run's rows take, apart from its pieces.
const RUN_BYTES: usize = 128;
/// Each time that this many runs have begun, one of `SWEEPS` stretches of the names is swept.
const RUNS_PER_SWEEP: i64 = 1_024;
const SWEEPS: i64 = 4_096;

/// The hash of a trace's id, a conversation's id or a history, under a key that senders do not know.
pub(super) type Key = i64;

type Result<T> = std::result::Result<T, WatchError>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Run {
    pub(super) number: i64,
    /// That of its conversation, its history or its one trace.
    pub(super) key: Key,
    /// Whether it is made of lone model calls.
    pub(super) is_history: bool,
    /// Why it can never be whole.
    pub(super) loss: Option<String>,
    /// Whether a result has said that it is too large, which no further span can change.
    pub(super) is_given_up: bool,
    /// Of its pieces.
    pub(super) bytes: usize,
    /// The results that stand.
    pub(super) written: Vec<Written>,
}

pub(super) enum Known {
    Never,
    Kept(Run),
    Forgotten,
}

pub(super) struct Archive {
    database: Connection,
    last_number: i64,
    pub(super) runs: usize,
    piece_bytes: usize,
}

impl Archive {
    pub(super) fn new() -> Result<Self> {
        let database = Connection::open("")?;
        database.set_prepared_statement_cache_capacity(32);
        database.execute_batch(SCHEMA)?;
        // This opens the file now. Later, connections may have taken every descriptor.
        database.cache_flush()?;
        Ok(Self { database, last_number: 0, runs: 0, piece_bytes: 0 })
    }

    pub(super) fn bytes(&self) -> usize {
        self.piece_bytes + self.runs * RUN_BYTES
    }

    /// The caller has to [`save`](Self::save) it.
    pub(super) fn begin_run(&mut self, key: Key) -> Result<Run> {
        self.last_number += 1;
        self.runs += 1;
        if self.last_number > RUNS_REMEMBERED && self.last_number % RUNS_PER_SWEEP == 0 {
            self.sweep_names()?;
        }
        Ok(Run { number: self.last_number, key, ..Run::default() })
    }

    pub(super) fn save(&self, run: &Run, now: Duration) -> Result<()> {
        let row = params![run.number, millis(now), postcard::to_allocvec(run)?];
        self.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?)", row)
    }

    pub(super) fn run(&self, number: i64) -> Result<Option<Run>> {
        Ok(self.decoded("SELECT run FROM runs WHERE number = ?", [number])?.pop())
    }

    pub(super) fn name(&self, key: Key, run: &Run) -> Result<()> {
        self.execute("INSERT OR REPLACE INTO names VALUES (?, ?)", [key, run.number])
    }

    pub(super) fn named(&self, key: Key) -> Result<Known> {
        let number = self.number("SELECT run FROM names WHERE key = ?", [key])?;
        number.map_or(Ok(Known::Never), |number| Ok(self.run(number)?.map_or(Known::Forgotten, Known::Kept)))
    }

    /// Leads to whichever run `trace` then belongs to. `run` only tells its age.
    pub(super) fn leave_link(&self, key: Key, trace: Key, start: i64, run: &Run) -> Result<()> {
        self.execute("INSERT INTO links VALUES (?, 1, ?, ?, ?)", [key, trace, start, run.number])
    }

    /// As `Threads` has it in memory: runs that begin alike each get a continuation, and a further one is a retry.
    pub(super) fn take_link(&self, key: Key) -> Result<Known> {
        let newest = "SELECT rowid FROM links WHERE key = ? ORDER BY is_free DESC, rowid DESC LIMIT 1";
        self.linked(&format!("UPDATE links SET is_free = 0 WHERE rowid = ({newest}) RETURNING trace"), [key])
    }

    /// Removes the link of the first call that began after `start`.
    pub(super) fn take_later_link(&self, key: Key, start: i64) -> Result<Known> {
        let first = "SELECT rowid FROM links WHERE key = ? AND start >= ? ORDER BY start LIMIT 1";
        self.linked(&format!("DELETE FROM links WHERE rowid = ({first}) RETURNING trace"), [key, start])
    }

    pub(super) fn add(&mut self, run: &mut Run, trace: Key, pieces: &[Piece]) -> Result<()> {
        let pieces = postcard::to_allocvec(pieces)?;
        run.bytes += pieces.len();
        self.piece_bytes += pieces.len();
        self.execute("INSERT INTO parts VALUES (?, ?, ?)", params![run.number, trace, pieces])
    }

    pub(super) fn pieces_of_trace(&self, run: i64, trace: Key) -> Result<Vec<Piece>> {
        let parts = self.decoded::<Vec<Piece>>("SELECT pieces FROM parts WHERE run = ? AND trace = ?", [run, trace])?;
        Ok(parts.into_iter().flatten().collect())
    }

    /// Those of each trace are together.
    pub(super) fn pieces_of_run(&self, run: i64) -> Result<Vec<Piece>> {
        let parts = self.decoded::<Vec<Piece>>("SELECT pieces FROM parts WHERE run = ? ORDER BY trace", [run])?;
        Ok(parts.into_iter().flatten().collect())
    }

    pub(super) fn remove_trace(&mut self, run: &mut Run, trace: Key) -> Result<()> {
        let remove = "DELETE FROM parts WHERE run = ? AND trace = ? RETURNING length(pieces)";
        for bytes in self.database.prepare_cached(remove)?.query_map([run.number, trace], |row| row.get::<_, u32>(0))? {
            let bytes = bytes? as usize;
            run.bytes -= bytes;
            self.piece_bytes -= bytes;
        }
        Ok(())
    }

    /// Some of the runs that were saved longest ago, and before `time`.
    pub(super) fn oldest(&self, time: Duration) -> Result<Vec<Run>> {
        self.decoded("SELECT run FROM runs WHERE touched < ? ORDER BY touched LIMIT 64", [millis(time)])
    }

    /// Its names stay, so that a straggler is known for one.
    pub(super) fn forget(&mut self, run: &Run) -> Result<()> {
        self.runs -= 1;
        self.piece_bytes -= run.bytes;
        self.execute("DELETE FROM parts WHERE run = ?", [run.number])?;
        self.execute("DELETE FROM runs WHERE number = ?", [run.number])
    }

    fn sweep_names(&self) -> Result<()> {
        let width = i64::MAX / (SWEEPS / 2) + 1;
        let first = (self.last_number / RUNS_PER_SWEEP % SWEEPS - SWEEPS / 2) * width;
        let stretch = [first, first + (width - 1), self.last_number - RUNS_REMEMBERED];
        let old = "WHERE key BETWEEN ? AND ? AND run < ? AND run NOT IN (SELECT number FROM runs)";
        ["names", "links"].iter().try_for_each(|table| self.execute(&format!("DELETE FROM {table} {old}"), stretch))
    }

    fn linked(&self, query: &str, values: impl Params) -> Result<Known> {
        Ok(match self.number(query, values)?.map(|trace| self.named(trace)).transpose()? {
            // Late spans have shown that it was no lone call.
            Some(Known::Kept(run)) if !run.is_history => Known::Never,
            known => known.unwrap_or(Known::Never),
        })
    }

    fn number(&self, query: &str, values: impl Params) -> Result<Option<i64>> {
        Ok(self.database.prepare_cached(query)?.query_row(values, |row| row.get(0)).optional()?)
    }

    fn execute(&self, statement: &str, values: impl Params) -> Result<()> {
        self.database.prepare_cached(statement)?.execute(values)?;
        Ok(())
    }

    fn decoded<T: for<'de> Deserialize<'de>>(&self, query: &str, values: impl Params) -> Result<Vec<T>> {
        let mut query = self.database.prepare_cached(query)?;
        let blobs = query.query_map(values, |row| row.get::<_, Vec<u8>>(0))?;
        blobs.map(|blob| Ok(postcard::from_bytes(&blob?)?)).collect()
    }
}

fn millis(time: Duration) -> i64 {
    time.as_millis() as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sweeps_reach_every_old_name_and_spare_those_of_kept_runs() -> Result<()> {
        let mut archive = Archive::new()?;
        let (forgotten, kept) = (archive.begin_run(0)?, archive.begin_run(0)?);
        archive.save(&kept, Duration::ZERO)?;
        archive.name(7, &kept)?;
        let keys = [Key::MIN, -1, 0, Key::MAX];
        keys.iter().try_for_each(|key| archive.name(*key, &forgotten))?;
        assert!(matches!(archive.named(0)?, Known::Forgotten));
        for sweep in 1..=SWEEPS {
            archive.last_number = (RUNS_REMEMBERED / RUNS_PER_SWEEP + sweep) * RUNS_PER_SWEEP - 1;
            archive.begin_run(0)?;
        }
        assert!(keys.iter().all(|key| matches!(archive.named(*key), Ok(Known::Never))));
        assert!(matches!(archive.named(7)?, Known::Kept(_)));
        Ok(())
    }
}
