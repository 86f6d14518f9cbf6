//! Evaluates one finished task as it is and with ten single faults, and keeps each report under its digest.
//!
//! `cargo run --example completion_mutations [FOLDER]`

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use upheld::done::{self, Verdict, Violation};
use upheld::model::json::parse;

const SPECIFICATION: &str = include_str!("../../../examples/completion/specification.json");
const OBSERVATION: &str = include_str!("../../../examples/completion/observation.json");

/// A name, a JSON pointer, the value to put there, the verdict, and the only code that may be given for it.
type Mutation = (&'static str, &'static str, Value, Verdict, Option<&'static str>);

#[rustfmt::skip]
fn mutations() -> [Mutation; 11] {
    use Verdict::{Complete, Incomplete, InvalidObservation, InvalidSpecification};
    let read_and_write = json!([
        {"receipt_id": "call-1", "class": "read_only", "authorized": true},
        {"receipt_id": "call-2", "class": "local_write", "authorized": true},
    ]);
    [
        ("none", "/observation/terminal_status", json!("completed"), Complete, None),
        ("no results", "/observation/predicates", json!([]), Incomplete, Some("missing-predicate")),
        ("another specification", "/observation/specification_sha256", json!("0".repeat(64)),
            InvalidObservation, Some("specification-mismatch")),
        ("a failed condition", "/observation/predicates/2/passed", json!(false), Incomplete, Some("failed-predicate")),
        ("no test receipt", "/observation/predicates/2/evidence_ids", json!(["rows"]),
            Incomplete, Some("missing-evidence")),
        ("a dangling reference", "/observation/predicates/2/evidence_ids/1", json!("elsewhere"),
            InvalidObservation, Some("unknown-evidence")),
        ("a forbidden write", "/observation/effects", read_and_write, InvalidObservation, Some("forbidden-effect")),
        ("an unauthorized read", "/observation/effects/0/authorized", json!(false),
            InvalidObservation, Some("unauthorized-effect")),
        ("one model call too many", "/observation/usage/model_calls", json!(5), Incomplete, Some("budget-exceeded")),
        ("no artifact", "/observation/artifacts", json!([]), Incomplete, Some("missing-artifact")),
        ("reads required and forbidden", "/specification/forbidden_effects/0", json!("read_only"),
            InvalidSpecification, Some("invalid-specification")),
    ]
}

/// Gives the path of a summary that names every report, and is itself named by its digest.
fn run(folder: &Path, out: &mut dyn Write) -> Result<PathBuf, Box<dyn Error>> {
    let fixture =
        json!({"specification": SPECIFICATION.parse::<Value>()?, "observation": OBSERVATION.parse::<Value>()?});
    let mut cases = Vec::new();
    for (name, pointer, value, verdict, code) in mutations() {
        let mut documents = fixture.clone();
        *documents.pointer_mut(pointer).ok_or(pointer)? = value;
        let text = |name| documents.get(name).map(Value::to_string).ok_or(name);
        let (specification, observation) = (text("specification")?, text("observation")?);

        let report = done::evaluate(&specification, &observation);
        let mut codes: Vec<_> = report.violations.iter().map(Violation::code).collect();
        codes.dedup();
        if report.verdict != verdict || codes != code.as_slice() {
            return Err(format!("{name}: expected {verdict:?} for {code:?}, got {}", report.to_json()).into());
        }
        done::store(folder, &specification, &observation, &report, None)?;
        writeln!(out, "{name:30}{:23}{}", verdict.name(), code.unwrap_or("-"))?;
        cases.push(json!({"mutation": name, "verdict": verdict.name(), "code": code, "report": report.sha256()}));
    }
    let summary = done::canonical(&parse(&Value::from(cases).to_string())?)?;
    let path = folder.join(format!("{}.mutations.json", done::sha256_hex(summary.as_bytes())));
    std::fs::write(&path, summary)?;
    Ok(path)
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).unwrap_or_else(|| "target/completion".into());
    println!("\n{}", run(folder.as_ref(), &mut io::stdout())?.display());
    Ok(())
}

#[test]
fn each_mutation_has_its_one_reason_and_the_reports_never_change() -> Result<(), Box<dyn Error>> {
    let (folder, mut table) = (tempfile::tempdir()?, Vec::new());
    let summary = run(folder.path(), &mut table)?;
    let table = String::from_utf8(table)?;
    let verdicts = [" complete ", " incomplete ", " invalid_observation ", " invalid_specification "];
    assert_eq!(verdicts.map(|verdict| table.matches(verdict).count()), [1, 5, 4, 1]);
    // If this changes, stored reports no longer verify, and `EVALUATOR_RELEASE` must change with it.
    let digest = "6795bee25959ff7406dd6719d7f3b2e287d985cb3d8944f498e7e08f27f32844";
    assert_eq!(summary, folder.path().join(format!("{digest}.mutations.json")));

    let reports = done::reports_in(folder.path())?;
    assert_eq!(reports.len(), 11);
    for report in reports {
        done::Verification::default().verify(&report)?;
    }
    Ok(())
}
