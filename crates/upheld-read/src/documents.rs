//! Finds the JSON documents of a block, recognises each, and goes on after a broken one.

use std::borrow::Cow;
use std::cell::Cell;

use upheld_model::json::{self, Cursor, JsonError, JsonErrorKind, Kind, replace_lone_surrogates};

use crate::ReadError;
use crate::containers::{console, jaeger, otlp_json};
use crate::formats::not_read;
use crate::harvest::{Harvest, Harvester};
use crate::members::Members;
use crate::transcripts::{self, Census, Script, Tree};

/// Stands in for a byte that is not UTF-8. JSON allows it nowhere, so only the document that holds it fails.
const NOT_TEXT: u8 = 0;

/// Where a document starts in its block.
pub(crate) struct Place<'a> {
    block: &'a str,
    start: usize,
    /// How many bytes of the document have yielded what is kept even if the rest is broken.
    kept: Cell<usize>,
}

impl Place<'_> {
    /// The line of the value that `cursor` is about to read.
    pub(crate) fn line(&self, cursor: &Cursor<'_>, harvester: &mut Harvester<'_>) -> usize {
        harvester
            .line_at(self.block.as_bytes(), cursor.rest().as_ptr().addr().saturating_sub(self.block.as_ptr().addr()))
    }

    /// An error at an offset of the document.
    fn error(&self, message: String, offset: usize, harvester: &mut Harvester<'_>) -> ReadError {
        let (block, at) = (self.block.as_bytes(), self.start + offset);
        let line_start = block.get(..at).and_then(|before| memchr::memrchr(b'\n', before)).map_or(0, |end| end + 1);
        let line = harvester.line_at(block, line_start);
        ReadError::new(&harvester.source, message).at(
            block.get(line_start..).unwrap_or_default(),
            at - line_start,
            line,
        )
    }
}

pub(crate) fn harvest(bytes: &mut [u8], harvester: &mut Harvester<'_>) -> Harvest {
    match simdutf8::basic::from_utf8(bytes) {
        Ok(text) => harvest_text(text, harvester),
        Err(_) => harvest_text(blank_out_invalid(bytes), harvester),
    }
}

pub(crate) fn harvest_text(text: &str, harvester: &mut Harvester<'_>) -> Harvest {
    let mut block = Cow::Borrowed(text);
    let mut next = 0;
    while let Some(rest) = block.get(next..).map(skip_filler).filter(|rest| !rest.is_empty() && harvester.room > 0) {
        let place = Place { block: &block, start: block.len() - rest.len(), kept: Cell::new(0) };
        let mut cursor = Cursor::new(rest);
        let before = harvester.mark();
        next = match read(&mut cursor, &place, harvester) {
            Ok(()) => place.start + cursor.offset(),
            Err(error) if error.kind == JsonErrorKind::LoneSurrogate && matches!(block, Cow::Borrowed(_)) => {
                harvester.roll_back(before);
                block = Cow::Owned(replace_lone_surrogates(&block));
                next
            }
            Err(error) => report(&place, &error, harvester),
        };
    }
    harvester.finish(block.as_bytes())
}

/// Files that were joined with `cat` have a byte-order mark between documents.
fn skip_filler(text: &str) -> &str {
    text.trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}'])
}

fn blank_out_invalid(bytes: &mut [u8]) -> &str {
    let mut checked = 0;
    while let Some(Err(error)) = bytes.get(checked..).map(str::from_utf8) {
        checked += error.valid_up_to() + 1;
        bytes.get_mut(checked - 1).into_iter().for_each(|byte| *byte = NOT_TEXT);
    }
    str::from_utf8(bytes).unwrap_or_default()
}

fn read(cursor: &mut Cursor<'_>, place: &Place<'_>, harvester: &mut Harvester<'_>) -> Result<(), JsonError> {
    let mut tree = Tree::default();
    match cursor.kind()? {
        Kind::Array => read_array(cursor, place, &mut tree, true, harvester),
        _ => harvester.document(|harvester| read_object(cursor, place, &mut tree, None, harvester)),
    }
}

/// An array holds exports, runs, or the messages or calls of one run.
fn read_array<'a>(
    cursor: &mut Cursor<'a>,
    place: &Place<'_>,
    tree: &mut Tree<'a>,
    may_nest: bool,
    harvester: &mut Harvester<'_>,
) -> Result<(), JsonError> {
    let (start, line) = (cursor.offset(), place.line(cursor, harvester));
    let mut list = Script::new(&harvester.options.needs);
    let (mut is_empty, mut has_failed) = (true, false);
    let mut census = Census::new(cursor);
    cursor.array(|cursor| {
        is_empty = false;
        if !list.is_empty() {
            census.add_item()?;
        }
        let item = cursor.offset();
        if may_nest && list.is_empty() {
            place.kept.set(item);
        }
        let read = harvester.document(|harvester| match cursor.kind()? {
            Kind::Array if may_nest => read_array(cursor, place, tree, false, harvester),
            _ => read_object(cursor, place, tree, Some(&mut list), harvester),
        });
        // An item of the wrong shape costs only itself. One error stands for all of an array's.
        if let Err(error) = read {
            cursor.seek(item);
            let line = place.line(cursor, harvester);
            harvester.add_damage(cursor.raw()?.text().as_bytes(), line);
            if !std::mem::replace(&mut has_failed, true) {
                let at = place.error(error.to_string(), error.offset, harvester);
                harvester.found.errors.push(at);
            }
        }
        Ok(())
    })?;
    if has_failed && !list.is_empty() {
        list.gap("an item of the list could not be read".to_owned());
    }
    transcripts::end_list(list, line, harvester);
    if is_empty { Err(no_trace(start, harvester)) } else { Ok(()) }
}

/// Spans are read as they go by. Other members are outlined, to be recognised once all are known.
fn read_object<'o, 'a>(
    cursor: &mut Cursor<'a>,
    place: &Place<'_>,
    tree: &mut Tree<'a>,
    list: Option<&mut Script<'o, 'a>>,
    harvester: &mut Harvester<'o>,
) -> Result<(), JsonError> {
    let kind = cursor.kind()?;
    let start = cursor.offset();
    if kind != Kind::Object {
        return cursor.skip().and(Err(no_trace(start, harvester)));
    }
    let (line, options) = (place.line(cursor, harvester), harvester.options);
    let mut has_spans = false;
    tree.clear();
    cursor.object(|cursor, key| {
        let read = if options.allows(&otlp_json::FORMAT) && otlp_json::starts_here(&key, cursor) {
            otlp_json::read
        } else if options.allows(&jaeger::FORMAT) && jaeger::starts_here(&key, cursor) {
            jaeger::read
        } else {
            return tree.member(key, cursor);
        };
        has_spans = true;
        read(&key, cursor, place, harvester)
    })?;
    if has_spans {
        return Ok(());
    }
    let object = tree.root(cursor.raw_since(start));
    let read = transcripts::read(object, line, list, harvester).and_then(|is_read| {
        if is_read { tree.check() } else { read_other_spans(&object.into(), line, place, harvester) }
    });
    read.map_err(|error| JsonError { offset: start, ..error })
}

fn read_other_spans(
    members: &Members<'_>,
    line: usize,
    place: &Place<'_>,
    harvester: &mut Harvester<'_>,
) -> Result<(), JsonError> {
    let options = harvester.options;
    if options.allows(&console::FORMAT) && console::recognises(members) {
        console::read(members, line, harvester)
    } else if let Some((key, list)) = jaeger::list_in(members).filter(|_| options.allows(&jaeger::FORMAT)) {
        jaeger::read(key, &mut list.cursor(), place, harvester)
    } else {
        Err(no_trace(0, harvester))
    }
}

fn no_trace(offset: usize, harvester: &Harvester<'_>) -> JsonError {
    let message = format!("this JSON is {}", not_read(harvester.options.format));
    JsonError { kind: JsonErrorKind::Shape(message.into()), offset }
}

/// Records the error of a document, and gives the offset to go on from.
fn report(place: &Place<'_>, error: &JsonError, harvester: &mut Harvester<'_>) -> usize {
    let (bytes, start) = (place.block.as_bytes(), place.start);
    let next = next_document(place.block, start + place.kept.get());
    let document = bytes.get(start..next).unwrap_or_default().trim_ascii_end();

    // A line that was cut short fails at its line break, or somewhere in the next document.
    let message = if error.is_syntax() && !matches!(document.first(), Some(b'{' | b'[')) {
        format!("this is not JSON, and {}", not_read(harvester.options.format))
    } else if error.offset >= document.len() && error.is_syntax() {
        JsonErrorKind::CutShort.to_string()
    } else if document.get(error.offset) == Some(&NOT_TEXT) {
        "this is not UTF-8 text".to_owned()
    } else {
        error.to_string()
    };
    let error = place.error(message, error.offset.min(document.len()), harvester);
    harvester.add_damage(document.get(place.kept.get()..).unwrap_or_default(), error.line.unwrap_or(0));
    harvester.found.errors.push(error);
    next
}

/// The next line that opens a document. The inner lines of a pretty-printed one are indented, and not whole.
fn next_document(block: &str, after: usize) -> usize {
    let rest = block.get(after..).unwrap_or_default();
    let mut starts = memchr::memchr_iter(b'\n', rest.as_bytes()).map(|end| after + end + 1);
    let opens_document = |start: &usize| {
        let line = block.get(*start..).and_then(|rest| rest.lines().next()).unwrap_or_default();
        let is_whole = |text: &str| text.starts_with("{\"") && json::read(text, |cursor| cursor.skip()).is_ok();
        line.trim_start_matches('\u{feff}').starts_with(['{', '[']) || is_whole(skip_filler(line))
    };
    starts.find(opens_document).unwrap_or(block.len())
}
