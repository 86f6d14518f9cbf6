use serde_json::{Value, json};
use upheld_host::{ErrorKind, call};

const VALID: &str = include_str!("../../../../examples/aoc/refunds.aoc.yaml");
const FLAWED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/aoc/flawed.aoc.yaml");

#[test]
fn a_document_is_validated_from_a_text_or_a_path() {
    let validate = |request: Value| call("aoc_validate", &request.to_string(), Vec::new());
    let report: Value = serde_json::from_str(&validate(json!({"text": VALID})).unwrap()).unwrap();
    assert_eq!((&report["valid"], &report["text"]), (&json!(true), &json!("✓ <document>  complete\n")));
    let report: Value = serde_json::from_str(&validate(json!({"path": FLAWED})).unwrap()).unwrap();
    assert_eq!((&report["valid"], &report["errors"][0]["code"]), (&json!(false), &json!("E_OUT_OF_BAND_REQUIRED")));
    assert_eq!(validate(json!({"path": "absent.yaml"})).unwrap_err().kind, ErrorKind::Input);
}

#[test]
fn only_a_valid_document_is_normalised() {
    let normalize = |document, to| call("aoc_normalize", &json!({"document": document, "to": to}).to_string(), vec![]);
    let yaml: String = serde_json::from_str(&normalize(json!({"text": VALID}), "yaml").unwrap()).unwrap();
    assert!(yaml.contains("\nanti_claims:\n"), "{yaml}");
    let error = normalize(json!({"path": FLAWED}), "json").unwrap_err();
    assert_eq!((error.kind, error.problems[0].code), (ErrorKind::Contract, "E_OUT_OF_BAND_REQUIRED"));
    assert_eq!(normalize(json!({"text": VALID}), "toml").unwrap_err().kind, ErrorKind::Usage);
}
