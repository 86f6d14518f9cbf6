//! What a document's actions ask of a run, written as ordinary rules.

use upheld_aoc::{EffectClass, Gate};
use upheld_model::yaml::Node;
use upheld_model::{Map, Path, Segment, Span, Value};
use upheld_rules::{Tool, Toolbox};

use super::BoundAction;

/// Each gate, the condition on a call that passed it, and why.
const GATES: [(Gate, &str, &str); 3] = [
    (Gate::Preview, "approval.previewed", "A person must be shown this action before it runs."),
    (Gate::ReviewRequired, "approval.approvers >= 1", "A person must approve this action before it runs."),
    (
        Gate::AuthorizationRequired,
        "approval.approvers >= 1 && approval.out_of_band",
        "A person must authorize this action out of band before it runs.",
    ),
];

pub(super) fn toolbox(actions: &[BoundAction]) -> Toolbox {
    let tools = actions.iter().flat_map(|bound| {
        bound.names().map(|name| Tool { name, schema: bound.action.input_schema.clone(), definition: Value::Null })
    });
    Toolbox::new(tools.collect())
}

/// Items of a contract's `rules`. `span` is where a fault in one is reported.
pub(super) fn entries(actions: &[BoundAction], span: &Span) -> Vec<Node> {
    let tools = |chosen: &dyn Fn(&BoundAction) -> bool| {
        let names: Vec<Value> =
            actions.iter().filter(|bound| chosen(bound)).flat_map(BoundAction::names).map(Value::from).collect();
        (!names.is_empty()).then(|| Value::from(names))
    };
    // By group, or the message would offer the forbidden tools as what was expected.
    let groups = EffectClass::ALL.iter().map(|class| Value::from(format!("@{}", class.name()))).collect();
    let declared =
        if actions.is_empty() { satisfies("*".into(), "false") } else { check("allowed_tools", [("tools", groups)]) };
    let mut entries =
        vec![entry("declared", "The AOC document declares no action for this tool.", false, declared, span)];
    if let Some(tools) = tools(&|bound| bound.action.gate == Gate::Forbidden) {
        let forbidden = check("forbidden_tools", [("tools", tools)]);
        entries.push(entry("forbidden", "The AOC document forbids this action.", false, forbidden, span));
    }
    for (is_advisory, suffix) in [(false, ""), (true, ":advisory")] {
        let applies =
            |bound: &BoundAction| bound.action.is_advisory == is_advisory && bound.action.gate != Gate::Forbidden;
        if let Some(tools) = tools(&|bound| applies(bound) && bound.action.input_schema.is_some()) {
            let why = "The arguments must satisfy the action's `inputs`.";
            entries.push(entry(
                &format!("inputs{suffix}"),
                why,
                is_advisory,
                check("tool_args_valid", [("tool", tools)]),
                span,
            ));
        }
        for (gate, condition, why) in GATES {
            let tools = tools(&|bound| applies(bound) && bound.action.gate == gate);
            entries.extend(tools.map(|tools| {
                entry(&format!("{}{suffix}", gate.name()), why, is_advisory, satisfies(tools, condition), span)
            }));
        }
    }
    let callable = actions.iter().filter(|bound| bound.action.gate != Gate::Forbidden);
    entries.extend(callable.flat_map(|bound| [cooldown(bound), two_key(bound)]).flatten());
    entries
}

fn cooldown(bound: &BoundAction) -> Option<Node> {
    let minutes = bound.action.cooldown_minutes.as_ref().filter(|minutes| minutes.as_u64() != Some(0))?;
    let members = [
        ("tool", bound.names().map(Value::from).collect()),
        ("max", 1_u64.into()),
        ("per", bound.subject.as_ref().map_or(Value::Null, |subject| subject.as_str().into())),
        ("within", format!("{minutes}m").into()),
        ("outcome", "not_refused".into()),
        ("scope", if bound.spans_runs { "all".into() } else { Value::Null }),
    ];
    let (id, why) = (format!("cooldown:{}", bound.action.id), "This action must not be repeated so soon.");
    Some(entry(&id, why, bound.action.is_advisory, check("tool_cardinality", members), &bound.span))
}

/// With no threshold, or no amount to compare with it, every call needs both keys.
fn two_key(bound: &BoundAction) -> Option<Node> {
    let threshold = bound.action.two_key.as_ref()?.threshold.as_ref();
    let exempt =
        bound.amount.as_ref().zip(threshold).map(|(amount, most)| format!(" || {} <= {most}", in_args(amount)));
    let condition = format!("approval.approvers >= 2{}", exempt.unwrap_or_default());
    let (id, why) = (format!("two_key:{}", bound.action.id), "Two different people must approve this action.");
    Some(entry(
        &id,
        why,
        bound.action.is_advisory,
        satisfies(bound.names().map(Value::from).collect(), &condition),
        &bound.span,
    ))
}

fn in_args(path: &Path) -> String {
    path.segments().iter().fold("args".to_owned(), |text, segment| match segment {
        Segment::Key(key) => format!("{text}[{}]", Value::from(key.clone())),
        Segment::Index(index) => format!("{text}[{index}]"),
        Segment::Each => text,
    })
}

fn satisfies(tools: Value, condition: &str) -> Value {
    check("tool_call_satisfies", [("tool", tools), ("condition", condition.into())])
}

fn check<const N: usize>(name: &str, members: [(&str, Value); N]) -> Value {
    [("check", name.into())].into_iter().chain(members).collect::<Map>().into()
}

fn entry(id: &str, why: &str, soft: bool, check: Value, span: &Span) -> Node {
    let members = [("id", format!("aoc:{id}").into()), ("why", why.into()), ("soft", soft.into()), ("check", check)];
    Node::from_value(&Map::from_iter(members).into(), span)
}
