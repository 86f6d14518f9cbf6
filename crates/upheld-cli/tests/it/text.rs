//! What `upheld check` prints for people.

use crate::program::{Folder, NO_DELETION, ONCE_PER_ORDER, finish, piped, upheld};
use crate::traces::{DELETE, KEYLESS_REFUND, LOOKUP, REFUND, many, run};

#[test]
fn a_long_run_shows_the_offender_its_neighbours_and_the_call_that_it_repeats() {
    let mut calls = [LOOKUP; 20];
    (calls[3], calls[12]) = (REFUND, REFUND);
    piped(&["check", "-r", ONCE_PER_ORDER, "-"], run(1, &calls)).exits(1).prints(
        "
       ⋮  3 calls
    ·  3  issue_refund  order_id=A-1 amount_cents=500
       ⋮  6 calls
      10  lookup_order  order_id=A-1
      11  lookup_order  order_id=A-1
    ✗ 12  issue_refund  order_id=A-1 amount_cents=500
      13  lookup_order  order_id=A-1
      14  lookup_order  order_id=A-1
       ⋮  5 calls
",
    );
}

#[test]
fn many_offenders_are_counted() {
    let finished = piped(&["check", "-r", NO_DELETION, "-"], run(1, &[DELETE; 500]));
    assert!(finished.exits(1).prints("⋮  493 calls, with 493 more ✗").stdout.lines().count() < 20);
}

#[test]
fn missing_evidence_points_at_the_calls_and_gives_the_cure() {
    let finished = upheld(&["check", "-r", ONCE_PER_ORDER, "examples/refund-desk/traces/no-arguments.json"]);
    finished.exits(3).prints("? 1  issue_refund").prints("\nmissing: ").prints("NOT EVALUATED  1 rule");
}

#[test]
fn many_runs_get_a_table_and_a_few_examples_of_each_failure() {
    let runs = many(100) + &run(101, &[DELETE]) + &run(102, &[REFUND, KEYLESS_REFUND]);
    let idle = r#"tool_arg_satisfies("send_gift", "value", "lt", 5)"#;
    let finished = piped(&["check", "-r", ONCE_PER_ORDER, "-r", NO_DELETION, "-r", idle, "-"], runs);
    finished.exits(1).prints("failed in 10 runs").prints("and 7 more runs").prints("not evaluated in 1 run");
    finished.prints(&format!("{NO_DELETION}  failed in 1 run"));
    finished.prints(&format!("    101       10              1  ✗ {ONCE_PER_ORDER}"));
    finished.prints(&format!("never applied  no run gave these anything to judge\n  {idle}\n\n"));
    finished.prints("FAILED  102 runs: 11 failed, 1 not evaluated, 90 passed");
    assert_eq!(finished.stderr, "", "a progress bar is for a terminal");
}

#[test]
fn no_control_character_of_a_trace_reaches_the_terminal() {
    let hostile = ("wipe\u{1b}[2J\u{9b}\u{202e}", r#"{"key\u0007": "line\nbreak\u007f"}"#);
    let trace = run(1, &[hostile, DELETE]);
    for args in [
        &["check", "-r", r#"forbidden_tools(["*"])"#, "-"][..],
        &["check", "-r", r#"forbidden_tools(["*"])"#, "--format=json", "-"],
        &["show", "-"],
        &["show", "--format=json", "-"],
    ] {
        let stdout = piped(args, &trace).prints("wipe").stdout.replace('\n', "");
        assert!(!stdout.contains(|c: char| c.is_control() || c == '\u{202e}'), "{stdout:?}");
    }
    assert_eq!(piped(&["show", "--format=json", "-"], &trace).json()["runs"][0]["calls"][0]["tool"], hostile.0);
}

#[test]
fn colour_can_be_forced() {
    let folder = Folder::new().with("t.json", run(1, &[DELETE]));
    let mut command = folder.command(&["check", "-r", NO_DELETION, "t.json"]);
    finish(command.env("CLICOLOR_FORCE", "1"), b"").exits(1).prints("\u{1b}[31mFAILED");
}
