//! Prerequisites on spans, where only the clock tells whether a call had returned.

use serde_json::Value;

use crate::program::check_stdin;
use crate::traces::{Call, LOOKUP, REFUND, export, tool_span};

const LOOKED_UP: &str = r#"tool_requires("issue_refund", prior="lookup_order", per="order_id")"#;

/// A call that succeeded, between two times in microseconds.
fn timed(position: usize, call: Call, times: [u64; 2]) -> Value {
    let mut span = tool_span(1, position, call, &[("gen_ai.tool.call.result", "ok")]);
    for (field, time) in ["startTimeUnixNano", "endTimeUnixNano"].into_iter().zip(times) {
        span[field] = (1_790_000_000_000_000_000 + time * 1_000).to_string().into();
    }
    span
}

#[test]
fn an_overlap_is_forgiven_only_if_rounded_start_times_explain_it() {
    let check = |lookup, refund| check_stdin(LOOKED_UP, export(&[timed(0, LOOKUP, lookup), timed(1, REFUND, refund)]));
    check([1_000, 5_400], [5_000, 9_300]).exits(0);
    check([1_000, 7_400], [5_000, 9_300]).exits(1).prints("the last one (call 0) had not yet returned");
    check([1_001, 5_400], [5_001, 9_300]).exits(1).prints("the last one (call 0) had not yet returned");
}
