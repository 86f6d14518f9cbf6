//! The actions that may be called, each under a name that every target accepts.

use std::collections::BTreeSet;

use upheld_model::text::{listed, safe};
use upheld_model::{Map, Text, Value};

use super::CARRIED_WHOLE;
use crate::naming::{Namer, claims};
use crate::{Action, Document, Gate, schemas};

pub(super) struct Tool<'a> {
    pub(super) name: Text,
    pub(super) action: &'a Action,
    /// The schema of its arguments, with `type: object`.
    pub(super) schema: Option<Map>,
}

impl Tool<'_> {
    /// The action's class, gate and further terms, as the document has them.
    pub(super) fn terms(&self) -> impl Iterator<Item = (&'static str, Value)> {
        CARRIED_WHOLE.into_iter().filter_map(|key| Some((key, self.action.tree.get(key)?.clone())))
    }
}

pub(super) fn callable<'a>(document: &'a Document, notes: &mut Vec<String>) -> Result<Vec<Tool<'a>>, String> {
    let mut ids = BTreeSet::new();
    if let Some(context) = document.contexts.iter().find(|context| !ids.insert(&context.id)) {
        return Err(format!("two contexts have the id `{}`", safe(&context.id)));
    }

    // Forbidden actions count too, or a tool could take a name that binds to one.
    let mut namer = Namer::avoiding(document.actions.iter().flat_map(claims));
    let (mut tools, mut forbidden, mut unbound) = (Vec::new(), Vec::new(), Vec::new());
    for action in &document.actions {
        if action.gate == Gate::Forbidden {
            forbidden.push(format!("`{}`", safe(&action.id)));
            continue;
        }
        let name = action.tool_names.iter().find(|name| is_valid(name)).cloned().unwrap_or_else(|| {
            let name = namer.name(&action.id, "action");
            unbound.push(format!("`{}` is `{name}`", safe(&action.id)));
            name
        });
        let schema = action.input_schema.as_ref().and_then(Value::as_map).and_then(schemas::of_object);
        tools.push(Tool { name, action, schema });
    }
    if !forbidden.is_empty() {
        notes.push(format!("forbidden, so not callable: {}", listed(forbidden, ", ")));
    }
    if !unbound.is_empty() {
        notes.push(format!("renamed, so a contract needs `aoc.bind` for them: {}", listed(unbound, ", ")));
    }
    Ok(tools)
}

/// MCP's rule for a tool's name. With a letter or digit, it also suits a URL's path and an OpenAPI component.
fn is_valid(name: &str) -> bool {
    name.len() <= 128
        && name.contains(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}
