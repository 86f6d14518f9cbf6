//! Judging a run while it happens.

use upheld_model::{Call, Outcome, Run};
use upheld_rules::Status;

use crate::support::{Session, call, compile};

fn objections(session: &Session<'_>, next: &str) -> Vec<Status> {
    session.preview(&call(next)).into_iter().map(|(_, result)| result.status).collect()
}

#[test]
fn a_call_in_flight_counts() {
    let set = compile("{}", "tool_cardinality('pay', per='id', at_most=1)");
    let mut session = Session::new(&set);
    assert_eq!(objections(&session, r#"pay {"id": 1}"#), []);
    session.start(call(r#"pay {"id": 1}"#));
    assert_eq!(objections(&session, r#"pay {"id": 1}"#), [Status::HardFail]);
    assert_eq!(objections(&session, r#"pay {"id": 2}"#), []);
    assert_eq!(objections(&session, "pay {}"), [Status::NotEvaluated]);
}

#[test]
fn a_verdict_that_turns_on_an_outcome_waits_for_it() {
    for statement in
        ["tool_cardinality('pay', at_most=1, outcome='succeeded')", "no_tool_cycles(1, outcome='succeeded')"]
    {
        let set = compile("{}", statement);
        let mut session = Session::new(&set);
        let position = session.start(call("pay"));
        assert_eq!(objections(&session, "pay"), [Status::NotEvaluated], "{statement}");
        session.finish(position, Call { outcome: Outcome::Failed, ..call("pay") });
        assert_eq!(objections(&session, "pay"), [], "{statement}");
    }
}

#[test]
fn a_lower_bound_objects_to_no_call() {
    for statement in
        ["tool_cardinality('pay', per='id', at_least=2)", "trajectory(['pay'], mode='superset', outcome='failed')"]
    {
        let set = compile("{}", statement);
        let mut session = Session::new(&set);
        session.start(call("pay"));
        assert_eq!(objections(&session, "pay"), [], "{statement}");
    }
}

#[test]
fn a_lost_record_keeps_a_limit_from_vouching_for_the_next_call() {
    let set = compile("records: {refunds: {from: pay, take: args}}", "sum('refunds', 'n', at_most=5)");
    let mut session = Session::new(&set);
    let position = session.start(call("pay"));
    session.finish(position, call("pay"));
    assert_eq!(objections(&session, r#"pay {"n": 1}"#), [Status::NotEvaluated]);
    assert_eq!(objections(&session, "look"), []);
}

#[test]
fn a_call_returns_once_or_is_missing_evidence() {
    let set = compile("records: {refunds: {from: pay}}", "count('refunds', at_most=1)");
    let status = |calls_behind: usize, returns: usize| {
        let mut session = Session::new(&set);
        let position = session.start(call("pay"));
        for _ in 0..calls_behind {
            let behind = session.start(call("look"));
            session.finish(behind, call("look"));
        }
        (0..returns).for_each(|_| session.finish(position, call("pay {} -> {}")));
        session.end(&Run::default())[0].status
    };
    for calls_behind in [0, 500] {
        assert_eq!(
            [0, 1, 2].map(|returns| status(calls_behind, returns)),
            [Status::NotEvaluated, Status::Pass, Status::Pass]
        );
    }
}
