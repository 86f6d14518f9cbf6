//! OTLP protobuf: export requests for spans or logs, joined end to end, or each after its length in four bytes as the
//! Collector's file exporter writes them.

mod messages;

use memchr::memmem;
use prost::Message;
use prost::bytes::Bytes;

pub(crate) use self::messages::Content;
use self::messages::{AnyValue, KeyValue, LogRecord, Request};
use crate::field::Field;
use crate::harvest::{Harvest, Harvester};
use crate::spans::{Attributes, Span, SpanEvent, SpanId};
use crate::{InputFormat, ReadError};

pub(crate) const FORMAT: InputFormat = InputFormat { name: "otlp-protobuf", title: "OTLP protobuf" };

/// The tags of fields 1 and 2, when they hold a message or bytes.
const FIRST_FIELD: u8 = 0x0A;
const SECOND_FIELD: u8 = 0x12;
const STATUS_CODE_ERROR: i32 = 2;
const LENGTH_BYTES: usize = 4;

/// A request starts with the same byte as a blank line, but then holds one that no JSON can.
pub(crate) fn recognises(head: &[u8]) -> bool {
    let starts_request = |at| head.get(at) == Some(&FIRST_FIELD);
    let has_length = head.first().is_some_and(|high| *high < b'\t') && starts_request(LENGTH_BYTES);
    (starts_request(0) || has_length) && memchr::memchr(SECOND_FIELD, head).is_some()
}

/// Where the request in the frame at the start of `bytes` lies, as far as its header tells. Without a length before
/// it, a frame is one resource, which is a request in itself.
fn frame(bytes: &[u8]) -> Option<std::ops::Range<usize>> {
    if let Some(mut rest) = bytes.strip_prefix(&[FIRST_FIELD]) {
        let length = prost::decode_length_delimiter(&mut rest).ok()?;
        return Some(0..(bytes.len() - rest.len()).saturating_add(length));
    }
    let length = u32::from_be_bytes(*bytes.first_chunk()?);
    Some(LENGTH_BYTES..LENGTH_BYTES.saturating_add(length as usize))
}

/// The end of the last whole frame.
pub(crate) fn last_joint(bytes: &[u8]) -> Option<usize> {
    let next = |start: &usize| start.checked_add(frame(bytes.get(*start..)?)?.end).filter(|end| *end <= bytes.len());
    std::iter::successors(next(&0), next).last()
}

pub(crate) fn harvest(mut block: &[u8], harvester: &mut Harvester<'_>) -> Harvest {
    while !block.is_empty() && harvester.room > 0 {
        let request = frame(block).and_then(|frame| Some((block.get(frame.clone())?, block.get(frame.end..)?)));
        let (request, rest, read) = match request {
            Some((request, rest)) => (request, rest, harvester.document(|harvester| read(request, harvester))),
            None => (block, [].as_slice(), Err("it is cut short".to_owned())),
        };
        if let Err(cause) = read {
            harvester.found.errors.push(ReadError::new(&harvester.source, format!("invalid {FORMAT}: {cause}")));
            harvester.add_damaged(traces_named_in(request), 0);
        }
        block = rest;
    }
    harvester.finish(&[])
}

fn read(request: &[u8], harvester: &mut Harvester<'_>) -> Result<(), String> {
    let request = Request::decode(Bytes::copy_from_slice(request)).map_err(|error| error.to_string())?;
    let (mut span, mut trace) = (messages::Span::default(), SpeltId::default());
    let scopes = request.resources.iter().flat_map(|resource| &resource.scopes);
    for record in scopes.flat_map(|scope| &scope.records) {
        span.clear();
        match span.merge(&**record) {
            Ok(()) if !span.trace_id.is_empty() => {
                harvester.add_span(&view_of_span(&span, trace.spell(&span.trace_id)))?
            }
            // Field 1 is a span's trace id, and a log record's time.
            Err(error) if record.first() == Some(&FIRST_FIELD) => return Err(error.to_string()),
            _ => harvester.add_span(&view_of_log(&LogRecord::decode(&**record).map_err(|error| error.to_string())?))?,
        }
    }
    Ok(())
}

/// Neighbouring spans mostly share a trace, whose id is then spelt once.
#[derive(Default)]
struct SpeltId(Vec<u8>, String);

impl SpeltId {
    fn spell(&mut self, id: &[u8]) -> &str {
        if self.0 != id {
            *self = Self(id.to_vec(), hex::encode(id));
        }
        &self.1
    }
}

fn view_of_span<'a>(span: &'a messages::Span, trace: &'a str) -> Span<'a> {
    let events = span.events.iter();
    Span {
        trace: trace.into(),
        id: SpanId::from_bytes(&span.span_id),
        parent: SpanId::from_bytes(&span.parent_span_id),
        name: span.name.as_str().into(),
        start: span.start.max(0),
        end: span.end.max(0),
        has_failed: span.status.as_ref().is_some_and(|status| status.code == STATUS_CODE_ERROR),
        status_text: span.status.as_ref().map(|status| String::from_utf8_lossy(&status.message)),
        attributes: attributes(&span.attributes),
        events: events
            .map(|own| SpanEvent { name: own.name.as_str().into(), attributes: attributes(&own.attributes) })
            .collect(),
        ..Span::default()
    }
}

fn view_of_log(record: &LogRecord) -> Span<'_> {
    Span {
        is_log: true,
        trace: hex::encode(&record.trace_id).into(),
        parent: SpanId::from_bytes(&record.span_id),
        name: record.event_name.as_str().into(),
        start: if record.time > 0 { record.time } else { record.observed_time.max(0) },
        attributes: attributes(&record.attributes),
        body: field(&record.body),
        ..Span::default()
    }
}

fn attributes(list: &[KeyValue]) -> Attributes<'_> {
    let mut attributes = Attributes::with_capacity(list.len());
    for (key, value) in list.iter().filter_map(|entry| Some((&entry.key, field(&entry.value)?))) {
        attributes.push(key.into(), value);
    }
    attributes
}

fn field(value: &Option<AnyValue>) -> Option<Field<'_>> {
    value.as_ref()?.content.as_ref().map(Field::Protobuf)
}

/// A span starts with sixteen bytes of trace id, and then eight of its own.
fn traces_named_in(broken: &[u8]) -> impl Iterator<Item = upheld_model::Text> {
    let after_tag =
        memmem::find_iter(broken, &[FIRST_FIELD, 16]).filter_map(|at| broken.get(at + 2..)?.split_at_checked(16));
    let ids = after_tag.filter(|(_, rest)| rest.starts_with(&[SECOND_FIELD, 8])).map(|(id, _)| id);
    ids.collect::<indexmap::IndexSet<_>>().into_iter().map(|id| hex::encode(id).into())
}
