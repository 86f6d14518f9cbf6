//! From two texts to a report's bytes: time, peak allocation and size, for valid and for maximally invalid records.
//! It prints JSON for `scripts/bench`, and is a program of its own because it needs an allocator that counts.

#![allow(clippy::disallowed_methods, reason = "a benchmark reads the clock")]

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use peak_alloc::PeakAlloc;
use serde_json::{Value, json};
use upheld_completion::{EVALUATOR_RELEASE, Specification, Verdict, evaluate, sha256_hex};

// The system allocator with counters, so the times are an upper bound for the program's.
#[global_allocator]
static ALLOCATOR: PeakAlloc = PeakAlloc;

const REPEATS: usize = 41;

fn specification(predicates: usize) -> String {
    let conditions = each(
        predicates,
        |n| json!({"id": format!("check-{n}"), "description": "The check passes.", "required_evidence": ["test_receipt"]}),
    );
    let budget = json!({
        "max_model_calls": 1, "max_tool_calls": 1, "max_elapsed_ms": 1, "max_cost_microunits": 1, "max_output_bytes": 1,
    });
    let specification = json!({
        "schema_version": 1, "evaluator_release": EVALUATOR_RELEASE, "id": "bench", "objective": "Pass every check.",
        "preconditions": [], "invariants": [], "completion_conditions": conditions, "non_goals": [], "output": null,
        "required_effects": [], "forbidden_effects": ["local_write"], "budget": budget,
    });
    specification.to_string()
}

/// In an invalid one, each predicate fails and cites badly, and the effect and every budget are at fault.
fn observation(specification: &str, predicates: usize, valid: bool) -> Result<String, Box<dyn Error>> {
    let claims = each(predicates, |n| {
        let cited = if valid { json!([format!("receipt-{n}")]) } else { json!(["nowhere", "nowhere"]) };
        json!({"predicate_id": format!("check-{n}"), "passed": valid, "evidence_ids": cited})
    });
    let evidence = each(predicates, |n| {
        let id = format!("receipt-{}", if valid { n } else { n / 2 });
        json!({"id": id, "kind": "test_receipt", "artifact_sha256": sha256_hex(id.as_bytes()), "source_locator": id})
    });
    let (used, class, status) = if valid { (1, "read_only", "completed") } else { (2, "local_write", "failed") };
    let observation = json!({
        "specification_sha256": Specification::parse(specification)?.sha256(), "evaluator_release": EVALUATOR_RELEASE,
        "terminal_status": status, "predicates": claims, "evidence": evidence, "output": null, "artifacts": [],
        "effects": [{"receipt_id": "call", "class": class, "authorized": valid}],
        "usage": {
            "model_calls": used, "tool_calls": used, "elapsed_ms": used, "cost_microunits": used, "output_bytes": used,
        },
    });
    Ok(observation.to_string())
}

fn each(count: usize, item: impl Fn(usize) -> Value) -> Value {
    (0..count).map(item).collect()
}

fn median_seconds<T>(work: impl Fn() -> T) -> f64 {
    let mut times = [(); REPEATS].map(|()| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    });
    times.select_nth_unstable(REPEATS / 2).1.as_secs_f64()
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut rows = Vec::new();
    for predicates in [1, 10, 100, 1_000] {
        let specification = specification(predicates);
        for (record, verdict) in [("valid", Verdict::Complete), ("invalid", Verdict::InvalidObservation)] {
            let observation = observation(&specification, predicates, verdict == Verdict::Complete)?;
            assert_eq!(evaluate(&specification, &observation).verdict, verdict);
            let whole = || evaluate(&specification, &observation).to_json();
            ALLOCATOR.reset_peak_usage();
            let before = ALLOCATOR.current_usage();
            let report_bytes = whole().len();
            let peak_bytes = ALLOCATOR.peak_usage() - before;
            rows.push(json!({
                "predicates": predicates, "record": record, "seconds": median_seconds(whole),
                "peak_bytes": peak_bytes, "report_bytes": report_bytes,
            }));
        }
    }
    println!("{}", Value::from(rows));
    Ok(())
}
