//! `upheld mcp`, over its standard input and output.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use crate::program::{Folder, NO_DELETION, ONCE_PER_ORDER, repository};

struct Client(Child, BufReader<ChildStdout>);

impl Client {
    fn new(folder: &Folder, root: &str) -> Self {
        let mut child = folder.command(&["mcp", "--root", root]).spawn().unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut client = Self(child, answers);
        let info = json!({"name": "test", "version": "1"});
        client.ask("initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": info}));
        client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn at_the_desk() -> Self {
        Self::new(&Folder::new(), repository().join("examples/refund-desk").to_str().unwrap())
    }

    fn send(&mut self, message: &Value) {
        writeln!(self.0.stdin.as_ref().unwrap(), "{message}").unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut line = String::new();
        self.1.read_line(&mut line).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap();
        assert_eq!(serde_json::from_str::<Value>(text).unwrap(), result["structuredContent"]);
        assert_eq!(result["isError"], result["structuredContent"]["verdict"] == "error");
        result["structuredContent"].clone()
    }

    #[track_caller]
    fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.ask("tools/call", json!({"name": tool, "arguments": arguments}));
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        assert!(self.0.wait().unwrap().success());
    }
}

fn path_of(folder: &Folder) -> PathBuf {
    folder.command(&[]).get_current_dir().unwrap().to_owned()
}

const RUN: &str = r#"[{"tool": "lookup_order", "args": {"id": 0.10000000000000000001}, "result": "ok"}]"#;

#[test]
fn every_run_is_judged_and_a_bad_statement_stops_no_other() {
    let statements = ["no_tool_cycles(1 + 1)", ONCE_PER_ORDER, "no_tool_cycles(5)", NO_DELETION];
    let answer = Client::at_the_desk().call("run_contract", json!({"statements": statements, "trace_path": "traces"}));
    let rows = &answer["rows"];
    assert_eq!((&answer["verdict"], &answer["summary"]["runs"]), (&json!("failed"), &json!(4)));
    assert_eq!([0, 1, 2, 3].map(|row| &rows[row]["status"]), ["hard_fail", "hard_fail", "hard_fail", "pass"]);
    assert_eq!([0, 2].map(|row| &rows[row]["position"]["column"]), [18, 16]);
    assert_eq!(rows[0]["python"], Value::Null);
    assert_eq!(rows[1]["explanation"], "issue_refund called 2× for order_id=A-7731 (max 1)");
    assert_eq!(rows[1]["runs"][0]["source"], "traces/double-refund.json");
    assert_eq!(rows[1]["python"], format!(".{ONCE_PER_ORDER}"));
    assert_eq!(rows[1]["typescript"], r#".toolCardinality("issue_refund", { per: "order_id", atMost: 1 })"#);
}

#[test]
fn an_effect_line_names_the_world_only_if_one_was_read() {
    let mut client = Client::at_the_desk();
    let statements = [r#"count("refunds", equals=1, order_id="A-7731")"#];
    let answer = client.call("run_contract", json!({"statements": statements, "world_path": "world.yaml"}));
    assert_eq!(answer["rows"][0]["status"], "hard_fail");
    assert_eq!(answer["rows"][0]["python"], format!(".world(w).{}", statements[0]));
    let request = json!({"statements": statements, "trace_path": "traces/clean.json", "contract_path": "upheld.yaml"});
    let rows = &client.call("run_contract", request)["rows"];
    assert_eq!(rows[0]["id"], "one-refund-per-order");
    assert_eq!(rows[4]["python"], format!(".{}", statements[0]));
}

#[test]
fn nothing_passes_without_all_its_input() {
    let folder =
        Folder::new().with("runs/a.json", RUN).with("runs/b.json", "{").with("none.json", r#"{"resourceSpans": []}"#);
    let mut client = Client::new(&folder, ".");
    for path in ["runs", "none.json"] {
        let answer = client.call("run_contract", json!({"statements": [NO_DELETION], "trace_path": path}));
        assert_ne!(answer["verdict"], "passed");
        assert_eq!(answer["rows"][0]["status"], "not_evaluated");
    }
    assert!(client.refusal("run_contract", json!({"statements": [NO_DELETION]})).contains("trace_path"));
    assert!(client.refusal("run_contract", json!({"statements": [], "trace_path": "runs"})).contains("no rule"));
    assert!(client.refusal("run_contract", json!({"trace": "runs"})).contains("unknown field `trace`"));
}

#[test]
fn a_trace_is_shown_in_bounded_pages() {
    let calls = json!(vec![json!({"tool": "read", "args": {"n": 1}, "result": "x".repeat(9000)}); 60]);
    let folder = Folder::new().with("a.json", calls.to_string()).with("b.json", RUN);
    let mut client = Client::new(&folder, ".");
    let page = client.call("show_trace", json!({"trace_path": ".", "limit": 1000}));
    assert_eq!(["total_calls", "next_offset", "next_run"].map(|key| &page[key]), [60, 50, 1]);
    assert_eq!(page["calls"][0]["args"], json!({"n": 1}));
    assert_eq!(page["calls"][0]["result_text"].as_str().unwrap().chars().count(), 2001);
    let page = client.call("show_trace", json!({"trace_path": ".", "offset": 50}));
    assert_eq!((&page["calls"][9]["call"], &page["next_offset"]), (&json!(59), &Value::Null));
    let page = client.call("show_trace", json!({"trace_path": ".", "run": 1}));
    assert_eq!(page["calls"][0]["args_text"], r#"{"id":0.10000000000000000001}"#);
    assert!(client.refusal("show_trace", json!({"trace_path": ".", "run": 2})).contains("2 runs"));
}

#[cfg(unix)]
#[test]
fn it_reads_only_inside_its_root() {
    let folder =
        Folder::new().with("outside/run.json", RUN).with("root/runs/deep/run.json", RUN).with("root/ok.json", RUN);
    let (outside, root) = (path_of(&folder).join("outside"), path_of(&folder).join("root"));
    for (target, link) in [("run.json", "link.json"), ("", "door"), ("run.json", "runs/deep/link.json")] {
        std::os::unix::fs::symlink(outside.join(target), root.join(link)).unwrap();
    }
    assert!(std::process::Command::new("mkfifo").arg(root.join("pipe")).status().unwrap().success());
    let absolute = outside.join("run.json");
    let paths = [
        "../outside/run.json",
        absolute.to_str().unwrap(),
        "link.json",
        "door/run.json",
        "door/",
        "runs",
        "pipe",
        "-",
        "postgres:///?host=/none",
    ];
    let mut client = Client::new(&folder, "root");
    let mut refusals = || {
        let mut all = Vec::new();
        for path in paths {
            for key in ["trace_path", "world_path", "contract_path"] {
                let mut request = json!({"statements": [NO_DELETION], "trace_path": "ok.json"});
                request[key] = path.into();
                all.push(client.refusal("run_contract", request));
            }
            all.push(client.refusal("show_trace", json!({"trace_path": path})));
            all.push(client.refusal("validate_aoc", json!({"path": path})));
            for section in ["tools: P", "aoc: P", "aoc: {file: P}", "done: {output: {schema: P}}"] {
                let contract = format!("upheld: 1\n{}", section.replace('P', &json!(path).to_string()));
                std::fs::write(root.join("c.yaml"), contract).unwrap();
                all.push(client.refusal("run_contract", json!({"contract_path": "c.yaml", "trace_path": "ok.json"})));
            }
        }
        all
    };
    let before = refusals();
    before.iter().for_each(|refusal| assert!(refusal.contains("is refused"), "{refusal}"));
    std::fs::remove_dir_all(&outside).unwrap();
    assert_eq!(before, refusals());
}

#[test]
fn a_database_gains_no_side_file() {
    let folder = Folder::new();
    let database = rusqlite::Connection::open(path_of(&folder).join("shop.db")).unwrap();
    database
        .execute_batch("PRAGMA journal_mode=WAL; CREATE TABLE refunds(id); INSERT INTO refunds VALUES (1)")
        .unwrap();
    let request = json!({"statements": [r#"count("refunds", equals=1)"#], "world_path": "shop.db"});
    let mut client = Client::new(&folder, ".");
    assert!(client.refusal("run_contract", request.clone()).contains("in use"));
    drop(database);
    assert_eq!(client.call("run_contract", request)["verdict"], "passed");
    assert_eq!(std::fs::read_dir(path_of(&folder)).unwrap().count(), 1);
}
