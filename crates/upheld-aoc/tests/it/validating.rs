use serde_json::{Value, json};
use upheld_aoc::{EffectClass, Gate, Syntax, normalize, validate};

pub(crate) const VALID: &str = include_str!("../../../../examples/aoc/refunds.aoc.yaml");

/// The valid example as JSON, with each pointer set to its value. Null removes the member.
pub(crate) fn edited(edits: &[(&str, Value)]) -> String {
    let mut tree: Value = serde_json::from_str(&normalize(VALID, Syntax::Json).unwrap()).unwrap();
    for (pointer, value) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        let parent = tree.pointer_mut(parent).unwrap().as_object_mut().unwrap();
        let _ = if value.is_null() { parent.remove(key) } else { parent.insert(key.into(), value.clone()) };
    }
    tree.to_string()
}

fn found(edits: &[(&str, Value)]) -> Vec<String> {
    let report = validate(&edited(edits));
    let all = [report.errors, report.findings, report.lints].concat();
    all.iter().map(|entry| format!("{} {}", entry.code, entry.path)).collect()
}

#[track_caller]
fn gives(pointer: &str, value: Value, code: &str) {
    assert_eq!(found(&[(pointer, value)]), [format!("{code} {pointer}")]);
}

#[test]
fn each_required_key_is_required() {
    for key in "contract_version app contexts actions human_ask receipts provenance".split(' ') {
        gives(&format!("/{key}"), Value::Null, "E_MISSING_REQUIRED_KEY");
        gives(&format!("/{key}"), json!(7), "E_SCHEMA_INVALID");
    }
    let texts = "/app/id /app/purpose /contexts/0/id /contexts/0/label /actions/0/id /actions/0/label \
                 /provenance/author /provenance/generated_at";
    for pointer in texts.split(' ') {
        gives(pointer, Value::Null, "E_MISSING_REQUIRED_SUBFIELD");
        gives(pointer, json!(""), "E_MISSING_REQUIRED_SUBFIELD");
    }
    gives("/actions/1/effect_class", Value::Null, "E_MISSING_REQUIRED_SUBFIELD");
    gives("/actions/1/gate", Value::Null, "E_MISSING_REQUIRED_SUBFIELD");
}

#[test]
fn forbidden_keys_are_forbidden_at_the_root_alone() {
    let keys = "readiness_score agent_ready agent_readiness readiness_grade signature signatures attestation \
                attestations signed_by signing_key $id schema_id public_schema_id published_id";
    for key in keys.split(' ') {
        gives(&format!("/{key}"), json!(false), "E_FORBIDDEN_FIELD");
        assert_eq!(found(&[(&format!("/app/{key}"), json!(1))]), [""; 0]);
    }
    assert_eq!(found(&[("/$schema", json!("x")), ("/actions/0/outputs", json!({}))]), [""; 0]);
}

#[test]
fn enums_are_closed() {
    for pointer in ["/actions/1/effect_class", "/actions/1/gate", "/human_ask/channel"] {
        gives(pointer, json!("None"), "E_SCHEMA_INVALID");
    }
    for channel in ["in_app", "email_link", "push", "cli", "out_of_band"] {
        assert_eq!(found(&[("/human_ask/channel", json!(channel))]), [""; 0]);
    }
    assert_eq!(found(&[("/actions/0/binding_status", json!("soft"))])[0], "E_SCHEMA_INVALID /actions/0/binding_status");
    assert_eq!(found(&[("/stability", json!({"a/~b": "new"}))]), ["E_SCHEMA_INVALID /stability/a~1~0b"]);
}

#[test]
fn each_pair_of_effect_and_gate_makes_its_demands() {
    let table = [
        ("read_only", ["", "", "2", "2", ""]),
        ("reversible_internal", ["H13f", "H13", "H123", "H123", "H1"]),
        ("external", ["H13f", "H13", "H123", "HO123", "H1"]),
        ("irreversible", ["H13f", "H13", "H123", "HO123", "H1"]),
    ];
    let gates = ["none", "preview", "review_required", "authorization_required", "forbidden"];
    assert_eq!((EffectClass::ALL.map(EffectClass::name), Gate::ALL.map(Gate::name)), (table.map(|row| row.0), gates));
    for (effect, row) in table {
        for (gate, letters) in gates.into_iter().zip(row) {
            let report = validate(&edited(&[
                ("/actions/1/effect_class", json!(effect)),
                ("/actions/1/gate", json!(gate)),
                ("/human_ask", json!({})),
                ("/receipts", json!([])),
            ]));
            let code = |letter| match letter {
                'H' => "E_HUMAN_ASK_REQUIRED".into(),
                'O' => "E_OUT_OF_BAND_REQUIRED".into(),
                'f' => "F_NON_READONLY_GATE_NONE".into(),
                rule => format!("E_RECEIPTS_R{rule}"),
            };
            let codes: Vec<_> = report.errors.iter().chain(&report.findings).map(|entry| entry.code).collect();
            assert_eq!(codes, letters.chars().map(code).collect::<Vec<_>>(), "{effect} {gate}");
        }
    }
    assert_eq!(found(&[("/receipts", json!(["proposed", "refused", "executed", "custom"]))]), [""; 0]);
}

#[test]
fn another_version_ends_validation() {
    for version in ["0.0.9", "1.0.0", "0.1.0+x", "0.1.0-rc.1"] {
        let edits = [("/contract_version", json!(version)), ("/app", Value::Null)];
        assert_eq!(found(&edits), ["E_VERSION_MISMATCH /contract_version"]);
    }
    for malformed in ["", "0.1", "v0.1.0", "0.1.0\n", "0.1.0-", "1.0.0-a+b"] {
        gives("/contract_version", json!(malformed), "E_SCHEMA_INVALID");
    }
}

#[test]
fn timestamps_follow_rfc_3339() {
    for time in ["2026-06-13", "2026-06-13 09:30:00Z", "2026-06-13T09:30:00", "2026-02-30T00:00:00Z"] {
        gives("/provenance/generated_at", json!(time), "E_SCHEMA_INVALID");
    }
    assert_eq!(found(&[("/provenance/generated_at", json!("1998-12-31t15:59:60.1-08:00"))]), [""; 0]);
}

#[test]
fn findings_mark_gaps_and_experiments() {
    gives("/contexts", json!([]), "F_EMPTY_CONTEXTS");
    gives("/actions", json!([]), "F_EMPTY_ACTIONS");
    gives("/anti_claims", json!([]), "F_EMPTY_ANTI_CLAIMS");
    gives("/provenance/generator", Value::Null, "F_GENERATOR_MISSING");
    for (pointer, value) in [
        ("/user_values", json!([])),
        ("/hard_boundaries", json!([])),
        ("/export_targets", json!(["mcp"])),
        ("/actions/1/inputs", json!({})),
        ("/actions/1/cooldown", json!({"window_minutes": 1})),
        ("/actions/1/two_key", json!({"requires_second_approver": true})),
        ("/actions/1/binding_status", json!("binding")),
    ] {
        gives(pointer, value.clone(), "F_EXPERIMENTAL_FIELD");
        let name = pointer.replace("/actions/1/", "actions[].").replace('/', "");
        assert_eq!(found(&[(pointer, value), ("/stability", json!({name: "stable"}))]), [""; 0]);
    }
    assert_eq!(found(&[("/export_targets", json!(["mcp", "soap"]))])[1], "F_UNUSED_EXPORT_TARGET /export_targets/1");
}

#[test]
fn lints_stay_apart_from_the_standards_lists() {
    gives("/actions/1/id", json!("action.lookup-order"), "L_DUPLICATE_ACTION_ID");
    gives("/actions/1/cooldwon", json!({}), "L_NEAR_MISS_KEY");
    gives("/actions/1/twoKey", json!({}), "L_NEAR_MISS_KEY");
    assert_eq!(found(&[("/human_ask", json!({"note": "Ask."}))]), ["L_NO_CHANNEL /human_ask/channel"]);
    let context = json!({"id": "a", "label": "A"});
    assert_eq!(found(&[("/contexts", json!([context, context]))]), ["L_DUPLICATE_CONTEXT_ID /contexts/1/id"]);
    let receipts = json!(["proposed", "approved", "executed", "approved"]);
    assert_eq!(found(&[("/receipts", receipts)]), ["L_DUPLICATE_RECEIPT /receipts/3"]);
    assert_eq!(validate(&edited(&[("/anti_claim", json!([])), ("/anti_claims", Value::Null)])).level(), "complete");
}
