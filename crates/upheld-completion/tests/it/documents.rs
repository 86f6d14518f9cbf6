//! Documents that cannot be used.

use serde_json::{Value, json};
use upheld_completion::Verdict::{Complete, Incomplete, InvalidObservation, InvalidSpecification};
use upheld_completion::{Specification, SpecificationError, evaluate};
use upheld_model::limits;

use crate::case::{OBSERVATION, SPECIFICATION, case};

/// The pointer of every map in a document.
fn maps(value: &Value, at: &str) -> Vec<String> {
    match value {
        Value::Object(map) => {
            map.iter().flat_map(|(key, item)| maps(item, &format!("{at}/{key}"))).chain([at.to_owned()]).collect()
        }
        Value::Array(items) => items.iter().enumerate().flat_map(|(n, it)| maps(it, &format!("{at}/{n}"))).collect(),
        _ => Vec::new(),
    }
}

/// The document with one map at fault: a field more, a field less, or a list in its place.
fn misshapen(document: &Value, optional: &str) -> Vec<String> {
    let mut texts = Vec::new();
    for pointer in maps(document, "") {
        let map = document.pointer(&pointer).unwrap().as_object().unwrap();
        let more = map.clone().into_iter().chain([("extra".to_owned(), Value::Null)]).collect();
        let required = map.keys().filter(|key| !optional.split_whitespace().any(|name| name == *key));
        let fewer = required.map(|gone| map.clone().into_iter().filter(|(key, _)| key != gone).collect());
        for wrong in fewer.chain([more, map.values().cloned().collect::<Value>()]) {
            let mut changed = document.clone();
            *changed.pointer_mut(&pointer).unwrap() = wrong;
            texts.push(changed.to_string());
        }
    }
    assert!(texts.len() > 30);
    texts
}

#[test]
fn unknown_and_missing_fields_are_refused_at_every_level() {
    let optional = "preconditions invariants non_goals output required_artifacts required_effects forbidden_effects
        budget max_model_calls max_tool_calls max_elapsed_ms max_cost_microunits max_output_bytes";
    for text in misshapen(&case().specification, optional) {
        assert!(matches!(Specification::parse(&text), Err(SpecificationError::Parse(_))), "{text}");
        assert_eq!(evaluate(&text, OBSERVATION).verdict, InvalidSpecification);
    }
    let optional = "passed evidence_ids output artifacts authorized
        usage model_calls tool_calls elapsed_ms cost_microunits output_bytes";
    for text in misshapen(&case().observation, optional) {
        assert_eq!(evaluate(SPECIFICATION, &text).violations[0].code(), "unreadable-observation", "{text}");
    }
    let slip = "`budget`: unknown field `max_models_calls`; did you mean `max_model_calls`?";
    case().specified("/budget/max_models_calls", 1).says("unreadable-specification", slip);
}

#[test]
fn a_specification_may_leave_out_what_it_does_not_ask_for() {
    let unasked = "/non_goals /output /output/required_artifacts /required_effects /forbidden_effects /budget
        /budget/max_tool_calls";
    for pointer in unasked.split_whitespace() {
        let mut case = case().specified(pointer, Value::Null);
        case.gives(Complete, &[]);
        remove(&mut case.specification, pointer);
        case.specified("/id", "sparse").gives(Complete, &[]);
    }
}

#[test]
fn what_an_observation_leaves_out_never_passes() {
    let unsaid = "/predicates/0/passed /predicates/0/evidence_ids /output /artifacts /effects/0/authorized /usage
        /usage/tool_calls";
    for pointer in unsaid.split_whitespace() {
        let mut case = case().observed(pointer, Value::Null);
        assert_eq!(case.report().verdict, Incomplete, "{pointer}");
        remove(&mut case.observation, pointer);
        assert_eq!(case.report().verdict, Incomplete, "{pointer}");
    }
}

fn remove(document: &mut Value, pointer: &str) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    document.pointer_mut(parent).unwrap().as_object_mut().unwrap().remove(key).unwrap();
}

#[test]
fn ambiguous_json_is_refused() {
    let faults = [
        (r#""passed": true"#, r#""passed": false, "passed": true"#, "duplicate key `passed`"),
        ("call-1", r"\ud800", "surrogate"),
        ("9400", "9007199254740992", "2^53"),
        ("9400", "NaN", "NaN"),
        ("9400", "-1", "`usage.elapsed_ms`: expected a whole number"),
        ("9400", "1.5", "whole number"),
        (r#""file""#, r#"{"file": null}"#, "`evidence[0].kind`: expected one of"),
        (OBSERVATION, "", "cut short"),
        (OBSERVATION, &"[".repeat(100_000), "nesting"),
    ];
    for (right, wrong, message) in faults {
        let report = evaluate(SPECIFICATION, &OBSERVATION.replace(right, wrong));
        assert_eq!(report.verdict, InvalidObservation);
        assert!(report.violations[0].to_string().contains(message), "{report:?}");
    }
}

#[test]
fn a_specification_is_bounded_and_consistent() {
    let artifact = json!({"id": "findings", "media_type": "text/plain"});
    let predicate = case().specification["invariants"][0].clone();
    let faults = [
        ("/schema_version", json!(2), "`schema_version` is 2"),
        ("/id", json!(""), "blank"),
        ("/id", json!("a\u{1b}[2J"), r"a\u{1b}[2J"),
        ("/id", json!("a".repeat(limits::IDENTIFIER_BYTES + 1)), "512 bytes"),
        ("/objective", json!(" \u{200b}"), "blank"),
        ("/non_goals/0", json!("a".repeat(limits::DESCRIPTION_BYTES + 1)), "16384 bytes"),
        ("/completion_conditions", json!([]), "no completion condition"),
        ("/invariants", json!(vec![predicate; limits::PREDICATES]), "4098 predicates"),
        ("/invariants/0/id", json!("totals-reconcile"), "`totals-reconcile` is listed twice"),
        ("/invariants/0/description", json!(""), "blank"),
        ("/invariants/0/required_evidence", json!([]), "no evidence"),
        ("/invariants/0/required_evidence/-", json!("test_receipt"), "twice"),
        ("/invariants/0/oracle_sha256", json!("A".repeat(64)), "lower-case"),
        ("/output/required_validation/-", json!("evidence"), "twice"),
        ("/output/required_validation/0", json!("policy"), "syntactic"),
        ("/output/required_validation/1", json!("policy"), "structural"),
        ("/output/required_artifacts/-", artifact.clone(), "twice"),
        ("/required_artifacts", json!([artifact]), "twice"),
        ("/required_effects/-", json!({"class": "read_only", "minimum_count": 2}), "twice"),
        ("/required_effects/0/minimum_count", json!(0), "must be 1 to"),
        ("/forbidden_effects/-", json!("local_write"), "twice"),
        ("/forbidden_effects/-", json!("read_only"), "both required and forbidden"),
    ];
    for (pointer, value, message) in faults {
        let case = case().specified(pointer, value);
        case.says("invalid-specification", message);
        assert!(matches!(Specification::parse(&case.specification.to_string()), Err(SpecificationError::Domain(_))));
    }
}

#[test]
fn an_observation_is_bounded_and_well_formed() {
    let faults = [
        ("/specification_sha256", json!("abc"), "hexadecimal"),
        ("/evidence/0/artifact_sha256", json!(""), "hexadecimal"),
        ("/evidence/0/source_locator", json!(""), "blank"),
        ("/effects/0/receipt_id", json!(""), "blank"),
        ("/output/passed_validation/-", json!("evidence"), "twice"),
        ("/predicates/0/evidence_ids", json!(vec!["ledger"; limits::EVIDENCE]), "65539 references"),
    ];
    for (pointer, value, message) in faults {
        case().observed(pointer, value).says("malformed-observation", message);
    }
}

#[test]
fn size_is_checked_before_parsing() {
    let report = evaluate(SPECIFICATION, &"x".repeat(limits::COMPLETION_BYTES + 1));
    assert_eq!((report.verdict, &report.observation_sha256), (InvalidObservation, &None));
    assert!(report.violations[0].to_string().contains("32 MiB"));
}

#[test]
fn a_report_repeats_no_free_text() {
    let secret = case().specified("/objective", "SECRET").specified("/invariants/0/description", "SECRET");
    let secret = secret.observed("/evidence/1/source_locator", "SECRET").observed("/predicates/1/passed", false);
    for case in
        [secret.clone(), secret.clone().observed("/usage", "SECRET"), secret.observed("/evidence/0/kind", "SECRET")]
    {
        let report = case.report();
        assert!(report.violations.len() == 1 && !report.to_json().contains("SECRET"), "{report:?}");
    }
}
