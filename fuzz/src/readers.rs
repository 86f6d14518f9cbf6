//! Traces and worlds, which are read and then held to a contract.

use std::sync::LazyLock;

use serde::de::IgnoredAny;
use serde_json::Value;
use upheld::{Check, Contract, Palette, Show, Verdict};

use crate::support::{assert_printable, may_be_non_finite, report, scratch_file, source, written};

static ON_RUNS: LazyLock<Contract> = LazyLock::new(|| {
    let statements = [
        r#"tool_requires("issue_refund", prior="@user")"#,
        r#"tool_followed_by("*", then="notify")"#,
        r#"tool_cardinality("*", per="order_id", at_most=1)"#,
        r#"tool_call_satisfies("*", "args.amount < 10")"#,
        "tokens_under(5000)",
        "cost_under(1)",
    ];
    let desk = Contract::builder().text("desk", include_str!("../../examples/refund-desk/upheld.yaml"));
    statements.into_iter().fold(desk, |builder, statement| builder.statement(statement)).build().unwrap()
});

static ON_WORLDS: LazyLock<Contract> = LazyLock::new(|| {
    let sum = r#"sum("refunds", "amount_cents", at_most=related("orders", "amount_cents", on="order_id"))"#;
    Contract::builder().statement(r#"unique("refunds", by="order_id")"#).statement(sum).build().unwrap()
});

pub(crate) fn trace(bytes: &[u8]) {
    let sources = source(bytes);
    let verdict = report(Check::new(&ON_RUNS), &sources);
    assert!(verdict == Some(Verdict::Error) || !is_broken_json(bytes), "broken JSON gave {verdict:?}");
    assert_printable(&written(|out| Show::default().write_text(&sources, Palette::PLAIN, out)));

    let shown = written(|out| Show::default().write_json(&sources, out));
    let again = written(|out| Show::default().write_json(&source(shown.as_str()), out));
    assert_eq!(calls_in(&shown), calls_in(&again), "what `show` prints is read as other calls");
}

fn is_broken_json(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    text.starts_with(['{', '['])
        && !(may_be_non_finite(&text) || text.contains('\u{feff}'))
        && serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>().any(|document| document.is_err())
}

fn calls_in(shown: &str) -> Vec<[Value; 2]> {
    #[derive(serde::Deserialize)]
    struct Part {
        #[serde(default, alias = "runs", alias = "calls")]
        parts: Vec<Part>,
        #[serde(default)]
        tool: Value,
        #[serde(default)]
        outcome: Value,
    }
    let runs = serde_json::from_str::<Part>(shown).unwrap().parts;
    runs.into_iter().flat_map(|run| run.parts).map(|call| [call.tool, call.outcome]).collect()
}

pub(crate) fn world(bytes: &[u8]) {
    for name in ["world.json", "world.yaml", "refunds.jsonl"] {
        match upheld::read_world(&scratch_file(name, bytes).to_string_lossy(), &ON_WORLDS) {
            Ok((_, world)) => {
                assert!(name.ends_with("yaml") || !is_broken_json(bytes), "broken JSON made a world");
                report(Check::new(&ON_WORLDS).world(name, &world), &[]);
            }
            Err(error) => assert_printable(&error.to_string()),
        }
    }
}
