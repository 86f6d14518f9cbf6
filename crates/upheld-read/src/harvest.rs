//! What one block holds.

use std::mem;
use std::ops::Range;

use upheld_model::Text;

use crate::containers::otlp_json;
use crate::spans::{self, Batch, Seen, Span};
use crate::transcripts::Entry;
use crate::{Options, ReadError, Recording};

/// Its line numbers count from the block's start, since earlier blocks may not have been parsed yet.
#[derive(Default)]
pub(crate) struct Harvest {
    pub(crate) batch: Batch,
    pub(crate) finds: Vec<Find>,
    pub(crate) errors: Vec<ReadError>,
    /// Line breaks in the block.
    pub(crate) lines: usize,
}

pub(crate) enum Find {
    /// Neighbouring facts of the batch that belong to one trace. The id is empty if they name none.
    Spans {
        trace: Text,
        facts: Range<usize>,
    },
    Run(Box<Recording>),
    /// A line of a log, whose other lines may be in other blocks.
    Entry(Box<Entry>),
    /// A trace that a broken document names.
    Damage {
        trace: Text,
        line: usize,
    },
}

/// Gathers a block's harvest. One serves all the blocks of a thread, so that its memory is used again.
pub(crate) struct Harvester<'o> {
    pub(crate) options: &'o Options,
    pub(crate) source: Text,
    pub(crate) found: Harvest,
    /// How many more spans, documents and damaged traces it takes. Reading stops at none, with the harvest incomplete.
    pub(crate) room: usize,
    /// The finds before this one are those of earlier documents.
    document_start: usize,
    /// The id of the last span's trace, as it was spelled.
    last_trace: String,
    seen: Seen,
    /// An offset in the block, and its line.
    counted: (usize, usize),
    /// Where that line ends.
    line_end: usize,
}

/// How much had been found at some moment.
pub(crate) struct Mark {
    batch: spans::Mark,
    finds: usize,
    errors: usize,
}

impl<'o> Harvester<'o> {
    pub(crate) fn new(options: &'o Options) -> Self {
        let (source, found) = (Text::default(), Harvest::default());
        Self {
            options,
            last_trace: String::new(),
            seen: Seen::default(),
            source,
            found,
            room: usize::MAX,
            document_start: 0,
            counted: (0, 1),
            line_end: 0,
        }
    }

    /// Keeps what `read` adds only if it succeeds: part of a broken document would pass for a whole one.
    pub(crate) fn document<T, E>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, E>) -> Result<T, E> {
        let mark = self.mark();
        self.document_start = self.found.finds.len();
        self.take_room();
        read(self).inspect_err(|_| self.roll_back(mark))
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark { batch: self.found.batch.mark(), finds: self.found.finds.len(), errors: self.found.errors.len() }
    }

    pub(crate) fn roll_back(&mut self, mark: Mark) {
        self.found.batch.truncate(mark.batch);
        self.found.finds.truncate(mark.finds);
        self.found.errors.truncate(mark.errors);
    }

    /// Notes that the traces which some broken JSON names may have lost spans.
    pub(crate) fn add_damage(&mut self, broken: &[u8], line: usize) {
        self.add_damaged(otlp_json::traces_named_in(broken), line);
    }

    pub(crate) fn add_damaged(&mut self, traces: impl Iterator<Item = Text>, line: usize) {
        for trace in traces {
            if self.take_room() {
                self.found.finds.push(Find::Damage { trace, line });
            }
        }
    }

    /// Whether there was any.
    fn take_room(&mut self) -> bool {
        self.room = self.room.saturating_sub(1);
        self.room > 0
    }

    /// Fails with the reason if the span contradicts itself.
    pub(crate) fn add_span(&mut self, span: &Span<'_>) -> Result<(), String> {
        if !self.take_room() {
            return Err("there are too many spans".to_owned());
        }
        let is_same_trace = self.found.finds.len() > self.document_start && self.last_trace == span.trace;
        if !is_same_trace {
            self.seen = Seen::default();
        }
        let position = spans::keep(span, &mut self.seen, &mut self.found.batch, self.options)?;
        match self.found.finds.get_mut(self.document_start..).and_then(<[Find]>::last_mut) {
            Some(Find::Spans { facts, .. }) if is_same_trace => facts.end = position + 1,
            _ => {
                (*span.trace).clone_into(&mut self.last_trace);
                let trace = spans::trace_id(&span.trace);
                self.found.finds.push(Find::Spans { trace, facts: position..position + 1 });
            }
        }
        Ok(())
    }

    pub(crate) fn add_run(&mut self, recording: Recording) {
        if self.take_room() {
            self.found.finds.push(Find::Run(Box::new(recording)));
        }
    }

    /// The line of an offset in the block. It counts on from the offset that it was last asked for.
    pub(crate) fn line_at(&mut self, block: &[u8], offset: usize) -> usize {
        let (last, line) = self.counted;
        // An export is one long line of many spans.
        if (last..=self.line_end).contains(&offset) {
            return line;
        }
        let counted_from = self.line_end;
        let rest = block.get(offset..).unwrap_or_default();
        self.line_end = offset + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        let breaks = |range| block.get(range).map_or(0, |bytes| memchr::memchr_iter(b'\n', bytes).count());
        self.counted =
            (offset, if offset < last { line - breaks(offset..last) } else { line + breaks(counted_from..offset) });
        self.counted.1
    }

    pub(crate) fn finish(&mut self, block: &[u8]) -> Harvest {
        let lines = self.line_at(block, block.len()) - 1;
        (self.counted, self.line_end) = ((0, 1), 0);
        let Harvest { batch, finds, errors, .. } = &mut self.found;
        Harvest { batch: batch.take(), finds: mem::take(finds), errors: mem::take(errors), lines }
    }

    /// The harvest of a block that could not be had.
    pub(crate) fn failure(&self, line: Option<usize>, message: String, lines: usize) -> Harvest {
        Harvest {
            errors: vec![ReadError { line, ..ReadError::new(&self.source, message) }],
            lines,
            ..Harvest::default()
        }
    }
}
