//! Conventions and traps that the recorded frameworks do not show.

use serde_json::{Value, json};
use upheld_model::{Needs, Outcome, Payload, Run};
use upheld_read::GroupBy;

use crate::support::{Span, chat, file, line, read, read_all, read_with, run_of, span, timeline, tool};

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

fn gap_tools(run: &Run) -> Vec<Option<&str>> {
    run.gaps.iter().map(|gap| gap.tool.as_deref()).filter(|tool| *tool != Some("@user")).collect()
}

#[test]
fn an_agents_tokens_stand_for_model_calls_that_state_none() {
    let agent = |id| span(id, (0, 9), "invoke_agent").with("gen_ai.usage.input_tokens", "10");
    let usage = run_of(&[agent(1), chat(2, (1, 2), &[]).under(1), chat(3, (3, 4), &[]).under(1)]).usage;
    assert_eq!((usage.model_calls, usage.input_tokens), (Some(2), Some(10)));
    let usage = run_of(&[agent(1), agent(2).under(1)]).usage;
    assert_eq!((usage.model_calls, usage.input_tokens), (None, Some(10)));
}

#[test]
fn partial_usage_is_a_lower_bound() {
    let metered = chat(1, (0, 1), &[]).with("gen_ai.usage.input_tokens", "10").with("gen_ai.usage.cost", "0.5");
    let run = run_of(&[metered, chat(2, (2, 3), &[])]);
    assert_eq!((run.usage.input_tokens, run.usage.cost_usd), (None, None));
    assert_eq!((run.spent_at_least.tokens, run.spent_at_least.cost_usd.to_string()), (10, "0.5".to_owned()));
}

#[test]
fn tools_that_the_provider_ran_are_calls() {
    let answers = [
        json!({"parts": [{"type": "server_tool_call", "id": "s", "name": "web_search", "server_tool_call": {"q": 1}},
                         {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {}}]}),
        json!({"content": [{"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"q": 1}},
                           {"type": "web_search_tool_result", "tool_use_id": "s", "content": []}]}),
    ];
    for answer in answers {
        let asked = exchange(1, &[], &[answer]);
        assert_eq!(calls(&run_of(std::slice::from_ref(&asked))), [r#"web_search({"q":1}) returned"#]);
        let run = run_of(&[asked, exchange(2, &[], &[asks("c", "a")]), tool(3, (8, 9), "a")]);
        assert_eq!((timeline(&run).as_str(), run.gaps.len()), ("+web_search -web_search +a -a", 0));
    }
}

#[test]
fn an_answer_in_another_shape_gives_its_calls_or_a_gap() {
    let answered = |answer: Value| run_of(&[exchange(1, &[], &[answer])]);
    let item = json!({"type": "function_call", "call_id": "c", "name": "a", "arguments": "{}"});
    assert_eq!(calls(&answered(item.clone())), ["a({}) pending"]);
    assert_eq!(calls(&answered(json!({"output": [item]}))), ["a({}) pending"]);
    assert_eq!(calls(&answered(json!({"type": "web_search_call", "action": {}}))), ["web_search({}) pending"]);
    assert_eq!(gap_tools(&answered(json!({"role": "assistant", "function_calls": [{"f": "a"}]}))), [None]);
}

#[test]
fn an_answer_that_was_cut_before_any_call_is_a_gap_unless_it_says_why_it_ended() {
    let cut = span(1, (0, 1), "chat").with("gen_ai.output.messages", r#"[{"parts": [{"type": "text", "content": "I w"#);
    assert_eq!(gap_tools(&run_of(std::slice::from_ref(&cut))), [None]);
    assert_eq!(gap_tools(&run_of(&[cut.with("gen_ai.response.finish_reasons", "stop")])), []);
}

#[test]
fn an_error_type_may_be_a_code() {
    let failed = tool(1, (0, 1), "a").with_any("error.type", json!({"intValue": "500"}));
    assert_eq!(calls(&run_of(&[failed])), ["a() failed"]);
}

#[test]
fn a_span_that_is_sent_open_and_then_ended_is_one_call() {
    let ended = tool(1, (0, 1), "a").args("[1]").with("error.type", "Timeout");
    let open = tool(1, (0, 1), "a").set("endTimeUnixNano", json!("0"));
    let rounded = tool(1, (0, 1), "a").args("[ 1 ]").set("startTimeUnixNano", json!("1790000000000000000"));
    let announced = tool(2, (0, 0), "a").under(1).with("logfire.span_type", "pending_span");
    for copy in [open, rounded, announced] {
        for spans in [[copy.clone(), ended.clone()], [ended.clone(), copy.clone()]] {
            assert_eq!(calls(&run_of(&spans)), ["a([1]) failed"]);
        }
    }
    assert_eq!(run_of(&[ended.clone(), tool(1, (2, 3), "a"), tool(1, (0, 1), "a").args("[2]")]).calls().len(), 3);
}

#[test]
fn a_call_from_before_the_trace_is_a_gap_unless_its_own_trace_is_given() {
    let in_talk = |span: Span, trace| span.in_trace(trace).with("gen_ai.conversation.id", "talk");
    let earlier = [exchange(1, &[], &[asks("c", "a")]), tool(2, (4, 5), "a")].map(|span| in_talk(span, 1));
    let history = [asks("c", "a"), hears("c", json!("ok"))];
    let later = [tool(4, (8, 9), "a"), exchange(3, &history, &[asks("d", "a")])].map(|span| in_talk(span, 2));
    let gaps = |spans: &[Span], group_by| {
        let run = read_with(&[file("t", line(spans))], Needs::default(), group_by).only_run();
        run.gaps.into_iter().map(|gap| gap.tool).collect::<Vec<_>>()
    };
    assert_eq!(gaps(&later, GroupBy::Conversation), [Some("a".into())]);
    assert_eq!(gaps(&later, GroupBy::Trace), []);
    assert_eq!(gaps(&[earlier, later].concat(), GroupBy::Conversation), []);
}

#[test]
fn a_tool_span_in_an_unread_convention_is_never_passed_over() {
    for sign in [("langfuse.observation.type", "tool"), ("mlflow.spanType", "\"TOOL\""), ("tool_name", "b")] {
        let stranger = || plain(2, (2, 5), &[sign]);
        assert_eq!(gap_tools(&run_of(&[tool(1, (0, 1), "a"), stranger()])), [None]);
        assert_eq!(gap_tools(&run_of(&[tool(1, (3, 4), "a").under(2), stranger()])), []);
        assert_eq!(read(line(&[tool(1, (0, 1), "a"), stranger().in_trace(2)])).errors.len(), 1);
    }
}

#[test]
fn a_file_in_an_unread_convention_is_an_error_beside_a_good_one() {
    let beside = |other: Span| read_all(&[file("a", line(&[tool(1, (0, 1), "a")])), file("b", line(&[other]))]).errors;
    assert_eq!(beside(plain(2, (0, 1), &[("acme.action", "rm")]).in_trace(2))[0].source, "b");
    assert_eq!(beside(plain(2, (0, 1), &[("acme.action", "rm")])), []);
    assert_eq!(beside(span(2, (0, 1), "create_agent").in_trace(2)), []);
}

#[test]
fn the_calls_of_one_mcp_session_are_one_run() {
    let served = |id| tool(id, (id as u64, 9), "a").in_trace(id).with("mcp.session.id", "s");
    assert_eq!(read(line(&[served(1), served(2)])).tools(), ["a a"]);
}

#[test]
fn model_calls_with_no_times_go_by_their_histories() {
    let timeless = |span: Span| span.set("startTimeUnixNano", json!("0")).set("endTimeUnixNano", json!("0")).under(9);
    let spans = [exchange(1, &[asks("c", "a"), hears("c", json!(1))], &[]), exchange(2, &[], &[asks("c", "a")])];
    assert_eq!(calls(&run_of(&spans.map(timeless))), ["a({}) returned"]);
}

#[test]
fn a_lone_request_that_nothing_ties_to_its_run_is_a_gap() {
    let lone = span(1, (0, 1), "chat").with("gen_ai.output.messages", &asks("c", "a").to_string());
    assert_eq!(gap_tools(&run_of(std::slice::from_ref(&lone))), [Some("a")]);
    assert_eq!(gap_tools(&run_of(&[lone.with("session.id", "s")])), []);
}

#[test]
fn the_order_and_spacing_of_a_spans_members_do_not_matter() {
    let tail = r#""attributes":[{"key":"gen_ai.tool.name","value":{"stringValue":"a"}}]"#;
    let heads = [
        r#""traceId":"0a","spanId":"00000000000000aF","name":"x","kind":1,"startTimeUnixNano":"5","endTimeUnixNano":"7""#,
        r#""traceId":"0a","spanId":"af","name":"\u0078","kind":10,"startTimeUnixNano":"5","endTimeUnixNano":7"#,
        r#""traceId":"0a", "endTimeUnixNano":"7","startTimeUnixNano":"5","spanId":"AAAAAAAAAK8=""#,
    ];
    let spans = heads.map(|head| format!("{{{head},{tail}}}")).join(",");
    let run = read(format!(r#"{{"resourceSpans":[{{"scopeSpans":[{{"spans":[{spans}]}}]}}]}}"#)).only_run();
    assert_eq!(run.calls().iter().map(|call| (call.started, call.ended)).collect::<Vec<_>>(), [(Some(5), Some(7))]);
}
