//! The same runs, as different tools save them, give the same report.

use serde_json::Value;

use crate::program::{Folder, ONCE_PER_ORDER, check_stdin, piped};
use crate::traces::{LOOKUP, REFUND, export, run, tool_span};

#[test]
fn marks_line_ends_blank_lines_and_indentation_change_nothing() {
    let lines = run(1, &[LOOKUP, REFUND]) + &run(2, &[REFUND, REFUND]);
    let expected = check_stdin(ONCE_PER_ORDER, &lines);
    assert_eq!(expected.exits(1).of_runs("status"), ["pass", "hard_fail"]);

    let pretty = lines.lines().map(|line| format!("{:#}\n", serde_json::from_str::<Value>(line).unwrap()));
    let variants = [
        format!("\u{feff}{lines}"),
        lines.replace('\n', "\r\n"),
        format!("\n{}", lines.replace('\n', "\n\n  \n")),
        lines.trim_end().to_owned(),
        pretty.collect(),
    ];
    for variant in variants {
        assert_eq!(check_stdin(ONCE_PER_ORDER, &variant), expected, "{variant}");
    }
}

#[test]
fn odd_text_that_no_rule_reads_changes_nothing() {
    let lookup = tool_span(1, 0, ("lookup_order", r#"{"note": "SURROGATE", "score": 0.5}"#), &[("note", "SURROGATE")]);
    let plain = export(&[lookup, tool_span(1, 1, REFUND, &[]), tool_span(1, 2, REFUND, &[])]);
    let odd = plain.replace("SURROGATE", r"\ud83d").replace("0.5", "NaN").replacen('{', r#"{"score":NaN,"#, 1);
    assert_eq!(&check_stdin(ONCE_PER_ORDER, &odd), check_stdin(ONCE_PER_ORDER, &plain).exits(1));
    assert_eq!(piped(&["check", "-r", ONCE_PER_ORDER, "-"], &odd).exits(1).stderr, "");
}

#[test]
fn a_contract_reads_the_same_from_windows() {
    let contract = format!("upheld: 1\nname: café\nrules:\n  - {ONCE_PER_ORDER}\n");
    let lint = |bytes: Vec<u8>| Folder::new().with("upheld.yaml", bytes).run(&["lint", "--format", "json"]);
    let expected = lint(contract.clone().into());
    assert_eq!(expected.exits(0).json()["name"], "café");

    let windows = format!("\u{feff}{}", contract.replace('\n', "\r\n"));
    assert_eq!(lint(windows.encode_utf16().flat_map(u16::to_le_bytes).collect()), expected);
    assert_eq!(lint(windows.into()), expected);
}
