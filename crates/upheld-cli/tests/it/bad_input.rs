//! Bad input names its file, place and cause. It never passes, and loses no other run.

use serde_json::json;

use crate::program::{Finished, Folder, NO_DELETION, ONCE_PER_ORDER, check_stdin};
use crate::traces::{LOOKUP, REFUND, export, run, span};

fn check_file(content: impl AsRef<[u8]>) -> Finished {
    Folder::new().with("bad.jsonl", content).run(&["check", "-r", ONCE_PER_ORDER, "--format", "json", "bad.jsonl"])
}

#[test]
fn a_file_with_no_run_is_an_error() {
    let web_request = export(&[span(1, 0, "GET /health", &[("http.request.method", "GET")])]);
    let cases = [
        ("", "empty"),
        ("\n\n", "empty"),
        (r#"{"name": "a package"}"#, "trace"),
        ("hello", "JSON"),
        (&web_request, "agent"),
    ];
    for (content, cause) in cases {
        let finished = check_file(content);
        let report = finished.exits(2).complains("error: bad.jsonl").complains(cause).json();
        assert_eq!((&report["summary"]["runs"], &report["errors"][0]["source"]), (&json!(0), &json!("bad.jsonl")));
    }
}

#[test]
fn a_missing_file_does_not_lose_the_others() {
    let folder = Folder::new().with("good.json", run(1, &[REFUND]));
    let finished = folder.run(&["check", "-r", ONCE_PER_ORDER, "absent.json", "good.json"]);
    finished.exits(2).complains("error: absent.json").prints("ERROR  1 input error; 1 rule: 1 passed");
}

#[test]
fn a_truncated_line_does_not_lose_the_others() {
    let cut: String = run(2, &[REFUND]).chars().take(150).collect();
    let finished = check_file(format!("{}{cut}\n{}", run(1, &[REFUND]), run(3, &[REFUND, REFUND])));
    finished.exits(2).complains("bad.jsonl:2").complains("cut short");
    assert_eq!(finished.of_runs("status"), ["pass", "hard_fail"]);
    assert_eq!(finished.json()["errors"][0]["line"], 2);
}

#[test]
fn arguments_that_a_rule_cannot_trust_are_an_error_and_the_run_is_still_judged() {
    let deep = format!(r#"{{"order_id": {}1{}}}"#, "[".repeat(5000), "]".repeat(5000));
    let long = format!(r#"{{"order_id": {}}}"#, "7".repeat(2000));
    let cases = [
        (r#"{"order_id": "A-1", "order_id": "A-2"}"#, "duplicate key `order_id`"),
        (&deep, "nesting"),
        (&long, "digits"),
        (r#"{"order_id": 1e999999}"#, "exponent"),
    ];
    for (arguments, cause) in cases {
        let finished = check_file(run(1, &[REFUND]) + &run(2, &[REFUND, ("issue_refund", arguments)]));
        finished.exits(2).complains("bad.jsonl:2").complains("call 1 (`issue_refund`)").complains(cause);
        assert_eq!(finished.of_runs("status"), ["pass", "not_evaluated"]);
    }
}

#[test]
fn arguments_that_no_rule_reads_are_an_error_only_in_show() {
    let folder = Folder::new().with("t.json", run(1, &[("lookup_order", r#"{"id": 1, "id": 2}"#), REFUND]));
    for format in ["text", "json", "jsonl"] {
        assert_eq!(folder.run(&["check", "-r", ONCE_PER_ORDER, "--format", format, "t.json"]).exits(0).stderr, "");
    }
    folder.run(&["show", "t.json"]).exits(2).complains("t.json:1").complains("duplicate key `id`").prints("A-1");
}

#[test]
fn a_document_nested_past_the_limit_is_refused() {
    check_file("[".repeat(100_000)).exits(2).complains("bad.jsonl");
}

#[test]
fn a_world_that_cannot_be_read_stops_the_check() {
    let folder = Folder::new().with("t.json", run(1, &[LOOKUP])).with("world.json", r#"{"refunds": [1,"#);
    let finished = folder.run(&["check", "-r", r#"unique("refunds", by="id")"#, "--world", "world.json", "t.json"]);
    assert_eq!(finished.exits(2).complains("error: world.json").stdout, "");
}

#[test]
fn many_errors_are_counted_on_the_terminal_and_listed_in_json() {
    let finished = check_stdin(NO_DELETION, run(1, &[LOOKUP]) + &"{\"resourceSpans\": oops}\n".repeat(30));
    assert_eq!(finished.exits(2).complains("and 10 more errors").json()["errors"].as_array().unwrap().len(), 30);
}

#[test]
fn a_bad_flag_is_quoted_without_its_control_characters() {
    for args in [["--format", "\u{9b}\u{202e}"], ["--x\u{9b}\u{202e}", "y"]] {
        let finished = Folder::new().run(&["check", args[0], args[1], "t.json"]);
        assert!(!finished.exits(2).complains(r"\u{9b}").stderr.contains(['\u{9b}', '\u{202e}']));
    }
}
