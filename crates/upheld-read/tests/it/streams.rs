//! From bytes to documents: blocks, encodings and broken input.

use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::Value;
use upheld_model::Payload;
use upheld_read::Options;

use crate::support::{export, file, line, read, tool};

/// One run, which calls the tool `t<n>`.
fn document(n: usize, padding: usize) -> Value {
    export(&[tool(1, (0, 1), &format!("t{n}")).in_trace(n + 1).with("note", &"é}\n{".repeat(padding / 6))])
}

fn lines(count: usize, padding: usize) -> Vec<String> {
    (0..count).map(|n| format!("{}\n", document(n, padding))).collect()
}

fn tools(runs: impl IntoIterator<Item = usize>) -> Vec<String> {
    runs.into_iter().map(|n| format!("t{n}")).collect()
}

#[test]
fn no_run_is_lost_or_moved_whatever_the_size_of_documents() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
    for (count, padding) in [(2000, 0), (150, 7001), (9, 131_000), (4, 262_000), (2, 1_100_000)] {
        let found = pool.install(|| read(lines(count, padding).concat()));
        assert_eq!((found.tools(), found.errors), (tools(0..count), vec![]), "{count} of {padding}");
        assert!(found.runs.iter().enumerate().all(|(position, run)| run.index == position));
    }
}

#[test]
fn a_block_may_end_at_any_byte_of_a_joint() {
    let (first, rest) = (document(0, 0).to_string(), format!("\r\n{}\r\n{}", document(1, 0), document(2, 0)));
    for end in [64 << 10, 256 << 10].into_iter().flat_map(|size| size - 4..size + 4) {
        let found = read(format!("{}{first}{rest}", " ".repeat(end - first.len())));
        assert_eq!((found.tools(), found.errors), (tools(0..3), vec![]), "{end}");
    }
}

#[test]
fn every_way_to_save_the_documents_reads_the_same() {
    let documents: Vec<_> = (0..40).map(|n| document(n, 15_000)).collect();
    let each = |write: fn(&Value) -> String| documents.iter().map(write).collect::<String>();
    let plain = each(|document| format!("{document}\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{plain}").encode_utf16().flat_map(bytes).collect();
    let unindented = each(|document| format!("{document:#}\n").replace("  ", ""));
    let forms: [(&str, Vec<u8>); 9] = [
        ("pretty", each(|document| format!("{document:#}\n")).into()),
        ("pretty, with no indent", unindented.into()),
        ("no separator", each(Value::to_string).into()),
        ("CRLF and blank lines", each(|document| format!("\r\n{document}\r\n \r\n")).into()),
        ("a mark before each", each(|document| format!("\u{feff}{document}\n")).into()),
        ("an array", format!("{:#}", Value::from(documents.clone())).into()),
        ("an array of lines", format!("[\n{}\n]", plain.trim_end().replace('\n', ",\n")).into()),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
    ];
    let expected = read(plain);
    assert_eq!(expected.tools(), tools(0..40));
    for (form, bytes) in forms {
        assert!(read(bytes) == expected, "{form}");
    }
}

#[test]
fn broken_lines_in_any_block_are_placed_and_lose_no_other_run() {
    let mut lines: Vec<Vec<u8>> = lines(200, 6000).into_iter().map(Vec::from).collect();
    lines[0] = b"hello\n".into();
    lines[70] = [&lines[70][..3000], b"\n"].concat();
    lines[71] = b"{\"resourceSpans\": [\n".into();
    lines[130] = b"{\"name\": \"a package\"}\n".into();
    lines[160].insert(3, 0xff);
    lines[199].truncate(40);
    let broken = [0, 70, 71, 130, 160, 199];

    let found = read(lines.concat());
    assert_eq!(found.tools(), tools((0..200).filter(|n| !broken.contains(n))));
    assert_eq!(found.errors.iter().map(|error| error.line.unwrap() - 1).collect::<Vec<_>>(), broken);
    assert_eq!(found.errors[4].to_string(), "t:161:4: this is not UTF-8 text");
    assert!(found.errors[3].message.contains("not a trace"));
    assert!([2, 5].iter().all(|at| found.errors[*at].message.contains("cut short")));
}

#[test]
fn a_broken_pretty_document_is_one_error_at_its_own_line() {
    let text = format!("{:#}\n{:#}\n{:#}\n", document(0, 0), document(1, 0), document(2, 0)).replace("\"t1\"", "t1");
    let line = text.lines().position(|line| line.contains(" t1")).unwrap() + 1;
    let found = read(text);
    assert_eq!(found.tools(), tools([0, 2]));
    assert_eq!(found.errors.iter().map(|error| error.line).collect::<Vec<_>>(), [Some(line)]);
}

#[test]
fn a_trace_that_lost_a_line_has_a_gap() {
    let lost = line(&[tool(2, (2, 3), "refund")]);
    let found = read(format!("{}{}", line(&[tool(1, (0, 1), "lookup")]), lost.trim_end_matches(['}', ']', '\n'])));
    assert_eq!(found.tools(), ["lookup"]);
    assert!(found.runs[0].run.gaps[0].reason.contains("t:2"));
}

#[test]
fn unreadable_arguments_know_their_line_past_the_first_block() {
    let span = line(&[tool(1, (0, 1), "pay").in_trace(999).args(r#"{"a": 1, "a": 2}"#)]);
    let attest = r#"{"trace_id": "x", "steps": [{"type": "tool_call", "name": "pay", "args": {"a": 1, "a": 2}}]}"#;
    let found = read(lines(100, 6000).concat() + &span + attest);
    for position in [100, 101] {
        let Payload::Unreadable(args) = &found.runs[position].run.calls()[0].args else { panic!("they were read") };
        assert_eq!(args.place, Some(("t".into(), position + 1)));
    }
}

#[test]
fn progress_adds_up_to_the_size_of_the_input() {
    let (sources, told) = ([file("a", lines(100, 6000).concat()), file("b", lines(1, 0).concat())], AtomicU64::new(0));
    upheld_read::read(&sources, &Options::default(), &|bytes| _ = told.fetch_add(bytes, Ordering::Relaxed));
    assert_eq!(Some(told.into_inner()), upheld_read::total_bytes(&sources));
}

#[test]
fn a_broken_document_or_item_loses_none_after_it() {
    let export = |trace, name| crate::support::export(&[crate::support::tool(1, (0, 1), name).in_trace(trace)]);
    let (a, b) = (export(1, "a"), export(2, "b"));
    let cut: String = format!("{:#}", export(3, "c")).chars().take(90).collect();
    let cases = [
        format!("{a:#}\n{cut}\n{b:#}\n"),
        format!("{a}\n{{\n{b}\n"),
        format!("{a}\n{{\"resourceSpans\": [\n {b}\n"),
        format!("{a}\n{{\"resourceSp\n\u{feff}{b}\n"),
        format!(r#"[{a}, null, {{"resourceSpans": 7}}, {b}]"#),
        format!("[\n{a},\n{b},\n{{\"resourceSp"),
    ];
    for text in cases {
        let found = read(text.clone());
        assert_eq!((found.tools(), found.errors.len()), (vec!["a".to_owned(), "b".to_owned()], 1), "{text}");
        assert!(found.runs.iter().all(|recording| recording.run.gaps.is_empty()), "{text}");
    }
}

#[test]
fn an_unreadable_item_of_a_list_of_messages_leaves_a_gap() {
    let found = read(r#"[{"role": "user", "content": "hi"}, 7, {"role": "assistant", "content": "bye"}]"#);
    assert_eq!((found.errors.len(), found.runs[0].run.gaps.len()), (1, 1));
}
