//! The cost of a call under each rule, in a short run and in a long one. Reading is left out.

use std::hint::black_box;

use upheld_model::{Call, Map, Outcome, Payload, Run, Value, json, yaml};
use upheld_rules::catalogue::RULES;
use upheld_rules::{Builder, Checker, Toolbox};

use crate::seconds;

const TOOLS: [&str; 3] = ["lookup", "refund", "notify"];
const SECTIONS: &str = "records: {orders: {from: lookup, key: id}, refunds: {from: refund, take: args, key: id}}";
const STATEMENTS: &[&str] = &[
    r#"tool_cardinality("refund", per="id", at_most=1)"#,
    r#"tool_cardinality("refund", at_most=400, within="10m", when="args.cents > 0")"#,
    r#"forbidden_tools(["delete"])"#,
    r#"allowed_tools(["lookup", "refund", "notify"])"#,
    r#"required_tools(["refund"])"#,
    r#"tool_requires("refund", prior="lookup", per="id", since="notify")"#,
    r#"tool_followed_by("refund", then="notify", per="id")"#,
    r#"tool_never_after("refund", trigger="notify", per="id")"#,
    r#"tool_called_before("lookup", "refund", per="id")"#,
    r#"trajectory(["lookup", "refund"], mode="superset")"#,
    r#"trajectory_partial_order([["lookup", "refund"]])"#,
    r#"tool_arg_satisfies("refund", "cents", "lte", 500)"#,
    r#"tool_arg_grounded("refund", "id")"#,
    r#"tool_call_satisfies("refund", "args.cents <= orders[args.id].cents && size(refunds) >= 0")"#,
    "tool_args_valid()",
    "no_tool_cycles(3, same_args=True)",
    "no_repeated_calls(1)",
    "max_tool_failure_streak(2)",
    r#"tools_called_in_order(["lookup", "delete"])"#,
    r#"tools_called_exactly(["lookup", "notify"])"#,
    r#"no_tool_loops("refund", 1000000)"#,
    "no_duplicate_tools()",
    r#"count("refunds", at_most=1000000)"#,
    r#"unique("refunds", by="id")"#,
    r#"idempotent("refunds", key="id")"#,
    r#"sum("refunds", "cents", at_most=related("orders", "cents", on="id"))"#,
    r#"matches("refunds", "cents", related("orders", "cents", on="id"))"#,
    "output_matches_schema({})",
    "cost_under(1)",
    "tokens_under(1)",
];

/// Each order is new, so every keyed rule's state grows with the run.
fn run_of(calls: i64) -> Run {
    let mut run = Run::new("run");
    for (number, tool) in (0..calls).zip(TOOLS.iter().cycle()) {
        let order = Map::from_iter([("id", format!("O-{}", number / 3).into()), ("cents", Value::from(500_i64))]);
        let order = Payload::Value(order.into());
        let (started, outcome) = (Some(number * 1_000_000_000), Outcome::Succeeded);
        let position = run.start(Call { args: order.clone(), result: order, started, outcome, ..Call::new(*tool) });
        run.finish(position);
    }
    run
}

/// The best of three passes over that many calls.
fn seconds_a_call(checker: &Checker<'_>, run: &Run, calls: usize) -> f64 {
    let repeats = calls.div_ceil(run.calls().len());
    let pass = |_| seconds(|| (0..repeats).for_each(|_| _ = black_box(checker.check(run))));
    (0..3).map(pass).fold(f64::MAX, f64::min) / (repeats * run.calls().len()) as f64
}

/// For each statement, the seconds that a call takes in a run of 1,000 and in one of `calls`.
pub(crate) fn each(calls: u64) -> serde_json::Value {
    for kind in RULES {
        assert!(STATEMENTS.iter().any(|text| text.starts_with(kind.name)), "{} has no statement here", kind.name);
    }
    let schema = json::parse(r#"{"type": "object", "required": ["id"]}"#).unwrap();
    let tool = |name: &&str| Map::from_iter([("name", Value::from(*name)), ("parameters", schema.clone())]).into();
    let toolbox = Toolbox::from_value(&TOOLS.iter().chain(&["delete"]).map(tool).collect()).unwrap();
    let runs = [1_000, calls.try_into().unwrap()].map(run_of);
    let timed = |statement: &&'static str| {
        let mut builder = Builder::new();
        builder.toolbox(toolbox.clone());
        builder.sections(&yaml::parse(SECTIONS).unwrap(), SECTIONS);
        builder.statement(statement).unwrap();
        let rules = builder.finish();
        let costs = runs.each_ref().map(|run| seconds_a_call(&Checker::new(&rules, None), run, runs[1].calls().len()));
        (*statement, costs.to_vec())
    };
    STATEMENTS.iter().map(timed).collect()
}
