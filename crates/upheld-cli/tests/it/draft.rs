//! `upheld draft`.

use serde_json::{Value, json};

use crate::program::{Finished, Folder, ONCE_PER_ORDER, shared, upheld};

/// A chat transcript, in which no result can say that its call failed.
fn chat(calls: &[(&str, Value, Value)]) -> String {
    let messages = calls.iter().flat_map(|(tool, args, result)| {
        let call = json!({"id": "c", "type": "function", "function": {"name": tool, "arguments": args.to_string()}});
        let content = result.as_str().map_or_else(|| result.to_string(), str::to_owned);
        [
            json!({"role": "assistant", "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": "c", "content": content}),
        ]
    });
    messages.collect::<Value>().to_string()
}

fn refunding(tool: &str, refunds: &[u64]) -> String {
    let mut calls = vec![("get_order", json!({"order_id": "A"}), json!({"order_id": "A", "amount": 90}))];
    calls.extend(refunds.iter().map(|amount| {
        let args = json!({"order_id": "A", "amount": amount, "reason": "damaged", "password": "swordfish",
            "recipient": "alice", "channel": "bob@example.com"});
        (tool, args, json!({"done": true}))
    }));
    chat(&calls)
}

fn good_runs(tool: &str) -> Folder {
    (0..20).fold(Folder::new(), |folder, run| folder.with(&format!("runs/{run}.json"), refunding(tool, &[40])))
}

/// The status that the drafted contract gives each run.
fn statuses(folder: Folder, draft: &Finished, traces: &str) -> Vec<Value> {
    folder.with("upheld.yaml", &draft.exits(0).stdout).run(&["check", "--format", "json", traces]).of_runs("status")
}

#[test]
fn an_incident_among_the_runs_is_named_and_not_learnt() {
    let folder = good_runs("issue_refund").with("runs/twice.json", refunding("issue_refund", &[40, 4000]));
    let draft = folder.run(&["draft", "runs"]);
    draft.prints(ONCE_PER_ORDER).prints("# held in 20 of 21 runs; broken by runs").prints("twice.json");
    draft.prints(r#"tool_requires("issue_refund", prior="get_order", per="order_id")"#);
    draft.prints(r#"sum("refunds", "amount", at_most=related("orders", "amount", on="order_id"))"#);
    draft.prints(r#""amount", "lte", 50, soft=True"#).prints(r#""reason", "in", ["damaged"]"#);
    assert!(!["swordfish", "alice", "bob"].iter().any(|private| draft.stdout.contains(private)), "{}", draft.stdout);
    assert_eq!(statuses(folder, &draft, "runs"), [vec!["pass"; 20], vec!["hard_fail"]].concat());
}

#[test]
fn rules_that_catch_the_incident_come_first_or_it_says_that_none_does() {
    let folder = good_runs("issue_refund").with("runs/large.json", refunding("issue_refund", &[80]));
    let draft = folder.with("like.json", refunding("issue_refund", &[41]));
    let caught = draft.run(&["draft", "runs", "--expect-fail", "runs/large.json"]);
    let first = caught.prints("from 20 runs").stdout.lines().find(|line| line.contains("check:")).unwrap();
    assert_eq!(first, r#"    check: tool_arg_satisfies("issue_refund", "amount", "lte", 50)"#);
    draft.run(&["draft", "runs", "--expect-fail", "like.json"]).exits(0).complains("found no rule");
}

#[test]
fn a_change_that_one_run_in_many_makes_is_not_a_known_tool() {
    let folder = good_runs("issue_refund").with("runs/wire.json", refunding("transfer_funds", &[40]));
    folder.run(&["draft", "runs"]).prints(r#"allowed_tools(["get_order", "issue_refund"]"#).prints("wire.json");
}

#[test]
fn odd_tool_names_stay_text() {
    for tool in ["refund*", "@refund", "refund \"a\": 'b' #c\\", "refund\n  - x\u{1b}\u{8}\u{2028}\u{ffff}"] {
        let folder = good_runs(tool).with("odd/1.json", refunding(tool, &[1, 1]));
        let draft = folder.run(&["draft", "runs"]);
        let folder =
            folder.with("odd/2.json", refunding("refund_other", &[1, 1])).with("odd/3.json", refunding(tool, &[1]));
        assert_eq!(statuses(folder, &draft, "odd"), ["hard_fail", "soft_fail", "pass"], "{}", draft.stdout);
    }
}

#[test]
fn a_retry_is_a_repeat_unless_the_first_call_was_turned_down() {
    let retry =
        |error: &str| chat(&[error, "done"].map(|result| ("cancel_order", json!({"order_id": "A"}), json!(result))));
    let folder = Folder::new()
        .with("runs/1.json", retry("Error: order not found"))
        .with("runs/2.json", retry("Error: timed out, so the payment cannot be read"));
    let draft = folder.run(&["draft", "runs"]);
    assert_eq!(statuses(folder, &draft, "runs"), ["pass", "hard_fail"], "{}", draft.stdout);
}

#[test]
fn a_world_gives_effect_rules_even_if_it_breaks_them() {
    let folder = Folder::new()
        .with("world/orders.json", r#"[{"order_id": 1, "amount": 5, "customer_id": "a"}]"#)
        .with("world/refunds.json", r#"[{"order_id": 1, "amount": 9, "customer_id": "a"}]"#);
    let draft = folder.run(&["draft", "--world", "world"]);
    draft.exits(0).prints("# broken by the world\n  - id: refunds-amount-within-orders");
    draft.prints("# held in the world\n  - id: refunds-customer-id-matches-orders");
    folder.with("upheld.yaml", &draft.stdout).run(&["check", "--world", "world"]).exits(1);
}

#[test]
fn with_nothing_to_go_on_it_prints_no_contract() {
    let folder = Folder::new().with("quiet.json", r#"[{"role": "user", "content": "Hello"}]"#);
    assert_eq!(folder.run(&["draft", "quiet.json"]).exits(3).complains("no rule to draft").stdout, "");
    folder.run(&["draft", "absent.json"]).exits(2).complains("absent.json");
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn inc_1042_yields_the_once_per_order_rule() {
    let [bad, good] =
        ["trace.py", "corrected"].map(|name| shared(&format!("data/attest/incidents/INC-1042/{name}.otlp.json")));
    upheld(&["draft", &good, &bad]).exits(0).prints(ONCE_PER_ORDER);
    upheld(&["draft", &good, "--expect-fail", &bad]).exits(0).prints(ONCE_PER_ORDER).prints("fails the incident");
}

#[test]
#[cfg_attr(not(shared_data), ignore = "needs ../shared")]
fn a_draft_from_half_of_the_retail_runs_fits_the_other_half() {
    let runs = std::fs::read(shared("data/public/agentrx/runs/retail.json")).unwrap();
    let runs: Vec<Value> = serde_json::from_slice(&runs).unwrap();
    let (first, second) = runs.split_at(runs.len() / 2);
    for (seen, unseen) in [(first, second), (second, first)] {
        let folder =
            Folder::new().with("seen.json", json!(seen).to_string()).with("unseen.json", json!(unseen).to_string());
        let draft = folder.run(&["draft", "seen.json"]);
        assert!(draft.prints(r#"prior="get_order_details", per="order_id")"#).stdout.matches("check:").count() <= 40);
        let failed = statuses(folder, &draft, "unseen.json").iter().filter(|status| *status == "hard_fail").count();
        assert!(10 * failed < unseen.len(), "{failed} of {}", unseen.len());
    }
}
