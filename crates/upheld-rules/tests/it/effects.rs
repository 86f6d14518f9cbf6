//! What the rules on records say, of a world and of a run.

use upheld_model::{Call, Message, Outcome, Role, Step, StepKind, World, json};
use upheld_rules::{Checker, RecordSource, Status};

use crate::support::{SECOND, call, check_with, check_world, compile, run, run_of, told, value};

const WITHIN_ORDER: &str = "sum('refunds', 'n', at_most=related('orders', 'n', on='id'))";
const AS_ORDER: &str = "matches('refunds', 'n', related('orders', 'n', on='id'))";

fn on_world(statement: &str, refunds: &str, orders: &str) -> String {
    let world = json::parse_lenient(&format!(r#"{{"refunds": [{refunds}], "orders": [{orders}]}}"#)).unwrap();
    told(check_world(statement, &world))
}

#[test]
fn each_rule_says_what_broke_it() {
    let refunds = r#"{"id": "A", "n": 3, "token": "k"}, {"id": "A", "n": 4, "token": "k"}"#;
    for (statement, expected) in [
        ("count('refunds', equals=1, id='A')", "found 2 refunds with id=A (min 1, max 1)"),
        ("count('refunds', at_least=1, id='B')", "found 0 refunds with id=B (min 1)"),
        ("unique('refunds', by=['id', 'token'])", "found 2 refunds for id=A, token=k (max 1)"),
        ("idempotent('refunds', key='token')", "found 2 refunds for token=k (max 1)"),
        ("idempotent('refunds', n=3)", "refunds[0] has no idempotency_key"),
        ("idempotent('refunds', key='n', n=3)", "refunds[0] has n=3, not a non-empty string"),
        ("sum('refunds', 'n', at_most=6)", "n of refunds totals 7 (max 6)"),
        (WITHIN_ORDER, "n of refunds totals 7 for id=A (max 4, from orders.n)"),
        (AS_ORDER, "refunds[0] has n=3, but orders.n is 4 for id=A"),
    ] {
        assert_eq!(on_world(statement, refunds, r#"{"id": "A", "n": 4}"#), format!("hard_fail []: {expected}"));
    }
}

#[test]
fn a_sum_that_cannot_be_made_is_a_failure_that_says_why() {
    let sound = r#"{"id": 1, "n": 1}"#;
    let exponent = "a number's exponent is outside ±400, the limit";
    for (refunds, orders, expected) in [
        (sound, "", "refunds[0] has id=1, and there is no such record of orders".to_owned()),
        (sound, &format!("{sound}, {sound}"), "2 orders have id=1, so the related record is not unique".to_owned()),
        (sound, r#"{"id": 1}"#, "the record of orders with id=1 has no field n".to_owned()),
        (r#"{"id": 1, "n": "1"}"#, sound, r#"refunds[0] has n="1", which cannot be summed: it is a string"#.to_owned()),
        (r#"{"id": 1, "n": 1e401}"#, sound, format!("refunds[0] has n=1e401, which cannot be summed: {exponent}")),
        (r#"{"id": 1, "n": 1e-401}"#, sound, format!("refunds[0] has n=1e-401, which cannot be summed: {exponent}")),
        (sound, r#"{"id": 1, "n": 1e401}"#, format!("orders.n for id=1 is 1e401, which cannot be a bound: {exponent}")),
    ] {
        assert_eq!(on_world(WITHIN_ORDER, refunds, orders), format!("hard_fail []: {expected}"));
    }
}

#[test]
fn a_number_past_the_limits_is_never_compared_and_harms_no_other_field() {
    let (odd, sound) = (r#"{"id": 1, "n": 1e401}"#, r#"{"id": 1, "n": 1}"#);
    assert_eq!(on_world("sum('refunds', 'id', at_most=1)", odd, ""), "pass []: holds");
    for (statement, refunds, orders) in [
        (AS_ORDER, odd, odd),
        (AS_ORDER, sound, odd),
        ("unique('refunds', by='n')", odd, ""),
        ("count('refunds', equals=0, n=1)", odd, ""),
    ] {
        assert!(on_world(statement, refunds, orders).starts_with("not_evaluated"), "{statement}");
    }
}

#[test]
fn totals_are_exact() {
    assert_eq!(on_world("sum('refunds', 'n', at_most=0.3)", r#"{"n": 0.1}, {"n": 0.2}"#, ""), "pass []: holds");
    assert!(
        on_world("sum('refunds', 'n', at_most=1e400)", r#"{"n": 1e400}, {"n": 1e-400}"#, "").starts_with("hard_fail")
    );
    assert_eq!(on_world("sum('refunds', 'n', at_most=-1)", "", ""), "hard_fail []: n of refunds totals 0 (max -1)");
}

#[test]
fn a_misspelt_filter_or_resource_does_not_pass() {
    assert_eq!(
        on_world("count('refunds', at_most=0, staus='paid')", r#"{"status": "paid"}"#, ""),
        "not_evaluated []: no record of refunds has the field staus to filter on"
    );
    assert_eq!(on_world("count('refunds', at_most=0, staus='paid')", "", ""), "pass []: nothing to judge");
    assert_eq!(
        on_world("count('refund', at_most=0)", "", ""),
        "not_evaluated []: the world has no resource refund, but it has refunds"
    );
    assert_eq!(
        told(check_with("{}", "count('refunds', at_least=1)", &run(&[]))),
        "not_evaluated []: nothing holds refunds: give a world, or add it to the contract's `records`"
    );
}

#[test]
fn a_world_is_preferred_to_the_run_and_the_result_says_which() {
    let set = compile("records: {refunds: {from: pay, take: args}}", "count('refunds', at_most=0)");
    let world = World::from_value(&value(r#"{"refunds": []}"#)).unwrap();
    let results = [None, Some(&world)].map(|world| Checker::new(&set, world).check(&run(&["pay {}"])).remove(0));
    assert_eq!(
        results.map(|result| (result.status, result.records_from)),
        [(Status::HardFail, Some(RecordSource::Run)), (Status::Pass, Some(RecordSource::World))]
    );
}

#[test]
fn a_record_is_judged_against_what_the_run_had_seen() {
    let records = "records: {orders: {from: look, key: id}, refunds: {from: pay, take: args}}";
    let judged = |calls: &[&str]| told(check_with(records, WITHIN_ORDER, &run(calls)));
    let (look, pay) = (r#"look {"id": 1} -> {"id": 1, "n": 5}"#, r#"pay {"id": 1, "n": 3}"#);
    assert_eq!(judged(&[look, look, r#"look {} -> "no such order""#, pay]), "pass []: holds");
    assert_eq!(judged(&[look, pay, pay]), "hard_fail [2]: n of refunds totals 6 for id=1 (max 5, from orders.n)");
    assert_eq!(
        judged(&[pay, look]),
        "not_evaluated []: call 0 (pay) has id=1, and the run had seen no such record of orders"
    );
    assert_eq!(judged(&[look, "pay"]), "not_evaluated []: call 1 (pay) has no recorded arguments");
    assert_eq!(judged(&[look, "look", pay]), "not_evaluated []: call 1 (look) has no recorded result");
    assert_eq!(judged(&["look", look, pay]), "pass []: holds");
}

#[test]
fn a_key_counts_a_safe_retry_once() {
    let retried = run(&[r#"pay {"token": "k"}"#; 2]);
    let [attempts, keyed] =
        ["", ", key: token"].map(|key| format!("records: {{refunds: {{from: pay, take: args{key}}}}}"));
    assert_eq!(check_with(&attempts, "count('refunds', equals=1)", &retried).status, Status::HardFail);
    assert_eq!(check_with(&keyed, "count('refunds', equals=1)", &retried).status, Status::Pass);
    assert_eq!(check_with(&keyed, "count('refunds', equals=0)", &run(&["pay {}"])).status, Status::NotEvaluated);
    assert_eq!(check_with(&keyed, "idempotent('refunds', key='token')", &retried).status, Status::Pass);
    assert_eq!(
        told(check_with(&attempts, "idempotent('refunds', key='token')", &retried)),
        "not_evaluated []: the run's refunds are attempts, and a safe retry repeats its key: \
         give a world, or give the records a `key`"
    );
}

#[test]
fn what_a_call_record_lacks_is_missing_evidence() {
    let records = "records: {calls: {from: pay, take: call}}";
    let run = run_of([call(r#"pay {"n": 1}"#), Call { outcome: Outcome::Returned, ..call("pay") }]);
    assert_eq!(
        told(check_with(records, "count('calls', at_most=0, where={'args.n': 2})", &run)),
        "not_evaluated []: call 1 (pay) has no recorded args.n"
    );
    assert_eq!(check_with(records, "count('calls', at_most=0, outcome='failed')", &run).status, Status::NotEvaluated);
}

#[test]
fn records_leave_their_window() {
    let records = "records: {refunds: {from: pay, within: 10s}}";
    let pay = |started: i64, ended: i64| Call {
        started: Some(started * SECOND),
        ended: Some(ended * SECOND),
        ..call("pay {} -> {}")
    };
    let judged = |calls: &[Call]| check_with(records, "count('refunds', at_most=1)", &run_of(calls.to_vec())).status;
    assert_eq!(judged(&[pay(0, 1), pay(2, 10)]), Status::HardFail);
    assert_eq!(judged(&[pay(0, 1), pay(2, 11)]), Status::Pass);
    assert_eq!(judged(&[call("pay {} -> {}"), pay(0, 1), pay(20, 21)]), Status::NotEvaluated);
}

#[test]
fn a_late_step_or_message_ages_records_only_for_a_condition() {
    let records = "records: {refunds: {from: pay, within: 10s}}";
    let mut run = run_of([Call { started: Some(SECOND), ended: Some(SECOND), ..call("pay {} -> {}") }]);
    run.step(Step { kind: StepKind::Retrieval, name: "search".into(), agent: None, time: Some(60 * SECOND) });
    run.say(Message { role: Role::Assistant, text: Some("Done.".into()), agent: None, time: Some(61 * SECOND) });
    let judged = |statement| check_with(records, statement, &run).status;
    assert_eq!(judged("count('refunds', at_least=1)"), Status::Pass);
    assert_eq!(judged("forbidden_tools('search', when='size(refunds) == 0')"), Status::HardFail);
}

#[test]
fn a_path_or_key_that_no_result_has_is_missing_evidence() {
    let run = run(&["pay {} -> {}", r#"pay {} -> {"id": 1, "items": [{"n": 1}]}"#]);
    let judged =
        |reading| check_with(&format!("records: {{r: {{from: pay, {reading}}}}}"), "count('r', at_most=1)", &run);
    assert_eq!([judged("path: items").status, judged("key: id").status], [Status::Pass; 2]);
    assert_eq!(
        told(judged("path: itms")),
        "not_evaluated []: no result has the field itms that the records r are read by"
    );
    assert_eq!(judged("key: idd").status, Status::NotEvaluated);
}

#[test]
fn a_fault_of_a_related_record_is_told_once() {
    let refunds = r#"{"id": "A", "n": 1}, {"id": "A", "n": 2}, {"id": "A", "n": 3}"#;
    for (orders, sentence) in [
        (r#"{"id": "A", "n": 9}, {"id": "A", "n": 9}"#, "is not unique"),
        (r#"{"id": "A", "n": "nine"}"#, "cannot be a bound"),
        (r#"{"id": "A"}"#, "has no field n"),
    ] {
        let told = on_world("sum('refunds', 'n', at_most=related('orders', 'n', on='id'))", refunds, orders);
        assert_eq!(told.matches(sentence).count(), 1, "{told}");
    }
}

#[test]
fn a_flag_in_the_other_spelling_is_no_pass() {
    let told = on_world("count('refunds', at_most=0, paid=True)", r#"{"paid": 1}, {"paid": null}, {"paid": 0}"#, "");
    assert!(told.contains("refunds.paid is a number, and the filter on it is a boolean"), "{told}");
    let told = on_world("count('refunds', at_most=0, paid=1)", r#"{"paid": true}"#, "");
    assert!(told.contains("refunds.paid is a boolean, and the filter on it is a number"), "{told}");
}
