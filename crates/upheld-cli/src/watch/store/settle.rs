//! From a quiet trace to its run, and from a run to its result.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::io::Write;
use std::mem;
use std::time::Duration;

use upheld::pieces::{Outline, Piece, Tie};

use super::{PAST_THE_HORIZON, Pending, Result, Store, Timer};
use crate::watch::archive::{Key, Known, Run};

impl<W: Write> Store<'_, W> {
    pub(super) fn outline(&mut self, key: Key) -> Result<Option<&Outline>> {
        let Some(trace) = self.open.get_mut(&key) else { return Ok(None) };
        if trace.outline.is_none() {
            let earlier = trace.run.map(|run| self.archive.pieces_of_trace(run, key)).transpose()?;
            trace.outline = Some(self.results.judge.outline(earlier.iter().flatten().chain(&trace.pieces)).into());
        }
        Ok(trace.outline.as_deref())
    }

    /// Moves an open trace's pieces to the archive.
    pub(super) fn spill(&mut self, key: Key, now: Duration) -> Result<()> {
        let Some(trace) = self.open.get_mut(&key).filter(|trace| !trace.pieces.is_empty()) else { return Ok(()) };
        let mut run = match trace.run.map(|run| self.archive.run(run)).transpose()?.flatten() {
            Some(run) => run,
            None => self.archive.begin_run(key)?,
        };
        trace.run = Some(run.number);
        let pieces = mem::take(&mut trace.pieces);
        self.piece_bytes -= mem::take(&mut trace.bytes);
        self.keep(&mut run, key, &pieces)?;
        self.archive.save(&run, now)
    }

    pub(super) fn settle(&mut self, key: Key, now: Duration) -> Result<()> {
        self.outline(key)?;
        let Some(mut trace) = self.open.remove(&key) else { return Ok(()) };
        let Some(outline) = trace.outline.take() else { return Ok(()) };
        self.piece_bytes -= trace.bytes;
        trace.awaited.iter().for_each(|run| self.stop_awaiting(*run, now));

        let earlier = trace.run.map(|run| self.archive.run(run)).transpose()?.flatten();
        let mut run = match &outline.tie {
            Tie::Conversation(id) => self.run_of_conversation(id)?,
            Tie::History(call) => self.run_of_history(call, key, earlier.as_ref())?,
            Tie::Alone | Tie::Idle => self.run_among(earlier.as_ref().filter(|run| run.key == key), key)?,
        };
        if let Some(mut earlier) = earlier.filter(|earlier| earlier.number != run.number) {
            trace.pieces.extend(self.archive.pieces_of_trace(earlier.number, key)?);
            self.take_over(&mut run, &mut earlier, key, now)?;
        }
        if let Tie::History(call) = &outline.tie {
            self.adopt_sequel(&mut run, call, now)?;
        }
        run.loss = run.loss.or_else(|| trace.loss.map(str::to_owned));
        let is_first_part = run.bytes == 0;
        self.keep(&mut run, key, &trace.pieces)?;

        let due = if run.is_history { trace.heard + 2 * self.settings.quiet } else { now };
        if is_first_part && due <= now && !self.awaited.contains_key(&run.key) {
            // Most runs are one trace that came in good time, and need not be read back.
            let why = run.loss.clone().or_else(|| self.results.flaw(&outline));
            self.results.write(&trace.pieces, why.as_deref(), &mut run.written)?;
        } else if !run.is_given_up {
            self.make_pending(&run, due, now);
        }
        self.archive.save(&run, now)
    }

    pub(super) fn judge_pending(&mut self, key: Key, now: Duration) -> Result<()> {
        let Some(pending) = self.pending.remove(&key) else { return Ok(()) };
        let Some(mut run) = self.archive.run(pending.run)? else { return Ok(()) };
        let pieces = self.archive.pieces_of_run(run.number)?;
        if pieces.is_empty() {
            return Ok(());
        }
        let mut traces = pieces.chunk_by(|one, other| one.trace() == other.trace());
        let flaw = || traces.find_map(|trace| self.results.flaw(&self.results.judge.outline(trace)));
        let why = run.loss.clone().or_else(flaw);
        self.results.write(&pieces, why.as_deref(), &mut run.written)?;
        run.is_given_up = self.is_full(&run);
        self.archive.save(&run, now)
    }

    /// A run has to fit in memory to be judged, so one that is full takes no more.
    fn is_full(&self, run: &Run) -> bool {
        run.bytes > self.settings.run_bytes()
    }

    pub(super) fn keep(&mut self, run: &mut Run, trace: Key, pieces: &[Piece]) -> Result<()> {
        self.archive.name(trace, run)?;
        if !self.is_full(run) && !pieces.is_empty() {
            self.archive.add(run, trace, pieces)?;
        }
        if self.is_full(run) {
            let limit = self.settings.run_bytes() >> 10;
            run.loss = Some(format!("what the rules read of it is past the limit of {limit} KiB; raise --memory"));
        }
        Ok(())
    }

    /// Late spans have shown that a trace belongs to `run`.
    pub(super) fn take_over(&mut self, run: &mut Run, earlier: &mut Run, trace: Key, now: Duration) -> Result<()> {
        self.archive.remove_trace(earlier, trace)?;
        run.loss = run.loss.take().or_else(|| earlier.loss.clone());
        if earlier.bytes == 0 {
            run.written.append(&mut earlier.written);
        } else {
            self.make_pending(earlier, now, now);
        }
        self.archive.save(earlier, now)
    }

    fn run_of_conversation(&mut self, id: &str) -> Result<Run> {
        let key = self.key("conversation", id);
        let known = self.archive.named(key)?;
        let run = self.run_known_as(known, key)?;
        self.archive.name(key, &run).map(|()| run)
    }

    pub(super) fn run_known_as(&mut self, known: Known, key: Key) -> Result<Run> {
        Ok(match known {
            Known::Kept(run) => run,
            Known::Never => self.archive.begin_run(key)?,
            Known::Forgotten => Run { loss: Some(PAST_THE_HORIZON.to_owned()), ..self.archive.begin_run(key)? },
        })
    }

    pub(super) fn run_among(&mut self, earlier: Option<&Run>, key: Key) -> Result<Run> {
        earlier.cloned().map_or_else(|| self.archive.begin_run(key), Ok)
    }

    fn make_pending(&mut self, run: &Run, due: Duration, now: Duration) {
        let pending = self.pending.entry(run.key).or_insert_with(|| {
            self.timers.push(Reverse((due, Timer::Run(run.key))));
            Pending { run: run.number, since: now, due, is_history: run.is_history }
        });
        (pending.run, pending.due) = (run.number, due.max(pending.due));
    }

    fn stop_awaiting(&mut self, run: Key, now: Duration) {
        let Entry::Occupied(mut traces) = self.awaited.entry(run) else { return };
        *traces.get_mut() -= 1;
        if *traces.get() == 0 {
            traces.remove();
            self.timers.extend(self.pending.contains_key(&run).then_some(Reverse((now, Timer::Run(run)))));
        }
    }
}
