//! The library, as a binding uses it.

use upheld::{Check, Contract, Format, Palette, Source, Status, Verdict};

fn trace(tools: &[&str]) -> Source {
    let steps = tools.iter().map(|tool| serde_json::json!({"type": "tool_call", "name": tool}));
    let trace = serde_json::json!({"trace_id": tools.join("-"), "steps": steps.collect::<Vec<_>>()});
    Source::Bytes { name: tools.join("-").into(), bytes: trace.to_string().into() }
}

#[test]
fn collected_runs_agree_with_the_written_report() {
    let text = "upheld: 1\nname: desk\nrules:\n  - id: no-wipe\n    check: forbidden_tools([\"wipe\"])\n";
    let contract = Contract::builder().text("inline", text).statement("no_duplicate_tools(soft=True)").build().unwrap();
    let sources = [trace(&["read"]), trace(&["read", "read"]), trace(&["read", "wipe"])];

    let report = Check::new(&contract).collect(&sources).unwrap();
    let statuses: Vec<Status> = report.runs.iter().map(|run| run.status()).collect();
    assert_eq!(statuses, [Status::Pass, Status::SoftFail, Status::HardFail]);
    let (rule, result) = report.runs[2].results().next().unwrap();
    assert_eq!((rule.id.as_str(), result.calls.as_slice()), ("no-wipe", &[1][..]));

    let mut written = Vec::new();
    let summary = Check::new(&contract).write(&sources, Format::Text(Palette::PLAIN), &mut written).unwrap();
    assert_eq!((summary.runs, summary.verdict()), (report.summary.runs, Verdict::Failed));
    assert!(String::from_utf8(written).unwrap().ends_with("FAILED  3 runs: 1 failed, 1 failed softly, 1 passed\n"));
}

#[test]
fn no_source_is_no_pass() {
    let contract = Contract::builder().statement("no_duplicate_tools()").build().unwrap();
    assert_eq!(Check::new(&contract).collect(&[]).unwrap().summary.verdict(), Verdict::NotEvaluated);
}

#[test]
fn problems_are_data() {
    let error = Contract::builder().text("inline", "upheld: 1\nnmae: x\n").statement("nope(").build().err().unwrap();
    let sources: Vec<_> = error.problems().iter().map(|problem| problem.source.as_str()).collect();
    assert_eq!(sources, ["inline", "<rule 1>"]);
    assert_eq!(error.problems()[0].place.as_ref().map(|place| (place.line, place.column)), Some((2, 1)));
    assert_eq!(Contract::builder().build().err().unwrap().problems()[0].code, "no-rules");
}
