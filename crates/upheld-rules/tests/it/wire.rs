//! The JSON form of a rule.

use upheld_model::Value;
use upheld_rules::Statement;

use crate::support::{compile, value};

#[test]
fn the_wire_form_spells_out_defaults() {
    for (statement, wire) in [
        (
            "tool_cardinality('issue_refund', per='order_id', at_most=1)",
            r#"{"check": "tool_cardinality", "tool": "issue_refund", "per": "order_id", "max": 1, "soft": false}"#,
        ),
        ("no_tool_cycles(2)", r#"{"check": "cycle", "period": 2, "min_repeats": 2, "soft": false}"#),
        ("trajectory(['a'], soft=True)", r#"{"check": "trajectory", "mode": "strict", "tools": ["a"], "soft": true}"#),
        ("tools_called_in_order(['a'])", r#"{"check": "contains_in_order", "tools": ["a"], "soft": false}"#),
        ("tools_called_exactly(['a'])", r#"{"check": "exact_order", "tools": ["a"], "soft": false}"#),
        ("no_tool_loops('a', 3)", r#"{"check": "loop_detection", "tool": "a", "max_repetitions": 3, "soft": false}"#),
        ("no_duplicate_tools()", r#"{"check": "no_duplicates", "soft": false}"#),
        ("unique('r', by='id')", r#"{"check": "unique", "resource": "r", "fields": ["id"]}"#),
    ] {
        assert_both_ways(statement, &value(wire));
    }
}

#[test]
fn a_faulty_wire_form_is_refused() {
    for (wire, message, help) in [
        (r#"{"check": "cycel"}"#, "unknown check `cycel`", Some("did you mean `cycle`?")),
        (
            r#"{"check": "no_tool_cycles"}"#,
            "unknown check `no_tool_cycles`",
            Some("in the wire form, this rule is `cycle`"),
        ),
        (r#"{"check": "cycle", "perod": 1}"#, "unknown key `perod`", Some("did you mean `period`?")),
        (r#"{"check": "cycle", "period": "1"}"#, r#"`period` must be a whole number, 0 or more, not `"1"`"#, None),
        (
            r#"{"check": "arg_predicate", "tool": "a", "arg": "b", "op": "not_in", "value": [NaN]}"#,
            "`value` must be a JSON value, not `[null]`",
            None,
        ),
    ] {
        let error = Statement::from_wire(&value(wire)).unwrap_err();
        assert_eq!((error.message.as_str(), error.help.as_deref()), (message, help));
    }
}

fn assert_both_ways(statement: &str, wire: &Value) {
    assert_eq!(&compile("{}", statement).rules()[0].statement.wire(), wire, "{statement}");
    assert_eq!(&Statement::parse(&Statement::from_wire(wire).unwrap().to_string()).unwrap().wire(), wire);
}

/// A vector gives a call as a line of a chain, or as its method and arguments.
fn statement_of(call: &Value) -> String {
    if let Some(line) = call.as_str() {
        return line.trim_start_matches(".world(FIXTURE.world)").trim_start_matches('.').to_owned();
    }
    let args = call.get("args").unwrap().one_or_many().iter().map(Value::to_string);
    let keywords = call.get("kwargs").and_then(Value::as_map).into_iter().flat_map(|keywords| keywords.iter());
    let written: Vec<_> = args.chain(keywords.map(|(name, value)| format!("{name}={value}"))).collect();
    format!("{}({})", call.get("method").unwrap().as_str().unwrap(), written.join(", "))
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs Attest's vectors in ../shared")]
#[expect(clippy::disallowed_methods, reason = "the vectors are files")]
fn every_attest_vector_has_its_wire_form() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/data/attest/vectors/contracts");
    for file in ["dsl", "effect-dsl", "rendered", "rendered-relational"] {
        let vectors = value(&std::fs::read_to_string(format!("{folder}/{file}.json")).unwrap());
        let cases = vectors.get("cases").unwrap().one_or_many();
        assert!(!cases.is_empty());
        for case in cases {
            let spellings = [case.get("python").unwrap(), case.get("typescript").unwrap()];
            for call in spellings.into_iter().chain(case.get("statement")) {
                assert_both_ways(&statement_of(call), case.get("spec").unwrap());
            }
        }
    }
}
