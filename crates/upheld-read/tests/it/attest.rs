//! Attest's trace JSON.

use serde_json::{Value, json};
use upheld_model::{Outcome, Payload, Run};

use crate::support::{read, timeline};

fn call(name: &str) -> Value {
    json!({"type": "tool_call", "name": name, "args": {}})
}

fn run(version: u8, steps: Value) -> Run {
    read(json!({"schema_version": version, "trace_id": "t-1", "steps": steps}).to_string()).only_run()
}

#[test]
fn only_version_2_can_tell_a_success() {
    let failed = json!({"type": "tool_call", "name": "b", "error": {"message": "timed out"}});
    let outcomes = |run: Run| run.calls().iter().map(|call| call.outcome).collect::<Vec<_>>();
    assert_eq!(outcomes(run(1, json!([call("a")]))), [Outcome::Returned]);
    assert_eq!(outcomes(run(2, json!([call("a"), failed]))), [Outcome::Succeeded, Outcome::Failed]);
}

#[test]
fn calls_in_a_sub_trace_belong_to_the_run() {
    let inner = json!({"trace_id": "t-2", "agent_id": "clerk", "steps": [call("b")]});
    for version in [1, 2] {
        let run = run(version, json!([call("a"), {"type": "agent_call", "name": "x", "sub_trace": inner}, call("c")]));
        assert_eq!(timeline(&run), "+a -a +b -b +c -c");
        assert_eq!((run.id.as_str(), run.calls()[1].agent.as_deref()), ("t-1", Some("clerk")));
    }
}

#[test]
fn a_model_call_that_asks_for_tools_opens_a_turn() {
    let asks = json!({"type": "llm_call", "name": "m", "result": {"finish_reasons": ["tool_calls"]}});
    let run = run(2, json!([asks, call("a"), call("b"), asks]));
    assert_eq!((timeline(&run).as_str(), run.gaps.len()), ("+a +b -a -b", 1));
}

#[test]
fn usage_and_output_are_read() {
    let trace = json!({"trace_id": "t", "steps": [], "metadata": {"total_tokens": 30, "cost_usd": 0.01},
                       "output": {"message": "done", "structured": {"id": 1}}});
    let run = read(trace.to_string()).only_run();
    assert_eq!((run.usage.total_tokens, run.usage.cost_usd), (Some(30), "0.01".parse().ok()));
    assert_eq!(run.output, Payload::from_text(r#"{"id": 1}"#));
}

#[test]
fn what_could_hide_a_call_is_refused() {
    let cases = [
        (r#"{"schema_version": 3, "steps": []}"#, "`schema_version` is 3"),
        (r#"{"trace_id": "t", "steps": [{"type": "tool", "name": "a"}]}"#, "unknown type `tool`"),
        (r#"{"trace_id": "t", "steps": [{"type": "tool_call"}]}"#, "no `name`"),
        (r#"{"trace_id": "t", "steps": [], "steps": []}"#, "duplicate key `steps`"),
    ];
    for (trace, cause) in cases {
        let found = read(trace);
        assert!(found.runs.is_empty() && found.errors[0].message.contains(cause), "{found:?}");
    }
}

#[test]
fn a_sub_trace_or_version_that_cannot_be_trusted_is_an_error() {
    let step = |rest: &str| format!(r#"{{"trace_id": "t", "steps": [{{"type": "agent_call", "name": "a", {rest}}}]}}"#);
    let cases = [
        (step(r#""sub_trace": {}"#), "no `steps`"),
        (step(r#""sub_trace": "x""#), "in step 0, `sub_trace` is no object"),
        (step(r#""sub_trace": {"steps": []}, "sub_trace": {"steps": []}"#), "duplicate key `sub_trace`"),
        (r#"{"schema_version": "two", "steps": []}"#.to_owned(), "`schema_version` is two"),
    ];
    for (trace, cause) in cases {
        assert!(read(trace).errors[0].message.contains(cause), "{cause}");
    }
}
