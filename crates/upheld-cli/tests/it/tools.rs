//! A contract's `tools`, and errors in its conditions.

use serde_json::{Value, json};

use crate::program::{Finished, Folder, repository, upheld};

fn schema() -> Value {
    json!({
        "type": "object",
        "required": ["order_id"],
        "properties": {"order_id": {"type": "string"}, "items": {"type": "array", "items": {"$ref": "#/$defs/item"}}},
        "$defs": {"item": {"properties": {"sku": {"type": "string"}}}},
    })
}

fn lint(rule: &str) -> Finished {
    let tools = json!({"tools": [{"name": "issue_refund", "inputSchema": schema()}, {"name": "think"}]});
    let contract = format!("upheld: 1\ntools: tools.json\nrules:\n  - {rule}\n");
    Folder::new().with("c/tools.json", format!("\u{feff}{tools}")).with("c/u.yaml", contract).run(&["lint", "c/u.yaml"])
}

#[test]
fn a_name_or_path_that_the_catalogue_lacks_is_an_error() {
    for (rule, near) in [
        (r#"forbidden_tools("isue_refund")"#, "issue_refund"),
        (r#"required_tools(["issueRefund"])"#, "issue_refund"),
        (r#"tool_cardinality("issue_*", per="orderid", at_most=1)"#, "order_id"),
        (r#"tool_arg_satisfies("issue_refund", "items[0].skew", "eq", 1)"#, "sku"),
        ("{tool: issue_refund, require: args.order_di != ''}", "order_id"),
    ] {
        lint(rule).exits(2).complains(&format!("`{near}`"));
    }
    for rule in [
        r#"tool_arg_satisfies("mcp__shop__issue_refund", "items[0].sku", "eq", 1)"#,
        r#"tool_arg_satisfies("think", "anything", "eq", 1)"#,
    ] {
        lint(rule).exits(0);
    }
}

#[test]
fn arguments_are_held_to_each_form_of_catalogue() {
    for tools in [
        json!({"jsonrpc": "2.0", "result": {"tools": [{"name": "refund", "inputSchema": schema()}]}}),
        json!([{"type": "function", "function": {"name": "refund", "parameters": schema()}}]),
        json!([{"type": "web_search"}, {"type": "function", "name": "refund", "parameters": schema()}]),
        json!([{"name": "refund", "input_schema": schema()}]),
    ] {
        let folder =
            Folder::new().with("upheld.yaml", format!("upheld: 1\ntools: {tools}\nrules: [tool_args_valid()]"));
        let folder = folder
            .with("good.json", r#"[{"tool": "refund", "args": {"order_id": "A"}}]"#)
            .with("bad.json", r#"[{"tool": "refund", "args": {"order_id": 7}}]"#)
            .with("other.json", r#"[{"tool": "other", "args": {}}]"#);
        folder.run(&["check", "good.json"]).exits(0);
        folder.run(&["check", "bad.json"]).exits(1).prints("/order_id");
        folder.run(&["check", "other.json"]).exits(3);
    }
    upheld(&["lint", "-r", "tool_args_valid()"]).exits(2).complains("tools: tools.json");
}

#[test]
fn an_error_in_a_condition_is_underlined_where_it_stands() {
    for rule in [
        "tool: a\n    require: >\n      args.n > 1\n      && argz.n < 3",
        r#"tool_call_satisfies("a", "args.n == \"x\" && argz.n < 3")"#,
    ] {
        let contract = format!("upheld: 1\nrules:\n  - {rule}\n");
        let report = Folder::new().with("upheld.yaml", &contract).run(&["lint", "--format", "json"]).json();
        let [line, column] = ["line", "column"].map(|key| report["errors"][0][key].as_u64().unwrap() as usize - 1);
        assert!(contract.lines().nth(line).unwrap().split_at(column).1.starts_with("argz"), "{report}");
    }
}

#[test]
fn the_contract_schema_accepts_the_examples_and_no_unknown_key() {
    let validator = jsonschema::validator_for(&upheld(&["lint", "--schema"]).json()).unwrap();
    for example in std::fs::read_dir(repository().join("examples")).unwrap() {
        let Ok(text) = std::fs::read_to_string(example.unwrap().path().join("upheld.yaml")) else { continue };
        validator.validate(&json!(upheld::model::yaml::parse(&text).unwrap().to_value())).unwrap();
    }
    for kind in upheld::catalogue::RULES {
        let wire = upheld::Statement::parse(kind.example).unwrap().wire();
        validator.validate(&json!({"upheld": 1, "rules": [{"check": wire}]})).unwrap();
    }
    assert!(!validator.is_valid(&json!({"upheld": 1, "rules": [{"tool": "a", "requires": "true"}]})));
}
