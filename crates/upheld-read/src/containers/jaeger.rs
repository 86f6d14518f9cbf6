//! The JSON of Jaeger's query API, and of its "Download JSON" button.

use std::borrow::Cow;

use upheld_model::Nanos;
use upheld_model::json::{Cursor, JsonError, Kind, Raw};

use super::otlp_json::text;
use crate::InputFormat;
use crate::documents::Place;
use crate::field::Field;
use crate::harvest::Harvester;
use crate::members::Members;
use crate::spans::{Attributes, Span, SpanEvent, SpanId};

pub(crate) const FORMAT: InputFormat = InputFormat { name: "jaeger", title: "Jaeger JSON" };

/// Whether the value under `key` is a list of traces or of spans. Jaeger writes `traceID` first in both.
pub(crate) fn starts_here<'a>(key: &str, cursor: &Cursor<'a>) -> bool {
    let after = |rest: &'a str, token: &&str| rest.trim_ascii_start().strip_prefix(token);
    matches!(key, "data" | "spans") && ["[", "{", "\"traceID\""].iter().try_fold(cursor.rest(), after).is_some()
}

/// The list in an object whose keys were put in another order.
pub(crate) fn list_in<'a>(object: &Members<'a>) -> Option<(&'static str, Raw<'a>)> {
    ["data", "spans"].into_iter().find_map(|key| {
        let list = object.get(key).filter(|list| list.kind() == Kind::Array)?;
        (list.text().contains("\"traceID\"") && list.text().contains("\"operationName\"")).then_some((key, list))
    })
}

/// Reads the list under `key`.
pub(crate) fn read<'a>(
    key: &str,
    cursor: &mut Cursor<'a>,
    place: &Place<'_>,
    harvester: &mut Harvester<'_>,
) -> Result<(), JsonError> {
    if key == "data" {
        return cursor.array(|trace| {
            trace
                .object(|cursor, key| if key == "spans" { read(&key, cursor, place, harvester) } else { cursor.skip() })
        });
    }
    let mut span = Span::default();
    cursor.array(|cursor| {
        span.clear();
        span.line = place.line(cursor, harvester);
        read_span(cursor, &mut span)?;
        harvester.add_span(&span).map_err(|reason| cursor.unexpected(reason))
    })
}

fn read_span<'a>(cursor: &mut Cursor<'a>, span: &mut Span<'a>) -> Result<(), JsonError> {
    let mut duration = 0;
    cursor.object(|cursor, key| match &*key {
        "traceID" => text(cursor).map(|id| span.trace = id),
        "spanID" => text(cursor).map(|id| span.id = SpanId::parse(&id)),
        "operationName" => text(cursor).map(|name| span.name = name),
        "startTime" => nanos(cursor).map(|time| span.start = time),
        "duration" => nanos(cursor).map(|length| duration = length),
        "tags" => read_tags(cursor, &mut span.attributes),
        "references" => cursor.array(|cursor| {
            let reference = Members::read(cursor)?;
            // An OpenTelemetry link becomes a `FOLLOWS_FROM`.
            if !span.parent.is_given() && reference.text("refType").is_some_and(|kind| kind == "CHILD_OF") {
                span.parent = SpanId::parse(&reference.text("spanID").unwrap_or_default());
            }
            Ok(())
        }),
        "logs" => cursor.array(|log| {
            let mut attributes = Attributes::default();
            log.object(|cursor, key| if key == "fields" { read_tags(cursor, &mut attributes) } else { cursor.skip() })?;
            span.events.push(SpanEvent { name: attributes.text("event").unwrap_or_default(), attributes });
            Ok(())
        }),
        _ => cursor.skip(),
    })?;
    span.end = span.start.saturating_add(duration);
    let tag_is = |key, word| span.attributes.get(key).is_some_and(|value| value.written() == word);
    span.has_failed = tag_is("error", "true") || tag_is("otel.status_code", "ERROR");
    Ok(())
}

fn read_tags<'a>(cursor: &mut Cursor<'a>, attributes: &mut Attributes<'a>) -> Result<(), JsonError> {
    cursor.array(|cursor| {
        let (mut key, mut value) = (Cow::Borrowed(""), None);
        cursor.object(|cursor, part| match &*part {
            "key" => cursor.string().map(|text| key = text),
            "value" => cursor.raw().map(|raw| value = Some(raw)),
            _ => cursor.skip(),
        })?;
        if let Some(value) = value.filter(|value| value.text() != "null") {
            attributes.push(key, Field::Json(value));
        }
        Ok(())
    })
}

fn nanos(cursor: &mut Cursor<'_>) -> Result<Nanos, JsonError> {
    let micros = Field::Json(cursor.raw()?).count().and_then(|micros| Nanos::try_from(micros).ok());
    let nanos = micros.and_then(|micros| micros.checked_mul(1_000));
    nanos.ok_or_else(|| cursor.unexpected("a span's time is not a count of microseconds"))
}
