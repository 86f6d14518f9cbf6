//! Conventions and traps that the recorded frameworks do not show.

use serde_json::{Value, json};
use upheld_model::{Outcome, Payload, Run};

use crate::support::{Span, chat, line, read, run_of, span, timeline, tool};

fn plain(id: usize, times: (u64, u64), attributes: &[(&str, &str)]) -> Span {
    let bare = span(id, times, "work").set("attributes", json!([]));
    attributes.iter().fold(bare, |span, (key, value)| span.with(key, value))
}

fn calls(run: &Run) -> Vec<String> {
    let args = |args: &Payload| args.value().map(ToString::to_string).unwrap_or_default();
    run.calls().iter().map(|call| format!("{}({}) {}", call.tool, args(&call.args), call.outcome.name())).collect()
}

fn asks(id: &str, name: &str) -> Value {
    json!({"role": "assistant", "parts": [{"type": "tool_call", "id": id, "name": name, "arguments": {}}]})
}

fn hears(id: &str, response: Value) -> Value {
    json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": response}]})
}

fn exchange(id: usize, input: &[Value], output: &[Value]) -> Span {
    span(id, (2 * id as u64, 2 * id as u64 + 1), "chat")
        .with("gen_ai.input.messages", &json!(input).to_string())
        .with("gen_ai.output.messages", &json!(output).to_string())
}

#[test]
fn older_openllmetry_keys_give_calls_results_and_tokens() {
    let usage =
        [("llm.request.type", "chat"), ("gen_ai.usage.prompt_tokens", "5"), ("gen_ai.usage.completion_tokens", "1")];
    let asked = [
        ("gen_ai.completion.0.tool_calls.10.name", "b"),
        ("gen_ai.completion.0.tool_calls.2.name", "a"),
        ("gen_ai.completion.0.tool_calls.2.id", "c"),
        ("gen_ai.completion.0.tool_calls.2.arguments", r#"{"n": 1}"#),
    ];
    let told =
        [("gen_ai.prompt.0.role", "tool"), ("gen_ai.prompt.0.tool_call_id", "c"), ("gen_ai.prompt.0.content", "ok")];
    let run = run_of(&[plain(1, (0, 1), &[&usage[..], &asked].concat()), plain(2, (2, 3), &[usage, told].concat())]);
    assert_eq!(calls(&run), [r#"a({"n":1}) returned"#, "b() pending"]);
    assert_eq!((timeline(&run).as_str(), run.usage.total_tokens), ("+a +b -a -b", Some(12)));
}

#[test]
fn vercel_4_spells_requests_and_tokens_otherwise() {
    let requests = r#"[{"toolCallType":"function","toolCallId":"c","toolName":"a","args":"{\"n\":1}"}]"#;
    let own = [
        ("ai.operationId", "ai.generateText.doGenerate"),
        ("ai.usage.promptTokens", "5"),
        ("ai.response.toolCalls", requests),
    ];
    let run = run_of(&[plain(1, (0, 1), &own)]);
    assert_eq!((calls(&run), run.usage.input_tokens), (vec![r#"a({"n":1}) pending"#.to_owned()], Some(5)));
}

#[test]
fn calls_from_before_the_trace_count_once_even_under_one_id() {
    let history = [asks("c", "a"), hears("c", json!({"isError": true})), asks("c", "a"), hears("c", json!("ok"))];
    let run = run_of(&[exchange(1, &history[..2], &history[2..3]), exchange(2, &history, &[])]);
    assert_eq!(calls(&run), ["a({}) failed", "a({}) returned"]);
    assert_eq!(timeline(&run), "+a -a +a -a");
}

#[test]
fn ids_that_a_client_adds_double_nothing() {
    let run = run_of(&[exchange(1, &[], &[asks("", "a")]), exchange(2, &[asks("x", "a"), hears("x", json!(1))], &[])]);
    assert_eq!(calls(&run), ["a({}) returned"]);
}

#[test]
fn lone_model_calls_join_only_the_history_that_they_continue() {
    let user = |text| json!({"role": "user", "content": text});
    let opening = |id, text| exchange(id, &[user(text)], &[asks("c", "a")]).in_trace(id);
    let sequel = exchange(3, &[user("one"), asks("c", "a"), hears("c", json!(1))], &[asks("d", "b")]).in_trace(3);
    assert_eq!(read(line(&[opening(1, "one"), opening(2, "two"), sequel])).tools(), ["a b", "a"]);
}

#[test]
fn a_real_tool_named_like_a_handoff_stays() {
    let kind = ("openinference.span.kind", "TOOL");
    let run = run_of(&[
        chat(1, (0, 1), &["transfer_to_account", "transfer_to_human_agents", "transfer_to_billing_desk"]),
        plain(2, (2, 3), &[kind, ("tool.name", "transfer_to_human_agents")]),
        plain(3, (4, 5), &[kind]).set("name", json!("handoff to Billing Desk")),
    ]);
    assert_eq!(calls(&run), ["transfer_to_human_agents() succeeded"]);
    assert_eq!(run.gaps.iter().map(|gap| gap.tool.as_deref()).collect::<Vec<_>>(), [Some("transfer_to_account")]);
}

#[test]
fn two_records_of_a_call_merge_but_retries_and_recursion_do_not() {
    let other = |id, times| plain(id, times, &[("openinference.span.kind", "TOOL"), ("tool.name", "a")]);
    let outer = || tool(1, (0, 9), "a").args("[1]");
    let count = |spans: &[Span]| calls(&run_of(spans)).iter().filter(|call| call.starts_with("a([")).count();
    assert_eq!(calls(&run_of(&[outer(), other(2, (1, 2)).under(1)])), ["a([1]) succeeded"]);
    assert_eq!(calls(&run_of(&[outer(), other(2, (1, 2))])), ["a([1]) succeeded"]);
    assert_eq!(count(&[outer(), other(2, (1, 2)).under(1), other(3, (3, 4)).under(1)]), 2);
    assert_eq!(count(&[outer(), tool(2, (1, 2), "a").args("[2]").under(1)]), 2);
    assert_eq!(count(&[outer(), tool(2, (1, 2), "a").args("[1]")]), 2);
}

#[test]
fn what_was_cut_short_is_no_evidence() {
    assert_eq!(calls(&run_of(&[tool(1, (0, 1), "a").args(r#"{"order_id": "O-"#)])), ["a() succeeded"]);
    let cut = span(1, (0, 1), "chat").with("gen_ai.output.messages", r#"[{"parts": [{"type": "tool_call", "na"#);
    assert!(run_of(&[cut]).gaps.iter().any(|gap| gap.tool.is_none()));
}

#[test]
fn a_result_may_flag_its_own_failure() {
    let outcome = |result| run_of(&[tool(1, (0, 1), "a").with("gen_ai.tool.call.result", result)]).calls()[0].outcome;
    assert_eq!(outcome(r#"{"content": [], "isError": true}"#), Outcome::Failed);
    assert_eq!(outcome(r#"{"log": {"isError": true}, "isError": false}"#), Outcome::Succeeded);
}

#[test]
fn tokens_under_any_operation_count_once() {
    let metered = |id, times, operation| span(id, times, operation).with("gen_ai.usage.input_tokens", "10");
    let tokens = |spans: &[Span]| run_of(spans).usage.input_tokens;
    for operation in ["reason", "embeddings", "invoke_agent"] {
        assert_eq!(tokens(&[metered(1, (0, 1), "chat"), metered(2, (2, 3), operation)]), Some(20), "{operation}");
        assert_eq!(tokens(&[metered(1, (1, 2), "chat").under(2), metered(2, (0, 3), operation)]), Some(10));
    }
}
