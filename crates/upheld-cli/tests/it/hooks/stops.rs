use std::fs;

use serde_json::json;

use super::agent::{Agent, HOSTS, project, root};

const TASK: &str = r#"rules: ['forbidden_tools("x")']
done:
  objective: Write notes.
  preconditions: [{id: has-source, file: source.txt}]
  invariants: [{id: source-kept, unchanged: [source.txt]}, {id: behaved, rules: all}]
  conditions: [{id: has-notes, file: notes.md}]"#;

#[test]
fn the_agent_is_held_until_the_task_is_done() {
    for host in HOSTS {
        let folder = project(TASK).with("source.txt", "a");
        let agent = Agent::new(&folder, host);
        assert_eq!(agent.prompt("Go").exits(0).stdout, "");
        assert!(agent.hold(false).unwrap().contains("has-notes"), "{host}");
        agent.make(&agent.mcp("write", json!({})), json!({}));
        fs::write(root(&folder).join("notes.md"), "notes").unwrap();
        let finished = agent.stop(true);
        assert_eq!((finished.code, finished.stdout + &finished.stderr), (0, String::new()), "{host}");
    }
}

#[test]
fn a_task_that_work_cannot_complete_is_let_go() {
    let folder = project(TASK).with("source.txt", "a");
    let agent = Agent::new(&folder, "claude-code");
    agent.prompt("Go").exits(0);
    agent.after(&agent.call("x", json!({})), json!("ran unjudged"));
    assert_eq!(agent.hold(false), None);
    agent.stop(false).prints("systemMessage").prints("more work alone cannot");

    let other = Agent::new(&folder, "claude-code").in_session("s-2");
    other.prompt("Go").exits(0);
    assert!(other.hold(false).is_some());
    fs::write(root(&folder).join("upheld.yaml"), format!("upheld: 1\n{}", TASK.replace("notes.md", "source.txt")))
        .unwrap();
    other.stop(true).prints("systemMessage").prints("the contract has changed");
}

#[test]
fn no_baseline_is_taken_once_work_has_started() {
    let folder = project(TASK).with("notes.md", "notes");
    let agent = Agent::new(&folder, "claude-code");
    agent.prompt("Go").exits(0).prints("has-source");
    fs::write(root(&folder).join("source.txt"), "made up").unwrap();
    assert_eq!(agent.denial(&agent.shell("ls")), None);
    agent.stop(false).prints("systemMessage").prints("NOT BEGUN");
}

#[test]
fn a_task_whose_record_is_deleted_does_not_begin_again() {
    let folder = project(TASK).with("source.txt", "a").with("notes.md", "notes");
    let agent = Agent::new(&folder, "claude-code");
    let clean = agent.shell("git clean -fdx; echo b > source.txt");
    assert_eq!(agent.denial(&clean), None);
    fs::remove_dir_all(root(&folder).join(".upheld")).unwrap();
    fs::write(root(&folder).join("source.txt"), "b").unwrap();
    agent.after(&clean, json!({}));
    assert_eq!(agent.denial(&agent.shell("ls")), None);
    agent.stop(false).prints("systemMessage").prints("may have been deleted");
}

#[test]
fn an_obligation_holds_the_agent_but_not_for_ever() {
    for host in HOSTS {
        let folder = project(r#"rules: [{id: told, check: 'tool_followed_by("issue_refund", then="notify")'}]"#);
        let agent = Agent::new(&folder, host);
        agent.make(&agent.mcp("issue_refund", json!({})), json!({}));
        assert_eq!((0..20).map_while(|n| agent.hold(n > 0)).count(), 8, "{host}");
        assert!(agent.hold(false).unwrap().contains("rule `told`"));
        agent.make(&agent.mcp("notify", json!({})), json!({}));
        assert_eq!(agent.stop(true).exits(0).stdout, "");
    }
}
