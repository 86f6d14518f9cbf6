//! OTLP/JSON: an export request for spans or logs. Protobuf's own JSON mapping, and Tempo, spell it a little otherwise.

use std::borrow::Cow;

use lexical_parse_integer::FromLexicalWithOptions;
use lexical_parse_integer::format::STANDARD;
use lexical_parse_integer::options::LARGE_NUMBERS;
use memchr::memmem;
use upheld_model::Text;
use upheld_model::json::{Cursor, JsonError, Kind};

use crate::InputFormat;
use crate::documents::Place;
use crate::field::Field;
use crate::harvest::Harvester;
use crate::spans::{Attributes, Span, SpanEvent, SpanId, trace_id};

pub(crate) const FORMAT: InputFormat = InputFormat { name: "otlp-json", title: "OTLP/JSON" };

const SPAN_ROOTS: [&str; 3] = ["resourceSpans", "resource_spans", "batches"];
const SPAN_SCOPES: [&str; 4] =
    ["scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans"];
const LOG_ROOTS: [&str; 2] = ["resourceLogs", "resource_logs"];
const LOG_SCOPES: [&str; 2] = ["scopeLogs", "scope_logs"];
/// A Collector may write every signal to one file.
const METRIC_ROOTS: [&str; 2] = ["resourceMetrics", "resource_metrics"];
/// The query APIs of Tempo and Jaeger put a request inside another object.
const ENVELOPES: [&str; 2] = ["trace", "result"];

/// Whether the value under `key` is one for [`read`].
pub(crate) fn starts_here(key: &str, cursor: &Cursor<'_>) -> bool {
    let first_key = || cursor.rest().trim_ascii_start().strip_prefix('{')?.trim_ascii_start().strip_prefix('"');
    let holds_request = || first_key().is_some_and(|key| SPAN_ROOTS.iter().any(|root| key.starts_with(root)));
    SPAN_ROOTS.contains(&key)
        || LOG_ROOTS.contains(&key)
        || METRIC_ROOTS.contains(&key)
        || (ENVELOPES.contains(&key) && holds_request())
}

/// Reads the value under `key`.
pub(crate) fn read<'a>(
    key: &str,
    cursor: &mut Cursor<'a>,
    place: &Place<'_>,
    harvester: &mut Harvester<'_>,
) -> Result<(), JsonError> {
    let is_log = LOG_ROOTS.contains(&key);
    let (scopes, records): (&[&str], &[&str]) = match key {
        _ if is_log => (&LOG_SCOPES, &["logRecords", "log_records"]),
        _ if SPAN_ROOTS.contains(&key) => (&SPAN_SCOPES, &["spans"]),
        _ if ENVELOPES.contains(&key) => {
            return cursor.object(|cursor, key| {
                if SPAN_ROOTS.contains(&&*key) { read(&key, cursor, place, harvester) } else { cursor.skip() }
            });
        }
        _ => return cursor.skip(),
    };
    let mut span = Span::default();
    let mut each_record = |cursor: &mut Cursor<'a>| {
        span.clear();
        span.line = place.line(cursor, harvester);
        read_record(cursor, &mut span)?;
        if is_log {
            (span.is_log, span.parent) = (true, std::mem::take(&mut span.id));
        }
        harvester.add_span(&span).map_err(|reason| cursor.unexpected(reason))
    };
    cursor.array(|resource| items_under(resource, scopes, |scope| items_under(scope, records, &mut each_record)))
}

fn items_under<'a>(
    cursor: &mut Cursor<'a>,
    keys: &[&str],
    mut item: impl FnMut(&mut Cursor<'a>) -> Result<(), JsonError>,
) -> Result<(), JsonError> {
    cursor.object(|cursor, key| if keys.contains(&&*key) { cursor.array(&mut item) } else { cursor.skip() })
}

/// A span or a log record.
fn read_record<'a>(cursor: &mut Cursor<'a>, span: &mut Span<'a>) -> Result<(), JsonError> {
    let has_begun = compact_head(*cursor, span).map(|after| *cursor = after).is_some();
    let member = |cursor: &mut Cursor<'a>, key: Cow<'a, str>| match &*key {
        "traceId" | "trace_id" => text(cursor).map(|id| span.trace = id),
        "spanId" | "span_id" => text(cursor).map(|id| span.id = SpanId::parse(&id)),
        "parentSpanId" | "parent_span_id" => text(cursor).map(|id| span.parent = SpanId::parse(&id)),
        "name" | "eventName" | "event_name" => text(cursor).map(|name| span.name = name),
        "startTimeUnixNano" | "start_time_unix_nano" => time(cursor).map(|time| span.start = time),
        "endTimeUnixNano" | "end_time_unix_nano" => time(cursor).map(|time| span.end = time),
        "attributes" => read_attributes(cursor, &mut span.attributes),
        "status" => cursor.object(|cursor, key| {
            let raw = cursor.raw()?;
            if key == "message" {
                span.status_text = raw.string();
            }
            let value = raw.unquoted();
            span.has_failed |= key == "code"
                && ["2", "2.0", "STATUS_CODE_ERROR", "ERROR"].iter().any(|error| value.eq_ignore_ascii_case(error));
            Ok(())
        }),
        "events" => cursor.array(|cursor| read_event(cursor).map(|event| span.events.push(event))),
        "body" => read_value(cursor).map(|body| span.body = body),
        "timeUnixNano" | "time_unix_nano" => {
            time(cursor).map(|time| span.start = if time == 0 { span.start } else { time })
        }
        "observedTimeUnixNano" | "observed_time_unix_nano" if span.start == 0 => {
            time(cursor).map(|time| span.start = time)
        }
        _ => cursor.skip(),
    };
    if has_begun { cursor.rest_of_object(member) } else { cursor.object(member) }
}

/// A short cut for the members that exporters write first, as far as they come in the usual order.
#[inline]
fn compact_head<'a>(mut cursor: Cursor<'a>, span: &mut Span<'a>) -> Option<Cursor<'a>> {
    span.trace = cursor.plain_string_after(r#"{"traceId":""#)?.into();
    span.id = cursor.plain_string_after(r#","spanId":""#).map(SpanId::parse).unwrap_or_default();
    span.parent = cursor.plain_string_after(r#","parentSpanId":""#).map(SpanId::parse).unwrap_or_default();
    span.name = cursor.plain_string_after(r#","name":""#).unwrap_or_default().into();
    if let Some([b'0'..=b'9', b',', ..]) = cursor.rest().as_bytes().strip_prefix(br#","kind":"#) {
        cursor.seek(cursor.offset() + r#","kind":0"#.len());
    }
    span.start = compact_time(&mut cursor, r#","startTimeUnixNano":""#);
    span.end = compact_time(&mut cursor, r#","endTimeUnixNano":""#);
    Some(cursor)
}

#[inline(always)]
fn compact_time(cursor: &mut Cursor<'_>, opening: &str) -> i64 {
    let mut ahead = *cursor;
    let digits = ahead.plain_string_after(opening).map(str::as_bytes);
    let nanos = digits.and_then(|digits| u64::from_lexical_with_options::<STANDARD>(digits, &LARGE_NUMBERS).ok());
    nanos.and_then(|nanos| nanos.try_into().ok()).inspect(|_| *cursor = ahead).unwrap_or(0)
}

fn read_event<'a>(cursor: &mut Cursor<'a>) -> Result<SpanEvent<'a>, JsonError> {
    let mut event = SpanEvent { name: "".into(), attributes: Attributes::default() };
    cursor.object(|cursor, key| match &*key {
        "name" => text(cursor).map(|name| event.name = name),
        "attributes" => read_attributes(cursor, &mut event.attributes),
        _ => cursor.skip(),
    })?;
    Ok(event)
}

fn read_attributes<'a>(cursor: &mut Cursor<'a>, attributes: &mut Attributes<'a>) -> Result<(), JsonError> {
    cursor.array(|cursor| {
        let mut ahead = *cursor;
        if let Some((key, value)) = compact_attribute(&mut ahead) {
            attributes.push(key, value);
            *cursor = ahead;
            return Ok(());
        }
        let (mut key, mut value) = (Cow::Borrowed(""), None);
        cursor.object(|cursor, part| match &*part {
            "key" => cursor.string().map(|text| key = text),
            "value" => read_value(cursor).map(|field| value = field),
            _ => cursor.skip(),
        })?;
        if let Some(value) = value {
            attributes.push(key, value);
        }
        Ok(())
    })
}

/// Most of an export's keys are those of its attributes, so the way that exporters write one has a short cut.
#[inline(always)]
fn compact_attribute<'a>(cursor: &mut Cursor<'a>) -> Option<(Cow<'a, str>, Field<'a>)> {
    let key = cursor.plain_string_after(r#"{"key":""#)?;
    let value = if cursor.eat(r#","value":{"stringValue":"#) {
        Field::Json(cursor.usual_string()?)
    } else if cursor.eat(r#","value":{"intValue":"#) {
        Field::Number(cursor.plain_string_after("\"").or_else(|| cursor.digits())?)
    } else {
        return None;
    };
    cursor.eat("}}").then_some((key.into(), value))
}

/// An empty `AnyValue` is no value.
fn read_value<'a>(cursor: &mut Cursor<'a>) -> Result<Option<Field<'a>>, JsonError> {
    let start = cursor.offset();
    let (mut string, mut has_other) = (None, false);
    cursor.object(|cursor, kind| {
        let raw = cursor.raw()?;
        match &*kind {
            _ if raw.text() == "null" => {}
            "stringValue" | "string_value" => string = Some(Field::Json(raw)),
            _ => has_other = true,
        }
        Ok(())
    })?;
    Ok(string.or_else(|| has_other.then(|| Field::Any(cursor.raw_since(start)))))
}

#[inline]
pub(super) fn text<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, str>, JsonError> {
    if cursor.kind()? == Kind::Null { cursor.skip().map(|()| "".into()) } else { cursor.string() }
}

/// OTLP writes an unknown time as 0.
fn time(cursor: &mut Cursor<'_>) -> Result<i64, JsonError> {
    let digits = cursor.raw()?.unquoted();
    let nanos = if matches!(digits, "null" | "") { Some(0) } else { Field::Number(digits).count() };
    let nanos = nanos.and_then(|nanos| nanos.try_into().ok());
    nanos.ok_or_else(|| cursor.unexpected("a span's time is not a count of nanoseconds since 1970"))
}

/// The traces that text which cannot be parsed seems to hold spans of.
pub(crate) fn traces_named_in(broken: &[u8]) -> impl Iterator<Item = Text> {
    let after_key = ["\"traceId\"", "\"trace_id\"", "\"traceID\""]
        .into_iter()
        .flat_map(|key| memmem::find_iter(broken, key).filter_map(move |at| broken.get(at + key.len()..)));
    let ids = after_key.filter_map(|rest| str::from_utf8(rest.split(|byte| *byte == b'"').nth(1)?).ok());
    ids.map(trace_id).collect::<indexmap::IndexSet<_>>().into_iter()
}
