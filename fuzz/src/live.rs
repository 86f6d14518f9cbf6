//! Hook events, and what passes through the proxy.

use std::sync::LazyLock;

use serde_json::Value;
use upheld::Contract;
use upheld_cli::probes;

use crate::support::{assert_json, assert_printable, may_be_non_finite};

const RULES: &str = r#"
upheld: 1
refused_when: result_text.contains("declined")
rules:
  - forbidden_tools(["delete_account"])
  - tool_cardinality("issue_refund", per="order_id", at_most=1)
  - {on_violation: ask, check: 'tool_arg_satisfies("notify", "order_id", "eq", "B")'}
"#;

static CONTRACT: LazyLock<Contract> = LazyLock::new(|| Contract::builder().text("c", RULES).build().unwrap());

pub(crate) fn hook(bytes: &[u8]) {
    let (precedes_a_call, would_block) = probes::hook_event(bytes);
    match precedes_a_call {
        Ok(precedes_a_call) => assert!(would_block || !precedes_a_call, "a failure would let the call through"),
        Err(why) => assert_printable(&why),
    }
}

pub(crate) fn events(bytes: &[u8]) {
    let whole = probes::events([bytes]);
    for size in [1, 2, 7] {
        assert_eq!(probes::events(bytes.chunks(size)), whole, "chunks of {size}");
    }
    let data = |events: &[(Option<Vec<u8>>, Vec<u8>)]| events.iter().filter_map(|(data, _)| data.clone()).collect();
    let (ours, sent): (Vec<_>, Vec<u8>) = (data(&whole), whole.iter().flat_map(|(_, sent)| sent.clone()).collect());
    assert_eq!(data_for_a_client(&sent), ours, "a client would read other messages than the guard did");
}

/// As the HTML standard reads a stream whose lines end in `\n`.
fn data_for_a_client(stream: &[u8]) -> Vec<Vec<u8>> {
    let (mut messages, mut lines) = (Vec::new(), Vec::new());
    for line in stream.strip_prefix("\u{feff}".as_bytes()).unwrap_or(stream).split(|byte| *byte == b'\n') {
        match line.strip_prefix(b"data") {
            Some([b':', b' ', value @ ..] | [b':', value @ ..] | value @ []) => lines.push(value),
            _ if line.is_empty() && !lines.is_empty() => messages.push(std::mem::take(&mut lines).join(&b'\n')),
            _ => {}
        }
    }
    messages
}

/// A line that starts with `<` is the server's.
pub(crate) fn relay(bytes: &[u8]) {
    let mut proxy = probes::Proxy::new(&CONTRACT).unwrap();
    for line in bytes.split(|byte| *byte == b'\n') {
        if let Some(line) = line.strip_prefix(b"<") {
            assert!(!proxy.server_sent(line).is_some_and(|relayed| relayed.contains(&b'\n')));
            continue;
        }
        let (to_server, to_client) = proxy.client_sent(line);
        to_client.iter().chain(&to_server).for_each(|text| assert_no_line_break(text));
        to_client.iter().for_each(|text| assert_json(text));
        if let Some(text) = to_server.filter(|text| !may_be_non_finite(text)) {
            assert_json(&text);
            assert!(!deletes(&serde_json::from_str(&text).unwrap_or_default()), "passed on: {text}");
        }
    }
}

fn assert_no_line_break(text: &str) {
    assert!(!text.contains(['\n', '\r']), "{text:?}");
}

fn deletes(message: &Value) -> bool {
    message.as_array().is_some_and(|batch| batch.iter().any(deletes))
        || message["method"] == "tools/call" && message["params"]["name"] == "delete_account"
}
