//! Reduces a request to pieces, and hands them to the thread that keeps the store.

use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use upheld::pieces::{Judge, Piece, Reduced, Tie};

use super::budget::Share;
use super::metrics::Metrics;
use super::otlp::{Refusal, Rejected, Wire};
use super::store::weight;
use crate::serving::locked;

/// It stands for a request in messages, and for the trace of spans that name none.
const SOURCE: &str = "an export request";

pub(super) enum Event {
    /// With the memory that they take.
    Accepted(Vec<Piece>, Share),
    Drain,
    Refused(Vec<Piece>, Share),
    /// Ends a drain at once.
    Close,
}

pub(super) struct Intake {
    judge: &'static Judge<'static>,
    most_spans: usize,
    metrics: Arc<Metrics>,
    events: Sender<(Instant, Event)>,
    /// Events are sent under this lock, so that they are in order of time, and none is accepted after the drain's.
    is_draining: Mutex<bool>,
}

impl Intake {
    pub(super) fn new(
        judge: &'static Judge<'static>,
        most_spans: usize,
        metrics: Arc<Metrics>,
        events: Sender<(Instant, Event)>,
    ) -> Self {
        Self { judge, most_spans, metrics, events, is_draining: Mutex::new(false) }
    }

    pub(super) fn take(&self, message: &[u8], wire: Wire, mut share: Share) -> Result<Option<Rejected>, Refusal> {
        // Reading copies parts of the message, and keeps facts that may come to as much again.
        if !share.grow(2 * message.len()) {
            return Err(Refusal::Overloaded);
        }
        let reduced = self.judge.reducer().export(SOURCE, message, wire == Wire::Json, self.most_spans);
        let Reduced { mut pieces, runs, errors } = reduced.ok_or(Refusal::TooMany(self.most_spans))?;
        let nameless = pieces.extract_if(.., |piece| piece.trace() == SOURCE).last();
        share.set(pieces.iter().map(weight).sum());
        let spans = pieces.iter().map(Piece::spans).sum::<usize>();
        // Even a bad request has pieces: they mark the traces that have lost spans by it.
        self.accept(pieces, share)?;
        if let Some(error) = errors.first() {
            return Err(Refusal::BadData(error.to_string()));
        }
        if !runs.is_empty() {
            return Err(Refusal::BadData("the body is a transcript, not an OTLP request: use `upheld check`".into()));
        }
        self.metrics.spans.inc_by(spans as u64);
        // Most log records that belong to no trace are no agent's.
        Ok(nameless.filter(|piece| self.judge.tie([piece]) != Tie::Idle).map(|piece| {
            let why = "a span or log record with no trace id belongs to no run";
            self.metrics.errors.inc();
            self.metrics.complain("nameless", || why.to_owned());
            Rejected { count: piece.spans() as u64, why: why.to_owned() }
        }))
    }

    fn accept(&self, pieces: Vec<Piece>, share: Share) -> Result<(), Refusal> {
        let is_draining = locked(&self.is_draining);
        let event = if *is_draining { Event::Refused(pieces, share) } else { Event::Accepted(pieces, share) };
        if self.events.send((Instant::now(), event)).is_ok() && !*is_draining { Ok(()) } else { Err(Refusal::Stopping) }
    }

    /// The first call begins a drain, and a later one ends it.
    pub(super) fn stop(&self) {
        let mut is_draining = locked(&self.is_draining);
        let _ = self.events.send((Instant::now(), if *is_draining { Event::Close } else { Event::Drain }));
        *is_draining = true;
    }
}
