//! Real incidents and real frameworks' recordings.

use serde_json::json;

use crate::program::{Finished, ONCE_PER_ORDER, shared, upheld};

fn check_json(trace: &str) -> Finished {
    upheld(&["check", "-r", ONCE_PER_ORDER, "--format", "json", &shared(trace)])
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn inc_1042_is_caught_in_both_languages_and_its_correction_passes() {
    const EXPLANATION: &str = "issue_refund called 2× for order_id=O-1042 (max 1)";
    for language in ["py", "ts"] {
        let trace = format!("data/attest/incidents/INC-1042/trace.{language}.otlp.json");
        assert_eq!(check_json(&trace).exits(1).first_result()["explanation"], EXPLANATION);
        upheld(&["check", "-r", ONCE_PER_ORDER, &shared(&trace)]).exits(1).prints(&format!("  {EXPLANATION}\n"));
    }
    check_json("data/attest/incidents/INC-1042/corrected.otlp.json").exits(0);
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn pydantic_ai_is_caught_and_cannot_pass_without_content() {
    for encoding in ["otlp.json", "batches.jsonl"] {
        let finished = check_json(&format!("data/frameworks/pydantic_ai/double_refund.{encoding}"));
        assert_eq!(finished.exits(1).of_runs("status"), ["hard_fail"]);
    }
    check_json("data/frameworks/pydantic_ai/clean.otlp.json").exits(0);

    let finished = check_json("data/frameworks/pydantic_ai/no_content.otlp.json");
    let result = finished.exits(3).first_result();
    assert_eq!((&result["status"], &result["reason"]), (&json!("not_evaluated"), &json!("missing_evidence")));
    assert!(finished.of_runs("missing")[0][0].is_string(), "no cure in {}", finished.stdout);
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn inc_1077_fails_on_its_world_and_passes_on_the_fixed_one() {
    let contract = shared("contracts/inc-1077.yaml");
    for (world, code, status) in [("incident", 1, "hard_fail"), ("fixed", 0, "pass")] {
        let world = shared(&format!("data/attest/worlds/inc-1077.{world}.world-state.json"));
        let report = upheld(&["check", "-c", &contract, "--world", &world, "--format", "json"]).exits(code).json();
        let results = report["runs"][0]["results"].as_array().unwrap();
        assert_eq!(results.iter().map(|result| &result["status"]).collect::<Vec<_>>(), [status; 2]);
    }
}
