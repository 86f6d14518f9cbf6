//! Which spans make one run.

use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use upheld_model::Needs;
use upheld_read::{GroupBy, Source};

use crate::support::{Span, chat, file, line, read, read_all, read_with, run_of, span, tool};

const CONVERSATION: &str = "gen_ai.conversation.id";

#[test]
fn traces_are_joined_as_asked() {
    let first = [tool(1, (4, 5), "b").with(CONVERSATION, "c-1"), tool(1, (6, 7), "c").in_trace(2)];
    let second = [tool(1, (0, 1), "a").in_trace(3).with("session.id", "c-1"), tool(2, (8, 9), "d").in_trace(2)];
    let sources = [file("first", line(&first)), file("second", line(&second))];
    let by = |unit| read_with(&sources, Needs::default(), unit);
    assert_eq!(by(GroupBy::Trace).tools(), ["b", "c d", "a"]);
    assert_eq!(by(GroupBy::File).tools(), ["b c d", "a"]);
    let joined = by(GroupBy::Conversation);
    assert_eq!(joined.tools(), ["a b", "c d"]);
    assert_eq!((joined.runs[0].run.id.as_str(), joined.runs[0].traces), ("c-1", 2));
}

#[test]
fn a_sub_agents_conversation_does_not_join_its_callers() {
    let trace = |n: usize| {
        let root = span(1, (0, 9), "invoke_agent").with(CONVERSATION, &format!("c-{n}"));
        line(&[tool(2, (1, 2), "a").under(1).with(CONVERSATION, "shared").in_trace(n), root.in_trace(n)])
    };
    assert_eq!(read(trace(1) + &trace(2)).tools(), ["a", "a"]);
}

#[test]
fn a_trace_with_no_agent_step_is_an_error_only_alone() {
    let idle = line(&[span(1, (0, 1), "GET /health").in_trace(2)]);
    assert!(read(idle.clone()).errors[0].message.contains("no agent step"));
    let beside = read(idle + &line(&[tool(1, (0, 1), "a")]));
    assert_eq!(beside.notes, ["left out 1 trace with no agent step"]);
    assert_eq!(beside.only_run().calls().len(), 1);
}

#[test]
fn one_run_may_lie_in_many_files_of_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["z.json", "inner/y.JSONL", "x.ndjson", ".hidden.json", "notes.txt"];
    fs::create_dir(folder.path().join("inner")).unwrap();
    for (name, n) in names.into_iter().zip(1..) {
        fs::write(folder.path().join(name), line(&[tool(n, (n as u64, 9), &n.to_string())])).unwrap();
    }
    let found = read_all(&[Source::Path(folder.path().into())]);
    assert_eq!(found.tools(), ["1 2 3"]);
    assert!(found.runs[0].source.ends_with("y.JSONL") && found.notes[0].ends_with("notes.txt"));
}

/// Few names and few instants, so that ties are common.
fn traces() -> impl Strategy<Value = Vec<Span>> {
    vec((0..6, 0..5u64, 0..3u64, 0..8usize, 1..3usize), 1..14).prop_map(|drawn| {
        let spans = drawn.into_iter().zip(1..).map(|((kind, start, length, parent, trace), id)| {
            let times = (start, start + length);
            let span = match kind {
                0 => span(id, times, "invoke_agent").with("gen_ai.agent.name", &format!("agent {id}")),
                1 => chat(id, times, &["b", "a"]),
                2 => chat(id, times, &[]),
                3 => tool(id, times, "a").with("gen_ai.tool.call.id", "a"),
                _ => tool(id, times, "b").args(&format!("[{id}]")),
            };
            span.under(parent % id).in_trace(trace).with(CONVERSATION, "c-1")
        });
        spans.collect()
    })
}

/// A run's spans, and the same spans in another order with some sent twice.
fn resent() -> impl Strategy<Value = (Vec<Span>, Vec<Span>)> {
    (traces(), 0..5usize).prop_flat_map(|(spans, repeats)| {
        let sent: Vec<_> = spans.iter().chain(spans.iter().take(repeats)).cloned().collect();
        (Just(spans), Just(sent).prop_shuffle())
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn shuffling_splitting_and_resending_spans_changes_nothing(
        (spans, sent) in resent(),
        spans_in_line in 1..4usize,
        lines_in_file in 1..4usize,
    ) {
        let lines: Vec<_> = sent.chunks(spans_in_line).map(line).collect();
        let files: Vec<_> = lines.chunks(lines_in_file).map(|lines| file("t", lines.concat())).collect();
        prop_assert_eq!(read_all(&files).only_run(), run_of(&spans));
    }
}
