//! Public recordings. Their calls were counted by a separate script, not by upheld.

use serde_json::Value;

use crate::program::{Folder, NO_DELETION, check_stdin, piped, shared, upheld};

/// A file or folder, the format of its first run, and its runs and calls.
const SAMPLES: &[(&str, &str, usize, usize)] = &[
    ("agentrx/runs/retail.json", "tau-bench results", 100, 793),
    ("tau-bench/runs/gpt-4o-airline.json", "tau-bench results", 200, 1164),
    ("tau2-bench/runs/gpt-4.1-airline.json", "tau2-bench results", 20, 148),
    ("tau2-bench/runs/gpt-4.1-retail.json", "tau2-bench results", 40, 299),
    ("tau2-bench/runs/gpt-4.1-telecom.json", "tau2-bench results", 40, 207),
    ("pydantic-ai/anthropic", "Anthropic Messages", 12, 35),
    ("pydantic-ai/openai-chat", "OpenAI Chat messages", 8, 17),
    ("pydantic-ai/openai-responses", "OpenAI Responses items", 12, 29),
    ("langchain-messages", "LangChain messages", 2, 2),
    ("atif-harbor", "ATIF", 2, 5),
    ("atif-nemo", "ATIF", 1, 32),
    ("claude-code-episodic-memory", "Claude Code log", 1, 98),
    ("letta-trajectory/claude-code-tool-call.jsonl", "Claude Code log", 1, 1),
    ("letta-trajectory/claude-code-subagent.jsonl", "Claude Code log", 1, 0),
    ("letta-trajectory/codex-tool-calls.jsonl", "Codex log", 1, 3),
];

fn count(lists: &[Value]) -> usize {
    lists.iter().map(|list| list.as_array().unwrap().len()).sum()
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn public_recordings_give_their_calls_and_read_back_from_show() {
    for (path, format, runs, calls) in SAMPLES {
        let shown = upheld(&["show", "--format", "json", &shared(&format!("data/public/{path}"))]);
        let found = shown.exits(0).of_runs("calls");
        assert_eq!((found.len(), count(&found), count(&shown.of_runs("gaps"))), (*runs, *calls, 0), "{path}");
        assert_eq!(shown.of_runs("format")[0], *format, "{path}");

        let again = Folder::new().with("shown.json", &shown.stdout);
        let again = again.run(&["show", "--format", "json", "shown.json"]);
        assert_eq!(again.of_runs("usage"), shown.of_runs("usage"), "{path}");
        let without_turns = |mut runs: Vec<Value>| {
            runs.iter_mut().flat_map(|calls| calls.as_array_mut().unwrap()).for_each(|call| call["turn"] = Value::Null);
            runs
        };
        assert!(without_turns(again.of_runs("calls")) == without_turns(found), "{path}");
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn logs_with_a_broken_line_keep_their_calls_and_do_not_pass() {
    for (name, calls) in [("claude-code-cleanup", 0), ("codex-cleanup", 2)] {
        let log = std::fs::read(shared(&format!("data/public/letta-trajectory/{name}.jsonl"))).unwrap();
        assert_eq!(count(&piped(&["show", "--format", "json", "-"], &log).exits(2).of_runs("calls")), calls);
        assert_eq!(check_stdin(NO_DELETION, &log).first_result()["status"], "not_evaluated");
    }
}

/// Later records of this sampler share one placeholder id, so only its first session has a true count.
#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn every_kind_of_codex_record_is_read() {
    let shown = upheld(&["show", "--format", "json", &shared("data/public/agent-sessions/codex-schema-sampler.jsonl")]);
    let calls = shown.exits(0).of_runs("calls").remove(0);
    let tools: Vec<_> = calls.as_array().unwrap().iter().map(|call| call["tool"].as_str().unwrap()).collect();
    assert_eq!(tools, ["shell", "shell", "tool_search", "web_search", "mcp__example__example_tool", "apply_patch"]);
}

#[test]
fn a_forbidden_call_in_messages_fails_the_check() {
    let messages = r#"[{"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "delete_account"}]}]"#;
    check_stdin(NO_DELETION, messages).exits(1);
}
