//! What OpenTelemetry's Python console exporters print: one object for each span or log record.

use upheld_model::json::{JsonError, JsonErrorKind, Kind, Raw};

use crate::InputFormat;
use crate::field::Field;
use crate::harvest::Harvester;
use crate::members::Members;
use crate::spans::{Attributes, Span, SpanEvent, SpanId};

pub(crate) const FORMAT: InputFormat = InputFormat { name: "console", title: "OpenTelemetry's Python console output" };

pub(crate) fn recognises(object: &Members<'_>) -> bool {
    let is_span = object.get("start_time").is_some() && object.object("context").get("span_id").is_some();
    is_span || is_log(object)
}

fn is_log(object: &Members<'_>) -> bool {
    object.get("observed_timestamp").is_some() && object.get("resource").is_some()
}

pub(crate) fn read(object: &Members<'_>, line: usize, harvester: &mut Harvester<'_>) -> Result<(), JsonError> {
    let id = |object: &Members<'_>, key| SpanId::parse(&object.text(key).unwrap_or_default());
    let mut span = Span { line, attributes: attributes(object.only("attributes")?)?, ..Span::default() };
    if is_log(object) {
        span.is_log = true;
        span.trace = object.text("trace_id").unwrap_or_default();
        span.parent = id(object, "span_id");
        span.name = object.text("event_name").unwrap_or_default();
        span.start = object.time("timestamp").or_else(|| object.time("observed_timestamp")).unwrap_or(0);
        span.body = object.get("body").map(Field::Json);
    } else {
        let context = object.object("context");
        span.trace = context.text("trace_id").unwrap_or_default();
        (span.id, span.parent) = (id(&context, "span_id"), id(object, "parent_id"));
        span.name = object.text("name").unwrap_or_default();
        [span.start, span.end] = ["start_time", "end_time"].map(|key| object.time(key).unwrap_or(0));
        span.has_failed = object.object("status").text("status_code").is_some_and(|code| code == "ERROR");
        span.status_text = object.object("status").text("description");
        if let Some(events) = object.get("events") {
            events.cursor().array(|cursor| {
                let event = Members::read(cursor)?;
                let name = event.text("name").unwrap_or_default();
                attributes(event.get("attributes")).map(|attributes| span.events.push(SpanEvent { name, attributes }))
            })?;
        }
    }
    harvester.add_span(&span).map_err(|reason| JsonError { kind: JsonErrorKind::Shape(reason.into()), offset: 0 })
}

fn attributes(map: Option<Raw<'_>>) -> Result<Attributes<'_>, JsonError> {
    let mut attributes = Attributes::default();
    let Some(map) = map else { return Ok(attributes) };
    map.cursor().object(|cursor, key| {
        if cursor.kind()? == Kind::Null {
            cursor.skip()
        } else {
            cursor.raw().map(|raw| attributes.push(key, Field::Json(raw)))
        }
    })?;
    Ok(attributes)
}
