//! The open traces, and when each has gone quiet. It reads no clock: each `now` is a time since the receiver started.
//!
//! Only all of a trace's spans can tell which run it belongs to. So a trace is *open* until it has gone quiet, and
//! then [settles](settle) into a run, which is *pending* until no open trace may belong to it.

mod history;
mod settle;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, BinaryHeap, HashMap};
use std::hash::{BuildHasher, Hash, RandomState};
use std::io::Write;
use std::time::Duration;

use upheld::GroupBy;
use upheld::pieces::{Outline, Piece, Tie};

use super::archive::{Archive, Key, Known};
use super::budget::Share;
use super::results::Results;
use super::{Settings, WatchError};

/// A drain waits for quiet no longer than this, which is within the ten seconds that container runtimes allow.
const LONGEST_DRAIN: Duration = Duration::from_secs(6);
/// About what the tables take for an open trace, a conversation that it names, or a pending run.
const ENTRY_BYTES: usize = 512;

const PAST_THE_HORIZON: &str = "its earlier spans are past the horizon";
const STOPPED: &str = "the receiver stopped while it was open";

type Result<T> = std::result::Result<T, WatchError>;

pub(super) struct Store<'c, W> {
    settings: Settings,
    results: Results<'c, W>,
    archive: Archive,
    hasher: RandomState,
    open: HashMap<Key, Trace>,
    /// For the key of a run, how many open traces may belong to it.
    awaited: HashMap<Key, usize>,
    pending: HashMap<Key, Pending>,
    /// Quiet traces that are lone model calls, by start. They wait for earlier calls that may come after them.
    lone: BTreeSet<(i64, Key)>,
    /// When to look again. One that has gone stale does no harm.
    timers: BinaryHeap<Reverse<(Duration, Timer)>>,
    piece_bytes: usize,
    share: Share,
    drain_ends: Option<Duration>,
}

#[derive(Default)]
struct Trace {
    opened: Duration,
    heard: Duration,
    /// Those that are not in the archive.
    pieces: Vec<Piece>,
    /// Their weight.
    bytes: usize,
    /// The number of the run under which the archive has its other pieces.
    run: Option<i64>,
    /// The keys of the runs that it may belong to.
    awaited: BTreeSet<Key>,
    loss: Option<&'static str>,
    /// Until another piece comes.
    outline: Option<Box<Outline>>,
}

struct Pending {
    run: i64,
    since: Duration,
    due: Duration,
    /// Whether a lone call that is still open may continue it.
    is_history: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Trace(Key),
    Run(Key),
}

impl<'c, W: Write> Store<'c, W> {
    pub(super) fn new(settings: Settings, results: Results<'c, W>, share: Share) -> Result<Self> {
        Ok(Self {
            settings,
            results,
            archive: Archive::new()?,
            hasher: RandomState::new(),
            open: HashMap::new(),
            awaited: HashMap::new(),
            pending: HashMap::new(),
            lone: BTreeSet::new(),
            timers: BinaryHeap::new(),
            piece_bytes: 0,
            share,
            drain_ends: None,
        })
    }

    pub(super) fn add(&mut self, pieces: Vec<Piece>, now: Duration) -> Result<()> {
        pieces.into_iter().try_for_each(|piece| self.add_piece(piece, now))?;
        // Open traces must leave room for the requests that would finish them.
        if self.piece_bytes > self.settings.memory / 2 {
            self.open_keys().into_iter().try_for_each(|key| self.spill(key, now))?;
        }
        self.account();
        Ok(())
    }

    fn add_piece(&mut self, piece: Piece, now: Duration) -> Result<()> {
        let key = self.key_of_trace(&piece);
        // A trace that never goes quiet must not grow past what can be judged.
        if self.open.get(&key).is_some_and(|trace| trace.bytes > self.settings.run_bytes()) {
            self.spill(key, now)?;
        }
        let mut runs = self.keys_of_conversations(&piece);
        let trace = match self.open.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let mut trace = Trace { opened: now, pieces: Vec::with_capacity(1), ..Trace::default() };
                match self.archive.named(key)? {
                    Known::Never => {}
                    Known::Forgotten => trace.loss = Some(PAST_THE_HORIZON),
                    Known::Kept(run) => {
                        trace.run = Some(run.number);
                        runs.push(run.key);
                    }
                }
                self.timers.push(Reverse((now + self.settings.quiet, Timer::Trace(key))));
                entry.insert(trace)
            }
        };
        for run in runs.into_iter().filter(|run| trace.awaited.insert(*run)) {
            *self.awaited.entry(run).or_default() += 1;
        }
        let bytes = weight(&piece);
        self.piece_bytes += bytes;
        trace.bytes += bytes;
        (trace.heard, trace.outline) = (now, None);
        trace.pieces.push(piece);
        Ok(())
    }

    /// Judges all that is due, and forgets what is past the horizon.
    pub(super) fn tick(&mut self, now: Duration) -> Result<()> {
        while let Some(Reverse((_, timer))) = self.timers.peek().copied().filter(|Reverse((due, _))| *due <= now) {
            self.timers.pop();
            let again = match timer {
                Timer::Trace(key) => self.look_at_trace(key, now)?,
                Timer::Run(key) => self.look_at_run(key, now)?,
            };
            self.timers.extend(again.map(|due| Reverse((due, timer))));
        }
        self.forget(now)?;
        self.account();
        Ok(self.results.out.flush()?)
    }

    /// Gives the time to look again, unless it has settled.
    fn look_at_trace(&mut self, key: Key, now: Duration) -> Result<Option<Duration>> {
        let Some(&Trace { opened, heard, .. }) = self.open.get(&key) else { return Ok(None) };
        let Settings { quiet, wait, .. } = self.settings;
        let latest = opened + self.settings.longest();
        if now < latest.min(heard + quiet) {
            return Ok(Some(latest.min(heard + quiet)));
        }
        let Some(outline) = self.outline(key)? else { return Ok(None) };
        let (due, lone_start) = match &outline.tie {
            _ if outline.lack.is_some() => (heard + wait, None),
            Tie::History(call) => (heard + 2 * quiet, Some(call.start)),
            _ => (now, None),
        };
        self.lone.extend(lone_start.map(|start| (start, key)));
        if now < latest.min(due) {
            return Ok(Some(latest.min(due).min(now + quiet)));
        }
        if lone_start.is_some() { self.settle_lone_calls(now) } else { self.settle(key, now) }.map(|()| None)
    }

    fn look_at_run(&mut self, key: Key, now: Duration) -> Result<Option<Duration>> {
        if self.pending.get(&key).is_some_and(|pending| pending.is_history && pending.due <= now) {
            self.settle_lone_calls(now)?;
        }
        let Some(&Pending { since, due, .. }) = self.pending.get(&key) else { return Ok(None) };
        // The last trace that it waits for sets a timer as it settles.
        let due = if self.awaited.contains_key(&key) { now + self.settings.wait } else { due };
        let due = due.min(since + self.settings.longest());
        if now < due { Ok(Some(due)) } else { self.judge_pending(key, now).map(|()| None) }
    }

    fn forget(&mut self, now: Duration) -> Result<()> {
        let horizon = now.saturating_sub(self.settings.horizon);
        loop {
            let is_full = self.archive.bytes() > self.settings.disk;
            let oldest = self.archive.oldest(if is_full { now } else { horizon })?;
            if oldest.is_empty() {
                return Ok(());
            }
            for run in oldest {
                let key = &run.key;
                if self.open.contains_key(key) || self.awaited.contains_key(key) || self.pending.contains_key(key) {
                    self.archive.save(&run, now)?;
                } else {
                    self.results.metrics.forgotten_early.inc_by(is_full.into());
                    self.archive.forget(&run)?;
                }
            }
        }
    }

    /// No piece is accepted after this. What is open gets the rest of its quiet time, to show that nothing more is sent.
    pub(super) fn drain(&mut self, now: Duration) {
        let quiet = self.settings.quiet.min(LONGEST_DRAIN);
        self.settings = Settings { quiet, wait: quiet, ..self.settings };
        self.drain_ends = Some(now + quiet);
        self.timers.extend(self.open_keys().into_iter().map(|key| Reverse((now, Timer::Trace(key)))));
    }

    /// Cuts short the runs of the pieces that a drain turned away. A run that is all theirs is the next receiver's.
    pub(super) fn refused(&mut self, pieces: Vec<Piece>, now: Duration) -> Result<()> {
        for piece in pieces {
            if self.may_continue_a_run(&piece)? {
                let key = self.key_of_trace(&piece);
                self.add(vec![piece], now)?;
                self.open.entry(key).and_modify(|trace| trace.loss = Some(STOPPED));
            }
        }
        Ok(())
    }

    fn may_continue_a_run(&self, piece: &Piece) -> Result<bool> {
        for key in self.keys_of_conversations(piece).into_iter().chain([self.key_of_trace(piece)]) {
            let is_open = self.open.contains_key(&key) || self.awaited.contains_key(&key);
            if is_open || matches!(self.archive.named(key)?, Known::Kept(_)) {
                return Ok(true);
            }
        }
        Ok(matches!(self.results.judge.tie([piece]), Tie::History(call) if call.continues.iter().any(Option::is_some)))
    }

    pub(super) fn is_drained(&self, now: Duration) -> bool {
        self.drain_ends.is_some_and(|end| end <= now || self.open.is_empty())
    }

    /// Gives every run its result.
    pub(super) fn close(&mut self, now: Duration) -> Result<()> {
        let unquiet = self.open.values_mut().filter(|trace| now < trace.heard + self.settings.quiet);
        unquiet.for_each(|trace| trace.loss = Some(STOPPED));
        for key in self.open_keys() {
            match self.outline(key)?.map(|outline| &outline.tie) {
                Some(Tie::History(call)) => {
                    let start = call.start;
                    self.lone.insert((start, key));
                }
                _ => self.settle(key, now)?,
            }
        }
        self.settle_lone_calls(now)?;
        let mut pending: Vec<_> = self.pending.iter().map(|(key, pending)| (pending.run, *key)).collect();
        pending.sort_unstable();
        pending.into_iter().try_for_each(|(_, key)| self.judge_pending(key, now))?;
        Ok(self.results.out.flush()?)
    }

    /// Oldest first.
    fn open_keys(&self) -> Vec<Key> {
        let mut keys: Vec<_> = self.open.iter().map(|(key, trace)| (trace.opened, *key)).collect();
        keys.sort_unstable();
        keys.into_iter().map(|(_, key)| key).collect()
    }

    fn account(&mut self) {
        self.share.set(self.piece_bytes + ENTRY_BYTES * (self.open.len() + self.awaited.len() + self.pending.len()));
        let metrics = &self.results.metrics;
        metrics.open_traces.set(self.open.len() as i64);
        metrics.kept_runs.set(self.archive.runs as i64);
        metrics.disk_bytes.set(self.archive.bytes() as i64);
    }

    fn key(&self, kind: &str, id: impl Hash) -> Key {
        self.hasher.hash_one((kind, id)).cast_signed()
    }

    fn keys_of_conversations(&self, piece: &Piece) -> Vec<Key> {
        let named = piece.conversations().iter().filter(|_| self.settings.group_by == GroupBy::Conversation);
        named.map(|id| self.key("conversation", id)).collect()
    }

    fn key_of_trace(&self, piece: &Piece) -> Key {
        self.key("trace", piece.trace())
    }
}

/// With the spare room of the list that it lies in.
pub(super) fn weight(piece: &Piece) -> usize {
    piece.bytes() + size_of::<Piece>()
}
