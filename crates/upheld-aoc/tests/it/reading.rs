use serde_json::{Value, json};
use upheld_aoc::{Document, Gate, TwoKey, validate};

use crate::validating::{VALID, edited};

#[test]
fn yaml_reads_as_people_write_it() {
    let tree = |text: &str| Document::parse(text).unwrap().tree;
    let clean = format!("{VALID}x: |\n  one\n  two\n");
    for saved in [format!("\u{feff}{clean}"), clean.replace('\n', "\r\n"), format!("# Note\n---\n{clean}...\n")] {
        assert_eq!(tree(&saved), tree(&clean));
    }
    assert_eq!(tree(&format!("\u{feff}{}", edited(&[]))), tree(VALID));
    let merged = VALID.replace("gate: none", "<<: *open").replace("label: Order", "label: no");
    let document = Document::parse(&format!("x-open: &open {{gate: preview}}\n{merged}")).unwrap();
    assert_eq!((document.actions[0].gate, document.contexts[0].label.as_str()), (Gate::Preview, "no"));
}

#[test]
fn all_of_json_is_read() {
    let long = "k".repeat(2000);
    for member in
        ["\t\"x\"\n:\t\"\\ud83d\\ude00\\/\"", "\"x\":\"\u{7f}\u{85}\u{2028}\u{ffff}\"", &format!("\"{long}\":1")]
    {
        let text = edited(&[]).replacen('{', &format!("{{{member},"), 1);
        assert_eq!(Document::parse(&text).unwrap().tree, upheld_model::json::parse(&text).unwrap());
    }
}

#[test]
fn json_keeps_its_places_and_spellings() {
    let text = format!("\u{feff} {}", edited(&[]).replacen('{', "{ \"x\": [\"\u{7f}\", 1.0] , \"$id\": 1,", 1));
    let spans = |text: &str| validate(text).errors.iter().map(|error| error.span.clone()).collect::<Vec<_>>();
    let broken = text.replace("\"in_app\"", " [ 7 ] ");
    let underlined: Vec<_> = spans(&broken).into_iter().map(|span| broken.get(span).unwrap()).collect();
    assert_eq!(underlined, ["\"$id\"", "[ 7 ]"]);
    let yaml = upheld_aoc::normalize(&text.replace("$id", "y"), upheld_aoc::Syntax::Yaml).unwrap();
    assert!(yaml.contains("  - 1.0\n"), "{yaml}");
}

#[test]
fn what_has_no_single_bounded_tree_is_refused() {
    let levels = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9)));
    let wide = format!("a: &a {}\nb: [{}]\n", "x".repeat(100_000), "*a, ".repeat(1000));
    for (text, cause) in [
        (format!("{VALID}app: {{}}\n"), "duplicate key `app`"),
        (edited(&[]).replacen('{', "{\"app\": 1,", 1), "duplicate key `app`"),
        (format!("{VALID}---\n{VALID}"), "a second YAML document"),
        (format!("a0: &a0 x\n{}", levels.collect::<String>()), "aliases expand"),
        (wide, "aliases expand"),
        (format!("{VALID}x: .inf\n"), "no form in JSON"),
        ("#".repeat(5 << 20), "larger than 4 MiB"),
        (String::new(), "empty"),
    ] {
        let errors = validate(&text).errors;
        assert!(errors.len() == 1 && errors[0].message.contains(cause), "{cause}: {errors:?}");
        assert_eq!(errors[0].code, "E_SCHEMA_INVALID");
    }
}

#[test]
fn an_action_is_read_only_if_it_is_understood() {
    let action = |key: &str, value: Value| {
        let parsed = Document::parse(&edited(&[(&format!("/actions/1/{key}"), value)]));
        parsed.map(|document| document.actions[1].clone()).map_err(|problems| problems[0].code)
    };
    let timed = action("cooldown", json!({"window_minutes": 0.5})).unwrap();
    assert_eq!((timed.tool_names[0].as_str(), timed.cooldown_minutes), ("issue_refund", "0.5".parse().ok()));
    let two_key =
        |required, amount| json!({"requires_second_approver": required, "threshold_amount_minor_units": amount});
    let expected = TwoKey { threshold: Some(500_i64.into()) };
    assert_eq!(action("two_key", two_key(true, json!(500))).unwrap().two_key, Some(expected));
    assert_eq!(action("two_key", two_key(false, json!(500))).unwrap().two_key, None);
    for (key, unclear) in [
        ("cooldown", json!({"window_hours": 1})),
        ("cooldown", json!({"window_minutes": -1})),
        ("two_key", json!({"requires_second_approver": "yes"})),
        ("two_key", two_key(true, json!("500"))),
    ] {
        assert_eq!(action(key, unclear), Err("L_UNENFORCEABLE_FIELD"));
    }
    assert_eq!(action("id", json!("action.lookup-order")), Err("L_DUPLICATE_ACTION_ID"));
    assert!(action("binding_status", json!("advisory")).unwrap().is_advisory);
    assert!(action("inputs", json!({"type": "object"})).unwrap().input_schema.is_some());
    assert!(action("inputs", json!({"type": "string", "amount": "number"})).unwrap().input_schema.is_none());
}
