//! `upheld completions`.

use std::process::Command;

use crate::program::{Folder, upheld};

/// What bash offers for the last word of a line.
fn offered(line: &str) -> String {
    const ASK: &str = r#"COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _upheld upheld "${@: -1}" "${@: -2:1}""#;
    let script = format!("{}\n{ASK}\necho \"${{COMPREPLY[*]}}\"", upheld(&["completions", "bash"]).exits(0).stdout);
    let folder = Folder::new().with("ask.bash", script).with("world.json", "{}");
    let mut bash = Command::new("bash");
    bash.arg("ask.bash").args(line.split(' ')).current_dir(folder.command(&[]).get_current_dir().unwrap());
    String::from_utf8(bash.output().unwrap().stdout).unwrap().trim().to_owned()
}

#[test]
fn bash_completes_commands_flags_values_and_paths() {
    assert_eq!(offered("upheld dr"), "draft");
    assert_eq!(offered("upheld aoc val"), "validate");
    assert_eq!(offered("upheld check --base"), "--baseline");
    assert_eq!(offered("upheld check --format j"), "json jsonl junit");
    assert_eq!(offered("upheld check --world wo"), "world.json");
}

#[test]
fn zsh_is_told_of_every_value_that_is_a_path() {
    let script = upheld(&["completions", "zsh"]).exits(0).stdout.clone();
    for name in ["CONTRACT", "SOURCE", "LEDGER", "DIR", "REPORT"] {
        let actions: Vec<_> = script.split(&format!("]:{name}:")).skip(1).collect();
        assert!(!actions.is_empty() && actions.iter().all(|action| action.starts_with("_files")), "{name}");
    }
}

#[test]
fn each_shell_has_a_script_and_another_is_refused() {
    for shell in ["elvish", "fish", "powershell"] {
        upheld(&["completions", shell]).exits(0).prints("baseline");
    }
    upheld(&["completions", "tcsh"]).exits(2).complains("bash, elvish, fish, powershell, zsh");
}
