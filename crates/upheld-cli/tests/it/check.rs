//! `upheld check`: flags, exit codes and the JSON reports.

use serde_json::{Value, json};

use crate::program::{Folder, NO_DELETION, ONCE_PER_ORDER, check_stdin, finish, piped};
use crate::traces::{DELETE, KEYLESS_REFUND, LOOKUP, REFUND, export, many, run, tool_span, trace_id};

const UNIQUE_REFUNDS: &str = r#"unique("refunds", by="order_id")"#;
const DOUBLED_WORLD: &str = "refunds: [{order_id: A-1}, {order_id: A-1}]";

#[test]
fn the_report_names_the_rule_the_run_and_the_calls() {
    let explanation = "issue_refund called 2× for order_id=A-1 (max 1)";
    let folder = Folder::new()
        .with("upheld.yaml", format!("upheld: 1\nrules:\n  - id: once\n    check: {ONCE_PER_ORDER}\n"))
        .with("t.json", run(1, &[LOOKUP, REFUND, REFUND]));
    let expected = json!({
        "report_version": 1,
        "runs": [{
            "id": trace_id(1), "source": "t.json", "index": 0, "status": "hard_fail", "traces": 1,
            "results": [{"rule": "once", "status": "hard_fail", "applied": true, "calls": [2], "related": [1],
                         "explanation": explanation}],
        }],
        "verdict": "failed",
        "summary": {"runs": 1, "pass": 0, "soft_fail": 0, "hard_fail": 1, "not_evaluated": 0},
        "rules": [{"rule": "once", "applied": 1, "pass": 0, "soft_fail": 0, "hard_fail": 1, "not_evaluated": 0}],
        "errors": [],
        "notes": [],
    });
    assert_eq!(folder.run(&["check", "--format", "json", "t.json"]).exits(1).json(), expected);
}

#[test]
fn the_first_exit_code_that_applies_wins() {
    let (passing, unjudged, failing) = (run(1, &[REFUND]), run(2, &[REFUND, KEYLESS_REFUND]), run(3, &[REFUND; 2]));
    check_stdin(ONCE_PER_ORDER, &passing).exits(0);
    check_stdin(ONCE_PER_ORDER, format!("{passing}{unjudged}")).exits(3);
    check_stdin(ONCE_PER_ORDER, format!("{passing}{unjudged}{failing}")).exits(1);
    check_stdin(ONCE_PER_ORDER, format!("{passing}{unjudged}{failing}{{")).exits(2);

    let soft = check_stdin(r#"forbidden_tools(["issue_refund"], soft=True)"#, &passing);
    assert_eq!(soft.exits(0).of_runs("status"), ["soft_fail"]);
}

#[test]
fn a_contract_and_statements_combine_and_statements_alone_leave_out_the_default_file() {
    let folder = Folder::new()
        .with("upheld.yaml", format!("upheld: 1\nrules:\n  - {NO_DELETION}\n"))
        .with("t.json", run(1, &[REFUND, DELETE]));
    folder.run(&["check", "t.json"]).exits(1);
    folder.run(&["check", "-r", ONCE_PER_ORDER, "t.json"]).exits(0);
    folder.run(&["check", "-c", "upheld.yaml", "-r", ONCE_PER_ORDER, "t.json"]).exits(1).prints("2 rules: 1 failed");
}

#[test]
fn bad_usage_exits_2() {
    let folder = Folder::new().with("t.json", run(1, &[REFUND]));
    folder.run(&["check", "t.json"]).exits(2).complains("there is no `upheld.yaml` here");
    folder.run(&["check", "-c", "absent.yaml", "t.json"]).exits(2).complains("absent.yaml");
    folder.run(&["check", "-r", NO_DELETION]).exits(2).complains("TRACE");
    folder.run(&["check", "-r", NO_DELETION, "--format", "xml", "t.json"]).exits(2).complains("jsonl");
}

#[test]
fn reports_keep_input_order_on_any_number_of_threads() {
    let folder = Folder::new().with("runs.jsonl", many(1100));
    let on_threads = |format, threads| {
        let args = ["check", "-r", ONCE_PER_ORDER, "--format", format, "runs.jsonl"];
        finish(folder.command(&args).env("RAYON_NUM_THREADS", threads), b"")
    };
    let report = on_threads("json", "1");
    assert_eq!(report.exits(1).of_runs("id"), (1..=1100).map(trace_id).collect::<Vec<_>>());
    assert_eq!(report.json()["summary"]["hard_fail"], 110);
    assert_eq!(on_threads("json", "5"), report);
    assert_eq!(on_threads("text", "5"), on_threads("text", "1"));

    let lines = on_threads("jsonl", "5");
    let runs = lines.exits(1).stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(runs.collect::<Value>(), report.json()["runs"]);
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    // Only the last run fails, long after the first write has found the pipe closed.
    let runs: String = (1..=600).map(|n| run(n, &[if n == 600 { DELETE } else { LOOKUP }])).collect();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let folder = Folder::new().with("runs.jsonl", runs);
    let mut command = folder.command(&["check", "-r", NO_DELETION, "--format", "jsonl", "runs.jsonl"]);
    assert_eq!(finish(command.stdout(writer), b"").exits(1).stderr, "");
}

#[test]
#[cfg(target_os = "linux")]
fn a_report_that_cannot_be_written_is_an_error() {
    let folder = Folder::new().with("t.json", run(1, &[LOOKUP]));
    let full_disk = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let mut command = folder.command(&["check", "-r", NO_DELETION, "t.json"]);
    finish(command.stdout(full_disk), b"").exits(2).complains("cannot write the report");
}

#[test]
fn a_run_may_be_spread_over_the_files_of_a_folder() {
    let [first, second] = [0, 1].map(|position| export(&[tool_span(1, position, REFUND, &[])]));
    let folder = Folder::new().with("traces/a.json", second).with("traces/later/b.jsonl", first);
    let finished = folder.run(&["check", "-r", ONCE_PER_ORDER, "--format", "json", "traces"]);
    assert_eq!(finished.exits(1).of_runs("status"), ["hard_fail"]);
}

#[test]
fn the_traces_of_a_conversation_join_unless_grouped_by_trace() {
    let traces = [1, 2].map(|n| export(&[tool_span(n, 0, REFUND, &[("gen_ai.conversation.id", "chat-7")])])).concat();
    piped(&["check", "-r", ONCE_PER_ORDER, "-"], &traces).exits(1).prints("joined from 2 traces");
    piped(&["check", "-r", ONCE_PER_ORDER, "--group-by", "trace", "-"], &traces).exits(0).prints("2 runs: 2 passed");
}

#[test]
fn a_rule_of_scope_all_sees_every_run() {
    let rule = r#"tool_cardinality("issue_refund", per="order_id", at_most=1, scope="all")"#;
    let finished = check_stdin(rule, run(2, &[REFUND]) + &run(1, &[REFUND]));
    assert_eq!(finished.exits(1).of_runs("status"), ["hard_fail", "pass"]);

    let untimed = r#"{"trace_id": "t", "steps": [{"type": "tool_call", "name": "issue_refund"}]}"#;
    assert_eq!(check_stdin(rule, untimed).exits(2).complains("needs the time of every call").stdout, "");
}

#[test]
fn a_world_with_no_trace_is_judged_by_the_effect_rules_alone() {
    let folder = Folder::new().with("world.yaml", DOUBLED_WORLD);
    let finished =
        folder.run(&["check", "-r", NO_DELETION, "-r", UNIQUE_REFUNDS, "--world=world.yaml", "--format=json"]);
    assert_eq!(finished.exits(1).complains("1 rule went unjudged").first_result()["records_from"], "world");
    assert_eq!(finished.json()["rules"].as_array().unwrap().len(), 1);

    folder.run(&["check", "-r", NO_DELETION, "--world", "world.yaml"]).exits(3).prints("no run to check");
}

#[test]
fn a_world_beside_a_trace_is_judged_with_it() {
    let folder = Folder::new().with("world.yaml", DOUBLED_WORLD).with("t.json", run(1, &[REFUND]));
    let finished = folder.run(&["check", "-r", NO_DELETION, "-r", UNIQUE_REFUNDS, "--world", "world.yaml", "t.json"]);
    finished.exits(1).prints("failed on the world's records").prints("2 rules: 1 failed, 1 passed");

    folder.run(&["check", "-r", NO_DELETION, "--world", "world.yaml", "t.json"]).complains("no rule reads the world");
}

#[test]
fn a_budget_is_broken_by_what_is_recorded_even_if_the_rest_is_not() {
    let steps = r#"{"type": "llm_call", "name": "m", "result": {"input_tokens": 5000}},
        {"type": "agent_call", "name": "a", "sub_trace": {"steps": [], "metadata": {"total_tokens": 9000, "cost_usd": 9}}}"#;
    for metadata in ["{}", r#"{"total_tokens": 0, "cost_usd": 0.1}"#] {
        let trace = format!(r#"{{"trace_id": "t", "metadata": {metadata}, "steps": [{steps}]}}"#);
        check_stdin("tokens_under(100)", &trace).exits(1).prints("at least 14000");
        check_stdin("cost_under(1)", &trace).exits(1).prints("at least 9");
    }
}
