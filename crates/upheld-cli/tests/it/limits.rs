//! Input past a limit is refused by name, even if it never ends. `scripts/bench limits` times every such refusal.
#![cfg(target_os = "linux")]

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use crate::program::{Finished, Folder, NO_DELETION, finish};
use crate::traces::{LOOKUP, run};

/// Runs a script under a cap of 1 GB, as if on 64 cores. In it, `$0` is the program and `$1` a rule.
fn capped(folder: &Folder, script: &str) -> Finished {
    let usual = folder.command(&[]);
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit -v 976562; {script}")]).arg(usual.get_program()).arg(NO_DELETION);
    shell.current_dir(usual.get_current_dir().unwrap()).env("RAYON_NUM_THREADS", "64");
    finish(shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()), b"")
}

#[test]
fn many_cores_fit_under_a_memory_cap() {
    let folder = (1..200).fold(Folder::new(), |folder, n| folder.with(&format!("{n}.json"), run(n, &[LOOKUP])));
    capped(&folder, r#""$0" check -r "$1" ."#).exits(0).prints("199 runs");
}

#[test]
fn documents_just_past_the_limit_are_refused_on_every_thread_and_lose_no_other() {
    let folder = Folder::new().with("run.json", run(1, &[LOOKUP]));
    let script = r#"printf '["' >a.json; truncate -s 256M a.json; echo '"]' | cat - run.json >>a.json
        "$0" check -r "$1" a.json a.json a.json"#;
    let finished = capped(&folder, script);
    finished.exits(2).prints("1 passed");
    assert_eq!(finished.stderr.matches("a.json:1: this document is larger than 256 MiB, the limit\n").count(), 3);
}

#[test]
fn a_world_with_an_endless_line_is_refused() {
    let script = r#"ln -s /dev/zero a.jsonl; "$0" check -r 'unique("a", by="id")' --world a.jsonl"#;
    capped(&Folder::new(), script).exits(2).complains("a.jsonl:1: it is larger than 256 MiB, the limit");
}

#[test]
fn an_endless_hook_event_that_is_no_text_blocks_the_call() {
    let script = r#"(printf '"hook_event_name":"PreToolUse"'; yes "$(printf '\377%.0s' $(seq 999))") | "$0" hook"#;
    capped(&Folder::new(), script).exits(2).complains("larger than 256 MiB, the limit");
}

#[test]
fn an_endless_line_stops_the_mcp_server() {
    capped(&Folder::new(), r#""$0" mcp </dev/zero"#).exits(2).complains("limit of 64 MiB");
}

#[test]
fn the_mcp_server_takes_a_line_within_the_limit() {
    let ping = format!("{{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"{}}}\n", " ".repeat(17 << 20));
    finish(&mut Folder::new().command(&["mcp"]), ping.as_bytes()).prints(r#""result":{}"#);
}

#[test]
fn the_proxy_refuses_a_line_before_it_ends_and_serves_the_next() {
    let folder = Folder::new();
    let mut proxy = folder.command(&["proxy", "-r", NO_DELETION, "--", "cat"]).spawn().unwrap();
    let (mut input, mut output) = (proxy.stdin.take().unwrap(), BufReader::new(proxy.stdout.take().unwrap()).lines());
    input.write_all(&vec![b'a'; (64 << 20) + 1]).unwrap();
    assert!(output.next().unwrap().unwrap().contains("limit of 64 MiB"));
    input.write_all(b"aaa\n{\"method\":\"ping\"}\n").unwrap();
    assert_eq!(output.next().unwrap().unwrap(), r#"{"method":"ping"}"#);
    drop(input);
    proxy.wait().unwrap();
}

#[test]
fn the_proxy_stops_a_server_that_writes_an_endless_line() {
    let folder = Folder::new();
    let mut proxy = folder.command(&["proxy", "-r", NO_DELETION, "--", "cat", "/dev/zero"]).spawn().unwrap();
    let _input = proxy.stdin.take();
    assert!(String::from_utf8_lossy(&proxy.wait_with_output().unwrap().stderr).contains("limit of 64 MiB"));
}

#[test]
fn a_report_past_the_limit_is_not_verified() {
    capped(&Folder::new(), r#""$0" done verify /dev/zero"#).exits(1).prints("larger than 32 MiB, the limit");
}

#[test]
fn groups_inside_groups_past_the_limit_are_no_cycle() {
    let groups: String = (0..129).map(|n| format!("  g{n}: '@g{}'\n", n + 1)).collect();
    let contract = format!("upheld: 1\nrules: ['{NO_DELETION}']\ngroups:\n{groups}  g129: a");
    Folder::new().with("upheld.yaml", contract).run(&["lint"]).exits(2).complains("128 levels, the limit");
}

#[test]
fn a_run_of_too_many_calls_is_refused_and_the_next_is_judged() {
    let calls = format!("[{}{{\"tool\":1}}]\n", r#"{"tool":1},"#.repeat(1_000_000));
    let folder = Folder::new().with("t.json", calls + &run(1, &[LOOKUP]));
    let finished = capped(&folder, r#""$0" check -r "$1" t.json"#);
    finished.exits(2).complains("t.json:1:1: the run has more than 1000000 calls, the limit").prints("1 passed");
}
