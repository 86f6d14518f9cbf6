//! The store, on a clock that the tests set. Runs go quiet after 1 s, wait 10 s for a parent, and are kept for 60 s.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

use std::sync::Arc;

use serde_json::{Value, json};
use upheld::Contract;
use upheld::pieces::Judge;

use super::*;
use crate::watch::budget::Budget;
use crate::watch::metrics::Metrics;

const STARTED: i64 = 5_000;

struct Bench {
    store: Store<'static, Vec<u8>>,
    budget: Arc<Budget>,
    now: Duration,
}

fn bench() -> Bench {
    bench_with(|_| {})
}

fn bench_with(change: impl FnOnce(&mut Settings)) -> Bench {
    let [quiet, wait, horizon] = [1, 10, 60].map(Duration::from_secs);
    let mut settings =
        Settings { group_by: GroupBy::Conversation, quiet, wait, horizon, memory: 1 << 20, disk: 1 << 30 };
    change(&mut settings);
    let rules = [r#"forbidden_tools(["delete"])"#, r#"tool_requires("refund", prior="lookup")"#];
    let contract = rules.iter().fold(Contract::builder(), |builder, rule| builder.statement(rule)).build().unwrap();
    let contract = &*Box::leak(Box::new(contract));
    let judge = &*Box::leak(Box::new(Judge::new(contract, settings.group_by).unwrap()));
    let results = Results { judge, out: Vec::new(), metrics: Metrics::new(contract.rules()).into(), started: STARTED };
    let budget = Budget::new(settings.memory);
    Bench { store: Store::new(settings, results, budget.share()).unwrap(), budget, now: Duration::ZERO }
}

/// It starts `id` seconds after 1970 and a day, so ids give the order.
fn span(trace: &str, id: i64, parent: i64, attributes: &[(&str, &str)]) -> Value {
    let attribute =
        |(key, value): &(&str, &str)| json!({"key": format!("gen_ai.{key}"), "value": {"stringValue": value}});
    let start = (86_400 + id) * 1_000_000_000;
    json!({"traceId": trace, "spanId": format!("{id:016x}"), "parentSpanId": format!("{parent:016x}"),
        "startTimeUnixNano": start, "endTimeUnixNano": start + 1_000,
        "attributes": attributes.iter().map(attribute).collect::<Vec<_>>()})
}

fn root(trace: &str) -> Value {
    span(trace, 1, 0, &[("operation.name", "invoke_agent")])
}

fn root_in(conversation: &str, trace: &str) -> Value {
    span(trace, 1, 0, &[("operation.name", "invoke_agent"), ("conversation.id", conversation)])
}

fn tool(trace: &str, id: i64, name: &str) -> Value {
    span(trace, id, 1, &[("operation.name", "execute_tool"), ("tool.name", name)])
}

fn with(mut span: Value, key: &str, value: impl Into<Value>) -> Value {
    span[key] = value.into();
    span
}

fn in_conversation(conversation: &str, mut span: Value) -> Value {
    let attribute = json!({"key": "gen_ai.conversation.id", "value": {"stringValue": conversation}});
    span["attributes"].as_array_mut().unwrap().push(attribute);
    span
}

/// Each line's id and status, and the lines that it supersedes.
fn brief(lines: &[Value]) -> Vec<String> {
    let brief = |line: &Value| {
        let supersedes = line.get("supersedes").map(|indices| format!(" for {indices}")).unwrap_or_default();
        format!("{} {}{supersedes}", line["id"].as_str().unwrap(), line["status"].as_str().unwrap())
    };
    lines.iter().map(brief).collect()
}

impl Bench {
    fn pieces(&self, spans: &[Value]) -> Vec<Piece> {
        let request = json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).to_string();
        self.store.results.judge.reducer().export("test", request.as_bytes(), true, usize::MAX).unwrap().pieces
    }

    fn send(&mut self, spans: &[Value]) -> &mut Self {
        self.store.add(self.pieces(spans), self.now).unwrap();
        self
    }

    fn refuse(&mut self, spans: &[Value]) -> &mut Self {
        self.store.refused(self.pieces(spans), self.now).unwrap();
        self
    }

    /// The lines that are written in the next `seconds`.
    fn lines(&mut self, seconds: f64) -> Vec<Value> {
        for _ in 0..(seconds * 10.0).round() as usize {
            self.now += Duration::from_millis(100);
            self.store.tick(self.now).unwrap();
        }
        let out = String::from_utf8(std::mem::take(&mut self.store.results.out)).unwrap();
        out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    fn gives(&mut self, seconds: f64, expected: &[&str]) -> &mut Self {
        assert_eq!(brief(&self.lines(seconds)), expected);
        self
    }

    #[track_caller]
    fn cuts_short(&mut self, seconds: f64, words: &str) {
        let lines = self.lines(seconds);
        let [line] = lines.as_slice() else { return assert_eq!(lines.len(), 1, "{lines:?}") };
        assert!(line["cut_short"].as_str().unwrap_or_default().contains(words), "{line}");
        assert!(line["results"].as_array().unwrap().iter().all(|result| result["status"] == "not_evaluated"));
    }

    #[track_caller]
    fn shows(&self, samples: &[&str]) {
        let page = self.store.results.metrics.page(&self.budget);
        samples.iter().for_each(|sample| assert!(page.contains(&format!("upheld_{sample}\n")), "{sample}\n{page}"));
    }
}

#[test]
fn a_run_is_judged_once_it_has_gone_quiet_and_a_retried_span_counts_once() {
    let mut bench = bench();
    bench.send(&[tool("a", 2, "delete"), root("a")]).gives(0.9, &[]);
    bench.send(&[tool("a", 2, "delete")]).gives(0.9, &[]);
    let lines = bench.lines(0.1);
    assert_eq!((brief(&lines), &lines[0]["results"][0]["calls"]), (vec!["a hard_fail".to_owned()], &json!([0])));
    bench.shows(&["open_traces 0", "memory_bytes 0", "kept_runs 1"]);
    bench.gives(61.0, &[]).shows(&["kept_runs 0", "disk_bytes 0"]);
}

#[test]
fn a_run_waits_longer_for_a_parent_and_is_then_cut_short_until_it_comes() {
    let mut bench = bench();
    let lines = bench.send(&[tool("a", 2, "delete")]).gives(9.9, &[]).lines(0.1);
    assert_eq!(lines[0]["cut_short"], "the span 0000000000000001 of trace a never came");
    assert_eq!(lines[0]["results"][0]["reason"], "cut_short");
    assert!(lines[0]["results"][0]["explanation"].as_str().unwrap().contains("would fail"));
    bench.send(&[root("a")]).gives(1.0, &["a hard_fail for [0]"]);

    bench.send(&[root("b"), with(tool("b", 3, "lookup"), "parentSpanId", "02")]).cuts_short(10.0, "02 of trace b");
    bench.send(&[with(root("c"), "endTimeUnixNano", 0), tool("c", 2, "lookup")]).cuts_short(10.0, "01 of trace c");
}

#[test]
fn a_parent_in_another_service_is_not_waited_for() {
    let called = |trace| with(root(trace), "parentSpanId", "ff");
    let mut bench = bench();
    bench.send(&[with(called("a"), "flags", 0x301)]).gives(1.0, &["a pass"]);
    bench.send(&[with(called("b"), "kind", 2)]).gives(1.0, &["b pass"]);
    bench.send(&[with(called("c"), "kind", "SPAN_KIND_CONSUMER")]).gives(1.0, &["c pass"]);
    bench.send(&[with(with(called("d"), "kind", 2), "flags", 0x101)]).cuts_short(10.0, "never came");
    bench.send(&[called("e")]).cuts_short(10.0, "never came");
}

#[test]
fn late_spans_supersede_and_a_status_counts_once_for_each_run() {
    let mut bench = bench();
    bench.send(&[root("a")]).gives(30.0, &["a pass"]);
    bench.send(&[tool("a", 2, "delete")]).gives(60.5, &["a hard_fail for [0]"]);
    bench.send(&[tool("a", 3, "delete")]).gives(1.0, &["a hard_fail for [1]"]);
    let requires = r#"rule="tool_requires(\"refund\", prior=\"lookup\")",status="pass"}"#;
    bench.shows(&[
        r#"runs_total{status="pass"} 1"#,
        r#"runs_superseded_total{status="pass"} 1"#,
        r#"runs_total{status="hard_fail"} 1"#,
        r#"runs_superseded_total{status="hard_fail"} 0"#,
        &format!("results_total{{{requires} 1"),
        &format!("results_superseded_total{{{requires} 0"),
    ]);
}

#[test]
fn a_straggler_past_the_horizon_neither_passes_nor_fails() {
    let mut bench = bench();
    bench.send(&[root("a"), tool("a", 2, "delete")]).gives(1.0, &["a hard_fail"]);
    bench.send(&[root_in("chat", "b"), tool("b", 2, "lookup")]).gives(62.0, &["b pass"]);
    bench.send(&[root("a")]).cuts_short(1.0, "horizon");
    bench.send(&[root_in("chat", "c"), tool("c", 3, "refund")]).cuts_short(1.0, "horizon");
    bench.send(&[root_in("chat", "d"), tool("d", 4, "refund")]).cuts_short(1.0, "horizon");
}

#[test]
fn a_full_disk_shortens_the_horizon() {
    let mut bench = bench_with(|settings| settings.disk = 1);
    bench.send(&[root("a"), tool("a", 2, "delete")]).gives(2.0, &["a hard_fail"]);
    bench.shows(&["runs_forgotten_early_total 1", "disk_bytes 0"]);
    bench.send(&[root("a")]).cuts_short(1.0, "horizon");
}

#[test]
fn a_run_that_began_before_the_receiver_is_cut_short() {
    bench().send(&[with(root("a"), "startTimeUnixNano", STARTED - 1)]).cuts_short(1.0, "began before");
}

#[test]
fn a_conversation_is_one_run_and_waits_for_its_open_traces() {
    let turns = [[root_in("chat", "a"), tool("a", 2, "lookup")], [root_in("chat", "b"), tool("b", 3, "refund")]];
    let mut bench = bench();
    bench.send(&turns[0]).gives(0.5, &[]);
    bench.send(&[in_conversation("chat", turns[1][1].clone())]).gives(5.0, &[]);
    bench.send(&turns[1][..1]).gives(1.0, &["chat pass"]);
    bench.send(&[in_conversation("chat", tool("c", 4, "lookup"))]).cuts_short(10.0, "of trace c");

    let mut bench = bench_with(|settings| settings.group_by = GroupBy::Trace);
    bench.send(&turns[0]).gives(0.5, &[]).send(&turns[1]).gives(1.0, &["a pass", "b hard_fail"]);
}

#[test]
fn a_late_root_moves_its_trace_into_a_conversation() {
    let mut bench = bench();
    bench.send(&[root_in("chat", "a"), tool("a", 2, "lookup")]).gives(1.0, &["a pass"]);
    bench.send(&[in_conversation("helper", tool("b", 3, "refund"))]).gives(10.0, &["b not_evaluated"]);
    bench.send(&[root_in("chat", "b")]).gives(1.0, &["chat pass for [0,1]"]);
    bench.shows(&[r#"runs_total{status="pass"} 1"#, r#"runs_superseded_total{status="not_evaluated"} 1"#]);
}

#[test]
fn lone_model_calls_that_begin_alike_each_get_their_continuation_in_any_order() {
    let said = |role, text| json!({"role": role, "parts": [{"type": "text", "content": text}]});
    let call = |trace, id, input: Value, output| {
        let [input, output] = [input, json!([said("assistant", output)])].map(|messages| messages.to_string());
        span(trace, id, 0, &[("operation.name", "chat"), ("input.messages", &input), ("output.messages", &output)])
    };
    let opening = || json!([said("user", "hi")]);
    let sequel = |text| json!([said("user", "hi"), said("assistant", "hello"), said("user", text)]);
    let mut stopping = bench();
    stopping.send(&[call("a", 1, opening(), "hello")]).store.drain(Duration::ZERO);
    stopping.refuse(&[call("b", 2, sequel("one"), "bye"), call("c", 3, opening(), "hey")]).gives(1.0, &[]);
    stopping.store.close(stopping.now).unwrap();
    stopping.cuts_short(0.0, "stopped");

    let mut bench = bench();
    bench.send(&[call("c", 3, sequel("one"), "bye")]).gives(0.4, &[]);
    bench.send(&[call("a", 1, opening(), "hello"), call("b", 2, opening(), "hello")]).gives(0.4, &[]);
    let lines = bench.send(&[call("d", 4, sequel("two"), "bye")]).lines(5.0);
    assert_eq!(lines.iter().map(|line| &line["traces"]).collect::<Vec<_>>(), [2, 2]);
}

#[test]
fn lone_model_calls_that_come_late_in_any_order_end_as_one_run() {
    let said = |role, text: &str| json!({"role": role, "parts": [{"type": "text", "content": text}]});
    let turn = |number: i64| [said("user", &format!("question {number}")), said("assistant", &format!("{number}"))];
    let call = |number: i64| {
        let mut history: Vec<_> = (1..=number).flat_map(turn).collect();
        let [output, input] = [json!([history.pop()]), json!(history)].map(|messages| messages.to_string());
        let attributes = [("operation.name", "chat"), ("input.messages", &input), ("output.messages", &output)];
        span(&format!("a{number}"), number, 0, &attributes)
    };
    for order in [[4, 3, 2, 1], [1, 3, 4, 2], [2, 3, 1, 4], [4, 2, 1, 3], [3, 1, 4, 2]] {
        let mut bench = bench();
        let lines: Vec<_> = order.iter().flat_map(|number| bench.send(&[call(*number)]).lines(5.0)).collect();
        let superseded: Vec<_> = lines.iter().filter_map(|line| line["supersedes"].as_array()).flatten().collect();
        let standing = lines.iter().filter(|line| !superseded.contains(&&line["index"]));
        assert_eq!(standing.map(|line| &line["traces"]).collect::<Vec<_>>(), [4], "{order:?}");
    }
}

#[test]
fn a_trace_with_no_agent_step_gives_no_result_but_is_kept_for_late_ones() {
    let mut bench = bench();
    bench.send(&[span("a", 1, 0, &[])]).gives(5.0, &[]).shows(&["traces_left_out_total 1"]);
    bench.send(&[tool("a", 2, "delete")]).gives(1.0, &["a hard_fail"]);
}

#[test]
fn a_run_that_never_goes_quiet_is_judged_all_the_same_and_holds_up_no_other() {
    let mut bench = bench_with(|settings| settings.memory = 32 << 10);
    bench.send(&[root("a")]);
    let mut lines = Vec::new();
    for id in 2..300 {
        lines.extend(bench.send(&[tool("a", id, "lookup")]).lines(0.5));
        assert!(bench.budget.used() < 20 << 10);
    }
    assert_eq!(brief(&lines), ["a not_evaluated"]);
    assert!(lines[0]["cut_short"].as_str().unwrap().contains("limit of 2 KiB"));
    bench.send(&[root("b")]).gives(1.0, &["b pass"]);
}

#[test]
fn open_traces_move_to_disk_when_memory_is_short_and_lose_nothing() {
    let mut bench = bench_with(|settings| settings.memory = 64 << 10);
    let traces: Vec<_> = (1..=100).map(|trace| format!("{trace:x}")).collect();
    for (id, name) in [(2, "lookup"), (3, "refund"), (4, "refund")] {
        traces.iter().for_each(|trace| _ = bench.send(&[tool(trace, id, name)]));
    }
    assert!(bench.store.piece_bytes <= 32 << 10 && bench.store.archive.bytes() > 0);
    traces.iter().for_each(|trace| _ = bench.send(&[root(trace)]));
    let lines = bench.lines(1.0);
    assert_eq!(lines.len(), 100);
    assert!(lines.iter().all(|line| line["status"] == "pass" && line["results"][1]["applied"] == true));
}

#[test]
fn a_drain_judges_what_stays_quiet_and_cuts_the_rest_short() {
    let mut bench =
        bench_with(|settings| (settings.quiet, settings.wait) = (Duration::from_secs(60), Duration::from_secs(60)));
    bench.send(&[root("a")]).gives(0.1, &[]).send(&[tool("b", 2, "lookup")]).gives(0.1, &[]).send(&[root("c")]);
    bench.store.drain(bench.now);
    bench.refuse(&[tool("c", 2, "delete")]);
    assert!(!bench.gives(5.0, &[]).store.is_drained(Duration::from_secs(5)));
    bench.gives(1.0, &["a pass", "b not_evaluated", "c not_evaluated"]);
    assert!(bench.store.is_drained(bench.now));
}

#[test]
fn a_drain_cuts_short_each_run_that_a_refused_span_belongs_to_and_no_other() {
    let mut bench = bench();
    bench.send(&[root("judged")]).gives(1.0, &["judged pass"]);
    bench.send(&[root_in("chat", "a")]).gives(0.1, &[]).store.drain(Duration::from_millis(1_100));
    bench.gives(0.1, &[]).refuse(&[root_in("chat", "b"), tool("b", 2, "delete"), root_in("other", "c"), root("d")]);
    bench.gives(0.1, &[]).refuse(&[tool("judged", 2, "delete")]);
    bench.gives(2.0, &["chat not_evaluated", "judged not_evaluated for [0]"]);
}

#[test]
fn one_trace_holds_no_more_memory_than_a_run_may() {
    let mut bench = bench();
    for id in 2..1_500 {
        assert!(bench.send(&[tool("a", id, "lookup")]).budget.used() < 70 << 10);
    }
    bench.send(&[root("a")]).cuts_short(10.0, "limit of 64 KiB");
}

#[test]
fn closing_cuts_short_what_has_not_gone_quiet() {
    let mut bench = bench();
    bench.send(&[root("a")]).gives(0.5, &[]);
    bench.store.close(bench.now).unwrap();
    bench.cuts_short(0.0, "stopped");
}
