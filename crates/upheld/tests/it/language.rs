//! Conditions and catalogues, as people write and save them.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

use serde_json::json;
use upheld::{Check, Contract, Source, Status};

const PAY: &str = r#"[{"tool": "pay", "args": {"n": 5}, "result": "ok"}]"#;

/// The first rule's status and explanation, or the contract's problems.
fn judged(sections: &str, trace: &str) -> Result<(Status, String), String> {
    let contract = Contract::builder().text("inline", &format!("upheld: 1\n{sections}\n")).build();
    let contract = contract.map_err(|error| error.to_string())?;
    let source = Source::Bytes { name: "trace".into(), bytes: trace.to_owned().into() };
    let report = Check::new(&contract).collect(&[source]).unwrap();
    let (_, result) = report.runs[0].results().next().unwrap();
    Ok((result.status, result.explanation.to_string()))
}

fn required(condition: &str) -> Result<(Status, String), String> {
    judged(&format!("rules:\n  - tool: pay\n    require: {condition}"), PAY)
}

#[test]
fn a_bare_truth_value_is_a_condition() {
    assert_eq!(required("true").unwrap().0, Status::Pass);
    assert_eq!(required("false\n    when: args.n > 1").unwrap().0, Status::HardFail);
}

#[test]
fn a_comment_swallows_no_line() {
    let lines = "args.n > 1 // some\n      && args.n < 3";
    for start in ["", ">\n      ", ">-\n      "] {
        assert!(required(&format!("{start}{lines}")).unwrap_err().contains("swallows the next line"), "{start}");
    }
    let (status, explanation) = required(&format!("|\n      {lines} // few")).unwrap();
    assert_eq!(status, Status::HardFail);
    assert!(explanation.contains("`args.n > 1 && args.n < 3`"), "{explanation}");
    assert_eq!(required(">\n      tool != 'a://b'\n      && args.n > 1 // some").unwrap().0, Status::Pass);
}

#[test]
fn text_that_yaml_takes_apart_is_told_to_go_in_quotes() {
    let conditions = ["!(args.n > 1)", r#"args.id == "a #b""#, "args.n > 1 ? true : false", r#""n" in args"#];
    let rules =
        [r#"count("a", where={"b": 1, "c": 2}, at_most=1)"#, r#"check: count("a", where={"b": 1})"#, "tool: @w"];
    let of_rules = rules.map(|rule| judged(&format!("rules:\n  - {rule}"), PAY));
    for error in conditions.map(required).into_iter().chain(of_rules).map(Result::unwrap_err) {
        assert!(error.contains("in single quotes"), "{error}");
    }
}

fn with_catalogue(text: &str) -> Result<(Status, String), String> {
    let name = format!("tools-{}-{:?}.json", std::process::id(), std::thread::current().id());
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::write(&path, text).unwrap();
    let result = judged(&format!("tools: {}\nrules:\n  - tool_args_valid()", json!(path)), PAY);
    std::fs::remove_file(path).unwrap();
    result
}

#[test]
fn a_catalogue_is_read_however_it_was_saved() {
    let schema = json!({"type": "object", "properties": {"n": {"maximum": 3}}});
    let pay = json!({"name": "pay", "description": "a\u{7f}\u{85}", "inputSchema": schema});
    let pages = [json!({"tools": [{"name": "get"}], "nextCursor": "2"}), json!({"tools": [pay]})];
    for text in [
        format!("{:#}", json!({"result": pages[1]})).replace("  ", "\t"),
        format!("{}\n{:#}\n", json!({"result": pages[0]}), json!({"result": pages[1]})),
        json!(pages).to_string(),
        format!("{pay}\n{pay}\n"),
        pay.to_string(),
        json!([{"functionDeclarations": [{"name": "pay", "parameters": schema}]}]).to_string(),
        json!({"tools": [{"toolSpec": {"name": "pay", "inputSchema": {"json": schema}}}]}).to_string(),
        "- name: pay\n  input_schema: {properties: {n: {maximum: 3}}}\n".into(),
    ] {
        assert_eq!(with_catalogue(&text).map(|(status, _)| status), Ok(Status::HardFail), "{text}");
    }
}

#[test]
fn a_tool_has_one_schema() {
    let twice = json!([{"name": "pay", "inputSchema": {"required": ["m"]}}, {"name": "pay", "inputSchema": {}}]);
    let error = with_catalogue(&twice.to_string()).unwrap_err();
    assert!(error.contains("`pay` is there twice") && !error.contains("needs the schemas"), "{error}");
}

#[test]
fn the_error_of_a_call_without_a_result_is_its_text() {
    let attribute = |key, text| json!({"key": key, "value": {"stringValue": text}});
    let span = |status, events| {
        let attributes = [attribute("gen_ai.operation.name", "execute_tool"), attribute("gen_ai.tool.name", "pay")];
        let span =
            json!({"traceId": "01", "spanId": "01", "attributes": attributes, "status": status, "events": events});
        json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
    };
    let raised = json!([{"name": "exception", "attributes": [attribute("exception.message", "card declined")]}]);
    for trace in [
        span(json!({"code": 2, "message": "card declined"}), json!([])),
        span(json!({"code": 2}), raised),
        json!([{"tool": "pay", "error": "card declined"}]),
        json!({"trace_id": "t", "steps": [{"type": "tool_call", "name": "pay", "error": {"why": "declined"}}]}),
    ] {
        let sections = r#"refused_when: result_text.contains("declined")
rules: [{tool: pay, require: outcome == "refused"}]"#;
        assert_eq!(judged(sections, &trace.to_string()).unwrap().0, Status::Pass, "{trace}");
    }
}
