//! Spans that no dialect reads as a step. One that looks like a tool call must not be passed over in silence.

use crate::spans::Span;
use crate::spans::batch::{Activity, Batch};

const KNOWN_KINDS: [&str; 4] =
    ["gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "ai.operationId"];

pub(super) fn read(span: &Span<'_>, batch: &mut Batch) -> Activity {
    let sign = span.attributes.iter().find(|(key, value)| {
        let is_kind = || ["kind", "type", "Kind", "Type"].iter().any(|end| key.ends_with(end));
        let is_tool = || value.written().trim_matches(['"', '\\']).eq_ignore_ascii_case("tool");
        matches!(*key, "tool.name" | "tool_name" | "toolName") || (is_kind() && is_tool())
    });
    match sign {
        Some((key, _)) if !span.is_log => Activity::Stranger(batch.keep(key)),
        _ if KNOWN_KINDS.iter().any(|key| span.attributes.has(key)) => Activity::Bookkeeping,
        _ => Activity::Other,
    }
}
