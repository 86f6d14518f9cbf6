//! Real exports of agent frameworks, against what their tools saw.

use std::fs;

use serde_json::{Value, json};

use crate::program::{Folder, NO_DELETION, ONCE_PER_ORDER, check_stdin, piped, shared, upheld};
use crate::traces::{export, span};

const ENCODINGS: [&str; 6] =
    ["otlp.json", "otlp.pb", "js-exporter.json", "console.txt", "messagetojson.json", "batches.jsonl"];

fn load(path: &str) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// The path of each recording, without its suffix.
fn recordings() -> Vec<String> {
    let folders = fs::read_dir(shared("data/frameworks")).unwrap();
    let files = folders.flat_map(|folder| fs::read_dir(folder.unwrap().path()).into_iter().flatten());
    let stem = |file: fs::DirEntry| Some(file.path().to_str()?.strip_suffix(".expected.json")?.to_owned());
    let stems: Vec<_> = files.filter_map(|file| stem(file.unwrap())).collect();
    assert!(stems.len() > 40);
    stems
}

fn essence(calls: &Value, expected: &Value, has_failed: impl Fn(&Value) -> bool) -> Vec<Value> {
    let essence = |call: &Value| json!([call["tool"], call["args"], has_failed(call)]);
    let mut calls: Vec<_> = calls.as_array().unwrap().iter().map(essence).collect();
    for pair in expected["concurrent"].as_array().unwrap() {
        let [one, other] = [0, 1].map(|side| pair[side].as_u64().unwrap() as usize);
        if calls[one][1]["order_id"].as_str() > calls[other][1]["order_id"].as_str() {
            calls.swap(one, other);
        }
    }
    calls
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn every_recording_gives_the_calls_that_its_tools_saw() {
    for stem in recordings() {
        let mut expected = load(&format!("{stem}.expected.json"));
        if expected.get("calls_only_in_logs").is_some() {
            expected["calls"] = json!([]);
        }
        let wanted = essence(&expected["calls"], &expected, |call| call["error"] == true);
        let files = ENCODINGS.map(|suffix| format!("{stem}.{suffix}"));
        for file in files.iter().filter(|file| fs::exists(file).unwrap()) {
            let shown = upheld(&["show", "--format", "json", file]).exits(0).json();
            assert_eq!(shown["runs"].as_array().unwrap().len(), 1, "{file}");
            let run = &shown["runs"][0];
            assert_eq!(essence(&run["calls"], &expected, |call| call["outcome"] == "failed"), wanted, "{file}");
            assert_eq!(run["usage"]["model_calls"], expected["model_calls"], "{file}");
            let is_bare = wanted.is_empty() || wanted[0][1].is_null();
            let code = if is_bare { 3 } else { i32::from(stem.contains("double_refund")) };
            assert_eq!(upheld(&["check", "-r", ONCE_PER_ORDER, file]).code, code, "{file}");
            assert_eq!(
                upheld(&["check", "-r", NO_DELETION, file]).code,
                if wanted.is_empty() { 3 } else { 0 },
                "{file}"
            );
        }
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn log_records_supply_the_calls_that_spans_lack() {
    let [spans, logs] =
        ["otlp", "logs"].map(|kind| shared(&format!("data/frameworks/openai_otel_v2/double_refund_logs.{kind}.json")));
    for files in [vec![&*spans, &logs], vec![&logs, &spans, &logs], vec![&logs]] {
        let shown = upheld(&[&["show", "--format", "json"], &*files].concat()).json();
        let outcomes: Vec<_> =
            shown["runs"][0]["calls"].as_array().unwrap().iter().map(|call| &call["outcome"]).collect();
        assert_eq!((outcomes, &shown["runs"][0]["usage"]["model_calls"]), (vec![&json!("returned"); 4], &json!(5)));
        upheld(&[&["check", "-r", ONCE_PER_ORDER], &*files].concat()).exits(1);
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn nested_instrumentations_count_each_call_once() {
    for name in ["helm", "helm_3", "tempo_export_with_batches"] {
        let shown = upheld(&["show", "--format", "json", &shared(&format!("data/public/agentevals-dev/{name}.json"))]);
        let run = &shown.exits(0).json()["runs"][0];
        assert_eq!((run["calls"].as_array().unwrap().len(), &run["usage"]["model_calls"]), (1, &json!(2)), "{name}");
        assert!(run["calls"][0]["args"].is_object(), "{name}");
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn shuffling_splitting_and_resending_spans_changes_nothing() {
    let mut seed = 7_usize;
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(1_103_515_245).wrapping_add(12_345);
        (seed >> 16) % bound
    };
    for stem in recordings() {
        let recorded = load(&format!("{stem}.otlp.json"));
        let under = |value: &Value, key: &str| value[key].as_array().unwrap().clone();
        let scopes = under(&recorded, "resourceSpans").into_iter().flat_map(|resource| under(&resource, "scopeSpans"));
        let spans: Vec<_> = scopes.flat_map(|scope| under(&scope, "spans")).collect();
        let seen = |input: &str| {
            let shown = piped(&["show", "--format", "json", "-"], input);
            (shown.of_runs("calls"), shown.of_runs("usage"), check_stdin(ONCE_PER_ORDER, input).of_runs("results"))
        };
        let wanted = seen(&export(&spans));
        for copies in [1, 2] {
            let mut sent: Vec<_> = spans.iter().cycle().take(copies * spans.len()).cloned().collect();
            (1..sent.len()).for_each(|last| sent.swap(last, below(last + 1)));
            assert_eq!(seen(&sent.chunks(1 + below(6)).map(export).collect::<String>()), wanted, "{stem}");
        }
    }
}

#[test]
fn a_contract_maps_in_house_attributes() {
    let attributes = |error| [("app.tool", "issue_refund"), ("app.in", r#"{"order_id": 1}"#), ("app.error", error)];
    let contract = format!(
        "upheld: 1\nspans: {{tool: app.tool, arguments: app.in, error: app.error}}\nrules:\n- {ONCE_PER_ORDER}"
    );
    let trace = export(&[span(1, 0, "x", &attributes("timeout")), span(1, 1, "x", &attributes("false"))]);
    let folder = Folder::new().with("c.yaml", &contract).with("t.json", trace);
    folder.run(&["check", "-c", "c.yaml", "t.json"]).exits(1);
    let calls = &folder.run(&["show", "-c", "c.yaml", "--format", "json", "t.json"]).of_runs("calls")[0];
    assert_eq!([&calls[0]["outcome"], &calls[1]["outcome"]], ["failed", "succeeded"]);
    let folder = folder.with("c.yaml", contract.replace("arguments:", "argument:"));
    folder.run(&["check", "-c", "c.yaml", "t.json"]).exits(2).complains("unknown key `argument`");
}

#[test]
fn an_unrecorded_user_is_no_evidence_and_blinds_no_other_rule() {
    let tool = [("gen_ai.tool.name", "a")];
    let trace = export(&[span(1, 0, "chat", &[("gen_ai.operation.name", "chat")]), span(1, 1, "x", &tool)]);
    let rules = ["-r", r#"tool_called_before("@user", "a")"#, "-r", r#"tool_cardinality("*", at_most=5)"#];
    let results = &piped(&[&["check", "--format", "json", "-"], &rules[..]].concat(), trace).of_runs("results")[0];
    assert_eq!([&results[0]["status"], &results[1]["status"]], ["not_evaluated", "pass"]);
}

#[test]
fn a_rule_that_names_a_handoff_or_an_answer_tool_does_not_pass_over_it() {
    let parts = json!([{"role": "assistant", "parts": [{"type": "tool_call", "name": "final_answer"}]}]);
    let attributes = [("gen_ai.operation.name", "chat".to_owned()), ("gen_ai.output.messages", parts.to_string())]
        .map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}));
    let trace = json!({"resourceSpans": [{"scopeSpans": [{"spans": [{"attributes": attributes}]}]}]}).to_string();
    for (rule, code) in [
        (r#"forbidden_tools(["final_answer"])"#, 3),
        (r#"forbidden_tools(["final_*"])"#, 3),
        (NO_DELETION, 0),
        ("no_tool_cycles(2)", 0),
    ] {
        check_stdin(rule, &trace).exits(code);
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn each_tool_span_that_a_code_agent_loses_is_a_gap() {
    let whole = load(&shared("data/frameworks/smolagents_openinference/double_refund_code_agent.otlp.json"));
    let (path, mut lost) = ("/resourceSpans/0/scopeSpans/0/spans", Vec::new());
    for (position, span) in whole.pointer(path).unwrap().as_array().unwrap().iter().enumerate() {
        let mut export = whole.clone();
        export.pointer_mut(path).unwrap().as_array_mut().unwrap().remove(position);
        let shown = piped(&["show", "--format", "json", "-"], export.to_string()).json();
        lost.extend(shown["runs"][0]["gaps"].as_array().unwrap().iter().map(|gap| gap["tool"].clone()));
        if span["name"] == "SimpleTool" {
            assert_ne!(check_stdin(ONCE_PER_ORDER, export.to_string()).code, 0);
        }
    }
    assert_eq!(lost, ["lookup_order", "issue_refund", "issue_refund", "notify_customer"]);
}
