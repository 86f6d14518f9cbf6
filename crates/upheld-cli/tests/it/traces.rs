//! Small OTLP traces in the GenAI conventions.

use serde_json::{Value, json};

/// A tool, and its arguments as they were recorded.
pub(crate) type Call<'a> = (&'a str, &'a str);

pub(crate) const LOOKUP: Call = ("lookup_order", r#"{"order_id": "A-1"}"#);
pub(crate) const REFUND: Call = ("issue_refund", r#"{"order_id": "A-1", "amount_cents": 500}"#);
pub(crate) const DELETE: Call = ("delete_account", r#"{"customer_id": "C-1"}"#);
pub(crate) const KEYLESS_REFUND: Call = ("issue_refund", r#"{"amount_cents": 500}"#);

pub(crate) fn trace_id(trace: usize) -> String {
    format!("{trace:032x}")
}

pub(crate) fn span(trace: usize, position: usize, name: &str, attributes: &[(&str, &str)]) -> Value {
    let start = 1_790_000_000_000_000_000 + (trace * 1000 + position) as u64 * 1_000_000_000;
    let attributes = attributes.iter().map(|(key, value)| json!({"key": key, "value": {"stringValue": value}}));
    json!({
        "traceId": trace_id(trace), "spanId": format!("{:016x}", position + 1), "name": name,
        "startTimeUnixNano": start.to_string(), "endTimeUnixNano": (start + 100_000_000).to_string(),
        "attributes": attributes.collect::<Vec<_>>(),
    })
}

pub(crate) fn tool_span(trace: usize, position: usize, (tool, args): Call, more: &[(&str, &str)]) -> Value {
    let own =
        [("gen_ai.operation.name", "execute_tool"), ("gen_ai.tool.name", tool), ("gen_ai.tool.call.arguments", args)];
    span(trace, position, &format!("execute_tool {tool}"), &[&own, more].concat())
}

/// One line of JSON Lines.
pub(crate) fn export(spans: &[Value]) -> String {
    format!("{}\n", json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}))
}

pub(crate) fn run(trace: usize, calls: &[Call]) -> String {
    let spans = calls.iter().enumerate().map(|(position, call)| tool_span(trace, position, *call, &[]));
    export(&spans.collect::<Vec<_>>())
}

/// Runs of which every tenth refunds twice.
pub(crate) fn many(runs: usize) -> String {
    (1..=runs).map(|n| run(n, if n % 10 == 0 { &[LOOKUP, REFUND, REFUND] } else { &[LOOKUP, REFUND] })).collect()
}
