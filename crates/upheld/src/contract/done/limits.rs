//! What a task may do and spend: `effect_classes`, `effects` and `budget`.

use std::collections::BTreeMap;

use upheld_aoc::Gate;
use upheld_completion::EFFECT_CLASSES;
use upheld_model::yaml::Node;
use upheld_model::{Diagnostic, NameSet};
use upheld_rules::Builder;

use super::{invalid, one_of};
use crate::BoundAction;
use crate::done::oracles::effects::class_of;
use crate::done::plan::Effects;

const OUTPUT_BYTES: &str = "max_output_bytes";
const BUDGETS: [&str; 5] = ["max_model_calls", "max_tool_calls", "max_elapsed_ms", "max_cost_microunits", OUTPUT_BYTES];

type Budget = BTreeMap<&'static str, Option<u64>>;

pub(super) fn classes(
    section: Option<&Node>,
    builder: &mut Builder,
) -> Result<BTreeMap<&'static str, NameSet>, Diagnostic> {
    let mut classes = BTreeMap::<_, NameSet>::new();
    for entry in section.map_or(Ok([].as_slice()), Node::entries)? {
        let class = one_of("effect class", &entry.key, &entry.key_span, EFFECT_CLASSES)?;
        for tool in entry.value.one_or_many() {
            if tool.string()?.starts_with('@') {
                return Err(invalid(&tool.span, "an effect class lists tools and patterns, not groups"));
            }
            classes.entry(class).or_default().extend([builder.mention(tool)?]);
        }
    }
    Ok(classes)
}

pub(super) fn effects(
    section: Option<&Node>,
    actions: &[BoundAction],
    effects: &mut Effects,
) -> Result<(), Diagnostic> {
    let is_gated = |bound: &BoundAction| bound.action.gate != Gate::None || bound.action.two_key.is_some();
    effects.are_judged = section.is_some() || actions.iter().any(is_gated);
    let Some(section) = section else { return Ok(()) };
    section.only_keys(&["require", "forbid"])?;
    let unlisted = |class: &str, span| {
        invalid(span, format!("no tool has the class `{class}`")).with_help("list its tools under `effect_classes`")
    };
    for entry in section.get("require").map_or(Ok([].as_slice()), Node::entries)? {
        let class = one_of("effect class", &entry.key, &entry.key_span, EFFECT_CLASSES)?;
        if !effects.classes.contains_key(class) && actions.iter().all(|bound| class_of(bound) != class) {
            return Err(unlisted(class, &entry.key_span));
        }
        let count = entry.value.to_value().as_u64().filter(|count| *count > 0);
        effects.required.insert(class, count.ok_or_else(|| entry.value.expected("a count of 1 or more"))?);
    }
    for node in section.get("forbid").map_or(&[][..], Node::one_or_many) {
        let class = one_of("effect class", node.string()?, &node.span, EFFECT_CLASSES)?;
        if effects.required.contains_key(class) {
            return Err(invalid(&node.span, format!("`{class}` is both required and forbidden")));
        }
        // An action has some other class even if it moves money, so nothing would ever be caught.
        let is_beyond_aoc = matches!(class, "financial_transaction" | "privileged_operation");
        if is_beyond_aoc && !effects.classes.contains_key(class) {
            return Err(unlisted(class, &node.span));
        }
        effects.forbidden.push(class);
    }
    effects.forbidden.sort_unstable();
    effects.forbidden.dedup();
    Ok(())
}

pub(super) fn budget(done: &Node) -> Result<Budget, Diagnostic> {
    let section = done.get("budget");
    section.iter().try_for_each(|section| section.only_keys(&BUDGETS))?;
    let limit = |key| match section.and_then(|section| section.get(key)) {
        None => Ok((key, None)),
        Some(node) if key == OUTPUT_BYTES && done.get("output").is_none() => {
            Err(invalid(&node.span, "there is no `output` to hold to this size"))
        }
        Some(node) => Ok((key, Some(node.to_value().as_u64().ok_or_else(|| node.expected("a count of 0 or more"))?))),
    };
    BUDGETS.into_iter().map(limit).collect()
}

pub(super) fn reads_trace(budget: &Budget) -> bool {
    budget.iter().any(|(key, limit)| *key != OUTPUT_BYTES && limit.is_some())
}
