//! What the rules on a run's history mean.

use serde_json::{Value as Json, json};
use upheld_model::Outcome;

use super::calls::tools;
use super::story::{Act, Kind};
use super::{Dice, Finding, Model, Scene, at, holds, key, list, named, names, seconds};

pub(super) const MODELS: &[Model] = &[
    Model {
        name: "allowed_tools",
        draw: |dice| json!({"tools": tools(dice)}),
        judge: |scene| scene.each(&scene.calls(), |call, _| holds(names(&scene.args["tools"], call))),
    },
    Model {
        name: "tool_requires",
        draw: |dice| {
            let since = if dice.one_in(2) { tools_or_messages(dice) } else { Json::Null };
            json!({"tool": tools_or_messages(dice), "prior": tools_or_messages(dice), "since": since})
        },
        judge: |scene| {
            scene.each(&subjects(scene), |call, _| {
                let earlier = |act: &&Act| act.started < call.started;
                let priors: Vec<_> = partners(scene, "prior", call).into_iter().filter(earlier).collect();
                let serves = |prior: &&Act| {
                    prior.outcome == Outcome::Succeeded
                        && (1..=seconds(&scene.args["within"])).contains(&(call.started - prior.ended))
                };
                if scene.args["since"].is_null() {
                    return holds(priors.iter().any(serves));
                }
                let sinces: Vec<_> = partners(scene, "since", call).into_iter().filter(earlier).collect();
                let is_fresh = |prior: &Act| sinces.iter().all(|since| since.started < prior.started);
                holds(priors.last().is_some_and(|prior| serves(prior) && is_fresh(prior)))
            })
        },
    },
    Model {
        name: "tool_followed_by",
        draw: |dice| json!({"tool": tools_or_messages(dice), "then": tools_or_messages(dice)}),
        judge: |scene| {
            scene.each(&subjects(scene), |call, _| {
                let serves = |then: &&Act| {
                    then.outcome == Outcome::Succeeded
                        && (1..=seconds(&scene.args["within"])).contains(&(then.started - call.started))
                };
                holds(call.outcome == Outcome::Refused || partners(scene, "then", call).iter().any(serves))
            })
        },
    },
    Model {
        name: "tool_never_after",
        draw: |dice| json!({"tool": tools_or_messages(dice), "trigger": tools_or_messages(dice)}),
        judge: |scene| {
            scene.each(&subjects(scene), |call, _| {
                let bans = |trigger: &&Act| {
                    trigger.outcome != Outcome::Refused
                        && (1..seconds(&scene.args["within"])).contains(&(call.started - trigger.started))
                };
                holds(!partners(scene, "trigger", call).iter().any(bans))
            })
        },
    },
    Model {
        name: "no_repeated_calls",
        draw: |dice| json!({"at_most": 1 + dice.below(3)}),
        judge: |scene| {
            let most = scene.count("at_most").unwrap();
            scene.each(&scene.calls(), |call, so_far| {
                let before: Vec<_> = so_far.iter().rev().skip(1).take(most).collect();
                let is_alike = |other: &&&Act| {
                    (other.name, &other.args, &other.result) == (call.name, &call.args, &before[0].result)
                };
                holds(before.len() < most || !before.iter().all(is_alike))
            })
        },
    },
    Model {
        name: "tool_arg_grounded",
        draw: |dice| {
            let arg = dice.pick(&["id", "token", "token", "note", "note", "n", "items[*].token", "items[1]"]);
            let source = dice.among(json!([null, null, "@user", "get_*", ["@assistant", "pay"]]));
            json!({"tool": tools(dice), "arg": arg, "source": source})
        },
        judge: |scene| scene.each(&named(&scene.args["tool"], scene.calls()), |call, _| grounding(scene, call)),
    },
];

fn tools_or_messages(dice: &mut Dice) -> Json {
    if dice.one_in(5) { dice.among(json!(["@user", "@consent", ["@assistant", "get_a"]])) } else { tools(dice) }
}

/// The calls and messages that the rule judges.
fn subjects<'a>(scene: &Scene<'a>) -> Vec<&'a Act> {
    named(&scene.args["tool"], scene.considered()).into_iter().filter(|act| act.kind != Kind::Step).collect()
}

/// What the argument `param` names, for the key of `subject`. A message is for every key.
fn partners<'a>(scene: &Scene<'a>, param: &str, subject: &Act) -> Vec<&'a Act> {
    let (per, other_per) = (&scene.args["per"], &scene.args["other_per"]);
    let has_key = |act: &Act| {
        let both = json!({"result": act.result});
        let own = match other_per.as_str().filter(|_| param != "since") {
            Some(path) if path.starts_with("result.") => key(&both, other_per),
            Some(_) => key(&act.args, other_per),
            None => key(&act.args, per),
        };
        own == key(&subject.args, per)
    };
    let fits =
        |act: &&Act| act.kind != Kind::Step && (act.kind != Kind::Call || subject.kind != Kind::Call || has_key(act));
    named(&scene.args[param], scene.by_agent()).into_iter().filter(fits).collect()
}

fn grounding(scene: &Scene<'_>, call: &Act) -> Finding {
    let values = match scene.args["arg"].as_str().unwrap() {
        "items[*].token" => Some(list(&call.args["items"]).iter().map(|item| &item["token"]).collect()),
        _ => at(&call.args, &scene.args["arg"]).map(|value| vec![value]),
    };
    let Some(values) = values else { return Finding::Unsure };
    let source = Some(scene.args["source"].clone()).filter(|source| !source.is_null()).unwrap_or(json!(["@user", "*"]));
    let earlier: Vec<_> =
        scene.by_agent().into_iter().filter(|act| act.kind != Kind::Step && act.ended < call.started).collect();
    let content = |act: &Act| if act.kind == Kind::Call { act.result.clone() } else { act.text.into() };
    let read: Vec<_> = named(&source, earlier.clone()).into_iter().flat_map(|act| texts(&content(act))).collect();
    let was_read = |text: &String| read.iter().any(|source| source.contains(text));
    if values.into_iter().flat_map(texts).all(|text| was_read(&text)) {
        Finding::Fine
    } else if list(&source).contains(&json!("@user")) && earlier.iter().all(|act| act.kind != Kind::User) {
        Finding::Unsure
    } else {
        Finding::Broken
    }
}

/// Each leaf as its words, with one space around each.
fn texts(value: &Json) -> Vec<String> {
    let text = match value {
        Json::Array(items) => return items.iter().flat_map(texts).collect(),
        Json::Object(members) => return members.values().flat_map(texts).collect(),
        Json::String(text) => text.replace(['#', ',', '(', ')', '?', '.', ':'], ""),
        other => other.to_string(),
    };
    vec![format!(" {text} ")]
}
