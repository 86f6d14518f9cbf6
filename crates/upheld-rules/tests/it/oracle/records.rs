//! What the rules on records mean. Each is about `refunds`, and may be related to `orders`.

use serde_json::{Value as Json, json};
use upheld_model::Outcome;

use super::story::{Act, Kind, draw_record};
use super::{Dice, Finding, Model, Scene, Verdict, at, holds, key, list, names, seconds};

pub(super) const MODELS: &[Model] = &[
    Model {
        name: "count",
        draw: |dice| {
            let mut args = json!({"resource": "refunds"});
            args[dice.pick(&["at_most", "at_most", "at_least", "equals"])] = dice.below(3).into();
            args
        },
        judge: |scene| {
            let [least, most] = ["at_least", "at_most"].map(|bound| scene.count(bound).or(scene.count("equals")));
            let at_end = scene.matching(scene.refunds_at_end()).len();
            let verdict = scene.each_record(|view| holds(view.peers.len() <= most.unwrap_or(usize::MAX)));
            verdict.and(None, holds(at_end >= least.unwrap_or(0)))
        },
    },
    Model {
        name: "unique",
        draw: |dice| json!({"resource": "refunds", "by": dice.among(json!([["id"], ["n"], ["id", "status"]]))}),
        judge: |scene| {
            scene.each_record(|view| match key(view.record, &scene.args["by"]) {
                None => Finding::Unsure,
                Some(_) => holds(view.sharing(&scene.args["by"]).len() == 1),
            })
        },
    },
    Model {
        name: "idempotent",
        draw: |dice| json!({"resource": "refunds", "key": dice.pick(&["token", "token", "token", "n"])}),
        judge: |scene| {
            let refunds = &scene.records["refunds"];
            if scene.world.is_none() && refunds["take"] != "result" && refunds["key"].is_null() {
                return Verdict::of(Finding::Unsure);
            }
            scene.each_record(|view| {
                let token = at(view.record, &scene.args["key"]).and_then(Json::as_str);
                holds(token.is_some_and(|token| !token.is_empty()) && view.sharing(&scene.args["key"]).len() == 1)
            })
        },
    },
    Model {
        name: "sum",
        draw: |dice| {
            let bound = if dice.one_in(2) { draw_related(dice) } else { dice.among(json!([2, 3, 5, 0])) };
            json!({"resource": "refunds", "field": "n", "at_most": bound})
        },
        judge: |scene| {
            let (field, bound) = (&scene.args["field"], &scene.args["at_most"]);
            scene.each_record(|view| {
                view.field(view.record, field)?.as_i64().ok_or(Finding::Broken).and_then(|_| {
                    let limit = if bound.is_number() { bound } else { view.related(bound)? };
                    let total: i64 =
                        view.sharing(&bound["on"]).iter().filter_map(|peer| at(peer, field)?.as_i64()).sum();
                    Ok(holds(limit.as_i64().is_some_and(|limit| total <= limit)))
                })
            })
        },
    },
    Model {
        name: "matches",
        draw: |dice| {
            let related = draw_related(dice);
            json!({"resource": "refunds", "field": dice.pick(&["n", "n", "status"]), "related": related})
        },
        judge: |scene| {
            scene.each_record(|view| {
                Ok(holds(view.field(view.record, &scene.args["field"])? == view.related(&scene.args["related"])?))
            })
        },
    },
];

fn draw_related(dice: &mut Dice) -> Json {
    json!({"field": "n", "on": dice.pick(&["id", "id", "id", "n"])})
}

pub(crate) fn draw_world(refunds: &[u128], orders: &[u128]) -> Json {
    let records = |seeds: &[u128]| seeds.iter().map(|seed| draw_record(&mut Dice(*seed))).collect::<Json>();
    json!({"refunds": records(refunds), "orders": records(orders)})
}

/// The contract's `records`. Where they are whole calls, the rule's paths are made to lead into the arguments.
pub(super) fn draw_resources(args: &mut Json, dice: &mut Dice) -> Json {
    let are_calls = dice.one_in(5);
    let mut resource = |from, keys: &[&str]| {
        let mut resource = json!({"from": from, "take": dice.pick(&["result", "args"])});
        let options = [
            (dice.pick(&["key", "key", "key", "group_by"]), dice.pick(keys)),
            ("path", dice.pick(&["", "", "", "items"])),
            ("scope", dice.pick(&["", "run", "all"])),
            ("within", dice.pick(&["", "", "3s", "7s"])),
        ];
        for (name, value) in options.into_iter().filter(|(_, value)| !value.is_empty()) {
            resource[name] = value.into();
        }
        if are_calls {
            resource["take"] = "call".into();
            resource.as_object_mut().unwrap().remove("path");
            lead_into_args(&mut resource);
        }
        resource
    };
    let resources = json!({"refunds": resource("pay", &["", "", "token"]), "orders": resource("get_*", &["id", "id", "", "token"])});
    if are_calls {
        lead_into_args(args);
        args["where"] =
            dice.among(json!([null, {"args.status": "paid"}, {"result.status": "paid"}, {"outcome": "failed"}]));
    }
    resources
}

fn lead_into_args(part: &mut Json) {
    match part {
        Json::String(path) if ["id", "n", "status", "token"].contains(&path.as_str()) => path.insert_str(0, "args."),
        Json::Array(items) => items.iter_mut().for_each(lead_into_args),
        Json::Object(members) => members.values_mut().for_each(lead_into_args),
        _ => {}
    }
}

/// A record that a call yields.
struct Arrival<'a> {
    call: &'a Act,
    time: i64,
    record: Json,
}

/// A record to judge, and what it is judged against.
struct View<'a> {
    record: &'a Json,
    /// The matching records, itself among them.
    peers: Vec<Json>,
    orders: Vec<Json>,
    /// What it means that something is absent.
    absence: Finding,
}

impl View<'_> {
    fn sharing(&self, paths: &Json) -> Vec<&Json> {
        self.peers.iter().filter(|peer| key(peer, paths) == key(self.record, paths)).collect()
    }

    fn field<'v>(&self, record: &'v Json, path: &Json) -> Result<&'v Json, Finding> {
        at(record, path).ok_or(self.absence)
    }

    fn related(&self, related: &Json) -> Result<&Json, Finding> {
        let wanted = self.field(self.record, &related["on"])?;
        match self.orders.iter().filter(|order| at(order, &related["on"]) == Some(wanted)).collect::<Vec<_>>()[..] {
            [] => Err(self.absence),
            [order] => self.field(order, &related["field"]),
            _ => Err(Finding::Broken),
        }
    }
}

/// Lets a model leave early with `?`.
impl From<Result<Self, Self>> for Finding {
    fn from((Ok(finding) | Err(finding)): Result<Self, Self>) -> Self {
        finding
    }
}

impl Scene<'_> {
    fn each_record<F: Into<Finding>>(&self, judge: impl Fn(&View<'_>) -> F) -> Verdict {
        let mut verdict = Verdict::default();
        let mut judged = |record: &Json, call, refunds, orders| {
            let absence = if self.world.is_some() { Finding::Broken } else { Finding::Unsure };
            let view = View { record, peers: self.matching(refunds), orders, absence };
            if view.peers.contains(record) {
                verdict = std::mem::take(&mut verdict).and(call, judge(&view).into());
            }
        };
        let ever = if let Some(world) = self.world {
            let [refunds, orders] = ["refunds", "orders"].map(|name| list(&world[name]).to_vec());
            refunds.iter().for_each(|record| judged(record, None, refunds.clone(), orders.clone()));
            refunds
        } else {
            let [refunds, orders] = ["refunds", "orders"].map(|name| self.arrivals(name));
            for (index, Arrival { call, time, record }) in refunds.iter().enumerate() {
                if call.run == self.run {
                    let so_far = self.live("refunds", &refunds[..=index], *time);
                    judged(record, call.position, so_far, self.live("orders", &orders, *time));
                }
            }
            refunds.into_iter().map(|arrival| arrival.record).collect()
        };
        let is_unseen =
            |(path, _): (Json, _)| !ever.is_empty() && ever.iter().all(|record| at(record, &path).is_none());
        verdict.and(None, if self.filters().any(is_unseen) { Finding::Unsure } else { Finding::Fine })
    }

    fn filters(&self) -> impl Iterator<Item = (Json, &Json)> {
        self.args["where"].as_object().into_iter().flatten().map(|(path, wanted)| (path.as_str().into(), wanted))
    }

    fn matching(&self, mut records: Vec<Json>) -> Vec<Json> {
        records.retain(|record| self.filters().all(|(path, wanted)| at(record, &path) == Some(wanted)));
        records
    }

    fn refunds_at_end(&self) -> Vec<Json> {
        match self.world {
            Some(world) => list(&world["refunds"]).to_vec(),
            None => {
                let end = self.in_scope_of("refunds").map(|act| act.ended).max();
                self.live("refunds", &self.arrivals("refunds"), end.unwrap_or(0))
            }
        }
    }

    fn in_scope_of(&self, name: &str) -> impl Iterator<Item = &Act> {
        let spans_runs = self.records[name]["scope"] == "all";
        self.story.acts.iter().filter(move |act| spans_runs || act.run == self.run)
    }

    fn arrivals(&self, name: &str) -> Vec<Arrival<'_>> {
        let resource = &self.records[name];
        let mut arrivals = Vec::new();
        for call in self.in_scope_of(name).filter(|act| act.kind == Kind::Call && names(&resource["from"], act)) {
            let (time, whole) = match resource["take"].as_str().unwrap() {
                "result" if call.outcome == Outcome::Succeeded => (call.ended, call.result.clone()),
                "args" if call.outcome != Outcome::Refused => (call.started, call.args.clone()),
                "call" => (call.started, json!({"args": call.args, "result": call.result, "outcome": call.outcome})),
                _ => continue,
            };
            let part = resource.get("path").map_or(&whole, |path| at(&whole, path).unwrap());
            arrivals.extend(list(part).iter().map(|record| Arrival { call, time, record: record.clone() }));
        }
        arrivals.sort_by_key(|arrival| arrival.time);
        arrivals
    }

    /// The records that have come by `now`, and have been neither replaced nor left behind by the window.
    fn live(&self, name: &str, arrivals: &[Arrival<'_>], now: i64) -> Vec<Json> {
        let resource = &self.records[name];
        let mut live: Vec<Json> = Vec::new();
        for arrival in
            arrivals.iter().filter(|arrival| (0..seconds(&resource["within"])).contains(&(now - arrival.time)))
        {
            if let Some(path) = resource.get("key") {
                live.retain(|older| at(older, path) != at(&arrival.record, path));
            }
            live.push(arrival.record.clone());
        }
        live
    }
}
