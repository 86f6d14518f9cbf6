//! Whole policies: the examples on their own runs, and tau-bench's on real ones.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Map, Value, json};

use crate::program::{shared, upheld};

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn rule(result: &Value) -> &str {
    result["rule"].as_str().unwrap()
}

fn violations(run: &Value) -> impl Iterator<Item = &Value> {
    items(&run["results"]).filter(|result| result["status"] == "hard_fail" || result["status"] == "soft_fail")
}

/// A run named `a+b/breaks` breaks just the rules `a` and `b`.
#[test]
fn every_rule_of_an_example_has_a_run_that_keeps_it_and_one_that_breaks_it() {
    for example in ["retail", "airline", "payments", "coding-agent"] {
        let [contract, runs] = ["upheld.yaml", "runs.jsonl"].map(|file| format!("examples/{example}/{file}"));
        let report = upheld(&["check", "-c", &contract, "--format", "json", &runs]).exits(1).json();
        let (mut kept, mut broken) = (BTreeSet::new(), BTreeSet::new());
        for run in items(&report["runs"]) {
            if let Some(named) = run["id"].as_str().unwrap().strip_suffix("/breaks") {
                let found: BTreeSet<_> = violations(run).map(rule).collect();
                assert_eq!(found, named.split('+').collect(), "{example}: {run:#}");
                broken.extend(found);
            } else {
                assert_eq!(run["status"], "pass", "{example}: {run:#}");
                kept.extend(items(&run["results"]).filter(|result| result["applied"] == true).map(rule));
            }
        }
        let all: BTreeSet<_> = items(&report["rules"]).map(rule).collect();
        assert_eq!((&kept, &broken), (&all, &all), "{example}");
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn tau_rules_blame_the_calls_that_an_independent_judge_blames() {
    for (domain, file) in [
        ("retail", "agentrx/runs/retail.json"),
        ("retail", "tau2-bench/runs/gpt-4.1-retail.json"),
        ("airline", "tau-bench/runs/gpt-4o-airline.json"),
        ("airline", "tau2-bench/runs/gpt-4.1-airline.json"),
    ] {
        let (contract, file) =
            (shared(&format!("contracts/tau-{domain}.yaml")), shared(&format!("data/public/{file}")));
        let judged = Command::new("python3").args([&shared("oracle/tau.py"), domain, &file]).output().unwrap();
        assert!(judged.status.success(), "{judged:?}");
        let expected: Vec<Value> =
            serde_json::Deserializer::from_slice(&judged.stdout).into_iter().map(Result::unwrap).collect();
        let report = upheld(&["check", "-c", &contract, "--format", "json", &file]).exits(1).json();
        assert_eq!(items(&report["runs"]).count(), expected.len(), "{file}");
        for (run, expected) in items(&report["runs"]).zip(expected) {
            let blamed: Map<_, _> =
                violations(run).map(|result| (rule(result).into(), result["calls"].clone())).collect();
            assert_eq!(json!(blamed), expected["broken"], "{file}, run {}", run["index"]);
        }
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn the_reference_contracts_load_as_written() {
    for name in ["payments", "coding-agent", "refund-desk"] {
        upheld(&["lint", &shared(&format!("contracts/{name}.yaml"))]).exits(0).prints("VALID");
    }
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn inc_1077_fails_both_rules_with_no_world() {
    let (contract, trace) =
        (shared("contracts/inc-1077.yaml"), shared("data/attest/incidents/INC-1077/trace.py.otlp.json"));
    let report = upheld(&["check", "-c", &contract, "--format", "json", &trace]).exits(1).json();
    let found: Vec<_> =
        violations(&report["runs"][0]).map(|result| json!([rule(result), result["records_from"]])).collect();
    assert_eq!(found, [json!(["within-order-amount", "run"]), json!(["right-customer", "run"])]);
}
