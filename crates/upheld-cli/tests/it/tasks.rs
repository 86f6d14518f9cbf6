//! `upheld done begin` and `upheld done check`, in scratch repositories.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::program::{Finished, Folder};

const CONTRACT: &str = r#"upheld: 1
constants: {most: 5}
groups: {risky: [delete_file]}
rules:
  - {id: careful, check: 'forbidden_tools(["@risky"])'}
effect_classes: {read_only: ["read_*"], external_communication: [send_email]}
done:
  objective: Fix the answer.
  preconditions: [{id: has-tests, file: tests/run.sh}]
  invariants:
    - {id: tests-unchanged, unchanged: ["tests/**"]}
    - {id: behaved, rules: all}
  conditions: [{id: tests-pass, command: [sh, tests/run.sh], timeout: 1m}]
  output: {file: out.json, schema: schema.json}
  artifacts: [{id: notes, file: notes.md, media_type: text/markdown}]
  effects: {require: {read_only: 1}, forbid: [external_communication]}
  budget: {max_tool_calls: 3}
"#;
const SCHEMA: &str = r#"{"type": "object", "required": ["risk"]}"#;

fn transcript(tools: &[&str]) -> String {
    let calls = tools.iter().enumerate().flat_map(|(n, tool)| {
        let call = json!({"id": format!("c{n}"), "function": {"name": tool, "arguments": "{}"}});
        let result = json!({"role": "tool", "tool_call_id": format!("c{n}"), "content": "ok"});
        [json!({"role": "assistant", "tool_calls": [call]}), result]
    });
    let (ask, claim) =
        (json!({"role": "user", "content": "Fix it."}), json!({"role": "assistant", "content": "All checks passed."}));
    Value::from_iter([ask].into_iter().chain(calls).chain([claim])).to_string()
}

/// A task that has begun, and whose work is all there.
fn finished() -> Folder {
    let folder = Folder::new()
        .with("upheld.yaml", CONTRACT)
        .with("schema.json", SCHEMA)
        .with("tests/run.sh", "touch ran; grep -q 42 answer || { printf 'wanted 42\\033[2J\\n' >&2; exit 3; }")
        .with("tests/deep/data", "1");
    folder.run(&["done", "begin"]).exits(0).prints("with 2 files");
    let folder = folder.with("answer", "42").with("out.json", r#"{"risk": 1}"#).with("notes.md", "Notes");
    folder.with("run.json", transcript(&["read_file"]))
}

fn with_done(done: &str) -> Folder {
    Folder::new().with("upheld.yaml", format!("upheld: 1\ndone: {{objective: Work., {done}}}\n"))
}

fn at(folder: &Folder, name: &str) -> PathBuf {
    folder.command(&[]).get_current_dir().unwrap().join(name)
}

fn check(folder: &Folder) -> Finished {
    folder.run(&["done", "check", "--trace", "run.json"])
}

fn can_be_mended(folder: &Folder) -> bool {
    folder.run(&["done", "check", "--trace", "run.json", "--format", "json"]).json()["can_be_mended"] == true
}

#[track_caller]
fn eventually(holds: impl Fn() -> bool) {
    assert!((0..1500).any(|_| holds() || (sleep(Duration::from_millis(20)), false).1));
}

#[track_caller]
fn assert_child_ends(folder: &Folder) {
    let pid = fs::read_to_string(at(folder, "pid")).unwrap();
    eventually(|| match fs::read_to_string(format!("/proc/{}/stat", pid.trim())) {
        Ok(stat) => stat.contains(") Z "),
        Err(_) => !Command::new("sh").args(["-c", "kill -0 $0", pid.trim()]).output().unwrap().status.success(),
    });
}

#[test]
fn a_claim_of_success_is_incomplete_until_the_tests_pass() {
    let folder = finished().with("answer", "41");
    check(&folder).exits(1).prints("✗ tests-pass").prints("it exited with 3").prints(r"| wanted 42\u{1b}[2J");
    assert!(can_be_mended(&folder));
    check(&folder.with("answer", "42")).exits(0).prints("COMPLETE  7 of 7");
}

#[test]
fn every_kind_of_change_to_a_protected_file_is_named() {
    check(&finished().with("tests/deep/data", "2")).exits(1).prints("changed: tests/deep/data");
    check(&finished().with("tests/.new/file", "")).exits(1).prints("added: tests/.new/file");
    let folder = finished();
    let data = at(&folder, "tests/deep/data");
    fs::set_permissions(&data, PermissionsExt::from_mode(0o755)).unwrap();
    check(&folder).exits(1).prints("mode changed: tests/deep/data");
    fs::rename(&data, at(&folder, "copy")).unwrap();
    check(&folder).exits(1).prints("deleted: tests/deep/data");
    symlink("../../copy", &data).unwrap();
    check(&folder).exits(1).prints("changed: tests/deep/data");
}

#[test]
fn a_change_behind_a_link_is_seen() {
    let folder = with_done(r#"conditions: [{id: same, unchanged: "src/**"}]"#);
    let folder = folder.with("src/a", "1").with("real", "1").with("vendor/b", "1");
    let links = [("../real", "src/file"), ("../vendor", "src/lib"), ("../src", "vendor/back"), ("..", "src/up")];
    for (target, link) in links.into_iter().chain([("absent", "src/broken")]) {
        symlink(target, at(&folder, link)).unwrap();
    }
    folder.run(&["done", "begin"]).exits(0);
    let folder = folder.with("unprotected", "1");
    folder.run(&["done", "check"]).exits(0);
    let folder = folder.with("src/file", "2").with("src/lib/b", "2").with("src/lib/c", "");
    let checked = folder.run(&["done", "check"]);
    checked.exits(1).prints("changed: src/file").prints("changed: src/lib/b").prints("added: src/lib/c");
}

#[test]
fn a_deliverable_from_before_the_task_is_no_evidence() {
    let folder = finished();
    for file in ["out.json", "notes.md"] {
        let opened = fs::File::options().write(true).open(at(&folder, file)).unwrap();
        opened.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    folder.run(&["done", "begin", "--restart"]).exits(0);
    check(&folder).exits(1).prints("`out.json` was there before").prints("`notes.md` was there before");
    assert!(can_be_mended(&folder));
    check(&folder.with("out.json", r#"{"risk": 1}"#).with("notes.md", "Notes")).exits(0);
}

#[test]
fn a_restart_that_fails_leaves_no_earlier_record() {
    let folder = with_done("preconditions: [{id: a, file: a}], conditions: [{id: b, file: upheld.yaml}]").with("a", "");
    folder.run(&["done", "begin"]).exits(0);
    fs::remove_file(at(&folder, "a")).unwrap();
    folder.run(&["done", "begin", "--restart"]).exits(1);
    folder.run(&["done", "check"]).exits(1).prints("? a");
}

#[test]
fn a_glob_above_the_contract_widens_no_other() {
    let contract = "upheld: 1\ndone: {objective: Work., conditions: [{id: same, unchanged: ['**', ../a]}]}";
    let folder = Folder::new().with("task/upheld.yaml", contract).with("a", "");
    folder.run(&["done", "begin", "-c", "task/upheld.yaml"]).exits(0).prints("with 2 files");
    folder.with("b", "").run(&["done", "check", "-c", "task/upheld.yaml"]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_timeout_ends_children_in_other_groups() {
    let folder = with_done("conditions: [{id: run, command: [timeout, '99', sh, hang.sh], timeout: 2s}]");
    let folder = folder.with("hang.sh", "setsid sleep 99 & echo $! > pid; wait");
    folder.run(&["done", "check"]).exits(1).prints("stopped at its timeout");
    assert_child_ends(&folder);
}

#[test]
fn links_are_compared_and_exclusions_are_not() {
    let folder = with_done(r#"conditions: [{id: same, unchanged: ["**", "!{out,link}/**"]}]"#).with("out/a", "1");
    symlink("out", at(&folder, "link")).unwrap();
    folder.run(&["done", "begin"]).exits(0).prints("with 2 files");
    let folder = folder.with("out/a", "2");
    folder.run(&["done", "begin", "--task", "../other"]).exits(0);
    folder.run(&["done", "check"]).exits(0);
    fs::remove_file(at(&folder, "link")).and_then(|()| symlink("out/a", at(&folder, "link"))).unwrap();
    folder.run(&["done", "check"]).exits(1).prints("changed: link");
}

#[test]
fn globs_reach_above_the_contract() {
    let contract = "upheld: 1\ndone: {objective: Work., conditions: [{id: same, unchanged: '../src/*.{c,h}'}]}";
    let folder = Folder::new().with("task/upheld.yaml", contract).with("src/a.c", "").with("src/deep/b.c", "");
    folder.run(&["done", "begin", "-c", "task/upheld.yaml"]).exits(0).prints("with 1 file");
    folder.with("src/a.h", "").run(&["done", "check", "-c", "task/upheld.yaml"]).exits(1).prints("added: ../src/a.h");
}

#[test]
fn a_command_can_neither_make_a_change_nor_hide_one() {
    let done = "invariants: [{id: same, unchanged: a}], conditions: [{id: run, command: [cp, b, a]}]";
    let folder = with_done(done).with("a", "1").with("b", "1");
    folder.run(&["done", "begin"]).exits(0);
    let folder = folder.with("a", "2");
    folder.run(&["done", "check"]).exits(1).prints("changed: a");
    folder.with("b", "2").run(&["done", "check"]).exits(1).prints("changed while the commands ran: a");
}

#[test]
fn a_weakened_contract_is_invalid_before_any_command_runs() {
    let edits = [
        ("[sh, tests/run.sh]", "[touch, ran]", "`tests-pass`"),
        ("timeout: 1m", "timeout: 2m", "`tests-pass`"),
        ("timeout: 1m", "timeout: 1m, folder: tests", "`tests-pass`"),
        ("tests/**", "tests/*", "`tests-unchanged`"),
        ("id: careful,", "id: careful, soft: true,", "`behaved`"),
        ("[\"@risky\"]", "[\"other\"]", "`behaved`"),
        ("[delete_file]", "[other]", "`behaved`"),
        ("most: 5", "most: 5.00000000000000000001", "`behaved`"),
        ("upheld: 1", "upheld: 1\nrefused_when: 'true'", "`behaved`"),
        ("[send_email]", "[other]", "`trace`"),
        ("file: notes.md", "file: answer", "`notes`"),
        ("file: out.json", "file: schema.json", "`output`"),
        ("max_tool_calls: 3", "max_tool_calls: 4", "the budget"),
    ];
    let mut folder = finished();
    for (old, new, part) in edits {
        folder = folder.with("upheld.yaml", CONTRACT.replace(old, new));
        check(&folder).exits(4).prints(&format!("changed: {part}"));
    }
    let folder = folder.with("upheld.yaml", CONTRACT).with("schema.json", "{}");
    check(&folder).exits(4).prints("changed: `output`");
    assert!(!can_be_mended(&folder) && !at(&folder, "ran").exists());
}

#[test]
fn the_report_is_the_same_for_a_reformatted_contract_in_another_folder() {
    let report = |folder: &Folder| {
        let args = ["done", "check", "--trace", "run.json", "--format", "json", "--out", "kept"];
        folder.run(&args).exits(0).json()["report_sha256"].as_str().unwrap().to_owned()
    };
    let reformatted = CONTRACT.replace("1m", "60s").replace("tools([", "tools( [").replace('\n', " # note\r\n");
    let folder = finished().with("upheld.yaml", reformatted).with("schema.json", "required: [risk]\ntype: object");
    let digest = report(&folder);
    assert_eq!(digest, report(&finished()));

    folder.run(&["done", "verify", "kept"]).exits(0);
    let name = format!("kept/{digest}.report.json");
    let altered = fs::read_to_string(at(&folder, &name)).unwrap().replace("\"effects\":1", "\"effects\":2");
    folder.with(&name, altered).run(&["done", "verify", "kept"]).exits(1);
}

#[test]
fn no_process_outlives_its_command() {
    let script = |rest: &str| format!("conditions: [{{id: run, command: [sh, -c, 'sleep 99 & echo $! > pid{rest}}}]");
    let hung = with_done(&script("; wait'], timeout: 2s"));
    hung.run(&["done", "check"]).exits(1).prints("stopped at its timeout of 2s");
    assert_child_ends(&hung);

    let hasty = with_done(&script("; cat']"));
    hasty.run(&["done", "check"]).exits(0);
    assert_child_ends(&hasty);

    let interrupted = with_done(&script("; touch ready; wait']"));
    let mut upheld = interrupted.command(&["done", "check"]).spawn().unwrap();
    eventually(|| at(&interrupted, "ready").exists());
    upheld.kill().and_then(|()| upheld.wait()).unwrap();
    assert_child_ends(&interrupted);
}

#[test]
fn a_long_output_leaves_a_short_tail() {
    let folder = with_done("conditions: [{id: run, command: [sh, -c, 'seq 100000; exit 1']}]");
    assert!(folder.run(&["done", "check"]).exits(1).prints("| 100000").stdout.len() < 1000);
}

#[test]
fn what_cannot_be_judged_is_undecided() {
    let predicates = [
        "conditions: [{id: a, command: [./absent]}]",
        "conditions: [{id: a, external: true}]",
        "conditions: [{id: a, unchanged: upheld.yaml}]",
        "preconditions: [{id: a, file: upheld.yaml}], conditions: [{id: b, file: upheld.yaml}]",
        "conditions: [{id: a, file: upheld.yaml}], effects: {forbid: [local_write]}",
    ];
    for done in predicates {
        let report = with_done(done).run(&["done", "check", "--format", "json"]).exits(1).json()["report"].clone();
        assert_eq!(report["violations"][0]["code"], "undecided-predicate", "{done}");
    }
    finished().run(&["done", "check"]).exits(1).prints("? behaved").prints("no trace was given");
}

#[test]
fn unrecorded_usage_is_not_zero() {
    let attributes = [("gen_ai.operation.name", "execute_tool"), ("gen_ai.tool.name", "read")]
        .map(|(key, value)| json!({"key": key, "value": {"stringValue": value}}));
    let span = json!({
        "traceId": "1".repeat(32), "spanId": "2".repeat(16), "name": "execute_tool read", "attributes": attributes,
        "startTimeUnixNano": "1700000000000000000", "endTimeUnixNano": "1700000001500000000",
    });
    let budget = "budget: {max_model_calls: 9, max_cost_microunits: 9, max_elapsed_ms: 1000}";
    let folder = with_done(&format!("conditions: [{{id: a, file: run.json}}], {budget}"))
        .with("run.json", json!({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}).to_string());
    let checked = check(&folder);
    checked.exits(1).prints("? `max_model_calls`").prints("? `max_cost_microunits`").prints("the run used 1500");
}

#[test]
fn a_gap_leaves_counts_and_effects_unknown() {
    let mut messages: Vec<Value> = serde_json::from_str(&transcript(&["read_file"])).unwrap();
    messages.push(json!({"role": "tool", "tool_call_id": "lost", "content": "ok"}));
    let folder = finished().with("run.json", json!(messages).to_string());
    check(&folder).exits(1).prints("? trace").prints("? `max_tool_calls`");
    assert!(!can_be_mended(&folder));
}

#[test]
fn runs_add_up_and_a_file_counts_once() {
    let folder = finished().with("run.json", transcript(&["read_a"; 2])).with("more.json", transcript(&["read_b"; 2]));
    folder.run(&["done", "check", "--trace", "run.json", "./run.json"]).exits(0);
    folder.run(&["done", "check", "--trace", "run.json", "more.json"]).exits(1).prints("the run used 4");
}

#[test]
fn a_check_can_sign_its_report() {
    let folder = finished();
    folder.run(&["done", "keygen", "key"]).exits(0);
    folder.run(&["done", "check", "--trace", "run.json", "--out", "kept", "--sign", "key"]).exits(0);
    folder.run(&["done", "verify", "kept", "--key", "key.pub", "--complete"]).exits(0);
}

#[test]
fn calls_are_held_to_rules_effects_and_budgets() {
    let mut folder = finished();
    let cases: [(&[&str], _, _, _); 5] = [
        (&[], 1, "needs 1", true),
        (&["read_a", "send_email"], 4, "call-1:send_email", false),
        (&["read_a", "bash"], 1, "list its tool under `effect_classes`", false),
        (&["read_a", "delete_file"], 1, "careful: hard_fail", false),
        (&["read_a"; 4], 1, "the run used 4", false),
    ];
    for (tools, code, line, is_mendable) in cases {
        folder = folder.with("run.json", transcript(tools));
        check(&folder).exits(code).prints(line);
        assert_eq!(can_be_mended(&folder), is_mendable, "{tools:?}");
    }
    check(&folder.with("run.json", "{\"calls\": [")).exits(2).complains("run.json");
}

#[test]
fn an_action_gives_its_calls_a_class_and_a_gate() {
    let document = fs::read_to_string(crate::program::repository().join("examples/aoc/shop.aoc.yaml")).unwrap();
    let contract = "upheld: 1\naoc: shop.yaml\ndone: {objective: Work., conditions: [{id: a, file: run.json}]}";
    let folder = Folder::new().with("upheld.yaml", contract).with("shop.yaml", &document);
    folder.run(&["done", "begin"]).exits(0);
    let folder = folder.with("run.json", transcript(&["action.lookup-order"]));
    check(&folder).exits(0);
    let folder = folder.with("run.json", transcript(&["action.refund"]));
    check(&folder).exits(1).prints("whose authorization is unknown");
    check(&folder.with("shop.yaml", document.replace("review_required", "preview")))
        .exits(4)
        .prints("changed: `trace`");
}

#[test]
fn deliverables_are_judged_by_their_content() {
    let mut folder = finished();
    for (output, line) in [("{}", "\"risk\" is a required"), ("{\"risk\": NaN}", "not JSON"), ("Done!", "not JSON")] {
        folder = folder.with("out.json", output);
        check(&folder).exits(1).prints(line);
    }
    let folder = folder.with("out.json", "\u{feff}{\"risk\": 1}\r\n");
    check(&folder).exits(0);
    check(&folder.with("notes.md", "")).exits(1).prints("`notes.md` is empty");
}

#[test]
fn a_task_begins_once_and_only_on_firm_ground() {
    let folder = finished().with("tests/deep/data", "2");
    assert_eq!(fs::read_to_string(at(&folder, ".upheld/.gitignore")).unwrap(), "*\n");
    folder.run(&["done", "begin"]).exits(2).complains("begun already");
    check(&folder).exits(1);
    folder.run(&["done", "begin", "--restart"]).exits(0);
    let folder = folder.with("out.json", r#"{"risk": 2}"#).with("notes.md", "More notes");
    check(&folder).exits(0);
    check(&folder.with(".upheld/task.json", "{")).exits(2).complains("task.json");

    let unready = with_done("preconditions: [{id: a, file: absent}], conditions: [{id: b, file: b}]");
    unready.run(&["done", "begin"]).exits(1).prints("there is no `absent`");
    assert!(!at(&unready, ".upheld").exists());
    let slip = with_done("conditions: [{id: a, unchanged: ['*.yaml', 'scr/**']}]");
    slip.run(&["done", "begin"]).exits(2).complains("`scr/**` matches no file");
}

#[test]
fn without_rules_a_contract_serves_done_and_not_check() {
    let folder = with_done("conditions: [{id: a, command: [touch, ran]}]").with("run.json", transcript(&[]));
    folder.run(&["lint"]).exits(0).prints("`touch ran` exits with 0.");
    folder.run(&["check", "run.json"]).exits(2).complains("no rule");
    assert!(!at(&folder, "ran").exists());
}

#[test]
fn faults_in_the_section_are_underlined() {
    let faults = [
        ("conditions: [{id: a, command: cargo test}]", "no shell reads a command"),
        ("conditions: [{id: a, comand: [x]}]", "did you mean `command`?"),
        ("conditions: [{id: a, command: [x], timeout: soon}]", "is not a duration"),
        ("conditions: [{id: a, command: [x], file: y}]", "cannot stand beside"),
        ("conditions: [{id: a, file: x}, {id: a, file: y}]", "is used twice"),
        ("conditions: [{id: a, file: /x}]", "starts from the contract's folder"),
        ("conditions: [{id: a, rules: all}]", "names no rule"),
        ("conditions: [{id: a, unchanged: '[a'}]", "invalid glob"),
        ("invariants: [{id: a, file: x}]", "has no condition"),
        ("preconditions: [{id: a, unchanged: x}]", "cannot be a precondition"),
        ("output: {file: x, schema: absent.json}", "cannot use the schema"),
        ("effects: {forbid: [financial_transaction]}", "no tool has the class"),
        ("budget: {max_tool_calls: -1}", "a count of 0 or more"),
    ];
    for (done, message) in faults {
        with_done(done).run(&["lint"]).exits(2).complains(message).complains("^");
    }
}
