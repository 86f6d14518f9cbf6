//! Attest's published wire forms and statuses.

use serde_json::Value;

use crate::program::{Folder, shared, upheld};

fn vectors(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(shared(&format!("data/attest/vectors/contracts/{name}.json"))).unwrap())
        .unwrap()
}

fn cases(vectors: &Value) -> &[Value] {
    let cases = vectors["cases"].as_array().unwrap();
    assert!(!cases.is_empty());
    cases
}

fn listed(rule: &str) -> Value {
    upheld(&["lint", "-r", rule, "--format", "json"]).exits(0).json()["rules"][0].clone()
}

/// The statement that a vector's Python call spells.
fn statement(call: &Value) -> String {
    let args = call["args"].as_array().unwrap().iter().map(Value::to_string);
    let keywords = call["kwargs"].as_object().into_iter().flatten().map(|(name, value)| format!("{name}={value}"));
    format!("{}({})", call["method"].as_str().unwrap(), args.chain(keywords).collect::<Vec<_>>().join(", "))
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn statements_and_wire_forms_convert_both_ways() {
    for name in ["rendered", "rendered-relational", "dsl", "effect-dsl"] {
        for case in cases(&vectors(name)) {
            let written = case["statement"].as_str().map_or_else(|| statement(&case["python"]), str::to_owned);
            assert_eq!(listed(&written)["wire"], case["spec"], "{written}");
            let from_wire = listed(&case["spec"].to_string());
            assert_eq!(listed(from_wire["statement"].as_str().unwrap())["wire"], case["spec"], "{written}");
        }
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn trace_rules_give_the_published_statuses() {
    let vectors = vectors("dsl");
    for case in cases(&vectors) {
        for expected in case["results"].as_array().unwrap() {
            let trace = vectors["traces"][expected["trace"].as_str().unwrap()].as_str().unwrap();
            let trace = shared(&format!("data/attest/vectors/{trace}"));
            let finished = upheld(&["check", "-r", &case["spec"].to_string(), "--format", "json", &trace]);
            finished.exits(i32::from(expected["status"] == "hard_fail"));
            assert_eq!(finished.first_result()["status"], expected["status"], "{} on {trace}", case["name"]);
        }
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn effect_rules_give_the_published_statuses_but_for_a_filter_on_a_field_that_no_record_has() {
    let vectors = vectors("effect-dsl");
    let trace = shared("data/attest/vectors/contracts/traces/abab.trace.json");
    for case in cases(&vectors) {
        let world = case["world"].as_str().map(|name| vectors["worlds"][name].to_string());
        let evidence = if world.is_some() { "--world=world.json" } else { &trace };
        let folder = Folder::new().with("world.json", world.unwrap_or_default());
        let result = folder.run(&["check", "-r", &case["spec"].to_string(), "--format=json", evidence]).first_result();
        let expected = match case["name"].as_str().unwrap() {
            "idempotent-filter-on-parameter-named-fields" => "not_evaluated",
            _ => case["result"]["status"].as_str().unwrap(),
        };
        assert_eq!(result["status"], expected, "{}", case["name"]);
    }
}
