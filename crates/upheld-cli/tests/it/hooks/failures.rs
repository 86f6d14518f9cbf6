use serde_json::json;

use super::agent::{Agent, HOSTS, ONCE, project, root};

#[test]
fn our_failures_block_a_call_and_never_a_stop() {
    for host in HOSTS {
        for (rules, flags, cause) in [
            ("rules: [nonsense()]", vec![], "nonsense"),
            (ONCE, vec!["-c", "missing.yaml"], "missing.yaml"),
            (ONCE, vec!["--ledger", "upheld.yaml"], "ledger"),
            (ONCE, vec!["--no-such-flag"], "--no-such-flag"),
            ("rules: [{id: alone, tool: x, require: turn.calls == 1}]", vec![], "rule `alone` cannot be enforced"),
            ("rules: [{id: cheap, check: tokens_under(9)}]", vec![], "rule `cheap` cannot be enforced"),
        ] {
            let folder = project(rules);
            let mut agent = Agent::new(&folder, host);
            agent.flags = flags;
            agent.before(&agent.shell("ls")).exits(2).complains(cause);
            assert_eq!(agent.stop(false).exits(1).complains(cause).stdout, "");
        }
    }
}

#[test]
fn an_event_that_cannot_be_read_blocks_unless_it_is_plainly_no_call() {
    let folder = project(ONCE);
    let mut agent = Agent::new(&folder, "claude-code");
    let good = agent.event("PreToolUse", agent.shell("ls")).to_string();
    let twice = good.replace(r#""command":"ls""#, r#""command":"ls","command":"rm""#);
    let disguised = good.replace(r#""command":"ls""#, r#""hook_event_name":"Stop","#);
    for bad in ["", "[]", "{}", &twice, &disguised, &good.replace("session_id", "x"), &good.replace("tool_input", "x")]
    {
        agent.pipe(bad).exits(2).complains("cannot read the event");
    }
    agent.pipe(b"\xff\xfe{\0").exits(2).complains("UTF-8");
    agent.pipe(r#"{"hook_event_name": "Stop", "a": 1, "a": 2}"#).exits(1);
    assert_eq!(agent.pipe(format!("\u{feff}{good}\r\n")).exits(0).stdout, "");
    assert_eq!(agent.send("Notification", json!({})).exits(0).stdout, "");
    agent.flags = vec!["--host", "gemini"];
    agent.pipe(&good).exits(2).complains("no event of gemini");
}

#[test]
fn a_call_that_cursor_shows_to_two_hooks_counts_once() {
    let folder = project(ONCE);
    folder.run(&["hook", "install", "--host", "cursor"]).exits(0);
    let mut agent = Agent::new(&folder, "cursor");
    let refund = agent.mcp("issue_refund", json!({"order_id": 1}));
    agent.flags = vec!["--host", "claude-code"];
    assert_eq!(agent.before(&refund).exits(0).stdout, "");
    agent.flags.clear();
    assert_eq!(agent.denial(&refund), None);
}

#[test]
fn a_locked_ledger_blocks_calls_and_prompts_that_rules_read_until_it_is_free() {
    let folder = project(r#"rules: [{tool: x, require: 'user == "yes"'}]"#);
    let mut agent = Agent::new(&folder, "claude-code");
    agent.variables.push(("UPHELD_LEDGER_WAIT_MS", "200"));
    agent.prompt("yes").exits(0);
    let holder = rusqlite::Connection::open(root(&folder).join(".upheld/ledger.db")).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    agent.before(&agent.shell("ls")).exits(2).complains("locked for 200ms");
    agent.prompt("no").exits(2);
    agent.stop(false).exits(1);
    drop(holder);
    assert_eq!(agent.denial(&agent.shell("ls")), None);
}
