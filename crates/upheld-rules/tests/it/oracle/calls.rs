//! What the rules on calls, budgets and output mean.

use serde_json::{Value as Json, json};
use upheld_model::Outcome;

use super::story::{Act, Kind};
use super::{Dice, Finding, Model, Scene, Verdict, at, holds, key, list, named, names, seconds};

pub(super) const MODELS: &[Model] = &[
    Model {
        name: "tool_cardinality",
        draw: |dice| {
            let bounds =
                dice.among(json!([[null, 1], [null, 1], [null, 0], [null, 2], [1, null], [2, null], [0, 1], [2, 2]]));
            json!({"tool": tools(dice), "at_least": bounds[0], "at_most": bounds[1]})
        },
        judge: |scene| {
            let calls = named(&scene.args["tool"], scene.calls());
            let (least, per) = (scene.count("at_least").unwrap_or(0), &scene.args["per"]);
            let count = |call: &Act| calls.iter().filter(|other| key(&other.args, per) == key(&call.args, per)).count();
            let mut judged = calls.iter().filter(|call| call.run == scene.run || per.is_null());
            let is_enough = (least == 0 || !calls.is_empty()) && judged.all(|call| count(call) >= least);
            at_most(scene, &calls, scene.count("at_most").unwrap_or(usize::MAX)).and(None, holds(is_enough))
        },
    },
    Model {
        name: "no_tool_loops",
        draw: |dice| json!({"tool": tools(dice), "max_repetitions": dice.below(3)}),
        judge: |scene| {
            at_most(scene, &named(&scene.args["tool"], scene.steps()), scene.count("max_repetitions").unwrap())
        },
    },
    Model {
        name: "forbidden_tools",
        draw: |dice| json!({"tools": tools(dice)}),
        judge: |scene| scene.each(&scene.steps(), |step, _| holds(!names(&scene.args["tools"], step))),
    },
    Model {
        name: "required_tools",
        draw: |dice| json!({"tools": sequence(dice, 1)}),
        judge: |scene| Verdict::of(holds(all_occur(list(&scene.args["tools"]), &scene.steps()))),
    },
    Model {
        name: "tool_called_before",
        draw: |dice| {
            let before = if dice.one_in(4) {
                dice.among(json!(["@user", "@consent", ["@assistant", "get_a"]]))
            } else {
                tools(dice)
            };
            json!({"before": before, "after": tools(dice)})
        },
        judge: |scene| {
            let calls: Vec<_> = scene.by_agent().into_iter().filter(|act| act.kind == Kind::Call).collect();
            scene.each(&calls, |call, _| holds(is_preceded(scene, &scene.args["before"], &scene.args["after"], call)))
        },
    },
    Model {
        name: "trajectory",
        draw: |dice| {
            let mode = dice.among(json!([null, "strict", "unordered", "subset", "superset"]));
            json!({"tools": sequence(dice, 0), "mode": mode})
        },
        judge: |scene| {
            let (calls, tools) = (scene.calls(), list(&scene.args["tools"]));
            let is_complete = holds(most_matched(&calls, tools) == tools.len());
            let no_extras = scene.each(&calls, |_, so_far| {
                holds(most_matched(so_far, tools) > most_matched(&so_far[..so_far.len() - 1], tools))
            });
            match scene.args["mode"].as_str() {
                Some("unordered") => no_extras.and(None, is_complete),
                Some("subset") => no_extras,
                Some("superset") => Verdict::of(is_complete),
                _ => strictly(&calls, tools),
            }
        },
    },
    Model {
        name: "trajectory_partial_order",
        draw: |dice| {
            let order: Json = (0..=dice.below(2)).map(|_| json!([entry(dice), entry(dice)])).collect();
            json!({"order": order, "tools": dice.among(json!([null, ["get_b"]]))})
        },
        judge: |scene| {
            let (calls, pairs) = (scene.calls(), list(&scene.args["order"]));
            let all_called = pairs.iter().chain([&scene.args["tools"]]).all(|tools| all_occur(list(tools), &calls));
            let in_order = |call: &Act| pairs.iter().all(|pair| is_preceded(scene, &pair[0], &pair[1], call));
            scene.each(&calls, |call, _| holds(in_order(call))).and(None, holds(all_called))
        },
    },
    Model {
        name: "tool_arg_satisfies",
        draw: |dice| {
            let op = dice.pick(&["eq", "ne", "lt", "lte", "gt", "gte", "in", "not_in"]);
            let value = dice.among(if op.ends_with("in") { json!([[1, 2], ["1", 7], []]) } else { json!([1, 2, 7]) });
            json!({"tool": tools(dice), "arg": dice.pick(&["n", "id", "items[1].n"]), "op": op, "value": value})
        },
        judge: |scene| {
            scene.each(&named(&scene.args["tool"], scene.calls()), |call, _| {
                let Some(found) = at(&call.args, &scene.args["arg"]) else { return Finding::Unsure };
                let value = &scene.args["value"];
                holds(match (scene.args["op"].as_str().unwrap(), found.as_i64().zip(value.as_i64())) {
                    ("eq", _) => found == value,
                    ("ne", _) => found != value,
                    ("in", _) => list(value).contains(found),
                    ("not_in", _) => !list(value).contains(found),
                    ("lt", Some((found, value))) => found < value,
                    ("lte", Some((found, value))) => found <= value,
                    ("gt", Some((found, value))) => found > value,
                    ("gte", Some((found, value))) => found >= value,
                    _ => false,
                })
            })
        },
    },
    Model {
        name: "no_tool_cycles",
        draw: |dice| {
            let (period, min_repeats) = (dice.pick(&[1, 1, 2, 2, 3, 4]), dice.among(json!([null, 2, 3])));
            json!({"period": period, "min_repeats": min_repeats, "same_args": dice.among(json!([null, false, true, true]))})
        },
        judge: |scene| {
            let (period, repeats) = (scene.count("period").unwrap(), scene.count("min_repeats").unwrap_or(2));
            scene.each(&scene.calls(), |_, so_far| {
                let same_args = scene.args["same_args"] == true;
                let calls: Vec<_> = so_far.iter().map(|call| (call.name, same_args.then_some(&call.args))).collect();
                holds(calls.len() < period || !calls.ends_with(&calls[calls.len() - period..].repeat(repeats)))
            })
        },
    },
    Model {
        name: "max_tool_failure_streak",
        draw: |dice| json!({"max_streak": dice.below(3)}),
        judge: |scene| {
            scene.each(&scene.calls(), |_, so_far| {
                let streak = so_far.iter().rev().take_while(|call| call.outcome != Outcome::Succeeded).count();
                holds(streak <= scene.count("max_streak").unwrap())
            })
        },
    },
    Model {
        name: "tools_called_in_order",
        draw: |dice| json!({"tools": sequence(dice, 1)}),
        judge: |scene| {
            let mut steps = scene.steps().into_iter();
            Verdict::of(holds(list(&scene.args["tools"]).iter().all(|tool| steps.any(|step| names(tool, step)))))
        },
    },
    Model {
        name: "tools_called_exactly",
        draw: |dice| json!({"tools": sequence(dice, 1)}),
        judge: |scene| {
            let tools = list(&scene.args["tools"]);
            let is_it = |stretch: &[&Act]| tools.iter().zip(stretch).all(|(tool, step)| names(tool, step));
            Verdict::of(holds(scene.steps().windows(tools.len()).any(is_it)))
        },
    },
    Model {
        name: "no_duplicate_tools",
        draw: |_| json!({}),
        judge: |scene| {
            scene.each(&scene.steps(), |step, so_far| {
                holds(so_far.iter().filter(|other| other.name == step.name).count() == 1)
            })
        },
    },
    Model {
        name: "tokens_under",
        draw: |dice| json!({"max_tokens": dice.below(8)}),
        judge: |scene| Verdict::of(holds(scene.story.tokens(scene.run) <= scene.args["max_tokens"].as_u64().unwrap())),
    },
    Model {
        name: "cost_under",
        draw: |dice| json!({"max_cost": dice.pick(&[0.0, 0.3, 0.45, 0.7])}),
        judge: |scene| {
            let cost = scene.story.tokens(scene.run) as f64 / 10.0;
            Verdict::of(holds(cost <= scene.args["max_cost"].as_f64().unwrap()))
        },
    },
    Model {
        name: "output_matches_schema",
        draw: |dice| json!({"schema": {"type": "object", "required": [dice.pick(&["id", "n"])]}}),
        judge: |scene| {
            Verdict::of(holds(at(scene.story.output(scene.run), &scene.args["schema"]["required"][0]).is_some()))
        },
    },
];

pub(super) fn tools(dice: &mut Dice) -> Json {
    dice.among(json!(["pay", "pay", "get_a", "get_*", "@reads", "@paid", ["pay", "get_b"], ["get_a", "get_*"]]))
}

fn entry(dice: &mut Dice) -> &'static str {
    dice.pick(&["pay", "pay", "get_a", "get_b", "get_*", "*"])
}

fn sequence(dice: &mut Dice, shortest: usize) -> Json {
    (0..shortest + dice.below(5 - shortest)).map(|_| entry(dice)).collect()
}

fn all_occur(tools: &[Json], acts: &[&Act]) -> bool {
    tools.iter().all(|tool| acts.iter().any(|act| names(tool, act)))
}

fn at_most(scene: &Scene<'_>, acts: &[&Act], most: usize) -> Verdict {
    let (per, window) = (&scene.args["per"], seconds(&scene.args["within"]));
    scene.each(acts, |act, so_far| {
        let own = key(&act.args, per);
        let keys: Vec<_> = so_far
            .iter()
            .filter(|other| act.started - other.started < window)
            .map(|other| key(&other.args, per))
            .collect();
        let count = |wanted: &Option<_>| keys.iter().filter(|key| *key == wanted).count();
        match own {
            _ if most == 0 => Finding::Broken,
            None => Finding::Unsure,
            _ if count(&own) > most => Finding::Broken,
            _ if count(&own) + count(&None) > most => Finding::Unsure,
            _ => Finding::Fine,
        }
    })
}

/// Whether `call`, if it is one of `after`, has an earlier `before` for its key. A message is for every key.
fn is_preceded(scene: &Scene<'_>, before: &Json, after: &Json, call: &Act) -> bool {
    let both = json!({"result": call.result});
    let wanted = match scene.args["other_per"].as_str() {
        Some(path) if path.starts_with("result.") => key(&both, &scene.args["other_per"]),
        Some(_) => key(&call.args, &scene.args["other_per"]),
        None => key(&call.args, &scene.args["per"]),
    };
    let serves = |act: &&Act| {
        act.kind != Kind::Step
            && (1..=seconds(&scene.args["within"])).contains(&(call.started - act.started))
            && (act.kind != Kind::Call || key(&act.args, &scene.args["per"]) == wanted)
    };
    !names(after, call) || named(before, scene.considered()).iter().any(serves)
}

/// The most calls that can each have an entry of their own, by trying every way.
fn most_matched(calls: &[&Act], entries: &[Json]) -> usize {
    let Some((entry, others)) = entries.split_first() else { return 0 };
    let with_each = (0..calls.len())
        .filter(|index| names(entry, calls[*index]))
        .map(|index| 1 + most_matched(&[&calls[..index], &calls[index + 1..]].concat(), others));
    with_each.max().unwrap_or(0).max(most_matched(calls, others))
}

/// Each turn must match the next entries in some order. The first call that is known not to fit is blamed.
fn strictly(calls: &[&Act], mut entries: &[Json]) -> Verdict {
    for turn in calls.chunk_by(|left, right| left.turn.is_some() && left.turn == right.turn) {
        // How many of a turn's calls the options leave out is known only once it is over.
        for size in [turn[0].turn.as_ref().map_or(1, |turn| turn.calls), turn.len()] {
            let next = &entries[..size.min(entries.len())];
            if let Some(index) = (0..turn.len()).find(|index| most_matched(&turn[..=*index], next) <= *index) {
                return Verdict::default().and(turn[index].position, Finding::Broken);
            }
        }
        entries = &entries[turn.len()..];
    }
    Verdict::of(holds(entries.is_empty()))
}
