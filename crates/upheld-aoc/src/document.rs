//! A valid document, in the terms that exporters and enforcers need.

use upheld_model::{Diagnostic, Number, Text, Value};

use crate::grammar::{SECOND_APPROVER, THRESHOLD, WINDOW};
use crate::lints::{DUPLICATE_ACTION, UNENFORCEABLE};
use crate::structure::drops_a_restriction;
use crate::{EffectClass, Gate, Report, examine, naming, normalize, read};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Document {
    /// The whole document, normalised.
    pub tree: Value,
    pub app_id: Text,
    pub purpose: Text,
    pub contexts: Vec<Context>,
    pub actions: Vec<Action>,
    pub channel: Option<Text>,
    pub receipts: Vec<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    pub id: Text,
    pub label: Text,
    pub description: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    pub id: Text,
    /// The tools that perform it, unless a contract says otherwise. The best name to export comes first.
    pub tool_names: Vec<Text>,
    pub label: Text,
    pub effect_class: EffectClass,
    pub gate: Gate,
    pub is_advisory: bool,
    /// `inputs`, only where it plainly is a JSON Schema.
    pub input_schema: Option<Value>,
    pub cooldown_minutes: Option<Number>,
    /// `None` unless a second approver is required.
    pub two_key: Option<TwoKey>,
    /// The action as it was written.
    pub tree: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TwoKey {
    /// The amount, in minor units, above which the second approver is needed. Without one, always.
    pub threshold: Option<Number>,
}

impl Document {
    /// Refuses a document with errors, duplicate action ids, or a restriction that is misspelt or unclear.
    pub fn parse(source: &str) -> Result<Self, Vec<Diagnostic>> {
        let diagnostics = |Report { errors, lints, .. }| -> Vec<Diagnostic> {
            let refused = lints
                .into_iter()
                .filter(|lint| [DUPLICATE_ACTION, UNENFORCEABLE].contains(&lint.code) || drops_a_restriction(lint));
            let mut all: Vec<Diagnostic> = errors.into_iter().chain(refused).map(Into::into).collect();
            all.sort_by_key(|diagnostic| diagnostic.span.start);
            all
        };
        let root = read::root(source).map_err(|error| diagnostics(error.into()))?;
        let refusals = diagnostics(examine(&root));
        refusals.is_empty().then(|| Self::of(normalize::with_defaults(root.to_value()))).flatten().ok_or(refusals)
    }

    /// This is `Some` for every tree that validation lets through.
    fn of(tree: Value) -> Option<Self> {
        let (app, list) = (tree.get("app")?, |key| tree.get(key)?.as_list());
        let context = |context: &Value| {
            let description = text(context, "description");
            Some(Context { id: text(context, "id")?, label: text(context, "label")?, description })
        };
        let mut actions = list("actions")?.iter().map(Action::of).collect::<Option<Vec<_>>>()?;
        naming::name_tools(&mut actions);
        Some(Self {
            app_id: text(app, "id")?,
            purpose: text(app, "purpose")?,
            contexts: list("contexts")?.iter().map(context).collect::<Option<_>>()?,
            actions,
            channel: text(tree.get("human_ask")?, "channel"),
            receipts: list("receipts")?.iter().filter_map(Value::as_text).cloned().collect(),
            tree,
        })
    }
}

impl Action {
    fn of(tree: &Value) -> Option<Self> {
        Some(Self {
            id: text(tree, "id")?,
            tool_names: Vec::new(),
            label: text(tree, "label")?,
            effect_class: EffectClass::named(&text(tree, "effect_class")?)?,
            gate: Gate::named(&text(tree, "gate")?)?,
            is_advisory: text(tree, "binding_status").is_some_and(|status| status == "advisory"),
            input_schema: tree.get("inputs").filter(|inputs| is_json_schema(inputs)).cloned(),
            cooldown_minutes: tree.get("cooldown").map(cooldown).transpose().ok()?,
            two_key: tree.get("two_key").map_or(Ok(None), two_key).ok()?,
            tree: tree.clone(),
        })
    }
}

fn text(map: &Value, key: &str) -> Option<Text> {
    map.get(key)?.as_text().cloned()
}

/// The window in minutes, or what to write.
pub(crate) fn cooldown(field: &Value) -> Result<Number, String> {
    quantity(field, WINDOW)
}

/// The demand, or what to write.
pub(crate) fn two_key(field: &Value) -> Result<Option<TwoKey>, String> {
    let is_required = field.get(SECOND_APPROVER).and_then(Value::as_bool);
    if !is_required.ok_or_else(|| format!("give `{SECOND_APPROVER}` as `true` or `false`"))? {
        return Ok(None);
    }
    Ok(Some(TwoKey { threshold: field.get(THRESHOLD).map(|_| quantity(field, THRESHOLD)).transpose()? }))
}

fn quantity(field: &Value, key: &str) -> Result<Number, String> {
    let number = field.get(key).and_then(Value::as_number).filter(|number| !number.is_negative());
    number.cloned().ok_or_else(|| format!("give `{key}` as a number, 0 or more"))
}

/// `inputs` is free-form, and a sketch such as `{type: string, amount: number}` only names the arguments.
fn is_json_schema(inputs: &Value) -> bool {
    let is_schema = |value: &Value| matches!(value, Value::Map(_) | Value::Bool(_));
    inputs.as_map().into_iter().flat_map(|map| map.iter()).any(|(key, value)| match (key.as_str(), value) {
        ("$schema" | "$ref", Value::String(_)) => true,
        ("type", _) => value.one_or_many().iter().any(|name| name.as_str() == Some("object")),
        ("properties", Value::Map(each)) => !each.is_empty() && each.iter().all(|(_, schema)| is_schema(schema)),
        ("required", Value::List(each)) => {
            inputs.get("type").is_none() && !each.is_empty() && each.iter().all(|name| name.as_str().is_some())
        }
        ("allOf" | "anyOf" | "oneOf", Value::List(each)) => !each.is_empty() && each.iter().all(is_schema),
        _ => false,
    })
}
