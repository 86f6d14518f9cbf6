//! `upheld aoc validate` and `normalize`.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::program::{Folder, shared, upheld};

const VALID: &str = include_str!("../../../../examples/aoc/refunds.aoc.yaml");
const FLAWED: &str = include_str!("../../../../examples/aoc/flawed.aoc.yaml");

#[test]
fn the_json_report_has_three_lists_with_places() {
    let utf16: Vec<u8> = format!("\u{feff}{FLAWED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [FLAWED.into(), FLAWED.replace('\n', "\r\n").into(), utf16] {
        let folder = Folder::new().with("a.yaml", saved);
        let report = folder.run(&["aoc", "validate", "a.yaml", "--format", "json"]).exits(1).json();
        let first = |list: &str| json!(["code", "path", "severity", "line", "column"].map(|key| &report[list][0][key]));
        assert_eq!(first("errors"), json!(["E_OUT_OF_BAND_REQUIRED", "/human_ask/channel", "error", 19, 12]));
        assert_eq!(first("findings"), json!(["F_GENERATOR_MISSING", "/provenance/generator", "finding", 21, 1]));
        assert_eq!(first("lints"), json!(["L_NEAR_MISS_KEY", "/actions/1/cooldwon", "lint", 17, 5]));
        assert_eq!(folder.run(&["aoc", "normalize", "a.yaml"]).exits(1).complains("E_OUT_OF_BAND").stdout, "");
    }
}

#[test]
fn a_folder_notes_other_files_but_must_hold_a_document() {
    let others = Folder::new()
        .with("upheld.yaml", "upheld: 1\nrules: []\n")
        .with("deploy.yml", "kind: A\n---\nkind: B\n")
        .with("package.json", "{\"app\": 1}");
    others.run(&["aoc", "validate", "."]).exits(2).complains("has no Open Agent Contracts document");
    others.run(&["aoc", "validate", "upheld.yaml"]).exits(1);
    others.run(&["aoc", "validate", "absent.yaml"]).exits(2).complains("absent.yaml");
    let folder = others.with("deep/contract.yaml", VALID);
    folder.run(&["aoc", "validate", "."]).exits(0).complains("skipped 3 files").prints("complete");
}

#[test]
fn a_broken_document_in_a_folder_is_never_skipped() {
    let json = upheld(&["aoc", "normalize", "examples/aoc/refunds.aoc.yaml"]).stdout;
    for (name, content, cause) in [
        ("b.yaml", format!("{VALID}\t- [").into_bytes(), "invalid YAML"),
        ("b.yaml", VALID.replace("contract_version", "version").into(), "`contract_version` is missing"),
        ("b.yaml", [VALID.as_bytes(), b"x: caf\xe9"].concat(), "not UTF-8"),
        ("b.yaml", format!("{VALID}#{}", "é".repeat(3 << 20)).into(), "larger than 4 MiB"),
        ("b.json", json.replace("\n}", ",\n}").into(), "invalid JSON"),
        ("b.aoc.yaml", Vec::new(), "empty"),
    ] {
        Folder::new().with("a.yaml", VALID).with(name, content).run(&["aoc", "validate", "."]).exits(1).prints(cause);
    }
}

#[test]
fn every_problem_is_reported_in_printable_text() {
    let actions = "  - {id: \"\\e[2J\", label: x, gate: \"\\e\"}\n".repeat(60);
    let folder = Folder::new().with("a.yaml", VALID.replace("actions:\n", &format!("actions:\n{actions}")));
    let text = folder.run(&["aoc", "validate", "a.yaml"]).stdout;
    assert_eq!((text.matches("error[").count(), text.matches("lint[").count()), (120, 59));
    assert!(!text.contains('\u{1b}'));
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn the_standards_examples_are_valid() {
    let root = shared("data/aoc/examples");
    let report = upheld(&["aoc", "validate", &root, "--format", "json"]).exits(0).json();
    assert_eq!((report["documents"].as_array().unwrap().len(), &report["lints"]), (11, &json!([])));
    let found = report["findings"].as_array().unwrap().iter().map(|entry| {
        assert_eq!(entry["code"], "F_EXPERIMENTAL_FIELD");
        let last = |key: &str| entry[key].as_str().unwrap().rsplit(['/', '\\']).next().unwrap().to_owned();
        (last("source"), last("path"))
    });
    let expected = [("calendar-assistant.yaml", "cooldown"), ("checkout-helper.yaml", "two_key")].map(|(file, own)| {
        [own, "user_values", "hard_boundaries", "export_targets"].map(|key| (file.to_owned(), key.to_owned()))
    });
    assert_eq!(found.collect::<Vec<_>>(), expected.concat());
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn the_canonical_pair_mirror_each_other() {
    let [yaml, json] = ["yaml", "json"].map(|form| shared(&format!("data/aoc/examples/_canonical.{form}")));
    let expected = fs::read_to_string(&json).unwrap();
    assert_eq!(upheld(&["aoc", "normalize", &yaml]).stdout, expected);
    let back = Folder::new().with("a.yaml", upheld(&["aoc", "normalize", &json, "--to", "yaml"]).stdout);
    assert_eq!(back.run(&["aoc", "normalize", "a.yaml", "--to", "json"]).stdout, expected);
}

/// The pointer of every value below `tree`.
fn pointers(tree: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match tree {
        Value::Object(map) => map.iter().map(|(key, child)| (format!("{at}/{key}"), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(n, child)| (format!("{at}/{n}"), child)).collect(),
        _ => Vec::new(),
    };
    children.into_iter().flat_map(|(at, child)| [pointers(child, &at), vec![at]].concat()).collect()
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn structure_agrees_with_the_standards_json_schema() {
    let schema = fs::read_to_string(shared("data/aoc/schema/v0.x/aoc-0.1.0.schema.json")).unwrap();
    let schema: Value = serde_json::from_str(&schema).unwrap();
    let oracle = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    let mut full = upheld(&["aoc", "normalize", "examples/aoc/refunds.aoc.yaml"]).json();
    full["actions"][0] = json!({"id": "a", "label": "A", "effect_class": "external", "gate": "none", "inputs": {},
        "cooldown": {}, "two_key": {}, "binding_status": "binding", "rollback": "", "export_targets": ["mcp"]});
    (full["contexts"][0]["description"], full["human_ask"]["note"]) = (json!(""), json!(""));
    for key in ["user_values", "hard_boundaries", "export_targets"] {
        full[key] = json!(["x"]);
    }
    full["stability"] = json!({"inputs": "stable"});
    let values = json!([null, true, 0.1, "", " ", "none", "external", "cli", "advisory", "deprecated", "0.1.0", "0.1",
        "2026-01-01T00:00:00+01:00", "2026-01-01T10:00:60Z", "2026-01-01 00:00:00Z", [], [""], [1], [{}], {},
        {"id": "a", "label": "b"}]);
    let keys = select(vec!["signature", "$id", "$schema", "x", "note", "gate"]);
    let mutation = (any::<Index>(), 0..4, keys, select(values.as_array().unwrap().clone()));
    let config = Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let outcome = TestRunner::new(config).run(&prop::collection::vec(mutation, 1..3), |mutations| {
        let mut tree = full.clone();
        for (index, kind, new_key, value) in mutations {
            let pointer = index.get(&pointers(&tree, "")).clone();
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            match (kind, tree.pointer_mut(parent).unwrap()) {
                (0, Value::Object(map)) => drop(map.remove(key)),
                (1, Value::Object(map)) => drop(map.insert(new_key.into(), value)),
                _ => *tree.pointer_mut(&pointer).unwrap() = value,
            }
        }
        let errors = upheld::aoc::validate(&tree.to_string()).errors;
        let is_structural =
            |code: &str| ["E_SCHEMA", "E_MISSING", "E_FORBIDDEN"].iter().any(|kind| code.starts_with(kind));
        prop_assert_eq!(!errors.iter().any(|error| is_structural(error.code)), oracle.is_valid(&tree), "{}", tree);
        Ok(())
    });
    outcome.unwrap();
}
