//! Verdicts on documents that are well formed.

use serde_json::{Value, json};
use upheld_completion::Verdict::{Complete, Incomplete, InvalidObservation};
use upheld_completion::ViolationKind;
use upheld_model::limits;

use crate::case::{case, sha};

const NULL: Value = Value::Null;

fn effect(receipt: &str, class: impl Into<Value>) -> Value {
    json!({"receipt_id": receipt, "class": class.into(), "authorized": true})
}

#[test]
fn a_valid_output_alone_is_incomplete() {
    let report = case().observed("/predicates", json!([])).gives(Incomplete, &["missing-predicate"; 3]);
    let subjects: Vec<_> = report.violations.iter().map(|violation| violation.subject().unwrap()).collect();
    assert_eq!(subjects, ["ledger-present", "ledger-unchanged", "totals-reconcile"]);
    assert_eq!((report.counts.satisfied_predicates, report.counts.required_predicates), (0, 3));
}

#[test]
fn passing_another_contract_satisfies_nothing() {
    let mut stale = case();
    stale.specification["objective"] = "Something else.".into();
    assert_eq!(stale.gives(InvalidObservation, &["specification-mismatch"]).counts.satisfied_predicates, 0);
}

#[test]
fn a_pass_needs_each_kind_of_evidence() {
    case().observed("/predicates/2/evidence_ids", json!(["rows"])).says("missing-evidence", "`test_receipt`");
    case().observed("/predicates/2/evidence_ids", json!([])).gives(Incomplete, &["missing-evidence"; 2]);
}

#[test]
fn a_dangling_reference_is_invalid_whatever_the_result() {
    let dangling = case().observed("/predicates/0/evidence_ids/-", "lost");
    dangling.gives(InvalidObservation, &["unknown-evidence"]);
    dangling
        .observed("/predicates/0/passed", false)
        .gives(InvalidObservation, &["unknown-evidence", "failed-predicate"]);
}

#[test]
fn a_forbidden_effect_outweighs_good_and_missing_work() {
    let wrote = case().observed("/effects/-", effect("call-2", "local_write"));
    wrote.gives(InvalidObservation, &["forbidden-effect"]);
    wrote.observed("/artifacts", json!([])).gives(InvalidObservation, &["forbidden-effect", "missing-artifact"]);
}

#[test]
fn a_receipt_is_no_authorization() {
    case().observed("/effects/0/authorized", false).gives(InvalidObservation, &["unauthorized-effect"]);
    case().observed("/effects/0/authorized", NULL).gives(Incomplete, &["unknown-authorization"]);
}

#[test]
fn byte_counts_must_agree() {
    for pointer in ["/usage/output_bytes", "/artifacts/0/bytes"] {
        case().observed(pointer, 400).gives(InvalidObservation, &["byte-count-mismatch"]);
    }
}

#[test]
fn another_release_is_not_reinterpreted() {
    case().observed("/evaluator_release", "upheld-completion/0").gives(InvalidObservation, &["release-mismatch"]);
    case().specified("/evaluator_release", "upheld-completion/0").says("invalid-specification", "completion/0");
}

#[test]
fn neither_of_two_duplicates_wins() {
    for position in [0, 3] {
        let split = case().repeating("predicates").observed(&format!("/predicates/{position}/passed"), false);
        assert_eq!(split.gives(InvalidObservation, &["duplicate-predicate"]).counts.satisfied_predicates, 2);
    }
    case().repeating("evidence").gives(InvalidObservation, &["duplicate-evidence"]);
    case().repeating("artifacts").gives(InvalidObservation, &["duplicate-artifact"]);
    case().repeating("effects").gives(InvalidObservation, &["duplicate-receipt"]);
    case().observed("/predicates/0/evidence_ids/-", "ledger").gives(InvalidObservation, &["duplicate-evidence"]);
}

#[test]
fn a_flood_of_faults_gives_a_bounded_report_that_keeps_the_gravest() {
    let predicate = |n| json!({"id": format!("p{n}"), "description": "d", "required_evidence": ["text"]});
    let flood = case().specified("/non_goals", json!([])).observed("/predicates", json!([]));
    let flood = flood.specified("/completion_conditions", (0..1000).map(predicate).collect::<Value>());
    let report = flood.observed("/effects/0/authorized", false).report();
    assert_eq!((report.verdict, report.violations[0].code()), (InvalidObservation, "unauthorized-effect"));
    assert_eq!((report.violations.len(), report.counts.violations), (limits::VIOLATIONS_LISTED, 1003));
    assert!(report.to_json().ends_with(r#""violations_truncated":true}"#));
}

#[test]
fn only_a_completed_run_is_complete() {
    assert_eq!(case().gives(Complete, &[]).counts.satisfied_predicates, 3);
    for status in ["failed", "cancelled", "budget_exhausted", "needs_review"] {
        case().observed("/terminal_status", status).gives(Incomplete, &["not-completed"]);
    }
}

#[test]
fn every_role_of_predicate_must_hold() {
    for (position, role) in ["precondition", "invariant", "condition"].into_iter().enumerate() {
        let passed = format!("/predicates/{position}/passed");
        case().observed(&passed, false).says("failed-predicate", role);
        case().observed(&passed, NULL).gives(Incomplete, &["undecided-predicate"]);
    }
    let extra = case().repeating("predicates").observed("/predicates/3/predicate_id", "extra");
    extra.gives(InvalidObservation, &["unknown-predicate"]);
}

#[test]
fn evidence_must_be_of_the_pinned_subject_and_producer() {
    for (pin, code) in [("subject_sha256", "subject-mismatch"), ("producer", "producer-mismatch")] {
        let approval = case().specified("/preconditions/0/required_evidence", json!(["human_approval"]));
        let pinned = approval.observed("/evidence/0/kind", "human_approval");
        let pinned = pinned.specified(&format!("/preconditions/0/{pin}"), sha("ours"));
        let given = |value| pinned.clone().observed(&format!("/evidence/0/{pin}"), sha(value));
        pinned.gives(Incomplete, &[code]);
        given("theirs").gives(Incomplete, &[code]);
        given("ours").gives(Complete, &[]);
    }
}

#[test]
fn two_pieces_of_evidence_cannot_share_the_pins_between_them() {
    let pinned = case().specified("/invariants/0/producer", "ci").specified("/invariants/0/subject_sha256", sha("a"));
    let split = pinned.observed("/evidence/1/producer", "ci").observed("/evidence/3/subject_sha256", sha("a"));
    split.observed("/predicates/1/evidence_ids/-", "recount").gives(Incomplete, &["producer-mismatch"]);
}

#[test]
fn a_pinned_oracle_must_be_the_one_that_judged() {
    let pinned = case().specified("/invariants/0/oracle_sha256", sha("strict"));
    let judged_by = |oracle| pinned.clone().observed("/predicates/1/oracle_sha256", sha(oracle));
    pinned.gives(Complete, &[]);
    judged_by("lax").gives(InvalidObservation, &["oracle-mismatch"]);
    judged_by("strict").gives(Complete, &[]);
}

#[test]
fn the_output_needs_its_schema_and_each_layer() {
    case().observed("/output", NULL).gives(Incomplete, &["missing-output"]);
    case().observed("/output/schema_id", "v2").gives(Incomplete, &["schema-mismatch"]);
    case().observed("/output/passed_validation/2", "policy").says("missing-validation", "evidence");
    case().observed("/artifacts/0/media_type", "text/plain").gives(Incomplete, &["media-type-mismatch"]);
}

#[test]
fn a_task_may_have_artifacts_and_no_output() {
    let bare = case().specified("/output", NULL).observed("/output", NULL);
    let bare = bare.specified("/required_artifacts", json!([{"id": "findings", "media_type": "application/json"}]));
    bare.gives(Complete, &[]);
    bare.observed("/artifacts", json!([])).gives(Incomplete, &["missing-artifact"]);
}

#[test]
fn an_unclassified_effect_matters_only_where_a_class_is_forbidden_or_needed() {
    let unclassified = case().observed("/effects/-", effect("call-2", NULL));
    unclassified.gives(Incomplete, &["unclassified-effect"]);
    let lax = unclassified.specified("/forbidden_effects", json!([]));
    lax.gives(Complete, &[]);
    lax.specified("/required_effects/0/minimum_count", 2).gives(Incomplete, &["missing-effect"]);
}

#[test]
fn a_long_run_has_one_violation_for_like_effects() {
    let effects: Value = (0..100_000).map(|n| effect(&format!("call-{n}"), "local_write")).collect();
    let long = case().specified("/required_effects", json!([])).observed("/effects", effects);
    long.says("forbidden-effect", "100000 `local_write` effects");
}

#[test]
fn each_budget_holds_up_to_its_limit() {
    for figure in ["model_calls", "tool_calls", "elapsed_ms", "cost_microunits", "output_bytes"] {
        let (name, usage) = (format!("max_{figure}"), format!("/usage/{figure}"));
        let limited = |limit: Value| case().specified(&format!("/budget/{name}"), limit);
        let used = case().observation["usage"][figure].as_u64().unwrap();
        limited(used.into()).gives(Complete, &[]);
        for limit in [0, used - 1] {
            assert_eq!(
                limited(limit.into()).gives(Incomplete, &["budget-exceeded"]).violations[0].subject(),
                Some(&*name)
            );
        }
        limited(used.into()).observed(&usage, NULL).gives(Incomplete, &["unknown-usage"]);
        limited(NULL).observed(&usage, NULL).gives(Complete, &[]);
    }
}

#[test]
fn the_docs_list_every_code() {
    let page = include_str!("../../../../docs/done.md");
    for kind in ViolationKind::ALL {
        assert!(page.contains(&format!("`{}`", kind.code())), "{kind:?}");
    }
}
