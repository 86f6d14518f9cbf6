//! `upheld watch`, over plain HTTP. tests/watch has the official exporters, and gRPC.
#![cfg(unix)]

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, Command};

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::program::{Finished, Folder, NO_DELETION, ONCE_PER_ORDER, finish, piped, repository};

const JSON: &str = "content-type: application/json\r\n";
const PROTOBUF: &str = "content-type: application/x-protobuf\r\n";
const WATCH: [&str; 7] = ["watch", "-r", NO_DELETION, "-r", ONCE_PER_ORDER, "--listen", "127.0.0.1:0"];

struct Watch {
    child: Child,
    stderr: BufReader<ChildStderr>,
    address: String,
}

impl Watch {
    fn start(folder: &Folder, flags: &[&str]) -> Self {
        let mut command = folder.command(&[&WATCH, flags].concat());
        let mut child = command.env_remove("UPHELD_WATCH_TOKEN").spawn().unwrap();
        let (mut stderr, mut line) = (BufReader::new(child.stderr.take().unwrap()), String::new());
        stderr.read_line(&mut line).unwrap();
        Self { child, stderr, address: line.trim().strip_prefix("upheld: listening on http://").unwrap().to_owned() }
    }

    /// The status, and the whole response.
    fn ask(&self, request: &str, headers: &str, body: &[u8]) -> (u16, String) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let length = format!("content-length: {}\r\n", body.len());
        let length = if headers.contains("content-length") { "" } else { &length };
        let head = format!("{request} HTTP/1.1\r\n{headers}host: localhost\r\nconnection: close\r\n{length}\r\n");
        stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        let mut response = Vec::new();
        stream.read_to_end(&mut response).unwrap();
        let response = String::from_utf8_lossy(&response).into_owned();
        (response.split(' ').nth(1).unwrap().parse().unwrap(), response)
    }

    fn post(&self, body: &str) -> (u16, String) {
        self.ask("POST /v1/traces", JSON, body.as_bytes())
    }

    fn signal(&self, name: &str) {
        assert!(
            Command::new("sh").args(["-c", &format!("kill -{name} {}", self.child.id())]).status().unwrap().success()
        );
    }

    fn finished(mut self) -> Finished {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.child.stdout.take().map(|mut pipe| pipe.read_to_string(&mut stdout).unwrap());
        self.stderr.read_to_string(&mut stderr).unwrap();
        Finished { code: self.child.wait().unwrap().code().unwrap(), stdout, stderr }
    }

    fn drained(self) -> Vec<Value> {
        self.signal("TERM");
        lines(&self.finished().exits(0).stdout)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A whole run of one refund.
fn refund(trace: usize, order: &str) -> Value {
    let arguments = json!({"order_id": order}).to_string();
    let attributes =
        [("operation.name", "execute_tool"), ("tool.name", "issue_refund"), ("tool.call.arguments", &arguments)]
            .map(|(key, value)| json!({"key": format!("gen_ai.{key}"), "value": {"stringValue": value}}));
    json!({"traceId": format!("{trace:032x}"), "spanId": "00000000000000a1", "attributes": attributes})
}

fn request(spans: impl IntoIterator<Item = Value>) -> String {
    json!({"resourceSpans": [{"scopeSpans": [{"spans": spans.into_iter().collect::<Vec<_>>()}]}]}).to_string()
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn says((status, response): (u16, String), expected: u16, words: &str) {
    assert!(status == expected && response.contains(words), "{response}");
}

#[test]
fn recordings_that_come_backwards_and_twice_get_the_results_of_check() {
    let folders = ["bench/recordings", "examples/refund-desk/traces"].map(|folder| repository().join(folder));
    let files = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let recordings: Vec<_> = files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect();
    let essence = |mut run: Value| {
        run.as_object_mut().unwrap().retain(|key, _| key != "source" && key != "index");
        run.to_string()
    };
    let compare = |recording: &String| {
        let watch = Watch::start(&Folder::new(), &[]);
        let document: Value = serde_json::from_str(recording).unwrap();
        let list = |value: &Value, key| value[key].as_array().cloned().unwrap_or_default();
        let scopes = list(&document, "resourceSpans").into_iter().flat_map(|resource| list(&resource, "scopeSpans"));
        let spans: Vec<_> = scopes.flat_map(|scope| list(&scope, "spans")).collect();
        spans.into_iter().rev().for_each(|span| says(watch.post(&request([span])), 200, "{}"));
        says(watch.post(recording), 200, "{}");
        let checked = piped(&["check", "-r", NO_DELETION, "-r", ONCE_PER_ORDER, "--format", "jsonl", "-"], recording);
        let [watched, checked] = [watch.drained(), lines(&checked.stdout)].map(|runs| {
            let mut runs: Vec<_> = runs.into_iter().map(essence).collect();
            runs.sort();
            runs
        });
        assert!(!checked.is_empty());
        assert_eq!(watched, checked);
    };
    std::thread::scope(|scope| recordings.iter().for_each(|recording| _ = scope.spawn(move || compare(recording))));
}

#[test]
fn each_kind_of_request_gets_the_answer_that_otlp_gives_it() {
    let watch = Watch::start(&Folder::new(), &["--quiet", "100ms", "--memory", "8M"]);
    let (traces, gzip) = ("POST /v1/traces", format!("{JSON}content-encoding: gzip\r\n"));
    says(watch.ask(traces, &gzip, &gzipped(request([refund(1, "A")]).as_bytes())), 200, "application/json");
    ["", "{ }", r#"{"resourceSpans": []}"#].iter().for_each(|empty| says(watch.post(empty), 200, "\r\n\r\n{}"));
    says(watch.ask("POST /v1/logs", PROTOBUF, b""), 200, "application/x-protobuf");
    says(watch.ask("POST /v1/metrics", PROTOBUF, b"\x0a\x00"), 200, "content-length: 0");
    says(watch.post(&request([refund(0, "A")])), 200, r#""rejectedSpans":"1""#);

    says(watch.ask(traces, PROTOBUF, b"\x48\x01\x0a\x00\x4a\x01x"), 200, "content-length: 0");

    says(watch.post("{"), 400, r#""code":3"#);
    says(watch.post(r#"{"trace_id": "t", "steps": [{"type": "tool_call", "name": "x"}]}"#), 400, "transcript");
    says(watch.ask(traces, PROTOBUF, b"\x0a\x05\x12"), 400, "\r\n\r\n\x08\x03\x12");
    says(watch.ask(traces, &gzip, b"{}"), 400, "invalid gzip");
    says(watch.ask(traces, &gzip, &gzipped(&vec![b' '; 2 << 20])), 413, "limit of 1024 KiB");
    says(watch.ask(traces, &format!("{JSON}content-length: 9000000000\r\n"), b""), 413, "limit of 1024 KiB");
    says(watch.ask(traces, "content-type: text/plain\r\n", b"{}"), 415, "Content-Type");
    says(watch.ask(traces, &format!("{JSON}content-encoding: br\r\n"), b"{}"), 415, "gzip");
    says(watch.ask("POST /opentelemetry.proto.collector.trace.v1.TraceService/Export", JSON, b"{}"), 415, "gRPC");
    says(watch.ask("GET /v1/traces", "", b""), 405, "allow: POST");
    says(watch.ask("POST /", JSON, b"{}"), 404, "/v1/traces");
    says(watch.ask(traces, &format!("{JSON}origin: http://localhost\r\n"), b"{}"), 403, "web page");
    says(watch.ask("GET /metrics", "host: page.example\r\n", b""), 403, "localhost");
    says(watch.ask("GET /metrics", "", b""), 200, "upheld_requests_total{outcome=\"too_large\"} 2\n");
    says(watch.ask("GET /metrics", "", b""), 200, "upheld_requests_total{outcome=\"overloaded\"} 0\n");
    assert_eq!(watch.drained().len(), 1);
}

#[test]
fn a_small_request_of_too_many_spans_or_faults_is_refused_whole() {
    let watch = Watch::start(&Folder::new(), &["--quiet", "100ms", "--memory", "8M"]);
    let with_empty_spans = |count| request([refund(1, "A")].into_iter().chain(vec![json!({}); count]));
    let named: String = (1..3_000).map(|trace| format!(r#""traceId":"{trace}","#)).collect();
    for body in [with_empty_spans(2_048), "{]\n".repeat(3_000), format!("{{{named}")] {
        says(watch.post(&body), 413, "limit of 2048 spans");
    }
    let field = |tag: u8, content: &[u8]| {
        let mut field = vec![tag];
        prost::encode_length_delimiter(content.len(), &mut field).unwrap();
        [&field, content].concat()
    };
    let of_empty_spans = |count| field(0x0a, &field(0x12, &b"\x12\x00".repeat(count)));
    let of_span = |span: &[u8]| field(0x0a, &field(0x12, &field(0x12, span)));
    let in_event = field(0x5a, &b"\x1a\x00".repeat(20_000));
    for body in [of_empty_spans(2_049), field(0x0a, &b"\x12\x00".repeat(2_049)), of_span(&in_event)] {
        says(watch.ask("POST /v1/traces", PROTOBUF, &body), 413, "limit of 2048 spans");
    }
    let long_name = field(0x2a, &b"Just a long text. ".repeat(40_000));
    says(watch.ask("POST /v1/traces", PROTOBUF, &of_span(&[field(0x0a, &[0; 16]), long_name].concat())), 200, "");
    says(watch.ask("POST /v1/traces", PROTOBUF, &of_empty_spans(2_048)), 200, "");
    says(watch.ask("GET /metrics", "", b""), 200, "upheld_spans_total 0\n");
    says(watch.post(&with_empty_spans(2_047)), 200, "");
    assert_eq!(watch.drained().len(), 1);
}

#[test]
fn a_request_that_cannot_be_read_cuts_short_the_runs_that_it_names() {
    let watch = Watch::start(&Folder::new(), &["--quiet", "500ms"]);
    let whole = request([refund(1, "A")]);
    says(watch.post(whole.strip_suffix("}]}").unwrap()), 400, "");
    says(watch.post(&whole), 200, "");
    assert!(watch.drained()[0]["cut_short"].as_str().unwrap().contains("could not be read"));
}

#[test]
fn a_token_guards_every_path_and_must_not_be_empty() {
    let folder = Folder::new().with("token", "\u{feff}secret\r\n").with("empty", "\n");
    let watch = Watch::start(&folder, &["--token-file", "token"]);
    for path in ["POST /v1/traces", "GET /metrics"] {
        for wrong in ["", "authorization: Bearer secre\r\n", "authorization: Basic secret\r\n"] {
            says(watch.ask(path, &format!("{JSON}{wrong}"), b"{}"), 401, "www-authenticate: Bearer");
        }
        says(watch.ask(path, &format!("{JSON}authorization: bearer secret\r\n"), b"{}"), 200, "");
    }
    folder.run(&[&WATCH[..], &["--token-file", "empty"]].concat()).exits(2).complains("empty: a token must be");
    finish(folder.command(&WATCH).env("UPHELD_WATCH_TOKEN", ""), b"").exits(2).complains("UPHELD_WATCH_TOKEN");
}

#[test]
fn bad_settings_and_rules_across_runs_are_refused_by_name() {
    let run = |flags: &[&str]| Folder::new().run(&[&WATCH, flags].concat());
    run(&["-r", r#"tool_cardinality("pay", at_most=1, scope="all")"#]).exits(2).complains("tool_cardinality(\"pay\"");
    run(&["--quiet", "soon"]).exits(2).complains("500ms");
    run(&["--memory", "1M"]).exits(2).complains("the least is 8M");
    let taken = Watch::start(&Folder::new(), &[]);
    run(&["--listen", &taken.address]).exits(2).complains(&format!("cannot listen on {}", taken.address));
}

#[test]
fn while_nothing_reads_the_results_it_refuses_retryably_and_loses_nothing() {
    let watch = Watch::start(&Folder::new(), &["--quiet", "1ms", "--memory", "8M"]);
    says(watch.post(&request((1..=1_000).map(|trace| refund(trace, "A")))), 200, "");
    let order = "A".repeat(200_000);
    let answers = (1_000..3_000).map(|accepted| (accepted, watch.post(&request([refund(accepted + 1, &order)]))));
    let (accepted, refusal) = { answers }.find(|(_, (status, _))| *status != 200).unwrap();
    says(refusal, 503, "retry-after: 1\r\n");
    says(watch.ask("GET /metrics", "", b""), 200, "outcome=\"overloaded\"} 1\n");
    let runs = watch.drained();
    assert_eq!(runs.len(), accepted);
    assert!(runs.iter().all(|run| run["status"] == "pass"));
}

#[test]
fn a_failed_write_of_results_stops_it() {
    let mut watch = Watch::start(&Folder::new(), &["--quiet", "1ms"]);
    drop(watch.child.stdout.take());
    says(watch.post(&request([refund(1, "A")])), 200, "");
    watch.finished().exits(2).complains("cannot write the results");
}

#[test]
fn a_drain_refuses_more_and_a_second_signal_cuts_the_open_runs_short() {
    let (folder, file) = (Folder::new(), tempfile::NamedTempFile::new().unwrap());
    fs::write(&file, "{}\n").unwrap();
    let mut watch = Watch::start(&folder, &["--quiet", "1h", "--output", file.path().to_str().unwrap()]);
    says(watch.post(&request([refund(1, "A")])), 200, "");
    watch.signal("INT");
    watch.stderr.read_line(&mut String::new()).unwrap();
    says(watch.post(&request([refund(2, "A")])), 503, "stopping");
    assert!(watch.drained().is_empty());
    let written = lines(&fs::read_to_string(file).unwrap());
    assert_eq!((written.len(), &written[1]["status"]), (2, &json!("not_evaluated")));
}
