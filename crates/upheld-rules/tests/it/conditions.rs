//! Conditions in contracts: `require`, `when`, groups, outcomes and records.

use upheld_model::{Call, Message, Outcome, Role, Run};

use crate::support::{Session, call, check, check_with, compile, run, run_of, told};

const ORDERS: &str = "records: {orders: {from: get, key: id}}";
const DELIVERED: &str = r#"tool_call_satisfies("refund", "orders[args.id].status == 'delivered'")"#;

fn ended(text: &str, outcome: Outcome) -> Call {
    Call { outcome, ..call(text) }
}

fn status(sections: &str, condition: &str, run: &Run) -> &'static str {
    check_with(sections, &format!(r#"tool_call_satisfies("refund", "{condition}")"#), run).status.name()
}

#[test]
fn a_condition_reads_the_newest_record_and_shows_it() {
    let calls = [
        r##"get -> {"id": "#W1", "status": "delivered"}"##,
        r##"refund {"id": "#W1"}"##,
        r##"get -> {"id": "#W1", "status": "processed"}"##,
        r##"refund {"id": "#W1"}"##,
    ];
    let line = told(check_with(ORDERS, DELIVERED, &run(&calls)));
    assert!(line.starts_with("hard_fail [3]") && line.contains(r##"orders["#W1"].status is "processed""##), "{line}");
}

#[test]
fn a_missing_field_or_record_is_named() {
    let line = told(check(r#"tool_call_satisfies("refund", "args.amount < 5")"#, &run(&["refund {}"])));
    assert!(line.starts_with("not_evaluated") && line.contains("call 0") && line.contains("amount"), "{line}");
    let line = told(check_with(ORDERS, DELIVERED, &run(&[r#"refund {"id": "W9"}"#])));
    assert!(line.starts_with("not_evaluated") && line.contains("W9"), "{line}");
}

#[test]
fn an_unrecorded_result_hides_the_record_that_it_may_have_replaced() {
    let (first, refund) = (r#"get {"id": 1} -> {"id": 1, "status": "delivered"}"#, r#"refund {"id": 1}"#);
    for (between, expected) in
        [(r#"get {"id": 1}"#, "not_evaluated"), ("get", "not_evaluated"), (r#"get {"id": 2}"#, "pass")]
    {
        assert_eq!(check_with(ORDERS, DELIVERED, &run(&[first, between, refund])).status.name(), expected, "{between}");
    }
    assert_eq!(check_with(ORDERS, DELIVERED, &run(&["get", first, refund])).status.name(), "pass");
}

#[test]
fn a_record_in_doubt_matters_only_if_the_answer_turns_on_it() {
    let sections = "{refused_when: result.declined, records: {paid: {from: pay, take: args}}}";
    let calls = |count| run_of((0..count).map(|_| ended(r#"pay {"n": 5}"#, Outcome::Pending)).chain([call("refund")]));
    for (limit, expected) in [(15, "pass"), (14, "not_evaluated"), (-1, "hard_fail")] {
        assert_eq!(status(sections, &format!("paid.map(p, p.n).sum() <= {limit}"), &calls(3)), expected);
    }
    assert_eq!(status(sections, "size(paid) >= 0", &calls(50)), "not_evaluated");
}

#[test]
fn maps_of_records_have_sizes_and_groups() {
    let calls = run(&[r#"pay {"to": "a"}"#, r#"pay {"to": "b"}"#, r#"pay {"to": "a"}"#, "refund"]);
    let sections = "records: {last: {from: pay, take: args, key: to}, each: {from: pay, take: args, group_by: to}}";
    for condition in
        ["size(last) == 2", "size(each['a']) == 2", "each['z'] == []", "!('z' in each)", "last.all(k, k < 'c')"]
    {
        assert_eq!(status(sections, condition, &calls), "pass", "{condition}");
    }
}

#[test]
fn the_record_of_a_call_has_no_result_before_its_return() {
    let (sections, condition) = ("records: {seen: {from: get, take: call}}", "has(seen[0].result)");
    assert_eq!(status(sections, condition, &run(&["get {} -> 1", "refund"])), "pass");
    let mut together = Run::new("run");
    let positions = ["get {} -> 1", "refund"].map(|text| together.start(call(text)));
    positions.into_iter().for_each(|position| together.finish(position));
    assert_eq!(status(sections, condition, &together), "hard_fail");
}

#[test]
fn when_has_three_answers() {
    let rule = r#"tool_cardinality("refund", at_most=1, when="args.n > 10")"#;
    for (second, expected) in [(r#"{"n": 11}"#, "hard_fail"), (r#"{"n": 10}"#, "pass"), ("{}", "not_evaluated")] {
        assert_eq!(check(rule, &run(&[r#"refund {"n": 11}"#, &format!("refund {second}")])).status.name(), expected);
    }
}

#[test]
fn a_group_may_choose_messages_by_their_text() {
    let sections = r#"groups: {consent: {tool: "@user", when: 'text == "yes"'}}"#;
    for (text, expected) in [(Some("yes"), "pass"), (Some("no"), "hard_fail"), (None, "not_evaluated")] {
        let mut run = Run::new("run");
        run.say(Message { role: Role::User, text: text.map(Into::into), agent: None, time: None });
        run.start(call("refund"));
        assert_eq!(check_with(sections, r#"tool_called_before("@consent", "refund")"#, &run).status.name(), expected);
        assert_eq!(status("{}", "user == 'yes'", &run), expected);
    }
}

#[test]
fn signs_in_results_refine_outcomes() {
    use Outcome::{Failed, Pending, Refused, Returned, Succeeded};
    let set = compile("{failed_when: result.late, refused_when: result.code > 400}", "no_duplicate_tools()");
    let cases = [
        (r#"a -> {"late": true}"#, Succeeded, Failed),
        (r#"a -> {"code": 402}"#, Failed, Refused),
        (r#"a -> "fine""#, Returned, Succeeded),
        (r#"a -> {"code": 200}"#, Failed, Failed),
        (r#"a -> {"code": "x"}"#, Returned, Returned),
        ("a", Returned, Returned),
        ("a", Pending, Pending),
    ];
    let mut run = run_of(cases.map(|(text, recorded, _)| ended(text, recorded)));
    set.refine(&mut run);
    assert_eq!(run.calls().iter().map(|call| call.outcome).collect::<Vec<_>>(), cases.map(|(.., refined)| refined));

    let mut run = run_of([ended("a", Returned)]);
    compile("failed_when: false", "no_duplicate_tools()").refine(&mut run);
    assert_eq!(run.calls()[0].outcome, Succeeded);
}

#[test]
fn a_call_is_not_refused_for_a_result_that_it_does_not_have_yet() {
    for (statement, objections) in [
        (r#"tool_call_satisfies("refund", "result.ok")"#, 0),
        (r#"forbidden_tools("refund", when="result.ok")"#, 0),
        (r#"tool_call_satisfies("refund", "args.ok")"#, 1),
    ] {
        assert_eq!(
            Session::new(&compile("{}", statement)).preview(&call("refund {}")).len(),
            objections,
            "{statement}"
        );
    }
}

#[test]
fn a_misspelt_tool_does_not_pass() {
    let verdict = |named: &str, called| check(&format!(r#"forbidden_tools("{named}")"#), &run(&[called]));
    for named in
        ["issueRefund", "isue_refund", "issue_refnud", "issue_refundd", "Issue-Refund", "mcp__shop__issue_refun"]
    {
        let line = told(verdict(named, "mcp__shop__issue_refund"));
        assert!(line.starts_with("not_evaluated") && line.contains(named) && line.contains("issue_refund"), "{line}");
    }
    assert_eq!(verdict("cancel_*", "cancelOrder").status.name(), "not_evaluated");
    for (named, called) in [
        ("get_order", "get_orders"),
        ("get", "set"),
        ("v1", "v12"),
        ("cancel_*", "cancellation"),
        ("mcp__ab__x", "mcp__cd__x"),
    ] {
        assert_eq!(verdict(named, called).status.name(), "pass", "{named}");
    }
    let mentioned = check_with("groups: {fine: [lock]}", r#"forbidden_tools("block")"#, &run(&["lock"]));
    assert_eq!(mentioned.status.name(), "pass");
}

#[test]
fn a_rule_that_spells_a_tool_rightly_hides_no_slip_in_another() {
    for (sections, named, called, expected) in [
        ("rules: ['required_tools([\"issue_refund\"])']", "isue_refund", "mcp__shop__issue_refund", "not_evaluated"),
        ("groups: {all: [issue_refund]}", "issue_refnud", "issue_refund", "not_evaluated"),
        ("groups: {all: [issue_refund]}", "issueRefund", "issue_refund", "not_evaluated"),
        ("groups: {all: [cancelOrder]}", "cancel_*", "cancelOrder", "not_evaluated"),
        ("groups: {all: [lock_user]}", "block_user", "lock_user", "pass"),
        ("groups: {all: [get_order]}", "get_orders", "get_order", "pass"),
        ("groups: {all: [get_cart, get_chart]}", "get_chart", "get_cart", "pass"),
        ("rules: ['allowed_tools([\"get_cart\", \"get_chart\"])']", "get_chart", "get_cart", "pass"),
        ("{tools: [get_cart, get_chart], groups: {all: [get_cart]}}", "get_chart", "get_cart", "pass"),
        ("groups: {all: [mcp__bank__get_cart]}", "mcp__shop__getCart", "mcp__bank__get_cart", "pass"),
    ] {
        let set = compile(sections, &format!(r#"forbidden_tools("{named}")"#));
        let result = upheld_rules::Checker::new(&set, None).check(&run(&[called])).pop().unwrap();
        assert_eq!(result.status.name(), expected, "{named} beside {sections}");
    }
}

#[test]
fn a_misspelt_path_of_records_is_no_empty_map() {
    let verdict = |records: &str, results: &[&str]| {
        let calls: Vec<_> = results.iter().map(|result| call(&format!("get {{}} -> {result}"))).collect();
        let run = run_of(calls.into_iter().chain([call(r#"refund {"id": "A"}"#)]));
        status(&format!("records: {{held: {{{records}}}}}"), "!(args.id in held)", &run)
    };
    let held = r#"{"order_id": "A", "items": [{"order_id": "A"}]}"#;
    for records in [
        "from: get, key: ordr_id",
        "from: '*', key: orderId",
        "from: get, group_by: ordar_id",
        "from: get, path: itmes, key: order_id",
        "from: get, path: items, key: oder_id",
    ] {
        assert_eq!(verdict(records, &[held]), "not_evaluated", "{records}");
    }
    for other in [r#"{"error": "not found"}"#, r#"{"order_ids": ["A"], "user_id": "A"}"#, r#"{"orderId": "B"}"#] {
        assert_eq!(verdict("from: get, key: order_id", &[other]), "pass", "{other}");
    }
    assert_eq!(verdict("from: '*', key: order_id", &[held, r#"{"orderId": "A"}"#]), "hard_fail");
}

#[test]
fn an_unrecorded_result_leaves_the_outcome_that_the_source_gave() {
    for sections in ["failed_when: result.late", "refused_when: result_text == 'no'"] {
        let line =
            told(check_with(sections, r#"tool_requires("pay", prior="get")"#, &run(&["get {}", "pay {} -> {}"])));
        assert!(line.starts_with("pass"), "{line}");
    }
}

#[test]
fn a_word_that_a_closed_vocabulary_lacks_is_an_error() {
    let problem = |condition: &str| {
        let mut builder = upheld_rules::Builder::new();
        builder.toolbox(upheld_rules::Toolbox::from_value(&crate::support::value(r#"["refund"]"#)).unwrap());
        let source = "records: {calls: {from: refund, take: call}, results: {from: refund}}";
        assert_eq!(builder.sections(&upheld_model::yaml::parse(source).unwrap(), source), []);
        builder.statement(&format!(r#"tool_call_satisfies("refund", "{condition}")"#)).err().map(|error| error.message)
    };
    for (condition, expected) in [
        ("outcome != 'success'", "`success` is no outcome"),
        ("'faild' == outcome", "`faild` is no outcome"),
        ("!(outcome in ['failed', 'error'])", "`error` is no outcome"),
        ("calls.all(c, c.outcome != 'ok')", "`ok` is no outcome"),
        ("tool != 'refnud'", "`refnud` is none of"),
        ("type(args.id) != 'string'", "never equal to a string"),
    ] {
        assert!(problem(condition).is_some_and(|message| message.contains(expected)), "{condition}");
    }
    for sound in [
        "outcome in ['failed', 'refused'] || tool == 'refund' || tool == 'mcp__shop__refund'",
        "result.outcome == 'won' && results.all(r, r.outcome == 'won') && calls.all(c, c.args.outcome == 'won')",
        "args.all(outcome, outcome == 'won')",
    ] {
        assert_eq!(problem(sound), None, "{sound}");
    }
}

#[test]
fn a_catalogue_does_not_hide_a_misspelling() {
    for (tools, named, called, expected) in [
        ("[issueRefund]", "issueRefund", "issue_refund", "not_evaluated"),
        ("[block, lock]", "block", "lock", "pass"),
        ("[pay]", "mcp__shp__pay", "mcp__shop__pay", "not_evaluated"),
        ("[pay]", "mcp__bank__pay", "mcp__shop__pay", "pass"),
        ("[mcp__shp__pay, mcp__shop__pay]", "mcp__shp__pay", "mcp__shop__pay", "pass"),
        ("[drop_order]", "*_order", "cancelOrder", "not_evaluated"),
    ] {
        let result = check_with(&format!("tools: {tools}"), &format!(r#"forbidden_tools("{named}")"#), &run(&[called]));
        assert_eq!(result.status.name(), expected, "{named} in {tools}");
    }
}

#[test]
fn a_run_without_messages_settles_nothing_about_them() {
    for (statement, expected) in [
        (r#"tool_call_satisfies("@assistant", "text != 'done'")"#, "not_evaluated"),
        (r#"tool_call_satisfies("pay", "size(said) == 0")"#, "not_evaluated"),
        (r#"tool_never_after("pay", trigger="@user")"#, "not_evaluated"),
        (r#"tool_requires("pay", prior="@user")"#, "not_evaluated"),
        (r#"tool_followed_by("pay", then="@assistant")"#, "not_evaluated"),
        (r#"tool_called_before("pay", "@assistant")"#, "not_evaluated"),
        (r#"tool_requires("refund", prior="@user")"#, "pass"),
        (r#"tool_arg_grounded("pay", "id")"#, "pass"),
    ] {
        let calls = run(&[r#"get -> {"id": 7}"#, r#"pay {"id": 7}"#]);
        let result = check_with(r#"records: {said: {from: "@user"}}"#, statement, &calls);
        assert_eq!(result.status.name(), expected, "{statement}");
    }
}

#[test]
fn a_lost_call_to_an_allowed_tool_matters_only_for_its_records() {
    let sections = "{groups: {safe: {tool: pay, when: size(seen) == 0}}, records: {seen: {from: get}}}";
    for (allowed, lost, expected) in
        [("pay", "get", "pass"), ("pay", "wipe", "not_evaluated"), ("@safe", "get", "not_evaluated")]
    {
        let mut calls = run(&["pay"]);
        calls.gaps.push(upheld_model::Gap { tool: Some(lost.into()), reason: "a call was lost".into() });
        let result = check_with(sections, &format!(r#"allowed_tools(["get", "{allowed}"])"#), &calls);
        assert_eq!(result.status.name(), expected, "{allowed} without {lost}");
    }
}

#[test]
fn a_model_call_does_not_meet_a_condition_on_arguments() {
    use upheld_model::{Step, StepKind};
    for (kind, expected) in [(StepKind::Model, "pass"), (StepKind::Retrieval, "not_evaluated")] {
        let mut calls = run(&[r#"pay {"n": 1}"#]);
        calls.step(Step { kind, name: "step".into(), agent: None, time: None });
        assert_eq!(check(r#"forbidden_tools("*", when="args.n > 9")"#, &calls).status.name(), expected);
    }
}

#[test]
fn only_the_fields_that_a_condition_can_reach_are_kept() {
    let sections = "records: {orders: {from: get, key: id}, seen: {from: get}, each: {from: get, group_by: id}}";
    let kept = |condition: &str| {
        let set = compile(sections, &format!(r#"tool_call_satisfies("get", "{condition}")"#));
        set.kept_of_results("get")
            .of(&crate::support::value(r#"{"id": 1, "n": 2, "secret": 3}"#))
            .map(|kept| kept.to_string())
    };
    for condition in [
        "args.id in orders && orders[args.id].n > 0",
        "cel.bind(o, orders[args.id], has(o.n))",
        "each[args.id].filter(o, o.n > 1).map(o, o.id).sum() < size(seen)",
        "orders.all(k, o, o['n'] > k)",
        "seen[0].id == result.n",
    ] {
        assert_eq!(kept(condition).unwrap(), r#"{"id":1,"n":2}"#, "{condition}");
    }
    for condition in [
        "result[args.k] > 0",
        "size(orders[1]) > 0",
        "args in seen",
        "seen.map(o, o)[0].n > 0",
        "result_text != ''",
        "result.all(k, k != '')",
    ] {
        assert!(kept(condition).unwrap().contains("secret"), "{condition}");
    }
    assert_eq!(kept("args.n > 0"), None);
}
