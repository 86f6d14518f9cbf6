use serde_json::{Value, json};
use upheld_model::{Needs, Role, Run};
use upheld_read::{GroupBy, InputFormat, Options};

use crate::support::{file, read, read_all, read_with, timeline};

fn lines(items: &Value) -> String {
    items.as_array().unwrap().iter().map(|item| format!("{item}\n")).collect()
}

fn run(document: &Value) -> Run {
    read(document.to_string()).only_run()
}

/// Such as `pay {"n":1} "ok" returned`.
fn calls(run: &Run) -> Vec<String> {
    let shown = |payload: &upheld_model::Payload| payload.value().map_or("?".into(), ToString::to_string);
    let row = |call: &upheld_model::Call| {
        format!("{} {} {} {}", call.tool, shown(&call.args), shown(&call.result), call.outcome.name())
    };
    run.calls().iter().map(row).collect()
}

fn user_messages(run: &Run) -> Vec<&str> {
    run.messages().iter().filter(|own| own.role == Role::User).filter_map(|own| own.text.as_deref()).collect()
}

fn asks(requests: &[(&str, &str)]) -> Value {
    let request = |(id, name): &(&str, &str)| json!({"id": id, "function": {"name": name, "arguments": "{}"}});
    json!({"role": "assistant", "content": null, "tool_calls": requests.iter().map(request).collect::<Vec<_>>()})
}

fn answers(id: &str, text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": text})
}

/// One call in each format, with the outcome that the format can show.
#[rustfmt::skip]
fn one_payment() -> Vec<(Value, &'static str)> {
    let (args, text) = (json!({"n": 1}), r#"{"n": 1}"#);
    let raw = json!({"id": "c", "type": "function", "function": {"name": "pay", "arguments": text}});
    let block = json!({"type": "tool_use", "id": "c", "name": "pay", "input": args});
    let ai = json!({"type": "ai", "content": [block], "additional_kwargs": {"tool_calls": [raw]}, "tool_calls": [{"id": "c", "name": "pay", "args": args}]});
    let tool = json!({"type": "tool", "content": "ok", "tool_call_id": "c", "status": "error"});
    let lc = |class: &str, fields: &Value| json!({"lc": 1, "type": "constructor", "id": ["langchain", class], "kwargs": fields});
    vec![
        (json!([{"role": "assistant", "tool_calls": [raw]}, {"role": "tool", "tool_call_id": "c", "content": [{"type": "text", "text": "ok"}]}]), "returned"),
        (json!([{"role": "assistant", "function_call": raw["function"]}, {"role": "function", "name": "pay", "content": "ok"}]), "returned"),
        (json!([{"role": "assistant", "tool_calls": [{"id": "", "custom": {"name": "pay", "input": text}}]}, answers("", "ok")]), "returned"),
        (json!([{"type": "function_call", "call_id": "c", "name": "pay", "arguments": text}, {"type": "function_call_output", "call_id": "c", "output": "ok"}]), "returned"),
        (json!([{"type": "mcp_call", "id": "c", "name": "pay", "arguments": text, "output": "ok", "error": null}]), "succeeded"),
        (json!([{"role": "assistant", "content": [block]}, {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "ok", "is_error": true}]}]), "failed"),
        (json!([{"role": "assistant", "content": [{"type": "mcp_tool_use", "id": "c", "name": "pay", "input": args}, {"type": "mcp_tool_result", "tool_use_id": "c", "content": "ok"}]}]), "succeeded"),
        (json!([ai, tool]), "failed"),
        (json!([{"type": "ai", "data": ai}, {"type": "tool", "data": tool}]), "failed"),
        (json!([lc("AIMessage", &ai), lc("ToolMessage", &tool)]), "failed"),
        (json!([{"type": "ai", "content": "", "invalid_tool_calls": [{"id": "c", "name": "pay", "args": text}]}, tool]), "failed"),
        (json!([{"role": "model", "parts": [{"functionCall": {"name": "pay", "args": args}}]}, {"role": "user", "parts": [{"functionResponse": {"name": "pay", "response": "ok"}}]}]), "returned"),
        (json!([{"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "pay", "input": args}}]}, {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "ok"}]}}]}]), "succeeded"),
        (json!([{"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "c", "toolName": "pay", "input": args}]}, {"role": "tool", "content": [{"type": "tool-result", "toolCallId": "c", "output": {"type": "error-text", "value": "ok"}}]}]), "failed"),
        (json!([{"kind": "response", "parts": [{"part_kind": "tool-call", "tool_call_id": "c", "tool_name": "pay", "args": text}]}, {"kind": "request", "parts": [{"part_kind": "tool-return", "tool_call_id": "c", "content": "ok"}]}]), "succeeded"),
        (json!([{"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "pay", "arguments": args}]}, {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c", "response": "ok"}]}]), "returned"),
    ]
}

#[test]
fn every_message_format_gives_the_same_call_in_every_wrapping() {
    for (messages, outcome) in one_payment() {
        let body = json!({"model": "m", "messages": messages});
        let wrappings = [
            (messages.to_string(), 1),
            (lines(&messages), 1),
            (format!("{body:#}"), 1),
            (json!({"input": messages}).to_string(), 1),
            (lines(&json!([body, messages])), 2),
            (json!([body, body]).to_string(), 2),
            (json!([messages, messages]).to_string(), 2),
        ];
        for (text, runs) in wrappings {
            let found = read(text.clone());
            assert_eq!((found.runs.len(), found.errors), (runs, vec![]), "{text}");
            for recording in found.runs {
                assert_eq!(calls(&recording.run), [format!(r#"pay {{"n":1}} "ok" {outcome}"#)], "{text}");
                assert_eq!((recording.run.gaps.len(), user_messages(&recording.run).len()), (0, 0), "{text}");
            }
        }
    }
}

#[test]
fn a_reused_id_answers_the_oldest_call_and_a_pending_call_ends_with_its_turn() {
    let first = asks(&[("1", "a"), ("1", "b"), ("2", "c")]);
    let run = run(&json!([first, answers("1", "x"), answers("1", "y"), asks(&[("1", "d")]), answers("1", "z")]));
    let expected = [r#"a {} "x" returned"#, r#"b {} "y" returned"#, "c {} ? pending", r#"d {} "z" returned"#];
    assert_eq!(calls(&run), expected);
    assert_eq!(timeline(&run), "+a +b +c -a -b -c +d -d");
    assert_eq!(run.calls()[0].turn.as_ref().unwrap().calls, 3);
}

#[test]
fn a_response_follows_its_request() {
    let usage = json!({"prompt_tokens": 5, "completion_tokens": 2});
    let response = json!({"choices": [{"message": asks(&[("1", "a")])}], "usage": usage});
    let run = run(&json!({"response": response, "request": {"messages": [{"role": "user", "content": "go"}]}}));
    assert_eq!((timeline(&run).as_str(), run.usage.total_tokens), ("+a -a", Some(7)));
    assert_eq!(user_messages(&run), ["go"]);
}

#[test]
fn a_sign_of_a_call_that_was_not_read_is_a_gap() {
    let user = json!({"role": "user", "content": "go"});
    for document in [
        json!([user, answers("1", "x")]),
        json!([user, {"role": "assistant", "parts": [{"type": "tool-pay", "input": {}}]}]),
        json!([user, {"role": "assistant", "content": "", "toolInvocations": [{"toolName": "pay"}]}]),
        json!([user, {"role": "assistant", "tool_calls": [{"id": "1"}]}]),
        json!([user, {"role": "assistant", "content": "", "stop_reason": "tool_use"}]),
        json!([user, {"type": "item_reference", "id": "fc_1"}]),
        json!({"messages": [user, {"act": "pay"}]}),
        json!({"input": [user], "previous_response_id": "r"}),
        json!({"messages": [user], "choices": [{"delta": {"tool_calls": [{}]}}]}),
    ] {
        assert_eq!(run(&document).gaps.len(), 1, "{document}");
    }
    assert_eq!(timeline(&run(&json!([{"type": "teleport_call", "id": "1"}]))), "+teleport -teleport");
}

#[test]
fn ordinary_json_is_no_trace() {
    for text in [r#"[{"role":"user","name":"x"}]"#, r#"{"messages":["hi"]}"#, r#"[{"tool":"saw","price":3}]"#, "[[1]]"]
    {
        let found = read(text);
        assert!(found.runs.is_empty() && found.errors[0].message.contains("not a trace"), "{text}");
    }
    let twice = read(r#"[{"role":"assistant","tool_calls":[],"tool_calls":[{"name":"pay"}]}]"#);
    assert!(twice.errors[0].message.contains("duplicate key"));
}

#[test]
fn a_simulated_users_calls_are_not_the_agents() {
    let side =
        |role: &str, name: &str| json!({"role": role, "tool_calls": [{"id": "1", "name": name, "arguments": {}}]});
    let result = |error: bool| json!({"role": "tool", "id": "1", "content": "x", "error": error});
    let messages = json!([side("user", "reboot"), result(false), side("assistant", "pay"), result(true)]);
    let run = run(&json!({"simulations": [{"task_id": "0", "termination_reason": "user_stop", "messages": messages}]}));
    assert_eq!((calls(&run), run.gaps), (vec![r#"pay {} "x" failed"#.to_owned()], vec![]));
}

fn claude(uuid: &str, kind: &str, content: Value) -> Value {
    let message = json!({"id": "m", "content": content, "usage": {"input_tokens": 1, "cache_read_input_tokens": 9, "output_tokens": 2}});
    json!({"type": kind, "uuid": uuid, "sessionId": "s", "cwd": "/app", "message": message})
}

fn claude_call(id: &str) -> [Value; 2] {
    [
        claude(id, "assistant", json!([{"type": "tool_use", "id": id, "name": id, "input": {}}])),
        claude(&format!("{id}!"), "user", json!([{"type": "tool_result", "tool_use_id": id, "content": "x"}])),
    ]
}

#[test]
fn claude_code_lines_join_across_blocks() {
    let ([a, after_a], [b, after_b]) = (claude_call("a"), claude_call("b"));
    let mut meta = claude("meta", "user", "yes ".repeat(200_000).into());
    meta["isMeta"] = true.into();
    let log = lines(&json!([claude("u", "user", "go".into()), a, meta, after_a, a, b, after_b]));
    let run = read(log.clone()).only_run();
    assert_eq!((timeline(&run).as_str(), user_messages(&run)), ("+a +b -a -b", vec!["go"]));
    assert_eq!((run.usage.model_calls, run.usage.total_tokens), (Some(1), Some(12)));
    assert_eq!((run.id.as_str(), run.folder.as_deref(), run.gaps.len()), ("s", Some("/app"), 0));

    let lean = read_with(&[file("t", log.clone())], Needs::default(), GroupBy::default()).only_run();
    assert_eq!((timeline(&lean), lean.usage), (timeline(&run), run.usage));

    let broken = read(format!("{log}{{\"type\":\"assis\n"));
    assert!(broken.runs[0].run.gaps[0].reason.ends_with("at t:8"));
}

#[test]
fn a_sub_agents_file_joins_its_session_and_is_missed_when_absent() {
    let [task, mut report] = claude_call("Task");
    report["toolUseResult"] = json!({"agentId": "x", "totalToolUseCount": 1});
    let side = claude_call("rm").map(|mut line| {
        (line["isSidechain"], line["agentId"], line["message"]["id"]) = (true.into(), "x".into(), "n".into());
        line
    });
    let parent = lines(&json!([task, report]));
    assert_eq!(read(parent.clone()).only_run().gaps.len(), 1);
    let run = read_all(&[file("side", lines(&json!(side))), file("main", parent)]).only_run();
    assert_eq!((run.gaps.len(), run.calls()[1].agent.as_deref()), (0, Some("x")));
}

#[test]
fn codex_counts_a_call_once_whatever_records_it() {
    let record = |kind: &str, payload: Value| json!({"type": kind, "payload": payload});
    let log = json!([
        record("session_meta", json!({"id": "s", "cwd": "/app"})),
        record("response_item", json!({"type": "message", "role": "user", "content": "<environment_context>"})),
        record("response_item", json!({"type": "function_call", "call_id": "1", "name": "shell", "arguments": "{}"})),
        record("event_msg", json!({"type": "exec_command_end", "call_id": "1", "exit_code": 2})),
        record("response_item", json!({"type": "function_call_output", "call_id": "1", "output": "no"})),
        record("event_msg", json!({"type": "exec_command_end", "call_id": "2", "exit_code": 0, "command": ["ls"]})),
    ]);
    let run = read(lines(&log)).only_run();
    assert_eq!(calls(&run), [r#"shell {} "no" failed"#, r#"exec_command {"command":["ls"]} ? succeeded"#]);
    assert!(user_messages(&run).is_empty());

    let ended = |id: &str| record("event_msg", json!({"type": "web_search_end", "call_id": id}));
    let item = record("response_item", json!({"type": "web_search_call", "status": "completed", "action": {}}));
    assert_eq!(read(lines(&json!([ended("1"), item, ended("2")]))).tools(), ["web_search web_search"]);
}

#[test]
fn atif_reads_embedded_sub_agents_and_skips_copied_context() {
    let step = |name: &str, result: Value| {
        let calls = json!([{"tool_call_id": "1", "function_name": name, "arguments": {}}]);
        json!({"source": "agent", "tool_calls": calls, "observation": {"results": [result]}})
    };
    let child = json!({"trajectory_id": "k", "agent": {"name": "kid"}, "steps": [step("rm", json!({"content": "x"}))]});
    let mut copied = step("old", json!({}));
    copied["is_copied_context"] = true.into();
    let steps = json!([copied, step("ask", json!({"subagent_trajectory_ref": [{"trajectory_id": "k"}]}))]);
    let mut document = json!({"schema_version": "ATIF-v1.7", "agent": {"name": "boss"}, "steps": steps});
    assert_eq!(run(&document).gaps.len(), 1);
    document["subagent_trajectories"] = json!([child]);
    let run = run(&document);
    assert_eq!((timeline(&run).as_str(), run.gaps.len()), ("+ask +rm -rm -ask", 0));
}

#[test]
fn a_list_of_calls_is_read_from_memory_in_the_format_asked_for() {
    let text = r#"[{"tool":"a","args":{},"result":1},{"name":"b","arguments":"{}","error":"no"},{"tool":"c","outcome":"refused"}]"#;
    let with = |name| Options { needs: Needs::everything(), format: InputFormat::named(name), ..Options::default() };
    let run = upheld_read::read_text("t", text, &with("calls")).runs.remove(0).assemble(&with("calls")).run;
    assert_eq!(calls(&run), ["a {} 1 returned", "b {} ? failed", "c ? ? refused"]);
    assert_eq!(timeline(&run), "+a -a +b -b +c -c");
    assert!(upheld_read::read_text("t", text, &with("anthropic")).errors[0].message.contains("asked for"));
}

#[test]
fn listed_calls_overlap_where_their_times_do() {
    let call = |tool, started: u8, ended: u8| {
        let [started, ended] = [started, ended].map(|second| format!("1970-01-01T01:00:0{second}+01:00"));
        json!({"tool": tool, "error": null, "started": started, "ended": ended})
    };
    let timed = run(&json!([call("a", 0, 5), call("b", 1, 2), call("c", 2, 3), {"tool": "d", "result": 1}]));
    assert_eq!(timeline(&timed), "+a +b -b +c -c -a +d -d");
    assert_eq!((timed.calls()[1].started, timed.calls()[1].ended), (Some(1_000_000_000), Some(2_000_000_000)));
    assert!(run(&json!([{"tool": "a", "started": "noon"}])).gaps[0].reason.contains("started at `noon`"));
}

#[test]
fn codex_exec_counts_an_item_once_from_start_to_end() {
    let told = |stage: &str, item: Value| json!({"type": format!("item.{stage}"), "item": item});
    let command = |status: &str| json!({"id": "item_0", "type": "command_execution", "command": "ls", "aggregated_output": "no", "status": status});
    let output = json!([
        {"type": "thread.started", "thread_id": "s"},
        {"type": "turn.started"},
        told("started", command("in_progress")),
        told("completed", command("failed")),
        told("completed", json!({"id": "item_0", "type": "file_change", "changes": [], "status": "completed"})),
        told("started", json!({"id": "item_2", "type": "mcp_tool_call", "server": "shop", "tool": "pay", "arguments": {"n": 1}})),
        told("completed", json!({"id": "item_3", "type": "agent_message", "text": "Done"})),
        {"type": "turn.completed", "usage": {"input_tokens": 9, "cached_input_tokens": 4, "output_tokens": 2}},
    ]);
    let run = read(lines(&output)).only_run();
    let expected = [
        r#"exec_command {"command":"ls"} "no" failed"#,
        r#"apply_patch {"changes":[]} ? succeeded"#,
        r#"mcp__shop__pay {"n":1} ? pending"#,
    ];
    assert_eq!(calls(&run), expected);
    assert_eq!((run.usage.total_tokens, run.usage.model_calls), (Some(11), None));
    assert_eq!((run.id.as_str(), run.output.value()), ("s", Some(&"Done".into())));
}

#[test]
fn claude_codes_stream_gives_calls_and_its_closing_totals() {
    let said = |kind: &str, parent: Value, block: Value| {
        let message = json!({"role": kind, "content": [block], "usage": {"input_tokens": 1, "output_tokens": 1}});
        json!({"type": kind, "session_id": "s", "parent_tool_use_id": parent, "message": message})
    };
    let used = |id: &str| json!({"type": "tool_use", "id": id, "name": id, "input": {}});
    let ended = |id: &str| json!({"type": "tool_result", "tool_use_id": id, "content": "ok"});
    let model = json!({"inputTokens": 5, "cacheReadInputTokens": 10, "outputTokens": 7});
    let stream = json!([
        {"type": "system", "subtype": "init", "session_id": "s", "cwd": "/app", "tools": ["Task"]},
        {"type": "stream_event", "session_id": "s", "uuid": "u", "event": {"type": "content_block_start", "content_block": used("Task")}},
        said("assistant", Value::Null, used("Task")),
        said("assistant", json!("Task"), used("Bash")),
        said("user", json!("Task"), ended("Bash")),
        said("user", Value::Null, ended("Task")),
        {"type": "result", "session_id": "s", "result": "Done", "total_cost_usd": 0.25, "modelUsage": {"a": model, "b": model}},
    ]);
    for text in [lines(&stream), stream.to_string()] {
        let run = read(text).only_run();
        assert_eq!(timeline(&run), "+Task +Bash -Bash -Task");
        assert_eq!((run.usage.total_tokens, run.usage.cost_usd), (Some(44), "0.25".parse().ok()));
        assert_eq!(run.gaps.iter().map(|gap| gap.tool.as_deref()).collect::<Vec<_>>(), [Some("@user")]);
    }
}
