//! `upheld lint`, and the errors of contracts.

use serde_json::json;

use crate::program::{Finished, Folder, NO_DELETION, upheld};

fn lint(contract: impl AsRef<[u8]>) -> Finished {
    Folder::new().with("upheld.yaml", contract).run(&["lint"])
}

#[test]
fn json_lists_ids_statements_and_wire_forms() {
    let typescript = "toolCardinality('issue_refund', {per: 'order_id', atMost: 1})";
    let wire = json!({"check": "tool_cardinality", "tool": "issue_refund", "per": "order_id", "max": 1, "soft": false});
    let rule = &upheld(&["lint", "-r", typescript, "--format", "json"]).exits(0).json()["rules"][0];
    let statement = json!(r#"tool_cardinality("issue_refund", at_most=1, per="order_id")"#);
    assert_eq!((&rule["statement"], &rule["wire"]), (&statement, &wire));
    upheld(&["lint", "examples/refund-desk/upheld.yaml"]).exits(0).prints("VALID  refund-desk: 4 rules");
}

#[test]
fn every_error_is_underlined_at_once_with_the_near_name() {
    let finished =
        lint("upheld: 1\nnmae: desk\nrules:\n  - forbiden_tools([\"a\"])\n  - no_tool_cycles(5)\nrule: []\n");
    finished.exits(2).complains("upheld.yaml:2:1").complains("2 | nmae: desk\n  | ^^^^\n").complains("`name`?");
    finished.complains("upheld.yaml:4:5").complains("did you mean `forbidden_tools`?");
    finished.complains("upheld.yaml:5:").complains("upheld.yaml:6:1");
    assert_eq!((finished.stderr.matches("error[").count(), finished.stdout.as_str()), (4, ""));
}

#[test]
fn json_gives_errors_their_places() {
    let finished = Folder::new().with("c.yaml", "upheld: 1\r\nrulez: []\r\n").run(&["lint", "c.yaml", "--format=json"]);
    let expected = json!([{"source": "c.yaml", "line": 2, "column": 1, "code": "unknown-key",
                           "message": "unknown key `rulez`", "help": "did you mean `rules`?"}]);
    assert_eq!(finished.exits(2).json()["errors"], expected);
}

#[test]
fn a_statement_error_has_its_position() {
    let statement = r#"sum("refunds", "amount_cents", at_most=[related("orders", "amount_cents", on="order_id")])"#;
    let finished = upheld(&["lint", "-r", NO_DELETION, "-r", statement]);
    finished.exits(2).complains("calls are not allowed in arguments (position 48)").complains("<rule 2>:1:48");
}

#[test]
fn a_file_that_is_no_contract_says_why() {
    let rules = format!("rules:\n  - {NO_DELETION}\n");
    let cases = [
        (String::new(), "the contract is empty"),
        (format!("upheld:\u{a0}1\n{rules}"), "line 1 has a no-break space"),
        (format!("upheld: '1'\n{rules}"), "without quotes"),
        ("- a\n- b\n".to_owned(), "expected a map"),
        ("upheld: 1\nrules: []\n".to_owned(), "has no rule"),
        (rules.clone(), "`upheld` is missing"),
        (format!("upheld: 2\n{rules}"), "unknown contract version 2"),
        (format!("upheld: 1\nname: [a]\n{rules}"), "expected a string"),
        (format!("upheld: 1\n{rules}{rules}"), "duplicate key `rules`"),
        ("upheld: 1\nrules: [\n".to_owned(), "invalid YAML"),
        ("#".repeat(5 << 20), "larger than 4 MiB, the limit"),
    ];
    for (contract, cause) in cases {
        lint(contract).exits(2).complains(cause).complains("upheld.yaml");
    }
    lint(b"upheld: 1\nname: caf\xe9\n").exits(2).complains("not UTF-8").complains("upheld.yaml:2:10");
}

#[test]
fn a_source_line_is_shown_bounded_and_harmless() {
    let padding = "é".repeat(50_000);
    let finished = lint(format!("{{name: \"{padding}\u{202e}\", upheld: 1, rulez: \"{padding}\"}}"));
    finished.exits(2).complains("upheld.yaml:1:50024").complains(r#"\u{202e}", upheld: 1, rulez: "é"#);
    assert!(finished.stderr.len() < 1000 && !finished.stderr.contains('\u{202e}'), "{}", finished.stderr);

    assert!(!upheld(&["lint", "-r", "\u{1b}[2J()"]).exits(2).stderr.contains('\u{1b}'));
}

#[test]
fn errors_past_the_first_fifty_are_counted() {
    let keys: String = (0..80).map(|n| format!("key{n}: 1\n")).collect();
    lint(format!("upheld: 1\n{keys}")).exits(2).complains("and 30 more errors");
}
