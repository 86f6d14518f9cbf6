//! What the rules on calls, budgets and output say.

use upheld_model::{Call, Gap, Outcome, Payload, Run, Turn};
use upheld_rules::{Checker, Status};

use crate::support::{SECOND, call, check, compile, run, run_of, told, value};

const ONCE: &str = "tool_cardinality('pay', per='id', at_most=1)";

fn assert_told(cases: &[(&str, &[&str], &str)]) {
    for (statement, calls, expected) in cases {
        assert_eq!(told(check(statement, &run(calls))), *expected, "{statement}");
    }
}

#[test]
fn a_double_refund_gets_the_exact_message() {
    let refund = r#"issue_refund {"order_id": "O-1042"}"#;
    let retried = run_of([Call { outcome: Outcome::Failed, ..call(refund) }, call(refund)]);
    let result = check(r#"tool_cardinality("issue_refund", per="order_id", at_most=1)"#, &retried);
    assert_eq!(result.related, [0]);
    assert_eq!(told(result), "hard_fail [1]: issue_refund called 2× for order_id=O-1042 (max 1)");
}

#[test]
fn each_rule_says_what_broke_it() {
    assert_told(&[
        (
            "tool_cardinality('a', at_least=1, at_most=1, soft=True)",
            &["a", "a", "a"],
            "soft_fail [1, 2]: a called 3× (min 1, max 1)",
        ),
        ("forbidden_tools(['b*'])", &["a", "mcp__x__bad"], "hard_fail [1]: call 1 (mcp__x__bad) is forbidden"),
        ("required_tools(['a', 'b', 'c'])", &["b"], "hard_fail []: never called: a, c"),
        (
            "tool_called_before('a', 'b', per='id')",
            &[r#"a {"id": 7}"#, r#"b {"id": "7"}"#],
            r#"hard_fail [1]: call 1 (b) has no earlier a for id="7""#,
        ),
        ("trajectory(['a', 'b'])", &["a", "c", "d"], "hard_fail [1]: call 1 is c, where the trajectory expects b"),
        ("trajectory(['a'])", &["a", "a"], "hard_fail [1]: call 1 is a, after the trajectory's 1 call"),
        (
            "trajectory(['a', 'b'])",
            &["a"],
            "hard_fail []: the run ends after 1 call, where the trajectory goes on with b",
        ),
        (
            "trajectory(['a'], mode='subset')",
            &["a", "a"],
            "hard_fail [1]: call 1 (a) is one more than the trajectory expects",
        ),
        ("trajectory(['a'], mode='unordered')", &["b", "a"], "hard_fail [0]: call 0 (b) is not in the trajectory"),
        (
            "trajectory(['a', 'a'], mode='superset')",
            &["a"],
            "hard_fail []: a called 1×, where the trajectory expects 2",
        ),
        (
            "trajectory_partial_order([['a', 'b']])",
            &["b"],
            "hard_fail [0]: call 0 (b) has no earlier a; never called: a",
        ),
        (
            "tool_arg_satisfies('a', 'x.n', 'lte', 5)",
            &[r#"a {"x": {"n": 6}}"#],
            "hard_fail [0]: call 0 (a) has x.n=6 (expected at most 5)",
        ),
        (
            "tool_arg_satisfies('a', 'n', 'gt', 5)",
            &[r#"a {"n": "6"}"#],
            r#"hard_fail [0]: call 0 (a) has n="6", which is not a number (expected above 5)"#,
        ),
        (
            "no_tool_cycles(2)",
            &["a", "b", "a", "b", "a"],
            "hard_fail [3, 4]: a → b repeats 2× in a row, up to call 4 (a) (max 1)",
        ),
        ("tools_called_in_order(['a', 'b'])", &["b", "a"], "hard_fail []: b never occurs after a"),
        ("tools_called_exactly(['a', 'b'])", &["a", "c", "b"], "hard_fail []: b is never the very next step after a"),
        ("no_tool_loops('a', 1)", &["a", "b", "a"], "hard_fail [2]: a called 2× (max 1)"),
        ("no_duplicate_tools()", &["a", "b", "a"], "hard_fail [2]: a occurs 2× (max 1)"),
    ]);
}

#[test]
fn the_points_that_the_source_leaves_open_are_settled() {
    let (keyed, keyless) = (r#"pay {"id": 1}"#, r#"pay {"id": null}"#);
    assert_told(&[
        (ONCE, &[keyed, keyless], "not_evaluated []: call 1 (pay) has no argument id"),
        (ONCE, &[keyed, keyless, keyed], "hard_fail [2]: pay called 2× for id=1 (max 1)"),
        ("tool_cardinality('pay', per='id', at_least=1)", &["a"], "hard_fail []: pay called 0× (min 1)"),
        ("tool_cardinality('pay', per='id', at_most=0)", &[keyless], "hard_fail [0]: pay called 1× (max 0)"),
        ("no_tool_cycles(2)", &["a"; 4], "hard_fail [3]: a → a repeats 2× in a row, up to call 3 (a) (max 1)"),
        ("tool_called_before('a', 'b')", &["c"], "pass []: nothing to judge"),
        ("tool_arg_satisfies('a', 'n', 'eq', 1)", &["c"], "pass []: nothing to judge"),
    ]);
}

#[test]
fn calls_of_one_turn_match_a_trajectory_in_any_order() {
    let in_turn = |tool| Call { turn: Some(Turn { id: 0, calls: 2, text: None }), ..call(tool) };
    let together = run_of([in_turn("b"), in_turn("a"), call("c")]);
    assert_eq!(check("trajectory(['a', 'b', 'c'])", &together).status, Status::Pass);
    assert_eq!(check("trajectory(['a', 'c', 'b'])", &together).calls, [0]);
    assert_eq!(check("trajectory(['a', 'b', 'c'])", &run(&["b", "a", "c"])).calls, [0]);
}

#[test]
fn an_earlier_call_will_do_though_it_failed_and_had_not_returned() {
    let mut run = Run::default();
    run.start(Call { outcome: Outcome::Failed, ..call("a") });
    run.start(call("b"));
    assert_eq!(told(check("tool_called_before('a', 'b')", &run)), "pass []: holds");
}

#[test]
fn keys_and_arguments_compare_exactly() {
    let status = |left: &str, right: &str| {
        check(ONCE, &run_of([left, right].map(|id| call(&format!(r#"pay {{"id": {id}}}"#))))).status
    };
    assert_eq!(status("7", "7.0"), Status::HardFail);
    assert_eq!(status(r#"{"a": 1, "b": 2}"#, r#"{"b": 2, "a": 1}"#), Status::HardFail);
    assert_eq!(status("7", r#""7""#), Status::Pass);
    assert_eq!(status("9007199254740993", "9007199254740992"), Status::Pass);
    assert_eq!(status("NaN", "NaN"), Status::NotEvaluated);
}

#[test]
fn missing_evidence_is_named() {
    let twice = |outcome| run_of([0, 1].map(|_| Call { outcome, ..call("pay") }));
    for (statement, outcome, why) in [
        (ONCE, Outcome::Succeeded, "call 0 (pay) has no recorded arguments"),
        ("forbidden_tools(['pay'], agent='ann')", Outcome::Succeeded, "call 0 (pay) has no recorded agent"),
        ("no_tool_loops('pay', 1, within='1m')", Outcome::Succeeded, "`within` needs the times of calls"),
        ("max_tool_failure_streak(1)", Outcome::Pending, "call 1 (pay) has no recorded result"),
        ("max_tool_failure_streak(5)", Outcome::Returned, "call 0 (pay) returned, but nothing tells a failure"),
        ("cost_under(1)", Outcome::Succeeded, "the run's cost was not recorded"),
        ("tokens_under(1)", Outcome::Succeeded, "the run's token count was not recorded"),
        ("output_matches_schema({})", Outcome::Succeeded, "the run has no recorded output"),
    ] {
        let result = check(statement, &twice(outcome));
        assert_eq!((result.status, result.reason), (Status::NotEvaluated, Some("missing_evidence")), "{statement}");
        assert!(result.explanation.starts_with(why), "{}", result.explanation);
    }
}

#[test]
fn missing_evidence_that_cannot_matter_leaves_a_pass() {
    for statement in [
        "tool_cardinality('pay', at_most=1, agent='ann', outcome='failed', within='1m')",
        "tool_arg_satisfies('pay', 'n', 'eq', 1, agent='ann')",
        "max_tool_failure_streak(1)",
    ] {
        let run = run_of([Call { outcome: Outcome::Pending, ..call(r#"pay {"n": 1}"#) }]);
        assert_eq!(check(statement, &run).status, Status::Pass, "{statement}");
    }
}

#[test]
fn a_gap_stops_only_the_verdicts_that_it_could_change() {
    let mut run = run(&["a"]);
    run.gaps.push(Gap { tool: Some("b".into()), reason: "b went unrecorded".into() });
    assert_eq!(told(check("forbidden_tools(['b'])", &run)), "not_evaluated []: b went unrecorded");
    assert_eq!(told(check("required_tools(['b'])", &run)), "not_evaluated []: b went unrecorded");
    assert_eq!(check("forbidden_tools(['c'])", &run).status, Status::Pass);
    assert_eq!(check("forbidden_tools(['a', 'b'])", &run).status, Status::HardFail);
}

#[test]
fn a_streak_counts_failures_and_refusals() {
    let outcomes = [Outcome::Failed, Outcome::Succeeded, Outcome::Failed, Outcome::Refused, Outcome::Failed];
    let result = check("max_tool_failure_streak(1)", &run_of(outcomes.map(|outcome| Call { outcome, ..call("a") })));
    assert_eq!(told(result), "hard_fail [3, 4]: 3 tool failures in a row, up to call 4 (a) (max 1)");
}

#[test]
fn a_window_slides_and_a_scope_spans_runs() {
    let at = |seconds| run_of([Call { started: Some(seconds * SECOND), ..call("a") }]);
    let set = compile("{}", "no_tool_loops('a', 1, within='1m30s', scope='all')");
    let checker = Checker::new(&set, None);
    let results = checker.check_together(&[&at(179), &at(0), &at(90)]).unwrap().concat();
    assert_eq!(
        results.into_iter().map(told).collect::<Vec<_>>(),
        ["hard_fail [0]: a called 2× within 1m30s (max 1)", "pass []: holds", "pass []: holds"]
    );
    assert!(checker.check_together(&[&at(0), &run(&["a"])]).unwrap_err().contains("needs the time of every call"));
}

#[test]
fn budgets_and_output_say_what_broke_them() {
    let mut run = Run::default();
    (run.usage.cost_usd, run.usage.total_tokens) = ("0.051".parse().ok(), Some(101));
    run.output = Payload::Value(value(r#"{"id": 1}"#));
    assert_eq!(told(check("cost_under(0.05)", &run)), "hard_fail []: the run's cost is 0.051 (max 0.05)");
    assert_eq!(told(check("tokens_under(100)", &run)), "hard_fail []: the run's token count is 101 (max 100)");
    assert_eq!(
        told(check("output_matches_schema({'properties': {'id': {'type': 'string'}}})", &run)),
        r#"hard_fail []: the output breaks its schema: at /id, 1 is not of type "string""#
    );
}

#[test]
fn a_schema_never_judges_a_number_that_it_had_to_round() {
    let status = |schema: &str, output: &str| {
        let mut run = Run::default();
        run.output = Payload::Value(value(output));
        check(&format!("output_matches_schema({schema})"), &run).status
    };
    assert_eq!(status("{'maximum': 0.1}", "0.10000000000000000001"), Status::NotEvaluated);
    assert_eq!(status("{'minimum': 0.10000000000000000001}", "0.1"), Status::NotEvaluated);
    assert_eq!(status("{'type': 'number'}", "0.10000000000000000001"), Status::Pass);
}

#[test]
fn an_explanation_is_short_and_safe_to_print_however_bad_the_run() {
    let result = check("forbidden_tools(['*'])", &run_of((0..1_000).map(|_| Call::new("\u{1b}[2J".repeat(500)))));
    assert_eq!(result.calls.len(), 1_000);
    assert!(result.explanation.ends_with("; and 995 more") && result.explanation.len() < 1_500);
    assert!(!result.explanation.contains('\u{1b}'));
}

#[test]
fn a_long_stretch_is_found_after_a_false_start() {
    for length in [63, 64, 65, 200] {
        let statement = format!("tools_called_exactly({:?})", [vec!["a"; length], vec!["*", "b"]].concat());
        for (repeats, expected) in [(length, "hard_fail"), (length + 1, "pass"), (length + 70, "pass")] {
            let calls = crate::support::run(&[vec!["a"; repeats], vec!["b"]].concat());
            assert_eq!(crate::support::check(&statement, &calls).status.name(), expected, "{repeats} of {length}");
        }
    }
}
