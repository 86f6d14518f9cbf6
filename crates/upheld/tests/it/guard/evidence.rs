//! What a guard may not take for granted, and what it blames.

use upheld::guard::{Action, Ending, Proposal};
use upheld::model::{Outcome, Payload};

use super::support::{Desk, approval, before, contract, make};

const LOOK_FIRST: &str = r#"rules: ['tool_requires("pay", prior="look")']"#;
const FAILED_WHEN: &str = "failed_when: result.status == 'error'";

fn unreadable() -> Payload {
    Payload::from_text(r#"{"status": "error", "status": "ok"}"#)
}

#[test]
fn a_result_that_cannot_be_read_is_no_success() {
    for mut guard in Desk::new(contract(&format!("{FAILED_WHEN}\n{LOOK_FIRST}"))).guards() {
        for result in [unreadable(), Payload::Unrecorded] {
            let call = before(&mut guard, "look").call.unwrap();
            guard.after(call, &Ending { outcome: Outcome::Succeeded, result, text: None }).unwrap();
            assert!(!before(&mut guard, "pay").is_allowed());
        }
        make(&mut guard, "look", r#"{"status": "ok"}"#);
        assert!(before(&mut guard, "pay").is_allowed());
    }
}

#[test]
fn a_result_that_an_earlier_contract_did_not_keep_is_no_success() {
    let mut desk = Desk::new(contract(LOOK_FIRST));
    make(&mut desk.guard("run"), "look", r#"{"status": "error"}"#);
    desk.contract = contract(&format!("{FAILED_WHEN}\n{LOOK_FIRST}"));
    assert!(!before(&mut desk.guard("run"), "pay").is_allowed());
}

#[test]
fn nobody_is_asked_about_arguments_that_cannot_be_read() {
    for mut guard in Desk::new(contract("rules: [{tool: pay, require: approval.approvers >= 1}]")).guards() {
        let decision = guard.before(&Proposal { tool: "pay".into(), args: unreadable(), ..Proposal::default() });
        assert!(decision.action == Action::Deny && decision.reason.contains("cannot be read"), "{decision:?}");
    }
}

#[test]
fn an_approval_that_fell_short_does_not_serve_a_second_call() {
    let rules = r#"rules:
  - {on_violation: ask, tool: pay, require: args.n < 5}
  - {on_violation: ask, check: 'tool_requires("pay", prior="look", since="edit")'}"#;
    for mut guard in Desk::new(contract(rules)).guards() {
        for step in ["look", "edit"] {
            make(&mut guard, step, "1");
            let asked = before(&mut guard, r#"pay {"n": 5}"#);
            guard.answer(asked.call.unwrap(), &approval("one")).unwrap();
        }
        assert!(make(&mut guard, r#"pay {"n": 5}"#, "1").is_allowed());
        make(&mut guard, "look", "1");
        assert_eq!(before(&mut guard, r#"pay {"n": 5}"#).action, Action::Ask);
    }
}

#[test]
fn a_call_in_flight_is_blamed_only_where_it_is_the_cause() {
    let rules = r#"rules: [{tool: wipe, require: args.n < 5}, 'tool_cardinality("pay", at_most=1)']"#;
    for mut guard in Desk::new(contract(rules)).guards() {
        before(&mut guard, "pay");
        for later_calls in [0, 40] {
            (0..later_calls).for_each(|_| _ = make(&mut guard, "look", "1"));
            let blames =
                ["pay", r#"wipe {"n": 5}"#].map(|call| before(&mut guard, call).reason.contains("not returned"));
            assert_eq!(blames, [true, false]);
        }
    }
}

#[test]
fn a_budget_for_the_model_needs_its_turns() {
    let budget = |key| format!("done: {{objective: o, budget: {{{key}: 9}}, conditions: [{{id: a, file: a}}]}}");
    let rules = ["rules: [tokens_under(9)]", "rules: [cost_under(9)]"].map(String::from);
    for sections in ["max_model_calls", "max_cost_microunits"].map(budget).into_iter().chain(rules) {
        let desk = Desk::new(contract(&sections));
        let mut options = desk.options("run");
        assert!(desk.contract.guard(options.clone(), None).is_ok());
        options.supplies.turns = false;
        let refusal = desk.contract.guard(options, None).err().unwrap().to_string();
        assert!(refusal.contains("it reads the model's usage"), "{refusal}");
    }
}
