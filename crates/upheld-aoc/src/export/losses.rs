//! Finds the fields of a document that a target leaves out.

use std::collections::BTreeMap;

use upheld_model::text::{listed, safe};
use upheld_model::{Text, Value};

use super::{Target, Tool};
use crate::schemas::{items, members};
use crate::{Document, Gate};

/// What a target carries besides the app's id and purpose, and each action's label, class and gate.
pub(super) struct Carried {
    pub(super) root: &'static [&'static str],
    pub(super) of_action: &'static [&'static str],
    pub(super) input_schemas: bool,
}

pub(super) fn of(document: &Document, tools: &[Tool<'_>], target: Target, carried: &Carried) -> Vec<String> {
    let tree = &document.tree;
    let root = [&["app", "actions"], carried.root].concat();
    let mut fields: Vec<_> = others(Some(tree), &root).map(|key| format!("`{}`", safe(key))).collect();
    fields.extend(others(tree.get("app"), &["id", "purpose"]).map(|key| format!("`app.{}`", safe(key))));

    let mut owners = BTreeMap::<&Text, Vec<String>>::new();
    let contexts = items(tree.get("contexts").filter(|_| root.contains(&"contexts")));
    for (context, tree) in document.contexts.iter().zip(contexts) {
        for key in others(Some(tree), &["id", "label", "description"]) {
            owners.entry(key).or_default().push(format!("`{}`", safe(&context.id)));
        }
    }
    let of_action = [&["id", "label", "effect_class", "gate"], carried.of_action].concat();
    for Tool { action, schema, .. } in tools {
        let keeps_inputs = carried.input_schemas && schema.is_some();
        for key in others(Some(&action.tree), &of_action).filter(|key| !(keeps_inputs && *key == "inputs")) {
            owners.entry(key).or_default().push(format!("`{}`", safe(&action.id)));
        }
    }

    let target = target.name();
    let mut losses = Vec::from_iter((!fields.is_empty()).then(|| listed(fields, ", ")));
    losses.extend(owners.into_iter().map(|(key, ids)| format!("`{}` of {}", safe(key), listed(ids, ", "))));
    let mut notes: Vec<_> = losses.iter().map(|loss| format!("{target} cannot carry {loss}")).collect();
    if tools.iter().any(|tool| tool.action.gate != Gate::None) {
        notes.push(format!("{target} only describes the gates; whatever runs the actions must enforce them"));
    }
    notes
}

/// The keys of a map that are not `kept`, and that hold something.
fn others<'a>(map: Option<&'a Value>, kept: &[&str]) -> impl Iterator<Item = &'a Text> {
    let is_empty = |value: &Value| match value {
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
        other => other.is_null(),
    };
    members(map).filter(move |(key, value)| !kept.contains(&key.as_str()) && !is_empty(value)).map(|(key, _)| key)
}
