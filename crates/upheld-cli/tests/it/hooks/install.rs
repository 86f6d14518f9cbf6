use std::fs;

use serde_json::{Value, json};

use super::agent::{Agent, HOSTS, ONCE, project, root};
use crate::program::finish;

const CLAUDE: [&str; 4] = ["hook", "install", "--host", "claude-code"];

#[test]
#[cfg(unix)]
fn the_installed_command_runs_from_any_folder() {
    let name = "it's $HOME; a contract.yaml";
    let contract = "upheld: 1\nrules: ['forbidden_tools(\"x\")']\ndone: {objective: Pass., conditions: [{id: t, command: [make], timeout: 30m}]}";
    let places = [
        (".claude/settings.json", "PreToolUse", "/hooks/Stop/0/hooks/0", 1920),
        (".codex/hooks.json", "PreToolUse", "/hooks/Stop/0/hooks/0", 1920),
        (".cursor/hooks.json", "preToolUse", "/hooks/stop/0", 1920),
        (".gemini/settings.json", "BeforeTool", "/hooks/AfterAgent/0/hooks/0", 1_920_000),
    ];
    for (host, (file, before, stop, timeout)) in HOSTS.into_iter().zip(places) {
        let folder = project("").with(name, contract).with("src/a", "");
        let install = || folder.run(&["hook", "install", "--host", host, "-c", name]);
        install().exits(0).prints(file);
        let text = fs::read_to_string(root(&folder).join(file)).unwrap();
        install().exits(0).prints("already");
        assert_eq!(fs::read_to_string(root(&folder).join(file)).unwrap(), text);
        let settings: Value = serde_json::from_str(&text).unwrap();
        let handler = settings.pointer(stop).unwrap();
        assert_eq!(handler["timeout"], timeout);
        assert_eq!(text.contains("ostToolUseFailure"), ["claude-code", "cursor"].contains(&host));

        let agent = Agent::new(&folder, host);
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", handler["command"].as_str().unwrap()]).current_dir(root(&folder).join("src"));
        shell.env_remove("UPHELD_LEDGER").stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped());
        finish(&mut shell, agent.event(before, agent.call("x", json!({}))).to_string().as_bytes())
            .exits(0)
            .prints("deny");
    }
}

#[test]
fn all_else_keeps_its_place() {
    let old = r#"{"z": 1, "hooks": {"Stop": [{"hooks": [{"command": "upheld hook --host claude-code"}, {"command": "say done"}]}],
        "Notification": []}, "a": 12345678901234567890.5}"#;
    let folder = project(ONCE).with(".claude/settings.json", format!("\u{feff}{old}"));
    folder.run(&CLAUDE).exits(0);
    folder.run(&[&CLAUDE[..], &["--observe"]].concat()).exits(0);
    let text = fs::read_to_string(root(&folder).join(".claude/settings.json")).unwrap();
    let order = ["\"z\"", "say done", "Notification", "PreToolUse", "12345678901234567890.5"]
        .map(|part| text.find(part).unwrap());
    assert!(order.is_sorted(), "{text}");
    assert_eq!([" hook --host ", "--observe"].map(|part| text.matches(part).count()), [7, 7]);
}

#[test]
fn settings_that_cannot_be_understood_are_left_alone() {
    for bad in [
        "{",
        "// note\n{}",
        "[]",
        r#"{"a": 1, "a": 2}"#,
        r#"{"hooks": []}"#,
        r#"{"disableAllHooks": true}"#,
        r#"{"hooks": {"Stop": 1}}"#,
    ] {
        let folder = project(ONCE).with(".claude/settings.json", bad);
        folder.run(&CLAUDE).exits(2).complains("is left as it was");
        assert_eq!(fs::read_to_string(root(&folder).join(".claude/settings.json")).unwrap(), bad);
    }
    let folder = project("rules: [{id: alone, tool: x, require: turn.calls == 1}]");
    folder.run(&CLAUDE).exits(2).complains("`alone`");
    assert!(!root(&folder).join(".claude").exists());
}

#[test]
fn a_hook_that_was_written_by_hand_is_replaced_and_a_lookalike_is_not() {
    let commands = ["upheld hook", "'/a b/upheld' hook -c a.yaml --host codex", "/srv/upheld/notify hook --host a"];
    let old = json!({"hooks": {"PreToolUse": [{"hooks": commands.map(|command| json!({"command": command}))}]}});
    let folder = project(ONCE).with(".claude/settings.json", old.to_string());
    folder.run(&CLAUDE).exits(0);
    let new: Value = serde_json::from_slice(&fs::read(root(&folder).join(".claude/settings.json")).unwrap()).unwrap();
    assert_eq!(new["hooks"]["PreToolUse"][0]["hooks"], json!([{"command": commands[2]}]));
}

#[test]
fn a_hook_that_only_observes_does_not_fail_closed() {
    let folder = project(ONCE);
    for flags in [&[][..], &["--observe"]] {
        folder.run(&[&["hook", "install", "--host", "cursor"], flags].concat()).exits(0);
        let text = fs::read_to_string(root(&folder).join(".cursor/hooks.json")).unwrap();
        assert_eq!(text.contains(r#""failClosed": true"#), flags.is_empty());
    }
}

#[test]
#[cfg(unix)]
fn under_another_name_the_program_is_looked_for_on_the_path() {
    let folder = project(ONCE).with("bin/upheld", "");
    let other = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::hard_link(env!("CARGO_BIN_EXE_upheld"), other.path().join("python")).unwrap();
    let install = |path| {
        let mut command = std::process::Command::new(other.path().join("python"));
        command.args(CLAUDE).current_dir(root(&folder)).env("PATH", path).output().unwrap().status.code()
    };
    assert_eq!(["absent", "bin"].map(install), [Some(2), Some(0)]);
    assert!(fs::read_to_string(root(&folder).join(".claude/settings.json")).unwrap().contains("/bin/upheld hook"));
}
