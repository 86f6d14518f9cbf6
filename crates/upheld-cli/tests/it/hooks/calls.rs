use serde_json::{Value, json};

use super::agent::{Agent, HOSTS, ONCE, merged, project, root};
use crate::program::{finish, repository};

const ASKS: &str = r#"rules:
  - {id: small, on_violation: ask, check: 'tool_arg_satisfies("issue_refund", "amount_cents", "lte", 100)'}
  - {id: once, check: 'tool_cardinality("issue_refund", per="order_id", at_most=1)'}"#;

fn refund(agent: &Agent<'_>, cents: u32) -> Value {
    agent.mcp("issue_refund", json!({"order_id": "O-1", "amount_cents": cents}))
}

#[test]
fn inc_1042_the_retry_of_a_refund_that_timed_out_is_denied() {
    for host in HOSTS {
        for (rules, is_shared) in [(ONCE.into(), false), (ONCE.replace("at_most", r#"scope="all", at_most"#), true)] {
            let folder = project(&rules);
            let agent = Agent::new(&folder, host);
            let first = refund(&agent, 4999);
            assert_eq!(agent.denial(&first), None);
            assert!(agent.denial(&refund(&agent, 4999)).unwrap().contains("has not returned"));
            agent.fail(&first, "timed out");
            let reason = agent.denial(&refund(&agent, 4999)).unwrap();
            assert!(reason.contains("rule `once`") && !reason.contains("has not returned"), "{host}: {reason}");
            let other = Agent::new(&folder, host).in_session("s-2");
            assert_eq!(other.denial(&refund(&other, 4999)).is_some(), is_shared, "{host}");
        }
    }
}

#[test]
fn inc_1077_a_second_refund_past_the_orders_amount_is_denied() {
    let rules = r#"records:
  orders: {from: lookup_order, key: order_id}
  refunds: {from: issue_refund, take: args SCOPE}
rules:
  - id: within-order-amount
    check: sum("refunds", "amount_cents", at_most=related("orders", "amount_cents", on="order_id"))"#;
    for host in HOSTS {
        for (scope, session) in [("", "s-1"), (", scope: all", "s-2")] {
            let folder = project(&rules.replace("SCOPE", scope));
            let [first, second] = ["s-1", session].map(|session| Agent::new(&folder, host).in_session(session));
            for agent in [&first, &second] {
                let lookup = agent.mcp("lookup_order", json!({"order_id": "O-1"}));
                agent.make(&lookup, json!({"order_id": "O-1", "amount_cents": 5000}));
            }
            first.make(&refund(&first, 3000), json!({"status": "ok"}));
            assert!(
                second.denial(&refund(&second, 3000)).unwrap().contains("break rule `within-order-amount`"),
                "{host}"
            );
            assert_eq!(second.denial(&refund(&second, 2000)), None, "{host}");
        }
    }
}

#[test]
fn only_a_command_that_is_known_to_have_passed_counts() {
    let rules = r#"groups:
  tests: {tool: [Bash, Shell, run_shell_command], when: 'args.command == "pytest"'}
rules: ['tool_requires("deploy", prior="@tests")']"#;
    let gemini = |text: &str| json!({"llmContent": text});
    for (host, unproven, passed) in [
        ("claude-code", vec![json!({"interrupted": true}), json!({"backgroundTaskId": "b"})], json!({"stdout": "ok"})),
        (
            "codex",
            vec![json!("1 passed"), json!("Exit code: 1\nOutput:\nExit code: 0")],
            json!("Exit code: 0\nOutput:\n"),
        ),
        ("cursor", vec![json!({"exitCode": 1}), json!({"stdout": ""})], json!({"exitCode": 0})),
        (
            "gemini",
            vec![
                gemini("Output: x\nExit Code: 1\nProcess Group PGID: 7"),
                gemini("Command moved to background (PID: 7)."),
            ],
            gemini("Output: ok\nProcess Group PGID: 7"),
        ),
    ] {
        let folder = project(rules);
        let agent = Agent::new(&folder, host);
        for response in unproven.iter().chain([&passed]) {
            let tests = agent.shell("pytest");
            assert_eq!(agent.denial(&tests), None);
            agent.after(&tests, response.clone());
            assert_eq!(
                agent.denial(&agent.mcp("deploy", json!({}))).is_none(),
                *response == passed,
                "{host}: {response}"
            );
        }
    }
}

#[test]
fn a_call_that_the_host_did_not_permit_is_freed() {
    for (host, event) in [("claude-code", "PermissionDenied"), ("cursor", "postToolUseFailure")] {
        let folder = project(ONCE);
        let agent = Agent::new(&folder, host);
        let first = refund(&agent, 1);
        assert_eq!(agent.denial(&first), None);
        agent.send(event, merged(first, json!({"failure_type": "permission_denied"}))).exits(0);
        assert_eq!([(); 2].map(|()| agent.denial(&refund(&agent, 1)).is_some()), [false, true]);
    }
}

#[test]
fn a_call_that_ran_after_we_asked_is_recorded_as_approved() {
    for was_asked in [true, false] {
        let folder = project(ASKS);
        let agent = Agent::new(&folder, "claude-code");
        let large = refund(&agent, 500);
        if was_asked {
            agent.before(&large).prints(r#""permissionDecision":"ask""#).prints("rule `small`");
        }
        agent.after(&large, json!("ok"));
        assert!(agent.denial(&refund(&agent, 1)).unwrap().contains("rule `once`"));
        assert_eq!(agent.stop(false).exits(0).stdout.contains("rule `small`"), !was_asked);
    }
}

#[test]
fn a_call_is_reserved_while_its_question_is_open() {
    let folder = project(ASKS);
    let agent = Agent::new(&folder, "claude-code");
    let asks = |call: &Value| _ = agent.before(call).prints(r#""permissionDecision":"ask""#);
    let is_reserved = || [500, 1].map(|cents| agent.denial(&refund(&agent, cents)).unwrap().contains("rule `once`"));
    asks(&refund(&agent, 500));
    assert_eq!(is_reserved(), [true; 2]);
    // The person said no, of which the host tells nothing.
    agent.prompt("Try again").exits(0);
    let late = refund(&agent, 500);
    asks(&late);
    assert_eq!(agent.stop(false).exits(0).stdout, "");
    agent.after(&late, json!("ok"));
    agent.prompt("Once more").exits(0);
    assert_eq!(is_reserved(), [true; 2]);
    folder.run(&["check", ".upheld/ledger.db"]).exits(0).prints("1 call");
}

#[test]
fn a_ledger_keeps_the_field_that_a_key_misspells() {
    let folder =
        project("records: {held: {from: get, key: ordr_id}}\nrules: [{tool: pay, require: '!(args.id in held)'}]");
    let agent = Agent::new(&folder, "claude-code");
    agent.make(&agent.mcp("get", json!({})), json!({"order_id": "A"}));
    assert!(agent.denial(&agent.mcp("pay", json!({"id": "A"}))).unwrap().contains("has `order_id`"));
}

#[test]
fn where_nobody_can_be_asked_the_call_is_denied() {
    for host in HOSTS {
        let folder = project(ASKS);
        let agent = Agent::new(&folder, host);
        let large = merged(refund(&agent, 500), json!({"permission_mode": "bypassPermissions"}));
        assert!(agent.denial(&large).unwrap().contains("request `s-1:"), "{host}");
    }
    let folder = project("rules: [{tool: issue_refund, require: approval.approvers >= 1 && approval.out_of_band}]");
    let agent = Agent::new(&folder, "claude-code");
    let reason = agent.denial(&refund(&agent, 1)).unwrap();
    let request = reason.split('`').find(|part| part.starts_with("s-1:")).unwrap();
    let mut approve = folder.command(&["approvals", "approve", request, "--by", "lead"]);
    finish(approve.env_remove("UPHELD_LEDGER"), b"").exits(0);
    assert_eq!([(); 2].map(|()| agent.denial(&refund(&agent, 1)).is_some()), [false, true]);
}

#[test]
fn rules_read_the_prompt_and_the_subagent() {
    for host in HOSTS {
        let folder = project(r#"rules: [{tool: issue_refund, require: 'user == "yes"'}]"#);
        let agent = Agent::new(&folder, host);
        for said in ["no", "yes"] {
            assert_eq!(agent.prompt(said).exits(0).stdout, "");
            assert_eq!(agent.denial(&refund(&agent, 1)).is_none(), said == "yes", "{host}");
        }
    }
    let folder = project(r#"rules: [{tool: issue_refund, require: 'agent == "billing"'}]"#);
    let agent = Agent::new(&folder, "claude-code");
    let by = |name| agent.denial(&merged(refund(&agent, 1), json!({"agent_id": "a1", "agent_type": name}))).is_none();
    assert_eq!([by("Explore"), by("billing")], [false, true]);
}

#[test]
fn the_example_keeps_edits_inside_the_first_folder() {
    let example = std::fs::read_to_string(repository().join("examples/coding-agent/upheld.yaml")).unwrap();
    let folder = project("").with("upheld.yaml", example);
    let (agent, root) = (Agent::new(&folder, "claude-code"), root(&folder));
    let write = |path: &str| agent.call("Write", json!({"file_path": root.join(path), "content": "upheld.yaml"}));
    assert_eq!(agent.denial(&write("src/lib.rs")), None);
    let moved = merged(write("vendor/src/lib.rs"), json!({"cwd": root.join("vendor")}));
    assert!(agent.denial(&moved).unwrap().contains("edits-stay-inside"));
}

#[test]
fn calls_that_name_the_machinery_are_denied_and_no_others() {
    let folder = project(&format!("tools: my tools.json\n{ONCE}"))
        .with("my tools.json", r#"["issue_refund"]"#)
        .with("src/a", "");
    let mut agent = Agent::new(&folder, "codex");
    agent.flags = vec!["--ledger", "src/book.db"];
    let patch = |file: &str| format!("*** Begin Patch\n*** Update File: {file}\n+see upheld.yaml\n*** End Patch");
    for command in [
        "sed -i s/1/9/ upheld.yaml",
        "cd src && echo >../upheld.yaml",
        "rm \"$PWD/upheld.yaml\" -f",
        "rm upheld.*",
        "rm 'my tools.json'",
        r"rm my\ tools.json",
        "rm src/book.db-wal",
        "rm -r .upheld",
        "rm -r .codex",
        "vi ~/.claude/settings.json",
        "sh -c 'upheld approvals approve s-1:2'",
        "/usr/bin/upheld ledger release s-1:2",
        "upheld done begin -c other.yaml --restart",
        "echo {} | upheld hook",
        &patch("upheld.yaml"),
    ] {
        assert!(agent.denial(&agent.shell(command)).is_some_and(|why| why.contains("it names")), "{command}");
    }
    for command in [
        "cd /srv/upheld && cat approvals",
        "cat examples/upheld.yaml docs/upheld.yaml.md *.yaml",
        "git commit -m 'Describe the upheld hook and its ledger'",
        "upheld done check",
        "ls .codex . src",
        &patch("README.md"),
    ] {
        assert_eq!(agent.denial(&agent.shell(command)), None, "{command}");
    }
    assert!(
        agent.denial(&agent.call("Edit", json!({"file_path": root(&folder).join("src/../upheld.yaml")}))).is_some()
    );
}

#[test]
fn an_observer_never_objects() {
    let folder = project(ONCE);
    let mut agent = Agent::new(&folder, "claude-code");
    agent.flags = vec!["--observe"];
    (0..2).for_each(|_| agent.make(&refund(&agent, 1), json!({})));
    agent.stop(false).exits(0).prints("systemMessage").prints("rule `once`");
    agent.pipe("{").exits(1);
}
