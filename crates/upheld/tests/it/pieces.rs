//! Requests that are reduced apart, and judged a run at a time, give the results of a check.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};
use upheld::pieces::{Judge, Piece, Threads, Tie};
use upheld::{Check, CheckedRun, Contract, GroupBy, Input, Source, Status};

const CONTRACT: &str = r#"
upheld: 1
redact: [card]
rules:
  - forbidden_tools(["delete_account"])
  - tool_requires("refund", "lookup")
  - tool_cardinality("refund", per="card", at_most=1)
"#;
const TOOLS: [&str; 4] = ["lookup", "refund", "refund", "deleteAccount"];

fn contract(text: &str) -> Contract {
    Contract::builder().text("contract", text).build().map_err(|error| error.to_string()).unwrap()
}

fn span(trace: usize, id: usize, parent: usize, start: usize, attributes: &[(&str, String)]) -> Value {
    let attributes = attributes.iter().map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}));
    json!({"traceId": format!("{trace:032x}"), "spanId": format!("{id:016x}"), "parentSpanId": format!("{parent:016x}"),
           "startTimeUnixNano": (start + 1) * 1_000_000_000, "endTimeUnixNano": (start + 2) * 1_000_000_000,
           "attributes": attributes.collect::<Vec<_>>()})
}

fn operation(name: &str) -> (&'static str, String) {
    ("gen_ai.operation.name", name.to_owned())
}

fn tool(trace: usize, id: usize, start: usize, name: &str) -> Value {
    let args = ("gen_ai.tool.call.arguments", r#"{"card": "4111-1111"}"#.to_owned());
    span(trace, id, 1, start, &[operation("execute_tool"), ("gen_ai.tool.name", name.to_owned()), args])
}

/// A trace for each model call, whose histories alone show the tools. All begin alike.
fn lone_calls(run: usize, tools: &[usize]) -> Vec<Value> {
    let mut history = vec![json!({"role": "user", "parts": [{"type": "text", "content": "hello"}]})];
    let call = |(turn, tool): (usize, Option<&usize>)| {
        let id = format!("call-{}-{turn}", run % 2);
        let part = tool.map_or(
            json!({"type": "text", "content": "done"}),
            |tool| json!({"type": "tool_call", "id": id, "name": TOOLS[*tool], "arguments": {"card": "4111-1111"}}),
        );
        let answer = json!({"role": "assistant", "parts": [part]});
        let input = ("gen_ai.input.messages", json!(history).to_string());
        let output = ("gen_ai.output.messages", json!([answer]).to_string());
        let result = json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": "ok"}]});
        history.extend([answer, result]);
        span(run * 100 + turn, 1, 0, turn * 3 + run, &[operation("chat"), input, output])
    };
    tools.iter().map(Some).chain([None]).enumerate().map(call).collect()
}

fn trace(number: usize, shape: usize, tools: &[usize]) -> Vec<Value> {
    let conversation = |id: &str| ("gen_ai.conversation.id", id.to_owned());
    let mut spans = match shape {
        0 => return lone_calls(number, tools),
        1 => return vec![span(number, 1, 0, 0, &[conversation("c-0")])],
        2 => vec![span(number, 1, 0, 0, &[operation("invoke_agent")])],
        _ => vec![
            span(number, 1, 0, 0, &[operation("invoke_agent"), conversation(&format!("c-{}", shape % 2))]),
            span(number, 2, 1, 0, &[operation("invoke_agent"), conversation("a sub-agent's")]),
        ],
    };
    spans.extend(tools.iter().zip(3..).map(|(name, id)| tool(number, id, id * 2 + number, TOOLS[*name])));
    spans
}

fn request(spans: &[Value]) -> String {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}).to_string()
}

fn requests() -> impl Strategy<Value = Vec<String>> {
    let spans = vec((0..6usize, vec(0..TOOLS.len(), 0..4)), 1..7).prop_map(|drawn| {
        drawn.iter().zip(1..).flat_map(|((shape, tools), number)| trace(number, *shape, tools)).collect::<Vec<_>>()
    });
    (spans.prop_shuffle(), 1..9usize, 0..20usize).prop_map(|(spans, size, broken)| {
        let mut requests: Vec<_> = spans.chunks(size).map(request).collect();
        requests.get_mut(broken).into_iter().for_each(|request| request.truncate(request.len() - 3));
        requests.into_iter().map(|request| request + "\n").collect()
    })
}

/// In an order of their own, and without the place of each among its source's.
fn comparable(runs: &[CheckedRun<'_>]) -> Vec<String> {
    let row = |run| {
        let mut row = serde_json::to_value(run).unwrap();
        row["index"].take();
        row["source"].take();
        row.to_string()
    };
    let mut rows: Vec<_> = runs.iter().map(row).collect();
    rows.sort();
    rows
}

/// The pieces of each run, found with nothing but the ties of single traces.
fn runs_of(judge: &Judge<'_>, pieces: &[Piece]) -> Vec<Vec<Piece>> {
    let mut traces: BTreeMap<&str, Vec<Piece>> = BTreeMap::new();
    pieces.iter().for_each(|piece| traces.entry(piece.trace()).or_default().push(piece.clone()));
    let mut tied: Vec<_> = traces.into_iter().map(|(id, pieces)| (judge.tie(&pieces), id, pieces)).collect();
    tied.sort_by_key(|(tie, ..)| if let Tie::History(call) = tie { call.start } else { 0 });
    let (mut threads, mut runs) = (Threads::default(), BTreeMap::<_, Vec<Piece>>::new());
    for (tie, id, pieces) in tied {
        let key = match tie {
            Tie::Idle => continue,
            Tie::Alone => id.to_owned(),
            Tie::Conversation(id) => id.to_string(),
            Tie::History(call) => threads.add(&call, id).to_owned(),
        };
        runs.entry(key).or_default().extend(pieces);
    }
    runs.into_values().collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 150,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_split_and_shuffle_gives_the_results_of_a_check(requests in requests(), by_trace: bool) {
        let (contract, group_by) = (contract(CONTRACT), if by_trace { GroupBy::Trace } else { GroupBy::Conversation });
        let named = || requests.iter().enumerate().map(|(position, text)| (position.to_string(), text.as_bytes()));
        let sources: Vec<_> = named().map(|(name, bytes)| Source::Bytes { name: name.into(), bytes: bytes.into() }).collect();
        let mut checked = Check::new(&contract).input(Input { group_by, ..Input::default() }).collect(&sources).unwrap();
        checked.summary.remarks.errors.retain(|error| !error.message.contains("no agent step"));

        let judge = Judge::new(&contract, group_by).unwrap();
        let (mut reducer, mut pieces, mut errors) = (judge.reducer(), Vec::new(), Vec::new());
        for (name, bytes) in named() {
            let reduced = reducer.json(&name, bytes);
            pieces.extend(reduced.pieces);
            errors.extend(reduced.errors);
        }
        prop_assert_eq!(errors, checked.summary.remarks.errors);
        prop_assert_eq!(comparable(&judge.collect(&pieces).unwrap().runs), comparable(&checked.runs));
        let apart: Vec<_> = runs_of(&judge, &pieces).iter().flat_map(|run| judge.collect(run).unwrap().runs).collect();
        prop_assert_eq!(comparable(&apart), comparable(&checked.runs));
        prop_assert!(!comparable(&apart).concat().contains("4111"));
    }
}

#[test]
fn a_piece_tells_what_it_holds_and_a_gap_keeps_its_run_from_passing() {
    let contract = contract(CONTRACT);
    let judge = Judge::new(&contract, GroupBy::Conversation).unwrap();
    let spans = [trace(1, 4, &[0, 1]), vec![tool(2, 2, 0, "lookup")]].concat();
    let pieces = judge.reducer().json("request", request(&spans).as_bytes()).pieces;
    let outline = |piece: &Piece| (piece.spans(), piece.has_root(), piece.conversations().join(", "));
    assert_eq!(
        pieces.iter().map(outline).collect::<Vec<_>>(),
        [(4, true, "a sub-agent's, c-0".to_owned()), (1, false, String::new())]
    );
    let whole = &pieces[0];
    assert_eq!(judge.tie([whole]), Tie::Conversation("c-0".into()));
    assert_eq!(judge.collect([whole]).unwrap().runs[0].status(), Status::Pass);
    let gap = Piece::gap(whole.trace(), "request", "it was cut short".to_owned());
    assert_eq!(judge.collect([whole, &gap]).unwrap().runs[0].status(), Status::NotEvaluated);
}

#[test]
fn a_transcript_is_whole_but_one_line_of_a_log_is_an_error() {
    let contract = contract(CONTRACT);
    let judge = Judge::new(&contract, GroupBy::Conversation).unwrap();
    let message =
        json!({"role": "assistant", "tool_calls": [{"function": {"name": "delete_account", "arguments": "{}"}}]});
    for whole in [json!([message]).to_string(), format!("{message}\n{message}")] {
        let run = judge.reducer().json("row", whole.as_bytes()).runs.remove(0);
        assert_eq!(judge.collect_whole(run).unwrap().runs[0].status(), Status::HardFail);
    }
    for line in [message.to_string(), format!("{message}\n"), format!("{message:#}")] {
        let reduced = judge.reducer().json("row", line.as_bytes());
        assert!(reduced.runs.is_empty() && reduced.errors[0].message.contains("one line of a log"));
    }
}

#[test]
fn a_rule_that_one_run_cannot_answer_is_refused_by_name() {
    for (rule, why) in [
        (r#"tool_cardinality("refund", at_most=1, scope="all")"#, "scope \"all\""),
        (r#"unique("refunds", "id")"#, "world"),
    ] {
        let contract = contract(&format!("upheld: 1\nrules:\n  - id: named\n    check: {rule}\n"));
        let refusal = Judge::new(&contract, GroupBy::Conversation).err().unwrap().to_string();
        assert!(refusal.contains("`named`") && refusal.contains(why), "{refusal}");
    }
}
