//! A few fixed conditions, each with a twin in Rust, and the rules that rest on a contract's definitions.

use serde_json::{Value as Json, json};
use upheld_model::Outcome;

use super::calls::tools;
use super::story::{Act, Kind, Story};
use super::{Finding, Model, holds, named, names};

pub(super) const MODELS: &[Model] = &[
    Model {
        name: "tool_call_satisfies",
        draw: |dice| json!({"tool": tools(dice), "condition": dice.pick(CONDITIONS).0}),
        judge: |scene| {
            scene.each(&named(&scene.args["tool"], scene.calls()), |call, _| {
                answer(&scene.args["condition"], scene.story, call).map_or(Finding::Unsure, holds)
            })
        },
    },
    Model {
        name: "tool_args_valid",
        draw: |_| json!({}),
        judge: |scene| {
            scene.each(&scene.calls(), |call, _| match call.name {
                "get_b" => Finding::Unsure,
                "get_a" => holds(call.args["status"] == "paid"),
                _ => holds(call.args["n"].as_i64().is_some_and(|n| n <= 2)),
            })
        },
    },
];

/// The catalogue that `tool_args_valid` reads.
pub(crate) fn catalogue() -> Json {
    let pay = json!({"properties": {"n": {"type": "integer", "maximum": 2}, "status": {}}, "required": ["n"]});
    let get_a = json!({"properties": {"status": {"const": "paid"}}});
    json!([{"name": "pay", "inputSchema": pay}, {"name": "get_a", "inputSchema": get_a}, "get_b"])
}

/// The groups and records that rules may name.
pub(super) fn definitions() -> Json {
    json!({
        "groups": {
            "reads": ["get_a", "@more"],
            "more": "get_b",
            "paid": {"tool": ["pay", "get_a"], "when": "args.status == 'paid'"},
            "consent": {"tool": "@user", "when": "text.contains('paid')"},
        },
        "records": {"attempts": {"from": "pay", "take": "args"}, "seen": {"from": "get_*", "key": "id"}},
    })
}

/// `None` where the condition errs.
type Twin = fn(&Story, &Act) -> Option<bool>;

/// How many of the conditions, from the first, have an answer for every call.
pub(super) const TOTAL: usize = 4;
/// How many of those have no answer for a message.
pub(super) const ON_CALLS: usize = 2;

pub(super) const CONDITIONS: &[(&str, Twin)] = &[
    ("args.status == 'paid'", |_, act| Some(act.args["status"] == "paid")),
    ("result.status == 'paid'", |_, act| Some(act.result["status"] == "paid")),
    ("agent == 'ann'", |_, act| Some(act.agent == "ann")),
    ("size(attempts) < 2", |story, act| {
        let is_attempt = |other: &&Act| other.outcome != Outcome::Refused && other.started < act.started;
        Some(calls_beside(story, act, "pay").filter(is_attempt).count() < 2)
    }),
    ("args.n * 0.1 < 0.3", |_, act| Some(act.args["n"].as_i64()? < 3)),
    ("outcome == 'succeeded'", |_, act| Some(act.outcome == Outcome::Succeeded)),
    ("user.contains('k3')", |story, act| {
        let is_heard = |other: &&Act| other.run == act.run && other.kind == Kind::User && other.started < act.started;
        Some(story.acts.iter().rfind(is_heard)?.text.contains("k3"))
    }),
    ("seen[args.id].status == 'paid'", |story, act| {
        let tells = |other: &&Act| {
            other.outcome == Outcome::Succeeded && other.ended < act.started && other.result["id"] == act.args["id"]
        };
        Some(
            calls_beside(story, act, "get_*").filter(tells).max_by_key(|other| other.ended)?.result["status"] == "paid",
        )
    }),
];

fn calls_beside<'a>(story: &'a Story, act: &Act, tool: &str) -> impl Iterator<Item = &'a Act> {
    story
        .acts
        .iter()
        .filter(move |other| other.run == act.run && other.kind == Kind::Call && names(&tool.into(), other))
}

pub(super) fn answer(condition: &Json, story: &Story, act: &Act) -> Option<bool> {
    CONDITIONS.iter().find(|(text, _)| condition == text).unwrap().1(story, act)
}

/// What `failed_when` and `refused_when` may be. A result now and then lacks `n`.
pub(super) const SIGNS: [(&str, &str); 2] =
    [("failed_when", "result.status == 'void'"), ("refused_when", "result.n == 2")];

/// How a call ended, by the signs that a contract has.
pub(super) fn outcome(signs: &Json, call: &Act) -> Outcome {
    if call.flagged == Outcome::Refused || (signs.get("refused_when").is_some() && call.result["n"] == 2) {
        Outcome::Refused
    } else if signs.get("failed_when").is_some() && call.result["status"] == "void" {
        Outcome::Failed
    } else {
        call.flagged
    }
}
