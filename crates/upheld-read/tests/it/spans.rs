//! What a run's spans say: calls, turns, gaps and usage.

use serde_json::json;
use upheld_model::json::parse;
use upheld_model::{NamePattern, Needs, Outcome, Payload, Usage};
use upheld_read::GroupBy;

use crate::support::{Span, chat, file, line, read, read_with, run_of, span, timeline, tool};

#[test]
fn arguments_are_read_from_text_or_structure_and_unrecorded_is_not_null() {
    let structured = json!({"kvlistValue": {"values": [{"key": "id", "value": {"intValue": "9007199254740993"}}]}});
    let found = read(line(&[
        tool(1, (0, 1), "a").args(r#"{"id": 9007199254740993}"#),
        tool(2, (2, 3), "b").with_any("gen_ai.tool.call.arguments", structured),
        tool(3, (4, 5), "c"),
    ]));
    assert!(found.runs[0].missing[0].contains("1 call (c)"));
    let id = Payload::Value(parse(r#"{"id": 9007199254740993}"#).unwrap());
    let args: Vec<_> = found.only_run().calls().iter().map(|call| call.args.clone()).collect();
    assert_eq!(args, [id.clone(), id, Payload::Unrecorded]);
}

#[test]
fn only_what_is_needed_is_kept() {
    let mut needs = Needs::default();
    needs.args.extend([NamePattern::new("a")]);
    let call = |id, name| tool(id, (id as u64, 9), name).args("[1]").with("gen_ai.tool.call.result", "[2]");
    let sources = [file("t", line(&[chat(9, (0, 1), &["a", "b"]), call(1, "a"), call(2, "b")]))];
    let run = read_with(&sources, needs, GroupBy::Trace).only_run();
    let kept: Vec<_> =
        run.calls().iter().map(|call| [&call.args, &call.result].map(|it| it.value().is_some())).collect();
    assert_eq!(kept, [[true, false], [false, false]]);
    assert!(run.messages().is_empty() && run.steps().is_empty());
}

#[test]
fn outcomes_follow_the_status_the_error_type_and_the_end() {
    let cases = [
        (tool(1, (0, 1), "a").set("status", json!({"code": 1})), Outcome::Succeeded),
        (tool(1, (0, 1), "a").set("status", json!({"code": 2})), Outcome::Failed),
        (tool(1, (0, 1), "a").set("status", json!({"code": "STATUS_CODE_ERROR"})), Outcome::Failed),
        (tool(1, (0, 1), "a").with("error.type", "Timeout"), Outcome::Failed),
        (tool(1, (0, 1), "a").set("endTimeUnixNano", json!("0")), Outcome::Pending),
    ];
    for (span, outcome) in cases {
        assert_eq!(run_of(&[span]).calls()[0].outcome, outcome);
    }
}

#[test]
fn a_call_belongs_to_the_nearest_agent_above_it() {
    let agent = |id, name| span(id, (0, 9), "invoke_agent").with("gen_ai.agent.name", name);
    let spans =
        [agent(1, "desk"), agent(2, "clerk").under(1), tool(3, (1, 2), "a").under(2), tool(4, (3, 4), "b").under(1)];
    let run = run_of(&spans);
    assert_eq!([run.calls()[0].agent.as_deref(), run.calls()[1].agent.as_deref()], [Some("clerk"), Some("desk")]);
}

#[test]
fn a_turn_starts_together_in_the_order_that_the_model_asked() {
    let run = run_of(&[
        chat(1, (0, 1), &["b", "a"]),
        tool(2, (2, 3), "a"),
        tool(3, (4, 20), "b"),
        chat(4, (6, 7), &["c"]),
        tool(5, (8, 9), "c"),
    ]);
    assert_eq!(timeline(&run), "+b +a -a -b +c -c");
    assert_eq!(run.calls().iter().map(|call| call.turn.as_ref().unwrap().calls).collect::<Vec<_>>(), [2, 2, 1]);
    assert_eq!(run.gaps, []);
}

#[test]
fn the_clock_decides_where_there_are_no_turns() {
    let spans = [tool(1, (0, 5), "a"), tool(2, (1, 2), "b"), tool(3, (5, 6), "c")];
    assert_eq!(timeline(&run_of(&spans)), "+a +b -b -a +c -c");
}

#[test]
fn calls_that_no_span_shows_are_gaps() {
    let gaps = |spans: &[Span]| run_of(spans).gaps.into_iter().map(|gap| gap.tool).collect::<Vec<_>>();
    assert_eq!(gaps(&[chat(1, (0, 1), &["a", "b"]), tool(2, (2, 3), "a")]), [Some("b".into())]);
    assert_eq!(gaps(&[chat(1, (0, 1), &["a", "a"]), tool(2, (2, 3), "a")]), [Some("a".into())]);
    assert_eq!(
        gaps(&[span(1, (0, 1), "chat")
            .with("gen_ai.input.messages", "[]")
            .with("gen_ai.response.finish_reasons", "tool_calls")]),
        [None]
    );
    assert_eq!(gaps(&[span(1, (0, 1), "execute_tool")]), [None]);
    assert_eq!(gaps(&[chat(1, (0, 1), &["final_result"])]), []);
}

#[test]
fn usage_is_totalled_only_if_every_model_call_records_it() {
    let metered = |id, cost: f64| {
        chat(id, (id as u64, 9), &[])
            .with_any("gen_ai.usage.input_tokens", json!({"intValue": "100"}))
            .with_any("gen_ai.usage.output_tokens", json!({"intValue": 7}))
            .with_any("gen_ai.usage.cost", json!({"doubleValue": cost}))
    };
    let run = run_of(&[metered(1, 0.1), metered(2, 0.2)]);
    assert_eq!((run.usage.total_tokens, run.usage.cost_usd), (Some(214), "0.3".parse().ok()));
    assert_eq!(run.output, Payload::Value("answer 2".into()));
    let partial = run_of(&[metered(1, 0.1), chat(2, (2, 3), &[])]);
    assert_eq!(partial.usage, Usage { model_calls: Some(2), ..Usage::default() });
}

#[test]
fn a_span_that_names_a_tool_is_a_call_even_under_an_unknown_operation() {
    for operation in ["Execute_Tool", "execute_tool ", "tool", ""] {
        let odd = span(2, (2, 3), operation).with("gen_ai.tool.name", "b");
        assert_eq!(timeline(&run_of(&[tool(1, (0, 1), "a"), odd])), "+a -a +b -b", "{operation}");
    }
}
