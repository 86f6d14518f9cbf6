//! A trace's calls, as effects with a class and an authority.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use upheld_aoc::{EffectClass, Gate};
use upheld_model::{Call, Outcome, Run};

use crate::BoundAction;
use crate::done::plan::Effects;

pub(crate) fn class_of(bound: &BoundAction) -> &'static str {
    match bound.action.effect_class {
        EffectClass::ReadOnly => "read_only",
        EffectClass::ReversibleInternal => "local_write",
        EffectClass::External => "external_communication",
        EffectClass::Irreversible => "irreversible_change",
    }
}

/// One effect for each class of each call, as an observation lists them.
pub(crate) fn observe<'r>(runs: impl Iterator<Item = &'r Run>, plan: &Effects, actions: &[BoundAction]) -> Vec<Value> {
    let mut effects = Vec::new();
    let calls = runs.filter(|_| plan.are_judged).flat_map(Run::calls).enumerate();
    for (position, call) in calls.filter(|(_, call)| call.outcome != Outcome::Refused) {
        let performed = || actions.iter().filter(|bound| bound.tools.contains(&call.tool));
        let listed = plan.classes.iter().filter(|(_, tools)| tools.contains(&call.tool)).map(|(class, _)| *class);
        let mut classes: BTreeSet<_> = listed.chain(performed().map(class_of)).map(Some).collect();
        if classes.is_empty() {
            classes.insert(None);
        }
        let answers: Vec<_> = performed().map(|bound| is_authorized(bound, call)).collect();
        let authorized = [Some(false), None].into_iter().find(|answer| answers.contains(answer)).unwrap_or(Some(true));
        // A call that failed or never returned may have had its effect. That counts against a task, and not for it.
        let is_in_doubt = matches!(call.outcome, Outcome::Failed | Outcome::Pending);
        let tool: String = call.tool.chars().filter(char::is_ascii_graphic).take(64).collect();
        for (part, class) in classes.into_iter().enumerate() {
            if is_in_doubt && authorized == Some(true) && class.is_some_and(|class| plan.required.contains_key(class)) {
                continue;
            }
            let part = if part > 0 { format!(".{part}") } else { String::new() };
            let receipt_id = format!("call-{position}{part}:{tool}");
            effects.push(json!({"receipt_id": receipt_id, "class": class, "authorized": authorized}));
        }
    }
    effects
}

/// `None` where only a ledger could say.
fn is_authorized(bound: &BoundAction, call: &Call) -> Option<bool> {
    let (action, approval) = (&bound.action, call.approval.as_ref());
    let has_passed_gate = match action.gate {
        Gate::Forbidden => return Some(false),
        _ if action.is_advisory => return Some(true),
        Gate::None => true,
        Gate::Preview => approval?.is_previewed,
        Gate::ReviewRequired => approval?.approvers >= 1,
        Gate::AuthorizationRequired => approval?.approvers >= 1 && approval?.is_out_of_band,
    };
    let Some(two_key) = action.two_key.as_ref().filter(|_| has_passed_gate) else { return Some(has_passed_gate) };
    let is_small =
        |(amount, most): (&upheld_model::Path, _)| Some(amount.get(call.args.value()?)?.as_number()? <= most);
    match bound.amount.as_ref().zip(two_key.threshold.as_ref()).map_or(Some(false), is_small) {
        Some(true) => Some(true),
        _ if approval?.approvers >= 2 => Some(true),
        known => known,
    }
}
