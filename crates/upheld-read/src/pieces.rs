//! The two halves of [`read`](crate::read), for input that never ends or does not fit one process.
//!
//! A [`Reducer`] turns each request into a [`Piece`] for each trace in it. Pieces can be held, or sent elsewhere. Once
//! a trace's pieces are together, [`tie`] says which other traces it belongs with, and [`group`] makes runs of them.

mod live;
mod remote;
mod wire;

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use upheld_model::limits::DOCUMENT_BYTES;
use upheld_model::{Gap, Text};

pub use self::live::{Outline, outline};
use crate::containers::otlp_protobuf;
use crate::gather::{Unit, damage_at, or_source};
use crate::group::Extent;
use crate::harvest::{Find, Harvest, Harvester};
use crate::source::File;
use crate::spans::{Batch, Extract, Shelf, SpanId, Stretch, Trace, lone_call};
pub use crate::spans::{Link, LoneCall, Threads};
use crate::{GroupBy, Options, ReadError, Reading, RunParts, documents};

/// What one input says of one trace, as far as the options need it. It shares no memory with any other trace.
///
/// Pieces sort by source first. Their serialised form is for the same version of upheld with the same options, and not for keeping.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Piece {
    source: Text,
    trace: Text,
    spans: usize,
    has_root: bool,
    conversations: Vec<Text>,
    /// Known only to [`Reducer::export`].
    remote_parents: Box<[SpanId]>,
    /// Why spans of the trace are missing.
    gap: Option<String>,
    /// A serialised batch, which is smaller than the batch and one allocation. Empty if there is no span.
    facts: Box<[u8]>,
}

/// All that one input holds.
#[derive(Default)]
pub struct Reduced {
    /// One for each trace, in the order that they first appear.
    pub pieces: Vec<Piece>,
    /// Transcripts, which are whole as they are.
    pub runs: Vec<RunParts>,
    /// A trace that a broken document names has a piece with a gap, so its run cannot pass.
    pub errors: Vec<ReadError>,
}

/// What joins a trace to others.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tie {
    /// It holds no agent step, and belongs to no run.
    Idle,
    /// It is a run of its own.
    Alone,
    /// The id nearest its root.
    Conversation(Text),
    /// [`Threads`] finds the other calls of its history.
    History(LoneCall),
}

/// Works on the calling thread. Keep one for each thread, so that its memory is used again.
pub struct Reducer<'o> {
    harvester: Harvester<'o>,
    extract: Extract,
    serialised: Vec<u8>,
}

/// What a harvest holds of one trace.
#[derive(Default)]
struct Share {
    stretches: Vec<Range<usize>>,
    gap: Option<String>,
}

impl Piece {
    /// Says that spans of `trace` are missing, so that no rule which they could change passes.
    /// `reason` becomes the explanation, and must be fit for a terminal.
    pub fn gap(trace: &str, source: &str, reason: String) -> Self {
        Self { trace: trace.into(), source: source.into(), gap: Some(reason), ..Self::default() }
    }

    /// In lower-case hex. For spans that name no trace, it is their source.
    pub fn trace(&self) -> &Text {
        &self.trace
    }

    /// Spans and log records.
    pub fn spans(&self) -> usize {
        self.spans
    }

    /// Whether one of its spans has no parent.
    pub fn has_root(&self) -> bool {
        self.has_root
    }

    /// Each id that its spans name. Only [`tie`] can tell which one is the trace's.
    pub fn conversations(&self) -> &[Text] {
        &self.conversations
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let ids = self.conversations.iter().map(|id| size_of::<Text>() + id.len()).sum::<usize>();
        size_of::<Self>() + self.trace.len() + ids + self.gap.as_ref().map_or(0, String::len) + self.facts.len()
    }

    /// Adds its facts to `trace`.
    fn add_to(&self, trace: &mut Trace) {
        let mut gap = self.gap.clone();
        if self.spans > 0 {
            match postcard::from_bytes::<Batch>(&self.facts) {
                Ok(batch) => {
                    let facts = batch.all_facts();
                    let shelf = Arc::new(Shelf { batch, source: self.source.clone(), lines_before: 0 });
                    trace.stretches.push(Stretch { shelf, facts });
                }
                Err(_) => gap = Some(damage_at(&self.source, 0)),
            }
        }
        trace.damage = trace.damage.take().or_else(|| gap.map(|reason| Box::new(Gap { tool: None, reason })));
    }
}

impl<'o> Reducer<'o> {
    pub fn new(options: &'o Options) -> Self {
        Self { harvester: Harvester::new(options), extract: Extract::default(), serialised: Vec::new() }
    }

    /// Reads whole documents in any JSON format. `source` stands for them in reports.
    pub fn json(&mut self, source: &str, bytes: &[u8]) -> Reduced {
        self.reduce(source, bytes, |harvester| match simdutf8::basic::from_utf8(bytes) {
            Ok(text) => documents::harvest_text(text, harvester),
            Err(_) => documents::harvest(&mut bytes.to_vec(), harvester),
        })
    }

    /// Reads OTLP export requests for spans or logs.
    pub fn protobuf(&mut self, source: &str, bytes: &[u8]) -> Reduced {
        self.reduce(source, bytes, |harvester| otlp_protobuf::harvest(bytes, harvester))
    }

    /// Reads what a file may hold: either of those, perhaps compressed or in UTF-16.
    pub fn file(&mut self, source: &str, bytes: &[u8]) -> Reduced {
        let mut content = Vec::new();
        let opened = File::in_memory(source.into(), bytes).open(&|_| {});
        let read = opened.and_then(|stream| stream.take(DOCUMENT_BYTES as u64 + 1).read_to_end(&mut content));
        let reduce = if otlp_protobuf::recognises(&content) { Self::protobuf } else { Self::json };
        let mut reduced = reduce(self, source, &content);
        reduced.errors.extend(read.err().map(|error| ReadError::new(source, format!("cannot be read: {error}"))));
        reduced
    }

    fn reduce(&mut self, source: &str, bytes: &[u8], harvest: impl FnOnce(&mut Harvester<'o>) -> Harvest) -> Reduced {
        if self.harvester.source != source {
            self.harvester.source = source.into();
        }
        let Harvest { batch, finds, errors, lines } = if bytes.len() > DOCUMENT_BYTES {
            let message = format!("this input is larger than {} MiB, the limit", DOCUMENT_BYTES >> 20);
            self.harvester.add_damage(bytes, 0);
            Harvest { errors: vec![ReadError::new(source, message)], ..self.harvester.finish(&[]) }
        } else {
            harvest(&mut self.harvester)
        };
        let source = self.harvester.source.clone();
        let mut shares: IndexMap<Text, Share, RandomState> = IndexMap::default();
        let mut transcripts = Vec::new();
        for find in finds {
            match find {
                Find::Spans { trace, facts } => {
                    shares.entry(or_source(trace, &source)).or_default().stretches.push(facts)
                }
                Find::Damage { trace, line } => {
                    let share = shares.entry(or_source(trace, &source)).or_default();
                    // An input with no line break may be any line of its source.
                    share.gap.get_or_insert_with(|| damage_at(&source, if lines == 0 { 0 } else { line }));
                }
                Find::Run(_) | Find::Entry(_) => transcripts.push(find),
            }
        }
        let pieces = shares.into_iter().map(|(trace, share)| self.piece(trace, share, &batch)).collect();
        let Reading { runs, errors, .. } = self.whole_runs(Harvest { finds: transcripts, errors, lines, batch });
        Reduced { pieces, runs, errors }
    }

    fn piece(&mut self, trace: Text, Share { stretches, gap }: Share, batch: &Batch) -> Piece {
        let Self { harvester, extract, serialised } = self;
        extract.clear();
        stretches.into_iter().for_each(|facts| extract.add(batch, facts));
        serialised.clear();
        // If this failed, the facts could not be read back, which is a gap.
        *serialised = postcard::to_extend(&extract.batch, std::mem::take(serialised)).unwrap_or_default();
        Piece {
            trace,
            source: harvester.source.clone(),
            spans: extract.batch.all_facts().len(),
            has_root: extract.has_root(),
            conversations: extract.conversations(),
            remote_parents: Box::default(),
            gap,
            facts: serialised.as_slice().into(),
        }
    }

    fn whole_runs(&self, mut harvest: Harvest) -> Reading {
        let Harvester { source, options, .. } = &self.harvester;
        // Judged by itself, each line of a log would pass for a run in which nothing else happened.
        let entries = harvest.finds.iter().filter(|find| matches!(find, Find::Entry(_))).count();
        if entries == 1 || entries > 1 && harvest.lines == 0 {
            harvest.finds.retain(|find| !matches!(find, Find::Entry(_)));
            let message = "this is one line of a log, which is no run by itself: give the whole log in one piece";
            harvest.errors.push(ReadError::new(source, message));
        }
        if harvest.finds.is_empty() {
            return Reading { errors: harvest.errors, ..Reading::default() };
        }
        let mut reading = Reading::default();
        crate::group::into_runs(&[File::in_memory(source.clone(), &[])], vec![(0, harvest)], options, &mut reading);
        reading
    }
}

/// What joins a trace to others, given all its pieces. Under [`GroupBy::File`], which no piece can tell, nothing does.
pub fn tie<'p>(pieces: impl IntoIterator<Item = &'p Piece>, options: &Options) -> Tie {
    let mut trace = Trace::default();
    pieces.into_iter().for_each(|piece| piece.add_to(&mut trace));
    tie_of(&trace, options)
}

fn tie_of(trace: &Trace, options: &Options) -> Tie {
    if trace.is_idle() {
        Tie::Idle
    } else if options.group_by != GroupBy::Conversation {
        Tie::Alone
    } else if let Some(id) = trace.conversation() {
        Tie::Conversation(id.into())
    } else {
        lone_call(trace).map_or(Tie::Alone, Tie::History)
    }
}

/// Makes runs of pieces that were reduced with `options`, as if their inputs were files. Give all the pieces of each.
///
/// Idle traces are left out with a note, even if there is nothing else. One that looks like an agent's is an error.
pub fn group<'p>(pieces: impl IntoIterator<Item = &'p Piece>, options: &Options) -> Reading {
    let mut sources: IndexSet<&Text, RandomState> = IndexSet::default();
    let mut traces: IndexMap<&Text, (usize, Trace), RandomState> = IndexMap::default();
    for piece in pieces {
        let begin = || (sources.insert_full(&piece.source).0, Trace { id: piece.trace.clone(), ..Trace::default() });
        piece.add_to(&mut traces.entry(&piece.trace).or_insert_with(begin).1);
    }
    let files: Vec<_> = sources.into_iter().map(|name| File::in_memory(name.clone(), &[])).collect();
    // A gap alone makes no run: the error of its document tells of it.
    let with_spans = traces.into_values().filter(|(_, trace)| !trace.stretches.is_empty());
    let found = with_spans.map(|(file, trace)| (file, Unit::Trace(trace))).collect();
    let mut reading = Reading::default();
    crate::group::group(&files, found, Extent::Part, options, &mut reading);
    reading
}
