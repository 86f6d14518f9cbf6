//! The rules on a run's history, by example.

use upheld_model::{Call, Message, Outcome, Role, Run};
use upheld_rules::{Builder, Checker, Status};

use crate::support::{SECOND, Session, call, check, compile, run, run_of, told};

const LOOKED_UP: &str = "tool_requires('refund', prior='lookup', per='id')";
const TESTED: &str = "tool_requires('commit', prior='test', since='edit')";
const TOLD: &str = "tool_followed_by('refund', then='notify', per='id')";
const FROZEN: &str = "tool_never_after('ship', trigger='cancel', per='id')";
const GROUNDED: &str = "tool_arg_grounded('refund', 'id')";

const LOOKUP: &str = r#"lookup {"id": "A"}"#;
const REFUND: &str = r#"refund {"id": "A"}"#;
const NOTIFY: &str = r#"notify {"id": "A"}"#;

fn ended(outcome: Outcome, text: &str) -> Call {
    Call { outcome, ..call(text) }
}

fn at(second: i64, text: &str) -> Call {
    Call { started: Some(second * SECOND), ended: Some(second * SECOND), ..call(text) }
}

fn user(text: Option<&str>) -> Message {
    Message { role: Role::User, text: text.map(Into::into), agent: None, time: None }
}

/// A user's message, and then calls.
fn asked(text: Option<&str>, calls: &[&str]) -> Run {
    let mut run = Run::new("run");
    run.say(user(text));
    for text in calls {
        let position = run.start(call(text));
        run.finish(position);
    }
    run
}

/// Calls that all start before any of them returns.
fn in_one_turn(calls: &[&str]) -> Run {
    let mut run = Run::new("run");
    let positions: Vec<_> = calls.iter().map(|text| run.start(call(text))).collect();
    positions.into_iter().for_each(|position| run.finish(position));
    run
}

fn status(statement: &str, run: &Run) -> Status {
    check(statement, run).status
}

#[test]
fn a_refund_needs_its_own_lookup_to_have_succeeded_and_returned() {
    assert_eq!(status(LOOKED_UP, &run(&[LOOKUP, r#"lookup {"id": "B"}"#, REFUND])), Status::Pass);
    for (run, cause) in [
        (run_of([ended(Outcome::Failed, LOOKUP), call(REFUND)]), "the last one (call 0) failed"),
        (run(&[r#"lookup {"id": "B"}"#, REFUND]), "the last one (call 0) was for id=B"),
        (in_one_turn(&[LOOKUP, REFUND]), "the last one (call 0) had not yet returned"),
    ] {
        let result = check(LOOKED_UP, &run);
        assert_eq!(result.related, [0]);
        let needs = "hard_fail [1]: call 1 (refund) needs a successful lookup for id=A before it";
        assert_eq!(told(result), format!("{needs}, but {cause}"));
    }
    assert!(told(check(LOOKED_UP, &run(&[REFUND, LOOKUP]))).ends_with("but there was none"));
}

#[test]
fn a_prerequisite_may_give_its_key_in_its_result_and_may_expire() {
    let rule = "tool_requires('refund', prior='find', per='id', other_per='result.order', within='5s')";
    let after = |second| check(rule, &run_of([at(0, r#"find {} -> {"order": "A"}"#), at(second, REFUND)]));
    assert_eq!(after(5).status, Status::Pass);
    assert!(told(after(6)).ends_with("for order=A within 5s before it, but the last one (call 0) was too long ago"));
}

#[test]
fn with_since_only_the_newest_prerequisite_will_do() {
    assert_eq!(status(TESTED, &run(&["test", "edit", "test", "commit", "edit"])), Status::Pass);
    let stale = check(TESTED, &run(&["test", "edit", "commit"]));
    assert_eq!(stale.related, [0, 1]);
    assert_eq!(
        told(stale),
        "hard_fail [2]: call 2 (commit) needs a successful test before it and after the last edit, \
         but edit (call 1) came after the last one (call 0)"
    );
    let relapse = run_of([call("test"), ended(Outcome::Failed, "test"), call("commit")]);
    assert!(told(check(TESTED, &relapse)).ends_with("but the last one (call 1) failed"));
}

#[test]
fn a_message_can_be_the_prerequisite_for_every_key() {
    let result = check("tool_requires('refund', prior='@user', since='refund', per='id')", &asked(None, &[REFUND; 2]));
    assert_eq!((result.status, result.calls), (Status::HardFail, vec![1]));
}

#[test]
fn another_runs_key_and_positions_stay_out_of_a_message() {
    let set = compile("{}", "tool_requires('refund', prior='lookup', per='id', scope='all')");
    let runs = [run_of([at(0, LOOKUP)]), run_of([at(1, REFUND), at(2, r#"refund {"id": "B"}"#)])];
    let result = Checker::new(&set, None).check_together(&[&runs[0], &runs[1]]).unwrap().remove(1).remove(0);
    assert!(result.related.is_empty());
    assert_eq!(
        told(result),
        "hard_fail [1]: call 1 (refund) needs a successful lookup for id=B before it, but there was none"
    );
}

#[test]
fn a_follow_up_must_come_later_and_succeed() {
    assert_eq!(status(TOLD, &run(&[REFUND, REFUND, NOTIFY])), Status::Pass);
    assert_eq!(status(TOLD, &run_of([ended(Outcome::Refused, REFUND)])), Status::Pass);
    assert_eq!(check(TOLD, &run(&[REFUND, NOTIFY, REFUND, REFUND])).calls, [2, 3]);
    assert_eq!(
        told(check(TOLD, &run_of([ended(Outcome::Failed, REFUND), ended(Outcome::Failed, NOTIFY)]))),
        "hard_fail [0]: call 0 (refund) needs a successful notify for id=A after it, but the last one (call 1) failed"
    );
    let promptly = "tool_followed_by('refund', then='notify', within='5s')";
    let result = check(promptly, &run_of([at(0, REFUND), at(5, NOTIFY), at(6, REFUND), at(12, NOTIFY)]));
    assert_eq!(
        told(result),
        "hard_fail [2]: call 2 (refund) needs a successful notify within 5s after it, \
         but the last one (call 3) came too late"
    );
}

#[test]
fn a_trigger_bans_from_its_start_unless_it_was_refused() {
    let (cancel, ship) = (r#"cancel {"id": "A"}"#, r#"ship {"id": "A"}"#);
    let result = check(FROZEN, &in_one_turn(&[ship, cancel, ship, r#"ship {"id": "B"}"#]));
    assert_eq!(result.related, [1]);
    assert_eq!(told(result), "hard_fail [2]: call 2 (ship) is not allowed after cancel for id=A (call 1)");
    let after = |outcome| status(FROZEN, &run_of([ended(outcome, cancel), call(ship)]));
    assert_eq!([Outcome::Refused, Outcome::Failed].map(after), [Status::Pass, Status::HardFail]);
}

#[test]
fn only_listed_tools_are_allowed() {
    assert_eq!(
        told(check("allowed_tools(['look*', 'refund'])", &run(&["lookup", "mcp__shop__refund", "delete"]))),
        "hard_fail [2]: call 2 (delete) is not allowed (expected look* or refund)"
    );
    assert_eq!(status("allowed_tools(['refund'], agent='ann')", &run(&["refund"])), Status::Pass);
}

#[test]
fn polling_passes_while_it_makes_progress() {
    let polls = |results: &[u8]| run_of(results.iter().map(|result| call(&format!("poll {{}} -> {result}"))));
    assert_eq!(status("no_repeated_calls(2)", &polls(&[1, 2, 3, 4, 4])), Status::Pass);
    let stuck = check("no_repeated_calls(2)", &polls(&[1, 2, 2, 3]));
    assert_eq!(stuck.related, [1, 2]);
    assert_eq!(
        told(stuck),
        "hard_fail [3]: call 3 (poll) repeats 2 calls with the same arguments and the same result (max 2)"
    );
    let respelt = run(&[r#"get {"a": 7, "b": [1]}"#, r#"get {"b": [1], "a": 7.0}"#, r#"get {"b": [1], "a": "7"}"#]);
    assert_eq!(check("no_repeated_calls(1)", &respelt).calls, [1]);
    assert!(Builder::new().statement("no_repeated_calls(0)").is_err());
}

#[test]
fn a_cycle_with_same_args_spares_a_walk_through_a_list() {
    let walk = |last| run(&["get 1", "put 1", "get 1", last]);
    let rule = "no_tool_cycles(2, same_args=True)";
    assert_eq!(status(rule, &walk("put 2")), Status::Pass);
    assert_eq!(
        told(check(rule, &walk("put 1"))),
        "hard_fail [3]: get → put repeats 2× in a row with the same arguments, up to call 3 (put) (max 1)"
    );
}

#[test]
fn a_value_is_grounded_by_a_whole_token_or_phrase() {
    let cases: &[(&str, &[&str], &[&str])] = &[
        ("Refund #W123, please", &[r##""#W123""##, r#""W123""#], &[r#""W12""#, r#""w123""#, "123", r#""""#]),
        ("Write to ann.lee+x@example.com.", &[r#""ann.lee+x@example.com""#], &[r#""lee+x@example.com""#]),
        ("(id:O-7), “O-8” or **O-9**?", &[r#"["O-7", "O-8", "O-9"]"#], &["7", "-7", r#"["O-7", "O-1"]"#]),
        ("It cost $1,200.50, or -5 at 10:30.", &["1200.5", "-5", r#""10:30""#], &["1200", "200.5", "5", "30"]),
        ("9007199254740993,02134", &["9007199254740993", r#""02134""#], &["9007199254740992", r#""2134""#]),
        ("Open ./src/a.rs!", &[r#""./src/a.rs""#], &[r#""/src/a.rs""#, r#""a.rs""#]),
        ("Clear tmp at /find?id=W1&page=2", &[r#""W1""#, r#""Clear tmp""#], &[r#""Clear tmp /""#]),
        ("请退款订单W123，谢谢", &[r#""W123""#, r#""订单""#], &[r#""W12""#]),
        (
            "From 12 Main St, Boston to 9 Main\nSt Salem.",
            &[r#"["12 Main St Boston", "9 Main St", "Main St Salem"]"#],
            &[r#""12 Main St Salem""#, r#""St Main""#, r#""2 Main St""#],
        ),
    ];
    for (text, grounded, invented) in cases {
        for (values, expected) in [(grounded, Status::Pass), (invented, Status::HardFail)] {
            for value in *values {
                let run = asked(Some(text), &[&format!(r#"refund {{"id": {value}}}"#)]);
                assert_eq!(status(GROUNDED, &run), expected, "{value} in {text}");
            }
        }
    }
}

#[test]
fn a_result_grounds_its_leaves_and_keys_once_it_has_returned() {
    let list = r#"list {} -> {"cards": {"card_1": {"limit": 49.50, "zip": 2134}}, "names": ["Ann", "Lee"]}"#;
    let of = |value: &str| status(GROUNDED, &asked(Some("Hi"), &[list, &format!(r#"refund {{"id": {value}}}"#)]));
    assert_eq!([r#""card_1""#, "49.5", r#""49.50""#, "[]"].map(of), [Status::Pass; 4]);
    assert_eq!([r#""Ann Lee""#, "49", r#""02134""#].map(of), [Status::HardFail; 3]);

    let rule = "tool_arg_grounded('refund', 'items[*].id', source='list')";
    let refund = r#"refund {"items": [{"id": "Ann"}, {"id": "Bob"}]}"#;
    assert_eq!(
        told(check(rule, &asked(Some("Bob"), &[list, refund]))),
        r#"hard_fail [1]: call 1 (refund) has items[*].id="Bob", which is not in anything earlier from list"#
    );
    assert!(told(check(rule, &in_one_turn(&[list, refund]))).contains(r#""Ann", "Bob", which are not"#));
}

#[test]
fn a_verdict_that_turns_on_missing_evidence_names_it() {
    let timed = "tool_never_after('refund', trigger='lookup', within='5s')";
    for (statement, run, cure) in [
        (LOOKED_UP, run_of([ended(Outcome::Returned, LOOKUP), call(REFUND)]), "set `failed_when`"),
        (LOOKED_UP, run(&["lookup", REFUND]), "call 0 (lookup) has no recorded arguments"),
        (LOOKED_UP, run(&["refund {}"]), "call 0 (refund) has no argument id"),
        (TOLD, run_of([call(REFUND), ended(Outcome::Pending, NOTIFY)]), "call 1 (notify) has no recorded result"),
        (timed, run(&[LOOKUP, REFUND]), "needs the times of calls"),
        ("no_repeated_calls(2)", run(&[LOOKUP; 3]), "has no recorded result"),
        (GROUNDED, asked(None, &[REFUND]), "a user message has no recorded text"),
        (GROUNDED, asked(Some("Hi"), &["list", REFUND]), "call 0 (list) has no recorded result"),
        (GROUNDED, run(&[REFUND]), "no user message is recorded"),
    ] {
        let result = told(check(statement, &run));
        assert!(result.starts_with("not_evaluated") && result.contains(cure), "{statement}: {result}");
    }
}

#[test]
fn missing_evidence_that_cannot_matter_leaves_the_verdict() {
    for (statement, run, expected) in [
        (LOOKED_UP, run_of([call(LOOKUP), ended(Outcome::Returned, LOOKUP), call(REFUND)]), Status::Pass),
        (LOOKED_UP, run_of([ended(Outcome::Failed, "lookup"), call("refund")]), Status::HardFail),
        (TESTED, run_of([ended(Outcome::Returned, "test"), call("edit"), call("commit")]), Status::HardFail),
        (TOLD, run(&[NOTIFY, "refund"]), Status::HardFail),
        (FROZEN, run(&["ship", "cancel"]), Status::Pass),
        ("no_repeated_calls(1)", run(&["get", "put", "get"]), Status::Pass),
        ("no_repeated_calls(2)", run(&["get 1", "get", "get 2"]), Status::Pass),
        (GROUNDED, asked(Some("A"), &["list", REFUND]), Status::Pass),
    ] {
        assert_eq!(status(statement, &run), expected, "{statement} on {:?}", run.calls());
    }
}

#[test]
fn a_guard_denies_a_call_until_its_prerequisite_has_returned() {
    for (statement, cause) in [(LOOKED_UP, "had not yet returned"), (GROUNDED, "is not in any earlier")] {
        let set = compile("{}", statement);
        let mut session = Session::new(&set);
        session.say(user(Some("Refund my last order")));
        let position = session.start(call(LOOKUP));
        let (_, denial) = session.preview(&call(REFUND)).remove(0);
        assert!(denial.status == Status::HardFail && denial.explanation.contains(cause), "{denial:?}");
        session.finish(position, call(r#"lookup {"id": "A"} -> {"id": "A"}"#));
        assert_eq!(session.preview(&call(REFUND)), []);
    }
}
