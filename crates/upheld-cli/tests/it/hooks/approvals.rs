use serde_json::json;

use super::agent::{Agent, project};

#[test]
fn an_approval_from_the_command_line_serves_one_identical_call() {
    let folder = project("rules: [{tool: pay, on_violation: ask, require: args.n < 5}]");
    let agent = Agent::new(&folder, "codex");
    let pay = |n: u32| agent.denial(&agent.mcp("pay", json!({"n": n})));
    let reason = pay(5).unwrap();
    assert!(reason.contains("`upheld approvals`"), "{reason}");
    let id = reason.split("request `").nth(1).unwrap().split('`').next().unwrap();
    let approve = ["approvals", "approve", id, "--by", "one", "--ledger", ".upheld/ledger.db"];
    folder.run(&approve).exits(0);
    assert_eq!([6, 5, 5].map(|n| pay(n).is_none()), [false, true, false]);
    folder.run(&approve).exits(2).complains("no such request is open");
}
