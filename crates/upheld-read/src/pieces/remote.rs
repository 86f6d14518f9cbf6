//! Finds the parents that lie in another service, whose spans may never be sent here.
//!
//! Only a receiver asks, so this is a pass of its own that the reading of files does not pay for.

use memchr::memmem;
use prost::Message;
use upheld_model::Text;
use upheld_model::json::{Cursor, JsonError};

use super::wire::{WAY_TO_SPANS, each_below};
use crate::spans::{SpanId, trace_id};

/// `SpanFlags`: whether the exporter knows if the parent is remote, and whether it is.
const HAS_IS_REMOTE: u32 = 0x100;
const IS_REMOTE: u32 = 0x200;
/// `SpanKind`: they answer another process, which is all that an exporter without those flags tells.
const SERVER: i32 = 2;
const CONSUMER: i32 = 5;

/// Each with its trace.
pub(super) type Parents = Vec<(Text, SpanId)>;

#[derive(Message)]
struct Span {
    #[prost(bytes = "vec", tag = "1")]
    trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    parent_span_id: Vec<u8>,
    #[prost(int32, tag = "6")]
    kind: i32,
    #[prost(fixed32, tag = "16")]
    flags: u32,
}

fn is_remote(flags: u32, kind: i32) -> bool {
    flags & IS_REMOTE != 0 || (flags & HAS_IS_REMOTE == 0 && [SERVER, CONSUMER].contains(&kind))
}

/// Faults are left for the main pass to report.
pub(super) fn in_protobuf(request: &[u8]) -> Parents {
    let (mut parents, mut span) = (Parents::new(), Span::default());
    each_below(request, &WAY_TO_SPANS, &mut |record| {
        span.clear();
        if span.merge(record).is_ok() && is_remote(span.flags, span.kind) {
            parents.push((hex::encode(&span.trace_id).into(), SpanId::from_bytes(&span.parent_span_id)));
        }
    });
    parents
}

pub(super) fn in_json(request: &[u8]) -> Parents {
    // Searching is far quicker than parsing, and most requests have no such span.
    let values = |key: &'static str| {
        memmem::find_iter(request, key).filter_map(move |at| {
            let value = request.get(at + key.len()..)?.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
            let value = value.strip_prefix(b"\"").unwrap_or(value);
            str::from_utf8(value.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_').next()?).ok()
        })
    };
    let mut parents = Parents::new();
    if (values("\"flags\"").any(|text| is_remote(flags(text), 0))
        || values("\"kind\"").any(|text| is_remote(0, kind(text))))
        && let Ok(text) = simdutf8::basic::from_utf8(request)
    {
        let _ = below(&mut Cursor::new(text.trim_start_matches('\u{feff}')), WAY_TO_SPANS.len(), &mut parents);
    }
    parents
}

fn below(cursor: &mut Cursor<'_>, levels: usize, parents: &mut Parents) -> Result<(), JsonError> {
    let (mut trace, mut parent, mut own_flags, mut own_kind) = ("", "", 0, 0);
    cursor.object(|cursor, key| {
        // However it is spelled, the list at each level has a name that ends with `spans`.
        if levels > 0 && key.ends_with("pans") {
            return cursor.array(|item| below(item, levels - 1, parents));
        }
        let value = cursor.raw()?.unquoted();
        match &*key {
            "traceId" | "trace_id" => trace = value,
            "parentSpanId" | "parent_span_id" => parent = value,
            "flags" => own_flags = flags(value),
            "kind" => own_kind = kind(value),
            _ => {}
        }
        Ok(())
    })?;
    parents.extend(is_remote(own_flags, own_kind).then(|| (trace_id(trace), SpanId::parse(parent))));
    Ok(())
}

fn flags(text: &str) -> u32 {
    text.parse().unwrap_or_default()
}

fn kind(text: &str) -> i32 {
    match text {
        "SPAN_KIND_SERVER" => SERVER,
        "SPAN_KIND_CONSUMER" => CONSUMER,
        _ => text.parse().unwrap_or_default(),
    }
}
