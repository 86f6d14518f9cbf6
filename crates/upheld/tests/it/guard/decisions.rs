use upheld::guard::{Action, Ending, Mode, Options, Spending};
use upheld::model::Payload;
use upheld::{Contract, Status};

use super::database::Database;
use super::support::{Desk, approval, before, contract, make, on_each_database};

on_each_database!(
    the_retry_of_a_refund_that_timed_out_is_denied_and_leaves_no_mark,
    only_a_call_that_never_ran_is_freed,
    a_ledger_frees_a_call_however_long_ago_it_started,
    runs_share_charges_in_flight_declines_and_windows,
    a_changed_contract_is_held_to_the_receipts_of_the_old_one,
    an_approval_serves_one_identical_call_for_a_while,
    two_keys_are_two_people,
    a_lookup_in_the_same_turn_comes_too_late,
    a_spent_budget_stops_the_next_call,
);

const ONCE: &str = r#"rules: ['tool_cardinality("refund", per="id", at_most=1)']"#;
const REFUND: &str = r#"refund {"id": 1}"#;

fn example(database: Database, name: &str) -> Desk {
    Desk::on(
        database,
        Contract::load(format!("{}/../../examples/{name}/upheld.yaml", env!("CARGO_MANIFEST_DIR"))).unwrap(),
    )
}

fn charge(invoice: u32, key: &str, cents: u32) -> String {
    format!(
        r#"charge {{"invoice_id": {invoice}, "idempotency_key": "{key}", "customer_id": "C", "amount_cents": {cents}}}"#
    )
}

fn the_retry_of_a_refund_that_timed_out_is_denied_and_leaves_no_mark(database: Database) {
    for mut guard in Desk::on(database, contract(ONCE)).guards() {
        let first = before(&mut guard, REFUND);
        assert_eq!(before(&mut guard, REFUND).action, Action::Deny);
        guard.after(first.call.unwrap(), &Ending::failed("timed out".into())).unwrap();
        let retry = before(&mut guard, REFUND);
        assert!(retry.reason.contains("refund called 2× for id=1 (max 1)"), "{retry:?}");
        assert!(make(&mut guard, r#"refund {"id": 2}"#, "1").is_allowed());
        assert_eq!(guard.finish(&Payload::Unrecorded).unwrap()[0].status, Status::Pass);
    }
}

fn only_a_call_that_never_ran_is_freed(database: Database) {
    let desk = Desk::on(database, contract(ONCE));
    for mut guard in desk.guards() {
        let first = before(&mut guard, REFUND).call.unwrap();
        guard.cancel(first).unwrap();
        let second = make(&mut guard, REFUND, "1").call.unwrap();
        assert!(guard.cancel(second).is_err() && !before(&mut guard, REFUND).is_allowed());
    }
    assert!(!before(&mut desk.guard("run"), REFUND).is_allowed());
    assert!(before(&mut desk.guard("another"), REFUND).is_allowed());
}

fn a_ledger_frees_a_call_however_long_ago_it_started(database: Database) {
    let mut desk = Desk::on(database, contract(ONCE));
    for (scope, id) in [("run", "1"), ("all", "2")] {
        desk.contract = contract(&ONCE.replace("at_most", &format!(r#"scope="{scope}", at_most"#)));
        let (mut guard, refund) = (desk.guard(scope), REFUND.replace('1', id));
        let stuck = before(&mut guard, &refund).call.unwrap();
        (0..40).for_each(|_| assert!(make(&mut guard, "look", "1").is_allowed()));
        guard.cancel(stuck).unwrap();
        assert_eq!([(); 2].map(|()| make(&mut guard, &refund, "1").action), [Action::Allow, Action::Deny]);
    }
}

fn runs_share_charges_in_flight_declines_and_windows(database: Database) {
    let desk = example(database, "payments");
    let [mut one, mut other] = ["one", "other"].map(|run| desk.guard(run));
    let first = before(&mut one, &charge(1, "a", 100_000));
    let racing = before(&mut other, &charge(1, "b", 100_000));
    assert!(racing.action == Action::Deny && racing.reason.contains("upheld ledger release"), "{racing:?}");
    one.after(first.call.unwrap(), &Ending::succeeded(r#"{"status": "declined"}"#.into())).unwrap();
    for invoice in 1..=5 {
        assert!(make(&mut other, &charge(invoice, "b", 100_000), "{}").is_allowed());
    }
    assert!(before(&mut one, &charge(6, "a", 1)).reason.contains("daily-cap"));
    desk.wait_minutes(24 * 60);
    assert!(make(&mut one, &charge(6, "a", 1), "{}").is_allowed());
    assert!(before(&mut one, &charge(1, "c", 1)).reason.contains("one-charge-per-invoice"));
}

fn a_changed_contract_is_held_to_the_receipts_of_the_old_one(database: Database) {
    let mut desk = Desk::on(database, contract(r#"rules: ['forbidden_tools("x")']"#));
    let mut old = desk.guard("old");
    make(&mut old, REFUND, "1");
    desk.contract = contract(&ONCE.replace("at_most", r#"scope="all", at_most"#));
    let mut new = desk.guard("new");
    assert!(!before(&mut new, REFUND).is_allowed());
    before(&mut old, r#"refund {"id": 2}"#);
    assert!(!before(&mut new, r#"refund {"id": 2}"#).is_allowed());
}

fn an_approval_serves_one_identical_call_for_a_while(database: Database) {
    let desk = Desk::on(
        database,
        contract(r#"rules: [{on_violation: ask, check: 'tool_arg_satisfies("pay", "n", "lt", 5)'}]"#),
    );
    for mut guard in desk.guards() {
        let asked = before(&mut guard, r#"pay {"n": 5, "to": "a"}"#);
        assert_eq!((asked.action, before(&mut guard, r#"pay {"n": 5, "to": "a"}"#).call), (Action::Ask, asked.call));
        guard.answer(asked.call.unwrap(), &approval("one")).unwrap();
        assert_eq!(before(&mut guard, r#"pay {"n": 5, "to": "b"}"#).action, Action::Ask);
        assert!(make(&mut guard, r#"pay {"to": "a", "n": 5.0}"#, "1").is_allowed());
        let again = before(&mut guard, r#"pay {"n": 5, "to": "a"}"#);
        assert!(again.action == Action::Ask && guard.answer(asked.call.unwrap(), &approval("two")).is_err());
        guard.answer(again.call.unwrap(), &approval("one")).unwrap();
        desk.wait_minutes(15);
        assert_eq!(before(&mut guard, r#"pay {"n": 5, "to": "a"}"#).action, Action::Ask);
        assert_eq!(guard.finish(&Payload::Unrecorded).unwrap()[0].status, Status::Pass);
    }
}

fn two_keys_are_two_people(database: Database) {
    for mut guard in Desk::on(database, contract("rules: [{tool: pay, require: approval.approvers >= 2}]")).guards() {
        let call = before(&mut guard, "pay").call.unwrap();
        guard.answer(call, &approval("First One")).unwrap();
        assert!(guard.answer(call, &approval(" first one")).is_err());
        assert_eq!(before(&mut guard, "pay").action, Action::Ask);
        guard.answer(call, &approval("second")).unwrap();
        assert!(before(&mut guard, "pay").is_allowed());
    }
}

fn a_lookup_in_the_same_turn_comes_too_late(database: Database) {
    for mut guard in Desk::on(database, contract(r#"rules: ['tool_requires("refund", prior="look")']"#)).guards() {
        guard.turn("", 2, Spending::default()).unwrap();
        make(&mut guard, "look", "1");
        assert!(!before(&mut guard, "refund").is_allowed());
        assert!(before(&mut guard, "refund").is_allowed());
    }
}

fn a_spent_budget_stops_the_next_call(database: Database) {
    for mut guard in Desk::on(database, contract("rules: [tokens_under(10)]")).guards() {
        let mut after_spending = |tokens| {
            guard.turn("", 1, Spending { tokens: Some(tokens), cost_usd: None }).unwrap();
            make(&mut guard, "look", "1").action
        };
        assert_eq!([after_spending(10), after_spending(1)], [Action::Allow, Action::Deny]);
    }
}

#[test]
fn an_observer_allows_and_reports() {
    let desk = Desk::new(contract(ONCE));
    let mut guard = desk.contract.guard(Options { mode: Mode::Observe, ..desk.options("run") }, None).unwrap();
    make(&mut guard, REFUND, "1");
    let second = make(&mut guard, REFUND, "1");
    assert_eq!((second.action, second.verdict), (Action::Allow, Action::Deny));
    assert_eq!(guard.finish(&Payload::Unrecorded).unwrap()[0].calls, [1]);
}
