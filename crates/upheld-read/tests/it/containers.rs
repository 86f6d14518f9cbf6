//! The same spans give the same run, whatever they were stored in.

use std::io::Write;

use serde_json::{Value, json};
use upheld_model::{Needs, Outcome, Run};
use upheld_read::{InputFormat, Options};

use crate::support::{file, read};

const TRACE: &str = "000102030405060708090a0b0c0d0e0f";
const START: u64 = 1_790_000_000_000_001_000;
const ARGS: &str = r#"{"order_id": "A-1"}"#;
const TOOL: [(&str, &str); 2] = [("gen_ai.tool.name", "refund"), ("gen_ai.tool.call.arguments", ARGS)];
const AGENT: [(&str, &str); 2] = [("gen_ai.operation.name", "invoke_agent"), ("gen_ai.agent.name", "desk")];

/// An agent span, and under it a refund that fails.
fn otlp(trace: &str, [agent, tool]: [&str; 2], error: Value) -> Value {
    let list = |pairs: [(&str, &str); 2]| pairs.map(|(key, text)| json!({"key": key, "value": {"stringValue": text}}));
    let (start, end) = (START.to_string(), (START + 1_000_000_000).to_string());
    json!([{"scopeSpans": [{"spans": [
        {"traceId": trace, "spanId": tool, "parentSpanId": agent, "attributes": list(TOOL), "status": {"code": error},
         "startTimeUnixNano": start, "endTimeUnixNano": end},
        {"traceId": trace, "spanId": agent, "attributes": list(AGENT), "startTimeUnixNano": start},
    ]}]}])
}

fn resources() -> Value {
    otlp(TRACE, ["0000000000000001", "0000000000000002"], json!(2))
}

fn expected() -> Run {
    read(json!({"resourceSpans": resources()}).to_string()).only_run()
}

/// A length-delimited protobuf field.
fn field(number: u8, parts: &[&[u8]]) -> Vec<u8> {
    let (content, mut bytes) = (parts.concat(), vec![number << 3 | 2]);
    prost::encode_length_delimiter(content.len(), &mut bytes).unwrap();
    [bytes, content].concat()
}

fn protobuf(trace: u8) -> Vec<u8> {
    let list = |pairs: [(&str, &str); 2]| {
        pairs
            .map(|(key, text)| field(9, &[&field(1, &[key.as_bytes()]), &field(2, &[&field(1, &[text.as_bytes()])])]))
            .concat()
    };
    let ids =
        |span: u64| [field(1, &[&[trace], &(1..16).collect::<Vec<u8>>()]), field(2, &[&span.to_be_bytes()])].concat();
    let times = [&[0x39][..], &START.to_le_bytes(), &[0x41], &(START + 1_000_000_000).to_le_bytes()].concat();
    let tool = field(2, &[&ids(2), &field(4, &[&1u64.to_be_bytes()]), &times, &list(TOOL), &field(15, &[&[0x18, 2]])]);
    field(1, &[&field(2, &[&tool, &field(2, &[&ids(1), &times, &list(AGENT)])])])
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

#[test]
fn every_container_gives_the_same_run_plain_or_compressed() {
    let call = expected().calls()[0].clone();
    assert_eq!(
        (call.agent.as_deref(), call.outcome, call.started),
        (Some("desk"), Outcome::Failed, Some(START as i64))
    );

    let console = |span: u8, parent: Value, pairs: [(&str, &str); 2], status| {
        json!({"name": "", "context": {"trace_id": format!("0x{TRACE}"), "span_id": format!("0x{span:016x}")},
               "parent_id": parent, "start_time": "2026-09-21T14:13:20.000001Z", "end_time": "2026-09-21T14:13:21.000001Z",
               "status": {"status_code": status}, "attributes": {pairs[0].0: pairs[0].1, pairs[1].0: pairs[1].1}})
    };
    let tags = |pairs: [(&str, &str); 2]| pairs.map(|(key, text)| json!({"key": key, "type": "string", "value": text}));
    let jaeger = json!({"traceID": TRACE, "spans": [
        {"traceID": TRACE, "spanID": "2", "operationName": "", "startTime": START / 1000, "duration": 1_000_000,
         "references": [{"refType": "CHILD_OF", "spanID": "1"}],
         "tags": [tags(TOOL)[0], tags(TOOL)[1], {"key": "error", "type": "bool", "value": true}]},
        {"traceID": TRACE, "spanID": "1", "operationName": "", "startTime": START / 1000, "tags": tags(AGENT)},
    ]});
    let base64 = otlp("AAECAwQFBgcICQoLDA0ODw==", ["AAAAAAAAAAE=", "AAAAAAAAAAI="], json!("STATUS_CODE_ERROR"));
    let texts = [
        json!({"resourceSpans": base64}).to_string(),
        json!({"batches": resources()}).to_string(),
        json!({"trace": {"resourceSpans": resources()}}).to_string(),
        json!([{"resourceSpans": resources()}, {"resourceMetrics": []}]).to_string(),
        format!("{:#}\n{:#}\n", console(2, json!("0x1"), TOOL, "ERROR"), console(1, json!(null), AGENT, "UNSET")),
        json!({"data": [jaeger], "total": 0}).to_string(),
        format!(r#"{{"data": [{{"traceID": "{TRACE}", "spans": {}}}]}}"#, jaeger["spans"]),
        jaeger.to_string(),
    ];
    let with_length = [&(protobuf(0).len() as u32).to_be_bytes()[..], &protobuf(0)].concat();
    for stored in texts.map(String::into_bytes).into_iter().chain([protobuf(0), protobuf(0).repeat(2), with_length]) {
        for bytes in [gzip(&stored), zstd(&stored), stored.clone()] {
            assert_eq!(read(bytes).only_run(), expected(), "{}", String::from_utf8_lossy(&stored));
        }
    }
}

#[test]
fn json_after_a_blank_line_is_no_protobuf() {
    assert_eq!(read(format!("\n{}", json!({"resourceSpans": resources()}))).only_run(), expected());
}

#[test]
fn protobuf_of_many_blocks_loses_no_run() {
    let requests: Vec<u8> = (0..200).flat_map(|trace| protobuf(trace).repeat(30)).collect();
    assert_eq!(read(requests).tools(), vec!["refund"; 200]);
}

#[test]
fn protobuf_that_is_cut_short_keeps_the_earlier_runs_and_marks_the_cut_one() {
    let mut bytes = [protobuf(1), protobuf(2), protobuf(2)].concat();
    bytes.truncate(bytes.len() - 20);
    let found = read(bytes);
    assert_eq!(found.errors[0].to_string(), "t: invalid OTLP protobuf: it is cut short");
    assert_eq!(found.runs.iter().map(|recording| recording.run.gaps.len()).collect::<Vec<_>>(), [0, 1]);
}

#[test]
fn a_compressed_file_that_is_cut_short_is_an_error_and_keeps_what_it_held() {
    let line = format!("{}\n", json!({"resourceSpans": resources()}));
    for compress in [gzip, zstd] {
        let mut bytes = [compress(line.as_bytes()), compress(line.as_bytes())].concat();
        bytes.truncate(bytes.len() - 30);
        let found = read(bytes);
        assert!(found.errors[0].message.starts_with("cannot be read"), "{:?}", found.errors);
        assert_eq!(found.tools(), ["refund"]);
    }
}

#[test]
fn a_compressed_file_that_expands_past_the_limit_is_refused() {
    let bomb = [zstd(b"[\""), zstd(&vec![b'a'; 16 << 20]).repeat(4096)].concat();
    let found = read(bomb);
    assert_eq!(found.errors.len(), 1);
    assert!(found.errors[0].message.contains("larger than 256 MiB, the limit"));
}

#[test]
fn any_other_format_is_told_which_are_read() {
    for content in [&b"trace_id,span_id\n1,2\n"[..], b"PAR1\x15\x04\xff", br#"{"name": "a package"}"#] {
        let found = read(content);
        assert!(InputFormat::all().all(|format| found.errors[0].message.contains(format.title)), "{:?}", found.errors);
    }
}

#[test]
fn a_format_that_is_asked_for_is_the_only_one_read() {
    let errors = |name| {
        let options = Options { needs: Needs::everything(), format: InputFormat::named(name), ..Options::default() };
        upheld_read::read(&[file("t", json!({"resourceSpans": resources()}).to_string())], &options, &|_| {}).errors
    };
    assert_eq!(errors("otlp-json"), []);
    assert!(errors("jaeger")[0].message.ends_with("the format that was asked for: Jaeger JSON"));
    assert!(errors("otlp-protobuf")[0].message.starts_with("invalid OTLP protobuf"));
}
