//! Cuts a stream into blocks of whole documents, without parsing it, so that blocks can be parsed side by side.
//!
//! A closing bracket, a line break and an opening bracket never follow one another inside a JSON document. That finds
//! the joints of JSON Lines and of pretty-printed documents alike.

use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};

use upheld_model::Text;
use upheld_model::limits::DOCUMENT_BYTES;

use crate::Options;
use crate::containers::{otlp_json, otlp_protobuf};
use crate::source::Stream;

/// Small enough to stay in a core's cache from reading to parsing.
const BLOCK_BYTES: usize = 256 << 10;

/// Past this, one document is read at a time, so that a refusal takes the same memory on any number of cores.
const HUGE_BYTES: usize = DOCUMENT_BYTES / 16;

pub(crate) struct Blocks<'a> {
    /// `None` once it has ended.
    stream: Option<Stream<'a>>,
    /// Read, but not yet handed out.
    rest: Vec<u8>,
    /// `None` until the first bytes have been seen.
    is_protobuf: Option<bool>,
}

/// A worker's memory for blocks. It stays initialised, so it is not cleared for each read.
#[derive(Default)]
pub(crate) struct Buffer {
    bytes: Vec<u8>,
    filled: usize,
}

pub(crate) enum Block<'b> {
    Json(&'b mut [u8]),
    Protobuf(&'b [u8]),
    /// A document past the limit was passed over.
    TooLarge {
        lines: usize,
        /// Those that its start names.
        traces: Vec<Text>,
        /// Its end was not found soon, so reading stopped.
        was_last: bool,
    },
}

impl<'a> Blocks<'a> {
    pub(crate) fn new(stream: Stream<'a>, options: &Options) -> Self {
        let is_protobuf = options.format.map(|format| *format == otlp_protobuf::FORMAT);
        Self { stream: Some(stream), rest: Vec::new(), is_protobuf }
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.stream.is_none() && self.rest.is_empty()
    }

    /// The next block. After an error, there is one more with what had been read.
    ///
    /// `huge` is held while a huge document is read.
    pub(crate) fn next<'b>(&mut self, buffer: &'b mut Buffer, huge: &Mutex<()>) -> io::Result<Block<'b>> {
        buffer.start_with(&self.rest);
        self.rest.clear();
        let (mut searched, mut turn) = (0, None);
        let end = loop {
            if turn.is_none() && buffer.filled + BLOCK_BYTES > HUGE_BYTES {
                turn = Some(huge.lock().unwrap_or_else(PoisonError::into_inner));
                // Doubling would ask for twice the limit, with the old copy still held.
                buffer.bytes.reserve_exact((DOCUMENT_BYTES + BLOCK_BYTES).saturating_sub(buffer.bytes.len()));
            }
            if let Err(error) = self.fill(buffer) {
                self.rest = buffer.content().to_vec();
                return Err(error);
            }
            let content = buffer.content();
            let is_protobuf = *self.is_protobuf.get_or_insert_with(|| otlp_protobuf::recognises(content));
            let is_large = content.len() > DOCUMENT_BYTES;
            if self.stream.is_none() && !is_large {
                break content.len();
            }
            let within = content.get(..=DOCUMENT_BYTES).unwrap_or(content);
            match if is_protobuf { otlp_protobuf::last_joint(within) } else { last_joint(within, searched) } {
                Some(joint) => break joint,
                None if is_large => return self.pass_over(buffer),
                None => searched = content.len(),
            }
        };
        self.rest.extend(buffer.content().get(end..).unwrap_or_default());
        let block = buffer.bytes.get_mut(..end).unwrap_or_default();
        Ok(if self.is_protobuf == Some(true) { Block::Protobuf(block) } else { Block::Json(block) })
    }

    /// Looks for the next document, but not for long: a refusal must be quick, even of an endless stream.
    fn pass_over(&mut self, buffer: &mut Buffer) -> io::Result<Block<'static>> {
        let count_lines = |bytes: &[u8]| memchr::memchr_iter(b'\n', bytes).count();
        let mut lines = 0;
        let traces = otlp_json::traces_named_in(buffer.content().get(..BLOCK_BYTES).unwrap_or_default()).collect();
        let blocks = if self.is_protobuf == Some(true) { 0 } else { DOCUMENT_BYTES / BLOCK_BYTES };
        let mut searched = DOCUMENT_BYTES;
        for _ in 0..blocks {
            // The last bytes may be the first half of a joint.
            let (passed, kept) = buffer.content().split_at(searched.saturating_sub(64));
            lines += count_lines(passed);
            *buffer = Buffer { filled: kept.len(), bytes: kept.to_vec() };
            self.fill(buffer)?;
            searched = buffer.filled;
            let joint = joints(buffer.content(), 1).next();
            if let Some(end) = joint.or(self.stream.is_none().then_some(buffer.filled)) {
                let (passed, rest) = buffer.content().split_at(end);
                self.rest = rest.to_vec();
                return Ok(Block::TooLarge { lines: lines + count_lines(passed), traces, was_last: false });
            }
        }
        (self.stream, *buffer) = (None, Buffer::default());
        Ok(Block::TooLarge { lines, traces, was_last: true })
    }

    /// Adds a block's worth of bytes, or all that are left.
    fn fill(&mut self, buffer: &mut Buffer) -> io::Result<()> {
        let goal = buffer.filled + BLOCK_BYTES;
        if buffer.bytes.is_empty() {
            // Zeroed by the system page by page, so a small file pays for no more than it fills.
            buffer.bytes = vec![0; goal];
        } else if buffer.bytes.len() < goal {
            buffer.bytes.resize(goal, 0);
        }
        while let (Some(stream), Some(room @ [_, ..])) = (&mut self.stream, buffer.bytes.get_mut(buffer.filled..goal)) {
            match stream.read(room) {
                Ok(0) => self.stream = None,
                Ok(count) => buffer.filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.stream = None;
                    return Err(error);
                }
            }
        }
        Ok(())
    }
}

impl Buffer {
    fn content(&self) -> &[u8] {
        self.bytes.get(..self.filled).unwrap_or_default()
    }

    fn start_with(&mut self, start: &[u8]) {
        match self.bytes.get_mut(..start.len()) {
            Some(room) => room.copy_from_slice(start),
            None => self.bytes = start.to_vec(),
        }
        self.filled = start.len();
    }
}

fn last_joint(bytes: &[u8], from: usize) -> Option<usize> {
    joints(bytes, from).next_back()
}

/// The places from `from` on where a document certainly starts.
fn joints(bytes: &[u8], from: usize) -> impl DoubleEndedIterator<Item = usize> {
    let follows_closer = |before: &[u8]| matches!(before.trim_ascii_end().last(), Some(b'}' | b']'));
    let (is_long, from) = (from > 0, from.saturating_sub(1));
    // A document of several blocks may have many line breaks and no joint.
    let rest = bytes.get(from..).filter(|rest| !is_long || has_opening_line(rest)).unwrap_or_default();
    let line_starts = memchr::memchr_iter(b'\n', rest).map(move |at| from + at + 1);
    line_starts
        .filter(|start| matches!(bytes.get(*start), Some(b'{' | b'[')))
        .filter(move |start| bytes.get(..*start).is_some_and(follows_closer))
}

fn has_opening_line(bytes: &[u8]) -> bool {
    let bytes = memchr::memchr(b'\n', bytes).and_then(|first| bytes.get(first..)).unwrap_or_default();
    // No early exit, so that the loop is vectorized.
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or_default());
    pairs.fold(false, |any, (end, start)| any | (*end == b'\n') & ((*start == b'{') | (*start == b'[')))
}
