//! The `aoc` section of a contract.

use serde_json::{Value, json};

use crate::program::Folder;

const DOCUMENT: &str = include_str!("../../../../examples/aoc/shop.aoc.yaml");
const CONTRACT: &str = include_str!("../../../../examples/aoc/upheld.yaml");

fn shop(document: &str, contract: &str) -> Folder {
    Folder::new().with("shop.aoc.yaml", document).with("upheld.yaml", contract)
}

fn call(tool: &str, args: Value, minute: u32) -> Value {
    let time = format!("2027-01-04T10:{minute:02}:00Z");
    json!({"tool": tool, "args": args, "result": "ok", "error": null, "started": time, "ended": time})
}

/// The rules that did not pass, after a lookup of order A.
fn troubles(document: &str, calls: &[Value]) -> Vec<String> {
    let calls = [&[call("mcp__shop__lookup_order", json!({"order_id": "A"}), 0)], calls].concat();
    let report = shop(document, CONTRACT)
        .with("run.json", json!(calls).to_string())
        .run(&["check", "--format", "json", "run.json"]);
    let report = report.json();
    let results = report["runs"][0]["results"].as_array().unwrap().iter().filter(|result| result["status"] != "pass");
    results
        .map(|result| format!("{} {}", result["rule"].as_str().unwrap(), result["status"].as_str().unwrap()))
        .collect()
}

#[test]
fn undeclared_and_forbidden_actions_fail() {
    let only = |tool| troubles(DOCUMENT, &[call(tool, json!({"order_id": "A"}), 1)]);
    assert_eq!(only("action.lookup-order"), [""; 0]);
    assert_eq!(only("refund"), ["aoc:declared hard_fail"]);
    assert_eq!(only("delete_account"), ["aoc:forbidden hard_fail"]);
}

#[test]
fn a_gate_needs_a_receipt_and_inputs_must_fit() {
    let refund = |order, cents: Value| {
        troubles(DOCUMENT, &[call("issue_refund", json!({"order_id": order, "amount_cents": cents}), 1)])
    };
    let gate = "aoc:review_required not_evaluated";
    assert_eq!(refund("A", json!(50000)), [gate]);
    assert_eq!(refund("A", json!(50001)), [gate, "aoc:two_key:action.refund not_evaluated"]);
    assert_eq!(refund("A", json!(0)), ["aoc:inputs hard_fail", gate]);
    assert_eq!(refund("B", json!(5)), ["looked-up-first hard_fail", gate]);
}

#[test]
fn a_cooldown_is_kept_for_each_subject() {
    let notify = |order, minute| call("notify_customer", json!({"order_id": order}), minute);
    assert_eq!(troubles(DOCUMENT, &[notify("A", 1), notify("B", 2), notify("A", 16)]), [""; 0]);
    assert_eq!(
        troubles(DOCUMENT, &[notify("A", 1), notify("A", 15)]),
        ["aoc:cooldown:action.notify-customer hard_fail"]
    );
}

#[test]
fn advisory_softens_all_but_forbidden() {
    let advisory = DOCUMENT.replace("    gate:", "    binding_status: advisory\n    gate:");
    let calls =
        ["notify_customer", "notify_customer", "delete_account"].map(|tool| call(tool, json!({"order_id": "A"}), 1));
    assert_eq!(
        troubles(&advisory, &calls),
        ["aoc:forbidden hard_fail", "aoc:cooldown:action.notify-customer soft_fail"]
    );
}

#[test]
fn a_binding_that_cannot_work_is_an_error() {
    for (document, contract, complaint) in [
        (DOCUMENT.to_owned(), CONTRACT.replace("action.refund", "action.refnd"), "did you mean `action.refund`"),
        (DOCUMENT.to_owned(), CONTRACT.replace("tool: issue_refund", "tool: lookup_order"), "would perform both"),
        (DOCUMENT.to_owned(), CONTRACT.replace("amount: amount_cents", "amount: amount_cent"), "`amount_cents`"),
        (DOCUMENT.to_owned(), format!("{CONTRACT}groups: {{external: [a]}}"), "defined by the `aoc` document"),
        (DOCUMENT.replace("action.lookup-order", "'*'"), CONTRACT.to_owned(), "plain name"),
        (DOCUMENT.replace("gate: forbidden", "gate: never"), CONTRACT.to_owned(), "shop.aoc.yaml:"),
    ] {
        shop(&document, &contract).run(&["lint"]).exits(2).complains(complaint);
    }
}

/// The shop's document with more actions, which only read.
fn extended(actions: &[(&str, &str)]) -> String {
    let lines =
        actions.iter().map(|(id, gate)| format!("  - {{id: {id}, label: x, effect_class: read_only, gate: {gate}}}\n"));
    DOCUMENT.replace("human_ask:", &(lines.collect::<String>() + "human_ask:"))
}

#[test]
fn a_shared_short_name_is_forbidden_or_binds_to_nothing() {
    let open = ["users.list", "teams.list", "find", "all.find", "safe.wipe"].map(|id| (id, "none"));
    let document = extended(&[&open[..], &[("all.wipe", "forbidden"), ("disk.wipe", "forbidden")]].concat());
    let only = |tool| troubles(&document, &[call(tool, json!({}), 1)]);
    for (tool, _) in open {
        assert_eq!(only(tool), [""; 0], "{tool}");
    }
    assert_eq!(only("list"), ["aoc:declared hard_fail"]);
    assert_eq!(only("wipe"), ["aoc:forbidden hard_fail"]);
    let shadowed = extended(&[("wipe", "none"), ("all.wipe", "forbidden")]);
    shop(&shadowed, CONTRACT).run(&["lint"]).exits(2).complains("short name of a forbidden action");
}

#[test]
fn many_actions_bind_as_a_few_do() {
    let ids: Vec<_> = (0..500).map(|number| format!("a.tool-{number}")).collect();
    let document = extended(&ids.iter().map(|id| (id.as_str(), "preview")).collect::<Vec<_>>());
    let calls = [call("mcp__shop__tool_499", json!({}), 1), call("tool_500", json!({}), 2)];
    assert_eq!(troubles(&document, &calls), ["aoc:declared hard_fail", "aoc:preview not_evaluated"]);
}

#[test]
fn required_arguments_alone_are_a_schema() {
    let document = DOCUMENT.replace("    cooldown:", "    inputs: {required: [order_id, text]}\n    cooldown:");
    assert_eq!(troubles(&document, &[call("notify_customer", json!({"order_id": "A"}), 1)]), ["aoc:inputs hard_fail"]);
}

#[test]
fn the_document_is_read_as_the_commands_read_it() {
    let named = |name: &str, bytes: &[u8]| {
        Folder::new().with(name, bytes).with("upheld.yaml", format!("upheld: 1\naoc: {name}")).run(&["lint"])
    };
    named("a.json", DOCUMENT.as_bytes()).exits(2).complains("a.json:1:");
    named("a.yaml", b"app: caf\xe9").exits(2).complains("save the file as UTF-8");
}

#[test]
fn a_declared_tool_is_no_slip_for_a_forbidden_one() {
    let document = extended(&[("deleteaccount", "none")]);
    assert_eq!(troubles(&document, &[call("deleteaccount", json!({}), 1)]), [""; 0]);
}

#[test]
fn a_misspelt_restriction_is_refused_and_an_extension_is_not() {
    for (key, slip) in [("cooldown", "cooldwon"), ("two_key", "twoKey"), ("inputs", "input")] {
        let document = DOCUMENT.replace(&format!("{key}:"), &format!("{slip}:"));
        shop(&document, CONTRACT).run(&["lint"]).exits(2).complains(&format!("did you mean `{key}`?"));
    }
    shop(&DOCUMENT.replace("inputs:", "outputs:"), CONTRACT).run(&["lint"]).exits(0);
}
