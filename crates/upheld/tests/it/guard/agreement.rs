//! Guard and check agree, on random contracts and calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestCaseResult, TestRunner};
use upheld::guard::{Ending, Guard, Ledger, Options, Proposal};
use upheld::model::{Call, Outcome, Payload, Run, json};
use upheld::{Contract, RuleResult, Status};
use upheld_rules::Checker;

const SECTIONS: &str = r#"upheld: 1
refused_when: result.declined
records:
  orders: {from: look, key: id}
  paid: {from: pay, take: args}
  lately: {from: pay, take: args, group_by: id, within: 4m, scope: SCOPE}
"#;
const RULES: &[&str] = &[
    r#"tool_cardinality("pay", per="id", at_most=1, scope="SCOPE")"#,
    r#"tool_cardinality("pay", at_most=2, outcome="succeeded", scope="SCOPE")"#,
    r#"tool_cardinality("*", at_most=2, outcome="not_refused", when="args.n > 1")"#,
    r#"tool_cardinality("pay", per="id", at_most=1, within="3m")"#,
    r#"tool_requires("pay", prior="look", per="id", scope="SCOPE")"#,
    r#"tool_requires("pay", prior="look", since="edit")"#,
    r#"tool_never_after("edit", trigger="pay", per="id", scope="SCOPE")"#,
    r#"tool_called_before("look", "edit")"#,
    r#"tool_arg_satisfies("pay", "n", "lt", 3)"#,
    r#"tool_arg_grounded("pay", "id", source="look")"#,
    r#"tool_call_satisfies("pay", "args.n <= orders[args.id].n")"#,
    r#"tool_call_satisfies("pay", "lately[args.id].map(p, p.n).sum() + args.n <= 4")"#,
    r#"sum("paid", "n", at_most=related("orders", "n", on="id"))"#,
    r#"unique("paid", by="id")"#,
    "no_tool_cycles(2)",
    "no_repeated_calls(2)",
];
const MINUTE: i64 = 60_000_000_000;

/// Which run acts, what it does, and with which id and amount.
type Move = (usize, u8, u8, u8);

/// An allowed call, and where its start and its return fell among the moves.
struct Made {
    run: usize,
    tickets: Vec<u64>,
    call: Call,
    moves: (usize, Option<usize>),
}

fn runs_of(made: &[Made]) -> [Run; 2] {
    [0, 1].map(|index| {
        let own: Vec<&Made> = made.iter().filter(|made| made.run == index).collect();
        let returns = own.iter().enumerate().filter_map(|(position, made)| Some((made.moves.1?, position, false)));
        let mut events: Vec<_> =
            own.iter().enumerate().map(|(position, made)| (made.moves.0, position, true)).chain(returns).collect();
        events.sort();
        let mut run = Run::new(index.to_string());
        for (_, position, is_start) in events {
            if is_start { _ = run.start(own[position].call.clone()) } else { run.finish(position) }
        }
        run
    })
}

fn checked(guard: &Guard, made: &[Made]) -> Vec<Vec<RuleResult>> {
    Checker::new(&guard.policy().rules, None).check_together(&runs_of(made).each_ref()).unwrap()
}

fn agree(rules: &[usize], is_shared: bool, moves: &[Move]) -> TestCaseResult {
    let statements: Vec<&str> = rules.iter().map(|rule| RULES[*rule]).collect();
    let text = format!("{SECTIONS}rules: {statements:?}").replace("SCOPE", if is_shared { "all" } else { "run" });
    let contract = Contract::builder().text("test", &text).build().unwrap();
    let (folder, time) = (tempfile::tempdir().unwrap(), Arc::new(AtomicI64::new(0)));
    let ledger = Ledger::open(folder.path().join("ledger.db").to_str().unwrap()).unwrap();
    let stores = [Some(ledger), None];
    let mut guards = [0, 1].map(|run| {
        let time = Arc::clone(&time);
        let options =
            Options { clock: Some(Arc::new(move || time.load(Ordering::Relaxed))), ..Options::new(run.to_string()) };
        let stores = &stores[..if is_shared { 1 } else { 2 }];
        stores.iter().map(|ledger| contract.guard(options.clone(), ledger.clone()).unwrap()).collect::<Vec<_>>()
    });

    let mut made: Vec<Made> = Vec::new();
    for (number, &(run, action, id, n)) in moves.iter().enumerate() {
        let now = time.fetch_add(MINUTE, Ordering::Relaxed) + MINUTE;
        let args = json::parse(&format!(r#"{{"id": {id}, "n": {n}}}"#)).unwrap();
        let in_flight = made.iter().position(|made| made.run == run && made.moves.1.is_none());
        match (action, in_flight) {
            (5, Some(index)) => guards[run]
                .iter_mut()
                .zip(made.remove(index).tickets)
                .for_each(|(guard, call)| guard.cancel(call).unwrap()),
            (6.., Some(index)) => {
                let ending = match action {
                    6 => Ending::failed("timed out".into()),
                    7 => Ending::succeeded(r#"{"declined": true}"#.into()),
                    _ => Ending::succeeded(made[index].call.args.value().unwrap().clone()),
                };
                let Made { tickets, call, moves, .. } = &mut made[index];
                guards[run].iter_mut().zip(tickets).for_each(|(guard, call)| guard.after(*call, &ending).unwrap());
                (call.result, call.outcome, call.ended, moves.1) =
                    (ending.result, ending.outcome, Some(now), Some(number));
            }
            _ => {
                let tool = ["look", "pay", "edit", "look", "pay"][usize::from(action) % 5];
                let decisions: Vec<_> =
                    guards[run].iter_mut().map(|guard| guard.before(&Proposal::new(tool, args.clone()))).collect();
                prop_assert!(decisions.iter().all(|decision| decision.action == decisions[0].action), "{decisions:?}");
                let call = Call {
                    args: Payload::Value(args),
                    started: Some(now),
                    outcome: Outcome::Succeeded,
                    ..Call::new(tool)
                };
                made.push(Made {
                    run,
                    tickets: decisions.iter().map(|decision| decision.call.unwrap()).collect(),
                    call,
                    moves: (number, None),
                });
                if decisions[0].is_allowed() {
                    made.last_mut().unwrap().call.outcome = Outcome::Pending;
                } else {
                    let results = checked(&guards[run][0], &made).remove(run);
                    prop_assert!(results.iter().any(|result| result.status != Status::Pass), "{text}\n{decisions:?}");
                    made.pop();
                }
            }
        }
    }
    // A release may take away the very call that `tool_called_before` or a sequence relied on.
    let was_cancelled = moves.iter().any(|(_, action, ..)| *action == 5);
    let results = checked(&guards[0][0], &made).concat();
    for (statement, result) in statements.iter().cycle().zip(results) {
        let is_fragile = was_cancelled && (statement.starts_with("no_") || statement.starts_with("tool_called_before"));
        prop_assert!(is_fragile || result.status != Status::HardFail, "{text}\n{result:?}");
    }
    Ok(())
}

#[test]
fn what_a_guard_allows_passes_a_check_and_what_it_denies_would_not() {
    let config =
        ProptestConfig { rng_seed: RngSeed::Fixed(1077), failure_persistence: None, ..ProptestConfig::default() };
    let moves = vec((0..2_usize, 0..12_u8, 0..2_u8, 1..4_u8), 0..24);
    let cases = (vec(0..RULES.len(), 1..4), any::<bool>(), moves);
    TestRunner::new(config).run(&cases, |(rules, is_shared, moves)| agree(&rules, is_shared, &moves)).unwrap();
}
