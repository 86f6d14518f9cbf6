//! Digests.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use upheld_completion::{canonical, digest, evaluate, sha256_hex};
use upheld_model::json::parse;

use crate::case::{OBSERVATION, SPECIFICATION, case};

fn values() -> impl Strategy<Value = Value> {
    let text = || prop::collection::vec(any::<char>(), 0..5).prop_map(String::from_iter);
    let leaf = prop_oneof![
        any::<Option<bool>>().prop_map(Value::from),
        (1 - (1_i64 << 53)..1 << 53).prop_map(Value::from),
        (-1.0..1.0, -30..15).prop_map(|(digits, power): (f64, i32)| Value::from(digits * 10_f64.powi(power))),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 30, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_canonical_form_is_that_of_another_implementation(value in values()) {
        let theirs = serde_json_canonicalizer::to_string(&value).unwrap();
        prop_assert_eq!(canonical(&parse(&format!("{value:#}")).unwrap()).unwrap(), theirs);
    }
}

#[test]
fn keys_are_sorted_by_utf16_and_numbers_have_one_spelling() {
    let value = parse(r#"{"\ufb33": [1.0, -0, 1e2, 0.0000001], "😀": "\u000A\u001F\/"}"#).unwrap();
    assert_eq!(canonical(&value).unwrap(), "{\"😀\":\"\\n\\u001f/\",\"\u{fb33}\":[1,0,100,1e-7]}");
}

#[test]
fn a_number_that_a_double_would_change_has_no_digest() {
    for number in ["9007199254740992", "-9007199254740992", "1e21", "1e400", "1e-400", "0.10000000000000000001", "NaN"]
    {
        assert!(digest(&parse(number).unwrap()).is_err(), "{number}");
    }
    assert_eq!(digest(&parse("9007199254740991").unwrap()).unwrap(), sha256_hex(b"9007199254740991"));
}

#[test]
fn layout_is_no_part_of_identity_but_order_and_defaults_are() {
    let report = case().report();
    let saved = format!("\u{feff}{}", SPECIFICATION.replace('\n', "\r\n"));
    assert_eq!(evaluate(&saved, OBSERVATION).to_json(), report.to_json());
    let reordered = case().specified("/forbidden_effects", vec!["financial_transaction", "local_write"]);
    for changed in [reordered, case().specified("/invariants/0/producer", Value::Null)] {
        assert_ne!(changed.report().specification_sha256, report.specification_sha256);
    }
}
