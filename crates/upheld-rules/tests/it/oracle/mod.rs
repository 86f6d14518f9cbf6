//! A slow, obvious evaluator of the rules, and random cases for it. It shares no code with the monitors, and looks
//! at the whole story afresh for every question.
//!
//! A new rule is one [`Model`] in [`calls`], [`conditions`], [`history`] or [`records`]. A new option is one arm of
//! `draw_option`, and a clause in the [`Scene`] method that it bears on.

mod calls;
mod conditions;
mod history;
mod records;
pub(crate) mod story;

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Value as Json, json};
use upheld_model::Outcome;
use upheld_rules::catalogue::{Family, RuleKind};
use upheld_rules::{RuleSet, Status};

pub(crate) use conditions::catalogue;
pub(crate) use records::draw_world;
use story::{Act, Kind, Story};

/// How to draw a rule's own arguments, and what the rule means.
pub(crate) struct Model {
    pub(crate) name: &'static str,
    draw: fn(&mut Dice) -> Json,
    judge: fn(&Scene<'_>) -> Verdict,
}

pub(crate) fn models() -> impl Iterator<Item = &'static Model> {
    calls::MODELS.iter().chain(conditions::MODELS).chain(history::MODELS).chain(records::MODELS)
}

/// Spends one random number on many small choices. Zero makes the first choice each time.
pub(crate) struct Dice(pub(crate) u128);

impl Dice {
    pub(crate) fn below(&mut self, count: usize) -> usize {
        let roll = self.0 % count as u128;
        self.0 /= count as u128;
        roll as usize
    }

    pub(crate) fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// One item of a list.
    fn among(&mut self, mut choices: Json) -> Json {
        let count = choices.as_array().unwrap().len();
        choices[self.below(count)].take()
    }
}

/// A rule with its arguments by name, and the `records` of its contract. `null` stands for absent.
pub(crate) struct Rule {
    model: &'static Model,
    pub(crate) args: Json,
    pub(crate) records: Json,
    /// Its `failed_when` and `refused_when`.
    signs: Json,
}

impl Rule {
    pub(crate) fn draw(model: &'static Model, dice: &mut Dice) -> Self {
        let mut rule = Self { model, args: (model.draw)(dice), records: json!({}), signs: json!({}) };
        for option in rule.kind().options {
            rule.args[option.name] = draw_option(option.name, &rule.args, dice);
        }
        if rule.kind().family == Family::Effect {
            rule.records = records::draw_resources(&mut rule.args, dice);
        }
        for (key, sign) in conditions::SIGNS.into_iter().filter(|_| dice.one_in(6)) {
            rule.signs[key] = sign.into();
        }
        rule
    }

    /// A story with the outcomes that the contract gives its calls, in which each choice has an answer.
    pub(crate) fn story(&self, batches: &[Vec<u128>], runs: usize) -> Story {
        let mut story = Story::draw(batches, runs);
        if self.args["when"].as_str().is_some_and(|when| when.contains(".status")) {
            story.acts.retain(|act| act.kind == Kind::Call);
        } else if self.mentions("@paid") {
            story.acts.retain(|act| act.kind != Kind::Step);
        }
        if chooses_messages(&self.args) {
            story.greet();
        }
        story.acts.iter_mut().for_each(|act| act.outcome = conditions::outcome(&self.signs, act));
        story
    }

    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.args.to_string().contains(word)
    }

    pub(crate) fn has_signs(&self) -> bool {
        self.signs != json!({})
    }

    pub(crate) fn kind(&self) -> &'static RuleKind {
        RuleKind::named(self.model.name).unwrap()
    }

    pub(crate) fn statement(&self) -> String {
        let given = self.args.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
        let written = given.map(|(name, value)| match value.get("on") {
            Some(on) => format!("{name}=related(\"orders\", {}, on={on})", value["field"]),
            None => format!("{name}={value}"),
        });
        format!("{}({})", self.model.name, written.collect::<Vec<_>>().join(", "))
    }

    pub(crate) fn compile(&self) -> RuleSet {
        let mut sections = conditions::definitions();
        for section in ["groups", "records"] {
            sections[section].as_object_mut().unwrap().retain(|name, _| name == "more" || self.mentions(name));
        }
        sections["records"].as_object_mut().unwrap().extend(self.records.as_object().unwrap().clone());
        sections.as_object_mut().unwrap().extend(self.signs.as_object().unwrap().clone());
        if self.model.name == "tool_args_valid" {
            sections["tools"] = catalogue();
        }
        crate::support::compile(&sections.to_string(), &self.statement())
    }

    /// What the rule says of one run of a story, or of the world if there is one.
    pub(crate) fn expected(&self, story: &Story, run: usize, world: Option<&Json>) -> (Status, Vec<usize>) {
        let verdict = (self.model.judge)(&Scene { args: &self.args, records: &self.records, story, run, world });
        let status = match verdict {
            Verdict { is_broken: true, .. } if self.args["soft"] == true => Status::SoftFail,
            Verdict { is_broken: true, .. } => Status::HardFail,
            Verdict { is_unsure: true, .. } => Status::NotEvaluated,
            _ => Status::Pass,
        };
        (status, verdict.blamed.into_iter().collect())
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with records {} and {}", self.statement(), self.records, self.signs)
    }
}

fn chooses_messages(args: &Json) -> bool {
    ["@user", "@assistant", "@consent"].iter().any(|word| args.to_string().contains(word))
}

fn draw_option(name: &str, args: &Json, dice: &mut Dice) -> Json {
    let first = if name == "when" && chooses_messages(args) { conditions::ON_CALLS } else { 0 };
    let when =
        (name == "when" && dice.one_in(3)).then(|| dice.pick(&conditions::CONDITIONS[first..conditions::TOTAL]).0);
    dice.among(match name {
        "when" => json!([when]),
        "soft" => json!([null, null, null, false, true]),
        "per" => json!([null, null, "id", "id", "items[0].id", ["id", "status"]]),
        "other_per" if args["per"].is_string() => json!([null, "items[0].id", "result.items[0].id"]),
        "other_per" => json!([null]),
        "outcome" => json!([null, null, null, "any", "not_refused", "succeeded", "failed"]),
        "agent" => json!([null, null, "ann"]),
        "within" if args["at_least"].is_null() => json!([null, null, "2s", "6s"]),
        "within" => json!([null]),
        "scope" => json!([null, "run", "all"]),
        "where" => json!([null, null, null, {"status": "paid"}, {"status": "paid", "n": 1}, {"absent": 1}]),
        _ => panic!("the oracle does not know the option `{name}`"),
    })
}

/// What a rule says of one call, one record, or the whole.
#[derive(Clone, Copy, PartialEq)]
enum Finding {
    Fine,
    Broken,
    Unsure,
}

fn holds(condition: bool) -> Finding {
    if condition { Finding::Fine } else { Finding::Broken }
}

#[derive(Default)]
struct Verdict {
    is_broken: bool,
    is_unsure: bool,
    blamed: BTreeSet<usize>,
}

impl Verdict {
    fn of(finding: Finding) -> Self {
        Self::default().and(None, finding)
    }

    fn and(mut self, call: Option<usize>, finding: Finding) -> Self {
        self.is_broken |= finding == Finding::Broken;
        self.is_unsure |= finding == Finding::Unsure;
        self.blamed.extend(call.filter(|_| finding == Finding::Broken));
        self
    }
}

/// A rule, and the run of a story that it judges.
struct Scene<'a> {
    args: &'a Json,
    records: &'a Json,
    story: &'a Story,
    run: usize,
    world: Option<&'a Json>,
}

impl<'a> Scene<'a> {
    fn count(&self, name: &str) -> Option<usize> {
        self.args[name].as_u64().map(|count| count as usize)
    }

    /// The acts in scope that the rule's `agent` made. A user speaks to every agent.
    fn by_agent(&self) -> Vec<&'a Act> {
        let in_scope = self.story.acts.iter().filter(|act| act.run == self.run || self.args["scope"] == "all");
        let agent = self.args["agent"].as_str();
        in_scope.filter(|act| act.kind == Kind::User || agent.is_none_or(|agent| agent == act.agent)).collect()
    }

    /// The acts that meet every option on the rule's first tool.
    fn considered(&self) -> Vec<&'a Act> {
        let fits = |act: &&Act| match self.args["outcome"].as_str() {
            Some("not_refused") => act.outcome != Outcome::Refused,
            Some("succeeded") => act.outcome == Outcome::Succeeded,
            Some("failed") => matches!(act.outcome, Outcome::Failed | Outcome::Refused),
            _ => true,
        };
        let when = &self.args["when"];
        let is_met = |act: &&Act| when.is_null() || conditions::answer(when, self.story, act).unwrap();
        self.by_agent().into_iter().filter(fits).filter(is_met).collect()
    }

    fn calls(&self) -> Vec<&'a Act> {
        self.considered().into_iter().filter(|act| act.kind == Kind::Call).collect()
    }

    fn steps(&self) -> Vec<&'a Act> {
        self.considered().into_iter().filter(|act| matches!(act.kind, Kind::Call | Kind::Step)).collect()
    }

    /// Judges each of `acts` that belongs to the run, given those up to and including it.
    fn each(&self, acts: &[&Act], judge: impl Fn(&Act, &[&Act]) -> Finding) -> Verdict {
        let own = acts.iter().enumerate().filter(|(_, act)| act.run == self.run);
        own.fold(Verdict::default(), |verdict, (index, act)| verdict.and(act.position, judge(act, &acts[..=index])))
    }
}

fn list(value: &Json) -> &[Json] {
    match value {
        Json::Null => &[],
        Json::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

/// The value at a dot path, unless it is absent or `null`.
fn at<'v>(root: &'v Json, path: &Json) -> Option<&'v Json> {
    let pointer = format!("/{}", path.as_str().unwrap().replace(['.', '['], "/").replace(']', ""));
    root.pointer(&pointer).filter(|value| !value.is_null())
}

fn key<'v>(root: &'v Json, paths: &Json) -> Option<Vec<&'v Json>> {
    list(paths).iter().map(|path| at(root, path)).collect()
}

/// A window in seconds. None is endless.
fn seconds(within: &Json) -> i64 {
    within.as_str().map_or(i64::MAX, |text| text.trim_end_matches('s').parse().unwrap())
}

/// Whether a name, a pattern, a group or a list of those names the act.
fn names(tools: &Json, act: &Act) -> bool {
    let name = act.name.trim_start_matches("mcp__shop__");
    list(tools).iter().any(|word| match word.as_str().unwrap() {
        "@user" => act.kind == Kind::User,
        "@assistant" => act.kind == Kind::Assistant,
        "@consent" => act.kind == Kind::User && act.text.contains("paid"),
        "@paid" => matches!(name, "pay" | "get_a") && act.args["status"] == "paid",
        "@reads" => matches!(name, "get_a" | "get_b"),
        _ if name.is_empty() => false,
        word => word.strip_suffix('*').map_or(word == name, |start| name.starts_with(start)),
    })
}

fn named<'a>(tools: &Json, acts: Vec<&'a Act>) -> Vec<&'a Act> {
    acts.into_iter().filter(|act| names(tools, act)).collect()
}
