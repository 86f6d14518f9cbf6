//! `upheld show`.

use serde_json::json;

use crate::program::{piped, upheld};
use crate::traces::{LOOKUP, run};

#[test]
fn json_gives_each_call_and_the_usage() {
    let report =
        upheld(&["show", "--format", "json", "examples/refund-desk/traces/double-refund.json"]).exits(0).json();
    let (usage, calls) = (&report["runs"][0]["usage"], &report["runs"][0]["calls"]);
    assert_eq!([&usage["model_calls"], &usage["input_tokens"], &usage["output_tokens"]], [5, 3000, 175]);
    assert_eq!(calls[1]["outcome"], "failed");
    let retry = &calls[2];
    assert_eq!([&retry["tool"], &retry["outcome"], &retry["agent"]], ["issue_refund", "succeeded", "refund_desk"]);
    assert_eq!(retry["args"], json!({"order_id": "A-7731", "amount_cents": 4200}));
    assert_eq!(retry["result"], json!({"refund_id": "R-502"}));
}

#[test]
fn unrecorded_arguments_are_null_and_said_to_be_missing() {
    let trace = "examples/refund-desk/traces/no-arguments.json";
    assert_eq!(
        upheld(&["show", "--format", "json", trace]).exits(0).json()["runs"][0]["calls"][0]["args"],
        json!(null)
    );
    upheld(&["show", trace]).exits(0).prints("missing: ");
}

#[test]
fn numbers_keep_every_digit() {
    let trace = run(1, &[("pay", r#"{"id": 18446744073709551617, "amount": 0.10000000000000000001}"#)]);
    piped(&["show", "--format", "json", "-"], trace).prints("18446744073709551617").prints("0.10000000000000000001");
}

#[test]
fn runs_can_be_grouped_by_file() {
    let traces = run(1, &[LOOKUP]) + &run(2, &[LOOKUP]);
    assert_eq!(piped(&["show", "--format", "json", "-"], &traces).of_runs("index"), [0, 1]);
    piped(&["show", "--group-by", "file", "-"], &traces).exits(0).prints("2 calls, joined from 2 traces");
}
