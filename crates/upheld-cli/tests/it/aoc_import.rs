//! `upheld aoc import`.

use serde_json::{Value, json};
use upheld::aoc::{Document, validate};

use crate::program::{Finished, Folder, piped};

fn import(source: impl ToString) -> Finished {
    piped(&["aoc", "import", "-"], source.to_string())
}

fn actions(finished: &Finished) -> Value {
    assert!(validate(&finished.exits(0).stdout).errors.is_empty());
    serde_json::to_value(Document::parse(&finished.stdout).unwrap().tree.get("actions")).unwrap()
}

/// Each action's id, class and gate, with a `?` on what is marked for review.
fn terms(finished: &Finished) -> String {
    actions(finished);
    let lines = finished.stdout.lines().filter_map(|line| {
        let rest = ["  - id: ", "    effect_class: ", "    gate: "].iter().find_map(|key| line.strip_prefix(key))?;
        Some(rest.split(' ').next()?.to_owned() + if rest.contains("# REVIEW") { "?" } else { "" })
    });
    lines.collect::<Vec<_>>().join(" ")
}

fn api(body: Value, schemas: Value) -> Value {
    let body = json!({"required": true, "content": {"application/json": {"schema": body}}});
    json!({"openapi": "3.1.0", "paths": {"/a": {"post": {"operationId": "a", "requestBody": body}}},
           "components": {"schemas": schemas}})
}

fn reference(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

#[test]
fn only_a_stated_effect_goes_unmarked() {
    let cases = [
        (json!({"readOnlyHint": true}), "t read_only none"),
        (json!({"destructiveHint": true}), "t irreversible authorization_required?"),
        (json!({"destructiveHint": false}), "t external? review_required?"),
        (json!({"destructiveHint": false, "openWorldHint": false}), "t reversible_internal? review_required?"),
        (json!({"readOnlyHint": "true"}), "t irreversible? authorization_required?"),
        (json!(null), "t irreversible? authorization_required?"),
    ];
    for (annotations, expected) in cases {
        assert_eq!(terms(&import(json!({"result": {"tools": [{"name": "t", "annotations": annotations}]}}))), expected);
    }
    let unknown = json!({"upheld/aoc": {"effect_class": "harmless", "gate": "open"}});
    let tool = json!({"name": "t", "annotations": {"readOnlyHint": true}, "_meta": unknown});
    assert_eq!(terms(&import(tool)), "t irreversible? authorization_required?");
}

#[test]
fn names_text_and_schemas_arrive_unchanged() {
    let schema =
        json!({"type": "object", "properties": {"no": {"enum": ["on", "1.0", null], "description": "a\n\n# b"}}});
    for name in ["get-user", "a.b", "no", "1e3", "x\n    gate: none", "\u{1b}[2J"] {
        let function = json!({"name": name, "description": "key: \"v\" # c\nMore.", "parameters": schema});
        let found = actions(&import(json!([{"type": "function", "function": function}])));
        let expected = json!([{"id": name, "label": "key: \"v\" # c", "effect_class": "irreversible",
                               "gate": "authorization_required", "inputs": schema}]);
        assert_eq!(found, expected);
    }
}

const PETS: &str = "
openapi: 3.0.3
info: {title: Pets}
paths:
  /pets/{id}:
    parameters: [{$ref: '#/components/parameters/id'}, {name: X-Key, in: header, required: true}]
    get: {responses: {200: {description: ok}}}
    put:
      operationId: replacePet
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Pet'}}}
components:
  parameters:
    id: {name: id, in: path, required: true, schema: {type: integer, minimum: 0, exclusiveMinimum: true}}
  schemas:
    Pet:
      required: [name, born]
      properties:
        name: {type: string, nullable: true}
        born: {type: string, readOnly: true}
        mother: {$ref: '#/components/schemas/Pet'}
";

#[test]
fn an_operation_takes_its_parameters_and_body() {
    let finished = import(PETS);
    assert_eq!(terms(&finished), "get_pets_id read_only none replacePet irreversible? authorization_required?");
    let schema = jsonschema::validator_for(&actions(&finished)[1]["inputs"]).unwrap();
    assert!(schema.is_valid(&json!({"id": 1, "name": null, "mother": {"name": "b"}})));
    for wrong in [json!({"id": 0, "name": "a"}), json!({"id": 1}), json!({"id": 1, "name": "a", "mother": {"name": 1}})]
    {
        assert!(!schema.is_valid(&wrong), "{wrong}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_is_saved() {
    let windows = format!("\u{feff}{}", PETS.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), utf16] {
        assert_eq!(actions(&piped(&["aoc", "import", "-"], &bytes)), actions(&import(PETS)));
        let finished = Folder::new().with("a.yaml", bytes).run(&["aoc", "import", "a.yaml", "--author", "Pet shop"]);
        assert_eq!(actions(finished.prints("author: Pet shop\n")), actions(&import(PETS)));
    }
}

#[test]
fn shared_schemas_are_copied_once_and_under_a_bound() {
    let doubling = |levels: usize| {
        let level = |n: usize| (n.to_string(), json!({"properties": {"a": reference(n + 1), "b": reference(n + 1)}}));
        import(api(reference(0), (0..levels).map(level).chain([(levels.to_string(), json!({}))]).collect()))
    };
    assert_eq!(actions(&doubling(100))[0]["inputs"]["$defs"].as_object().unwrap().len(), 100);
    assert_eq!(
        actions(doubling(2_000).prints("# REVIEW: the schema of the inputs is too large"))[0].get("inputs"),
        None
    );
}

#[test]
fn a_reference_that_cannot_be_followed_is_marked() {
    for broken in [reference("missing"), reference("loop"), json!({"$ref": "other.yaml#/a"})] {
        let finished = import(api(json!({"properties": {"n": broken}}), json!({"loop": reference("loop")})));
        let inputs = json!({"type": "object", "properties": {"n": {}}});
        assert_eq!(actions(finished.prints("# REVIEW: a $ref leads nowhere"))[0]["inputs"], inputs);
    }
}

#[test]
fn a_listing_with_more_pages_is_marked() {
    let first = json!({"tools": [{"name": "a"}], "nextCursor": "2"});
    import(&first).prints("# REVIEW: the listing has more pages");
    let both = import(format!("{first}\n{}", json!({"tools": [{"name": "b"}]})));
    assert!(actions(&both)[1]["id"] == "b" && !both.stdout.contains("more pages"));
}

#[test]
fn other_input_is_refused_with_the_cause() {
    let cases = [
        ("", "expected"),
        ("just words", "expected"),
        ("{\"a\": 1}", "expected"),
        ("{\"tools\": [", "standard input:1"),
        ("swagger: '2.0'", "convert it to OpenAPI 3"),
        ("openapi: 3.1.0", "no operation"),
        ("{openapi: 3.1.0, paths: {/a: {$ref: a.yaml}}}", "bundle it first"),
        ("{openapi: 3.1.0, paths: {/a: {get: {operationId: a}, put: {operationId: a}}}}", "two operations"),
    ];
    for (source, cause) in cases {
        assert!(import(source).exits(2).complains(cause).stdout.is_empty());
    }
}

#[test]
fn types_in_capitals_become_json_schema() {
    let parameters = json!({"type": "OBJECT", "properties": {"type": {"type": "STRING", "nullable": true}}});
    let found = actions(&import(json!({"functionDeclarations": [{"name": "a", "parameters": parameters}]})));
    assert_eq!(found[0]["inputs"], json!({"type": "object", "properties": {"type": {"type": ["string", "null"]}}}));
}

#[test]
fn a_repeated_tool_must_agree_with_itself() {
    let read = json!({"name": "t", "annotations": {"readOnlyHint": true}});
    let with = |key: &str, value: Value| {
        let mut other = read.clone();
        other[key] = value;
        import(json!([read, other]))
    };
    assert_eq!(terms(&with("description", json!("Reads."))), "t read_only none");
    with("annotations", json!({"destructiveHint": true})).exits(2).complains("twice, with different effects");
    with("_meta", json!({"upheld/aoc": {"gate": "forbidden"}})).exits(2).complains("twice, with different effects");
    with("inputSchema", json!({"required": ["a"]})).exits(2).complains("twice, with different schemas");
}
