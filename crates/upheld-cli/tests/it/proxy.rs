//! `upheld proxy` in front of mock servers. tests/proxy has the official clients.
#![cfg(unix)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Child;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::program::{Finished, Folder, ONCE_PER_ORDER, finish};

/// Answers each line as the request with the id 1.
const ANSWERS: &str = r#"while read -r line; do echo '{"id":1,"result":{"content":[]}}'; done"#;
const JSON: &str = "host: localhost\r\ncontent-type: application/json\r\n";
const PAUSE: Duration = Duration::from_millis(200);

fn refund(id: u32) -> String {
    let params = json!({"name": "issue_refund", "arguments": {"order_id": "A"}});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string() + "\n"
}

fn through(folder: &Folder, flags: &[&str], server: &str, input: &str) -> Finished {
    let args = [&["proxy", "-r", ONCE_PER_ORDER], flags, &["--", "sh", "-c", server]].concat();
    finish(&mut folder.command(&args), input.as_bytes())
}

#[test]
fn a_call_that_the_server_died_on_stays_reserved_after_a_restart() {
    let (folder, ledger) = (Folder::new(), ["--ledger", "ledger.db"]);
    let died = through(&folder, &ledger, "read -r line; echo starting; exit 7", &refund(1));
    died.exits(7).prints("may have had its effect").complains("no message: starting");
    assert_eq!(died.json()["id"], 1);
    through(&folder, &ledger, ANSWERS, &refund(1)).exits(0).prints(r#""isError":true"#).prints("ledger release");
}

#[test]
fn lines_may_have_a_bom_and_crlf_but_no_bare_return() {
    let saved = format!("\u{feff}{}\r\n\r\n", refund(1).trim());
    assert_eq!(through(&Folder::new(), &[], "cat >&2", &saved).stderr.lines().next(), Some(refund(1).trim()));
    let split = format!("{{\"id\":1,\"method\":\"ping\",\"params\":\r{}\r}}\n", refund(2).trim());
    let finished = through(&Folder::new(), &[], "cat >&2", &split);
    assert_eq!((&finished.json()["error"]["code"], finished.stderr.as_str()), (&json!(-32700), ""));
}

#[test]
fn unmet_obligations_are_reported_at_exit() {
    let rule = r#"tool_followed_by("issue_refund", then="notify")"#;
    let finished = through(&Folder::new(), &["-r", rule], ANSWERS, &refund(1));
    finished.exits(0).complains(&format!("rule `{rule}` failed"));
}

#[test]
fn what_cannot_work_is_refused_at_the_start() {
    let folder = Folder::new();
    for rule in ["tokens_under(5)", r#"tool_requires("issue_refund", prior="@user")"#] {
        let refused = through(&folder, &["-r", rule], "echo started >&2", "");
        assert!(!refused.exits(2).complains("cannot be enforced here").stderr.contains("started"));
    }
    folder.run(&["proxy", "-r", ONCE_PER_ORDER, "--", "./absent"]).exits(2).complains("cannot start `./absent`");
    let url = folder.run(&["proxy", "-r", ONCE_PER_ORDER, "--url", "http://me:secret@localhost/"]);
    assert!(!url.exits(2).stderr.contains("secret"));
}

#[test]
fn a_signal_closes_the_servers_input_then_terminates_it_then_kills_it() {
    let server = "trap 'cat; echo terminated >&2' TERM; kill $PPID; while :; do sleep 0.05; done";
    through(&Folder::new(), &[], server, "").exits(143).complains("terminated");
}

/// The proxy, before a server that gives these responses in turn.
struct Front {
    proxy: Child,
    address: String,
    received: Receiver<String>,
}

impl Front {
    fn new(responses: &[&'static str]) -> Self {
        let (server, (sender, received)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
        let (url, responses) = (format!("http://{}/mcp", server.local_addr().unwrap()), responses.to_vec());
        std::thread::spawn(move || {
            for (response, stream) in responses.into_iter().zip(server.incoming()) {
                let (mut stream, mut request) = (BufReader::new(stream.unwrap()), String::new());
                while !request.ends_with("\r\n\r\n") && stream.read_line(&mut request).unwrap() > 0 {}
                let length = request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                (&mut stream).take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
                sender.send(request).unwrap();
                // A bar stands for a pause.
                for (position, part) in format!("HTTP/1.0 {response}").split('|').enumerate() {
                    std::thread::sleep(PAUSE * u32::from(position > 0));
                    stream.get_mut().write_all(part.as_bytes()).unwrap();
                }
            }
        });
        let args = ["proxy", "-r", ONCE_PER_ORDER, "--listen", "127.0.0.1:0", "--url", &url];
        let mut proxy = Folder::new().command(&args).current_dir("/").spawn().unwrap();
        let line = BufReader::new(proxy.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { proxy, address: line.split('/').nth(2).unwrap().to_owned(), received }
    }

    /// The status and the body.
    fn post(&self, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        let request = format!("POST /mcp HTTP/1.0\r\n{headers}content-length: {}\r\n\r\n{body}", body.len());
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        (response.split(' ').nth(1).unwrap().parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        self.proxy.kill().and_then(|()| self.proxy.wait()).unwrap();
    }
}

#[test]
fn requests_that_could_mislead_never_reach_an_http_server() {
    let front = Front::new(&["200 OK\r\n\r\n"]);
    for (headers, status) in [
        (JSON.replace("localhost", "shop.example"), 403),
        (format!("{JSON}origin: https://shop.example\r\n"), 403),
        (format!("{JSON}origin: null\r\n"), 403),
        (format!("{JSON}content-encoding: gzip\r\n"), 415),
        (JSON.replace("application/json", "text/plain"), 415),
        (format!("{JSON}mcp-method: ping\r\n"), 400),
        (format!("{JSON}mcp-name: lookup_order\r\n"), 400),
    ] {
        assert_eq!(front.post(&headers, &refund(1)).0, status, "{headers}");
    }
    assert_eq!(front.post(&format!("{JSON}mcp-name: lookup_order\r\n"), &format!("\u{feff}{}", refund(1))).0, 400);
    assert!(front.received.try_recv().is_err());
}

#[test]
fn only_a_call_that_an_http_server_did_not_take_is_freed() {
    let cut_short = "200 OK\r\ncontent-type: text/event-stream\r\n\r\n: working\n\n";
    let front = Front::new(&[
        "401 Unauthorized\r\n\r\n",
        "307 Moved\r\nlocation: /new\r\n\r\n",
        "429 Slow Down\r\n\r\n",
        cut_short,
    ]);
    assert_eq!(front.post(&format!("{JSON}authorization: Bearer old\r\n"), &refund(1)).0, 401);
    assert!(front.received.recv().unwrap().contains("authorization: Bearer old"));
    assert_eq!(front.post(JSON, &refund(1)).0, 502);
    assert_eq!(front.post(JSON, &refund(1)).0, 429);
    assert!(front.post(JSON, &refund(1)).1.contains("ended its stream"));
    assert!(front.post(JSON, &refund(1)).1.contains("has not returned"));
}

#[test]
fn a_batch_over_http_gets_one_array() {
    let front = Front::new(&["200 OK\r\ncontent-type: application/json\r\n\r\n[{\"id\":1,\"result\":{}}]"]);
    let answers: Value = serde_json::from_str(&front.post(JSON, &format!("[{},{}]", refund(1), refund(2))).1).unwrap();
    assert_eq!((&answers[0]["id"], &answers[1]["result"]["isError"]), (&json!(1), &json!(true)));
    assert!(front.received.recv().unwrap().ends_with(&format!("[{}]", refund(1).trim())));
}

#[test]
fn in_a_session_an_answer_is_recorded_after_the_client_has_hung_up() {
    for late in [
        "|200 OK\r\ncontent-type: application/json\r\n\r\n{\"id\":1,\"result\":{}}",
        "200 OK\r\ncontent-type: text/event-stream\r\n\r\n|data: {\"id\":1,\"result\":{}}\n\n",
    ] {
        let (front, headers, call) = (Front::new(&[late]), format!("{JSON}mcp-session-id: s\r\n"), refund(1));
        let mut client = TcpStream::connect(&front.address).unwrap();
        write!(client, "POST /mcp HTTP/1.1\r\n{headers}content-length: {}\r\n\r\n{call}", call.len()).unwrap();
        front.received.recv().unwrap();
        drop(client);
        let has_ended = |_| {
            std::thread::sleep(PAUSE);
            !front.post(&headers, &refund(2)).1.contains("has not returned")
        };
        assert!((0..50).any(has_ended), "{late}");
    }
}
