use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use upheld_aoc::{Syntax, normalize, write};
use upheld_model::{Map, Value, json, yaml};

use crate::validating::VALID;

fn tree() -> impl Strategy<Value = Value> {
    let text = || prop_oneof!["(?s).{0,6}", "[-?:,#&*!|>'\"%@`<=~ \n\t.0-9eynox_]{0,4}", "k{995,1030}"];
    let number =
        "-?[1-9][0-9]{0,25}(\\.[0-9]{1,25})?(e-?[0-9]{1,2})?".prop_map(|text| Value::parse_number(&text).unwrap());
    let leaf =
        prop_oneof![Just(Value::Null), any::<bool>().prop_map(Value::from), number, text().prop_map(Value::from)];
    leaf.prop_recursive(3, 20, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(|entries| Map::from_iter(entries).into()),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_written_reads_back_equal(tree in tree()) {
        prop_assert_eq!(&yaml::parse(&write::yaml(&tree)).unwrap().to_value(), &tree);
        prop_assert_eq!(&json::parse(&write::json(&tree)).unwrap(), &tree);
    }
}

#[test]
fn what_yaml_1_1_would_misread_is_quoted() {
    for text in ["no", "Y", "OFF", "~", "=", "<<", "1_000", "12:30", "0o7", "017", "2026-06-13", ".5", "a, b", ""] {
        assert_eq!(write::yaml_string(text), format!("\"{text}\""));
    }
    assert_eq!(write::yaml_string("a\u{85}\u{2028}\u{1b}\n"), r#""a\u0085\u2028\u001b\n""#);
}

#[test]
fn the_mirror_keeps_order_spelling_and_unknown_keys() {
    let source = format!("z: [1.0, 1.50, 1e3, 0x1F, 123456789012345678901234567890]\n{VALID}");
    let json = normalize(&source, Syntax::Json).unwrap();
    assert!(json.replace([' ', '\n'], "").starts_with(r#"{"z":[1.0,1.50,1e3,31,123456789012345678901234567890],"#));
    let yaml = normalize(&json, Syntax::Yaml).unwrap();
    assert!(yaml.starts_with("z:\n  - 1.0\n  - 1.50\n  - 1.0e+3\n  - 31\n"), "{yaml}");
    let keys: Vec<_> =
        yaml::parse(&yaml).unwrap().entries().unwrap().iter().map(|entry| entry.key.to_string()).collect();
    assert_eq!(keys.join(" "), "z contract_version app contexts actions human_ask receipts anti_claims provenance");
    assert_eq!(normalize(&yaml, Syntax::Yaml).unwrap(), yaml);
    assert!(normalize(&format!("{VALID}anti_claims: []\n"), Syntax::Yaml).unwrap().ends_with("anti_claims: []\n"));
}
