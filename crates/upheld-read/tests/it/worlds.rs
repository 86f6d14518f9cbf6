use std::fs;

use upheld_model::{World, json};
use upheld_read::{ReadError, read_world};

/// Reads `source` in a folder that holds `files`.
fn world(files: &[(&str, &str)], source: &str) -> Result<World, ReadError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content).unwrap();
    }
    read_world(folder.path().join(source).to_str().unwrap(), &["orders", "a"].into())
}

#[test]
fn every_form_gives_the_same_world() {
    let state = r#"{"orders": [{"id": 1}, {"id": 2.5}]}"#;
    let expected = World::from_value(&json::parse(state).unwrap()).unwrap();
    assert_eq!(expected.records("orders").unwrap().len(), 2);
    let files = [
        ("w.json", state),
        ("w.json", &format!("\u{feff}{{\"world_version\": 1, \"state\": {state}}}")),
        ("w.json", r#"{"orders": {"a": {"id": 1}, "b": {"id": 2.50}}}"#),
        ("w.YML", "orders:\r\n- id: 1\r\n- id: 2.5\r\n"),
        ("orders.jsonl", "{\"id\": 1}\r\n\r\n{\"id\": 2.5}"),
    ];
    for file in files {
        assert_eq!(world(&[file], file.0).as_ref(), Ok(&expected), "{file:?}");
    }
    let folder = [("orders.yaml", "[{id: 1}, {id: 2.5}]"), (".hidden.json", "{"), ("notes.txt", "")];
    assert_eq!(world(&folder, ""), Ok(expected));
}

#[test]
fn a_bad_world_names_its_file_place_and_cause() {
    let cases = [
        ("w.json", " \n", "w.json: it is empty"),
        ("w.json", "[]", "w.json: a world is a map"),
        ("w.json", r#"{"world_version": 2, "state": {}}"#, "`world_version` is 2"),
        ("w.json", r#"{"orders": [7]}"#, "record 0 of `orders` is a number"),
        ("w.yaml", "orders: []\norders: []\n", "w.yaml:2:1: duplicate key `orders`"),
        ("orders.jsonl", "{}\n\n{\"id\": oops}\n", "orders.jsonl:3:8: invalid JSON"),
    ];
    for (name, content, expected) in cases {
        let error = world(&[(name, content)], name).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_folder_needs_one_file_for_each_resource() {
    assert!(world(&[], "").unwrap_err().message.contains("no JSON"));
    assert!(world(&[("a.json", "[]"), ("a.jsonl", "")], "").unwrap_err().message.contains("`a` is given twice"));
}

#[test]
fn a_file_that_no_rule_names_is_not_read() {
    let world = world(&[("orders.json", "[]"), ("refunds.json", "{broken")], "").unwrap();
    assert_eq!(world.records("orders"), Ok(&[][..]));
    assert_eq!(world.records("refunds").unwrap_err(), "the world was read without refunds");
    assert_eq!(world.records("refund").unwrap_err(), "the world has no resource refund, but it has refunds");
}
