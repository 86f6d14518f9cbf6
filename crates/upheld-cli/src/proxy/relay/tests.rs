#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test's helpers fail it by panicking")]

use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::*;

const ONCE: &str = r#"
refused_when: result_text.contains("declined")
rules: ['tool_cardinality("refund", per="order", outcome="not_refused", at_most=1)']"#;
const ASK: &str = r#"rules: [{on_violation: ask, check: 'tool_arg_satisfies("refund", "order", "lt", 1)'}]"#;
const PAID: &str = r#"
records: {orders: {from: lookup, key: order}, refunds: {from: refund, take: args}}
rules: ['sum("refunds", "cents", at_most=related("orders", "cents", on="order"))']"#;
const HELLO: &str = r#"{"id":0,"method":"initialize","params":{"capabilities":{"elicitation":{}}}}"#;

struct Desk(Relay, Receiver<String>);

impl Desk {
    fn new(sections: &str) -> Self {
        Self::of(&Contract::builder().text("test", &format!("upheld: 1\n{sections}")).build().unwrap(), Mode::Enforce)
    }

    fn shop(mode: Mode) -> Self {
        Self::of(&Contract::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/aoc/upheld.yaml")).unwrap(), mode)
    }

    fn of(contract: &Contract, mode: Mode) -> Self {
        let (sender, warnings) = channel();
        let warn = move |text: &str| sender.send(text.to_owned()).unwrap();
        Self(Relay::new(contract, Options { mode, ..Options::new("run") }, None, warn).unwrap(), warnings)
    }

    fn client(&mut self, message: impl ToString) -> Routed {
        self.0.client_sent(&Channel::default(), message.to_string().as_bytes())
    }

    fn server(&mut self, message: impl ToString) -> Value {
        serde_json::from_slice(&self.0.server_sent(&Channel::default(), message.to_string().as_bytes()).unwrap())
            .unwrap()
    }

    #[track_caller]
    fn passes(&mut self, message: impl ToString) -> Value {
        let routed = self.client(message);
        assert_eq!(routed.to_client, None);
        serde_json::from_str(&routed.to_server.unwrap()).unwrap()
    }

    #[track_caller]
    fn stops(&mut self, message: impl ToString) -> Value {
        let routed = self.client(message);
        assert_eq!(routed.to_server, None);
        routed.to_client.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap())
    }

    #[track_caller]
    fn denies(&mut self, message: impl ToString) -> String {
        let result = self.stops(message)["result"].take();
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }
}

fn call(id: u32, tool: &str, args: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": args}})
}

fn refund(id: u32) -> Value {
    call(id, "refund", json!({"order": 1}))
}

fn stateless(mut call: Value, state: &Value, inputs: Value) -> Value {
    let params = &mut call["params"];
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    (params["requestState"], params["inputResponses"]) = (state.clone(), inputs);
    call
}

fn first_round(call: Value) -> Value {
    stateless(call, &Value::Null, Value::Null)
}

fn yes() -> Value {
    json!({"action": "accept", "content": {"approve": true}})
}

fn declined() -> Value {
    json!({"content": [{"type": "text", "text": "declined"}], "isError": true})
}

#[test]
fn messages_pass_as_they_were_written() {
    let mut desk = Desk::new(ONCE);
    let sent =
        r#"{ "x":1e400, "id":"a", "method":"tools/call", "params":{"name":"refund","arguments":{"order":1.10}}}"#;
    assert_eq!(desk.client(sent).to_server.unwrap(), sent);
    let result = br#"{"id":"a", "result":{"content":[],"n":12345678901234567890123.0}}"#;
    assert_eq!(*desk.0.server_sent(&Channel::default(), result).unwrap(), *result);
}

#[test]
fn a_denial_is_a_tool_result_in_both_eras() {
    let mut desk = Desk::new(ONCE);
    desk.passes(refund(1));
    desk.server(json!({"id": 1, "error": {"code": -32603, "message": "timed out"}}));
    assert!(desk.denies(refund(2)).contains("tool_cardinality"));
    assert_eq!(desk.stops(refund(2))["result"].get("resultType"), None);
    assert_eq!(desk.stops(first_round(refund(3)))["result"]["resultType"], "complete");
}

#[test]
fn no_other_spelling_of_a_call_gets_past() {
    let mut desk = Desk::new(ONCE);
    desk.passes(refund(1));
    let params = r#""params":{"name":"refund","arguments":{"order":1}}"#;
    let with_params = |params: &str| format!(r#"{{"id":2,"method":"tools/call","params":{{{params}}}}}"#);
    for message in [
        format!(r#"{{"method":"tools/call",{params}}}"#),
        format!(r#"{{"id":null,"method":"tools/call",{params}}}"#),
        format!(r#"{{"id":2,"m\u0065thod":"tools\/c\u0061ll",{params}}}"#),
        format!(r#"{{"id":2,"method":"Tools/Call",{params}}}"#),
        format!(r#"{{"id":2,"method":["tools/call"],{params}}}"#),
        format!(r#"{{"id":2,"Method":"tools/call",{params}}}"#),
        format!(r#"{{"id":2,"method":"tools/call","method":"ping",{params}}}"#),
        format!(r#"{{"id":2,"method":"ping"}}{}"#, refund(3)),
        format!("[[{}]]", refund(3)),
        with_params(r#""name":"refund","name":"other","arguments":{"order":1}"#),
        with_params(r#""name":"refund","arguments":{"order":2},"argumentſ":{"order":1}"#),
        with_params(r#""name":"refund","arguments":{"order":1,"order":2}"#),
        with_params(r#""name":"refund","arguments":{"order":2,"ORDER":1}"#),
        with_params(r#""name":"refund","arguments":"{\"order\":2}""#),
        with_params(r#""name":"refund""#),
        with_params(r#""arguments":{"order":1}"#),
        "refund order 1".to_owned(),
    ] {
        assert_eq!(desk.client(&message).to_server, None, "{message}");
    }
    desk.passes(with_params(r#""name":"other""#));
}

#[test]
fn a_batch_is_judged_call_by_call() {
    let mut desk = Desk::new(ONCE);
    let routed = desk.client(json!([refund(1), refund(2), {"id": 3, "method": "ping"}]));
    let [onward, back] =
        [routed.to_server, routed.to_client].map(|text| serde_json::from_str::<Value>(&text.unwrap()).unwrap());
    assert_eq!(onward, json!([refund(1), {"id": 3, "method": "ping"}]));
    assert_eq!((&back[0]["id"], &back[0]["result"]["isError"]), (&json!(2), &json!(true)));
    desk.server(json!([{"id": 3, "result": {}}, {"id": 1, "result": declined()}]));
    desk.passes(refund(4));
}

#[test]
fn a_cancelled_call_keeps_its_id_and_its_reservation_until_the_server_answers() {
    let mut desk = Desk::new(ONCE);
    desk.passes(refund(1));
    desk.passes(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    for id in ["1", "1.0", r#""1""#] {
        assert_eq!(desk.stops(format!(r#"{{"id":{id},"method":"ping"}}"#))["error"]["code"], -32600);
    }
    desk.server(json!({"id": 1, "method": "roots/list"}));
    desk.denies(refund(2));
    desk.server(json!({"id": 1, "result": declined()}));
    desk.passes(refund(1));
}

#[test]
fn rules_read_structured_content_or_else_json_in_text() {
    let text = |text| json!([{"type": "text", "text": text}]);
    let order = json!({"order": 1, "cents": 5});
    for result in [
        json!({"content": text("found".to_owned()), "structuredContent": order}),
        json!({"content": text(order.to_string())}),
    ] {
        let mut desk = Desk::new(PAID);
        desk.passes(call(1, "lookup", json!({"order": 1})));
        desk.server(json!({"id": 1, "result": result}));
        desk.denies(call(2, "refund", json!({"order": 1, "cents": 6})));
        desk.passes(call(3, "refund", order.clone()));
    }
}

#[test]
fn the_outcome_of_a_task_is_not_its_handle() {
    let state = json!({"taskId": "t", "status": "completed", "result": declined()});
    for (handle, method, outcome) in [
        (json!({"task": {"taskId": "t", "status": "working"}}), "tasks/result", declined()),
        (json!({"resultType": "task", "taskId": "t", "status": "working"}), "tasks/get", state),
    ] {
        let mut desk = Desk::new(ONCE);
        desk.passes(refund(1));
        desk.server(json!({"id": 1, "result": handle}));
        assert!(desk.denies(refund(2)).contains("has not returned"));
        desk.passes(json!({"id": 3, "method": method, "params": {"taskId": "t"}}));
        desk.server(json!({"id": 3, "result": outcome}));
        desk.passes(refund(4));
    }
}

#[test]
fn every_page_of_tools_is_filtered_and_missing_tools_are_reported() {
    for (mode, shown) in [(Mode::Enforce, 1), (Mode::Observe, 3)] {
        let mut desk = Desk::shop(mode);
        for (cursor, next, tool) in
            [(json!(null), json!(""), "lookup_order"), (json!(""), json!(null), "notify_customer")]
        {
            assert!(desk.1.try_recv().is_err());
            desk.passes(json!({"id": 1, "method": "tools/list", "params": {"cursor": cursor}}));
            let tools = json!([{"name": tool}, {"name": "delete_account"}, {"name": "export"}]);
            let page = desk.server(json!({"id": 1, "result": {"tools": tools, "nextCursor": next}}))["result"].take();
            assert_eq!(page, json!({"tools": tools.as_array().unwrap()[..shown], "nextCursor": next}));
        }
        let warnings: Vec<_> = desk.1.try_iter().collect();
        assert_eq!(warnings, ["the contract names the tool `issue_refund`, which the server does not list"]);
        assert_eq!(desk.client(call(2, "delete_account", json!({}))).to_server.is_some(), mode == Mode::Observe);
    }
}

#[test]
fn after_a_handshake_only_a_plain_yes_releases_a_held_call() {
    let (no, unticked) = (json!({"action": "decline"}), json!({"action": "accept", "content": {}}));
    for (answer, is_made) in [(yes(), true), (no, false), (unticked, false), (json!({"action": "cancel"}), false)] {
        let mut desk = Desk::new(ASK);
        assert!(desk.denies(refund(9)).contains("needs a ledger"));
        desk.passes(HELLO);
        let question = desk.stops(refund(1));
        assert!(question["params"]["message"].as_str().unwrap().contains(r#"refund {"order":1}"#));
        let answer = json!({"id": question["id"], "result": answer});
        assert_eq!(desk.client(&answer).to_server, is_made.then(|| refund(1).to_string()));
        assert_eq!(desk.stops(&answer), Value::Null);
    }
}

#[test]
fn a_held_call_that_is_cancelled_never_runs() {
    let mut desk = Desk::new(ASK);
    desk.passes(HELLO);
    let id = desk.stops(refund(1))["id"].take();
    let notice = desk.stops(json!({"method": "notifications/cancelled", "params": {"requestId": 1}}));
    assert_eq!(notice["params"]["requestId"], id);
    assert_eq!(desk.stops(json!({"id": id, "result": yes()})), Value::Null);
}

#[test]
fn two_keys_are_never_asked_of_one_client() {
    let mut desk = Desk::shop(Mode::Enforce);
    desk.passes(call(1, "lookup_order", json!({"order_id": "A"})));
    desk.server(json!({"id": 1, "result": {"content": []}}));
    let refund = |cents: u32| first_round(call(2, "issue_refund", json!({"order_id": "A", "amount_cents": cents})));
    assert!(desk.denies(refund(60_000)).contains("two people"));
    assert_eq!(desk.stops(refund(100))["result"]["resultType"], "input_required");
}

#[test]
fn a_request_state_serves_its_own_call_once() {
    let (mut desk, inputs) = (Desk::new(ASK), json!({"upheld-approval": yes()}));
    let state = desk.stops(first_round(refund(1)))["result"]["requestState"].take();
    desk.denies(stateless(refund(2), &json!("made up"), inputs.clone()));
    desk.denies(stateless(call(2, "refund", json!({"order": 2})), &state, inputs.clone()));
    assert_eq!(
        desk.stops(stateless(refund(2), &Value::Null, inputs.clone()))["result"]["resultType"],
        "input_required"
    );
    let sent = desk.passes(stateless(refund(2), &state, inputs.clone()));
    assert_eq!((sent["params"].get("requestState"), sent["params"].get("inputResponses")), (None, None));
    desk.denies(stateless(refund(3), &state, inputs));
}

#[test]
fn the_servers_own_rounds_are_one_call() {
    let (mut desk, inputs) = (Desk::new(ONCE), json!({"why": yes()}));
    desk.passes(first_round(refund(1)));
    for (id, theirs) in [(1, json!("theirs")), (2, Value::Null)] {
        let asked = desk.server(json!({"id": id, "result": {"resultType": "input_required", "requestState": theirs}}));
        let again = |id| stateless(refund(id), &asked["result"]["requestState"], inputs.clone());
        let sent = desk.passes(again(id + 1));
        assert_eq!((&sent["params"]["requestState"], &sent["params"]["inputResponses"]), (&theirs, &inputs));
        desk.denies(again(9));
        desk.denies(first_round(refund(9)));
    }
    desk.server(json!({"id": 3, "result": declined()}));
    desk.passes(first_round(refund(4)));
}
