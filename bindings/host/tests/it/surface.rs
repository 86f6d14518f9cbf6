use serde_json::{Value, json};
use upheld_host::{Contract, ErrorKind, call};

const TWO_REFUNDS: &str = r#"[{"tool": "refund", "args": {"id": 1}, "result": "Error"}, {"tool": "refund", "args": {"id": 1}, "result": "ok"}]"#;

fn lines(contract: &Value, request: &Value, blob: &str) -> Vec<Value> {
    let reply = Contract::new(&contract.to_string()).unwrap().call("check", &request.to_string(), vec![blob.into()]);
    reply.unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn on_two_refunds(contract: &Value) -> Vec<Value> {
    lines(contract, &json!({"input": {"sources": [{"blob": 0, "name": "calls"}]}}), TWO_REFUNDS)
}

#[test]
fn a_failed_run_comes_with_its_text_and_then_the_totals() {
    let rule = json!({"method": "toolCardinality", "args": ["refund"], "options": {"per": "id", "atMost": 1}});
    let [run, totals] = &on_two_refunds(&json!({"rules": [rule]}))[..] else { panic!("expected two lines") };
    assert_eq!(run["results"][0]["rule"], r#"tool_cardinality("refund", at_most=1, per="id")"#);
    assert!(run["text"].as_str().unwrap().contains("✗ 1  refund  id=1"), "{run}");
    assert_eq!((&totals["verdict"], &totals["errors"]), (&json!("failed"), &json!([])));
}

#[test]
fn sections_take_the_place_of_the_files_signs() {
    let text =
        "{upheld: 1, refused_when: false, rules: ['tool_cardinality(\"refund\", at_most=1, outcome=\"not_refused\")']}";
    assert_eq!(on_two_refunds(&json!({"text": text}))[0]["status"], "hard_fail");
    let sections = json!({"refused_when": "result == 'Error'"});
    assert_eq!(on_two_refunds(&json!({"text": text, "sections": sections}))[0]["status"], "pass");
}

#[test]
fn an_invalid_rule_fails_even_if_soft_and_spares_the_others() {
    let contract = json!({"rules": ["no_tool_cycles(5, soft=True)", "nonsense(", r#"unique("refunds", by="id")"#]});
    for run in
        [&on_two_refunds(&contract)[0], &lines(&contract, &json!({"world": {"blob": 0}}), r#"{"refunds": []}"#)[0]]
    {
        let failed = run["results"].as_array().unwrap().iter().map(|result| result["status"] == "hard_fail");
        assert_eq!(failed.collect::<Vec<_>>(), [true, true, false]);
        assert!(run["results"][0]["explanation"].as_str().unwrap().contains("period"), "{run}");
    }
}

#[test]
fn a_rule_is_described_in_both_forms() {
    let bound = json!({"$related": ["orders", "cents", "id"]});
    let rule = json!({"method": "sum", "args": ["refunds", "cents"], "options": {"at_most": bound, "a.b": 1}});
    let described: Value = serde_json::from_str(&call("rule", &rule.to_string(), Vec::new()).unwrap()).unwrap();
    assert_eq!(
        described["statement"],
        r#"sum("refunds", "cents", at_most=related("orders", "cents", on="id"), where={"a.b": 1})"#
    );
    let not_a_number = r#"{"method": "count", "args": ["a"], "options": {"at_most": NaN, "at_least": 1}}"#;
    assert_eq!(call("rule", not_a_number, Vec::new()).unwrap_err().kind, ErrorKind::Contract);
}
