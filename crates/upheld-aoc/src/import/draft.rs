//! Writes what was found as commented YAML.

use std::collections::BTreeSet;
use std::time::UNIX_EPOCH;

use chrono::{DateTime, SecondsFormat};
use upheld_model::text::clipped;
use upheld_model::{Map, Value, limits};

use super::{App, Effect, Found, Import, Settings};
use crate::schemas::{object, of_object};
use crate::write::{yaml, yaml_string};
use crate::{Document, Gate, VERSION};

pub(super) const TOO_LARGE: &str = "the schema of the inputs is too large to copy, so they are not checked";

const HEADER: &str = "\
# A draft of an Open Agent Contract. Each action's id is the name of its tool.
# Settle each line that is marked for review. The others take the source at its word.
";

/// Where an action's `inputs` lie: in the root, the list of actions and the action.
const INPUTS_DEPTH: usize = 3;

#[derive(Default)]
struct Draft {
    text: String,
    to_review: usize,
}

pub(super) fn write(
    app: &App<'_>,
    found: &[Found],
    doubt: Option<&str>,
    settings: &Settings,
) -> Result<Import, String> {
    let seconds = settings.now.duration_since(UNIX_EPOCH).ok().and_then(|since| since.as_secs().try_into().ok());
    let time = seconds.and_then(|seconds| DateTime::from_timestamp(seconds, 0)).ok_or("the time is out of range")?;
    let mut draft = Draft { text: format!("{HEADER}contract_version: \"{VERSION}\"\n\napp:\n"), to_review: 0 };
    draft.given_or("  id", settings.app_id.as_deref().or(app.id), "imported-app", "name the app");
    draft.given_or("  purpose", app.purpose, "Not yet described.", "say what the app is for");

    draft.text.push('\n');
    let mut ids = BTreeSet::new();
    let contexts = app.contexts.iter().filter(|context| ids.insert(context.get("id").and_then(Value::as_str)));
    if app.contexts.is_empty() {
        draft.line("contexts: []", Some("list what the agent can see"));
    } else {
        draft.text += &block("", "contexts", contexts.cloned().collect());
    }

    draft.text.push('\n');
    draft.line("actions:", doubt);
    // Half of what can be read back is for schemas, and the rest for the actions themselves.
    let mut room = limits::CONTRACT_BYTES / 2;
    found.iter().for_each(|found| draft.action(found, &mut room));

    let is_authorized = found.iter().any(|found| found.gate().0 == Gate::AuthorizationRequired);
    let channel = if is_authorized { "out_of_band" } else { "in_app" };
    draft.text += "\nhuman_ask:\n";
    draft.line(&format!("  channel: {channel}"), Some("say how a person is asked"));
    draft.text += "\nreceipts: [proposed, approved, refused, executed, outcome_recorded]\n\nprovenance:\n";
    draft.given_or("  author", settings.author.as_deref(), "unknown", "name the author");
    draft.text += &format!("  generated_at: \"{}\"\n", time.to_rfc3339_opts(SecondsFormat::Secs, true));
    draft.text += "  generator: upheld aoc import\n";

    if draft.text.len() > limits::CONTRACT_BYTES {
        return Err(format!("the document would be larger than {} MiB, the limit", limits::CONTRACT_BYTES >> 20));
    }
    if let Some(error) = Document::parse(&draft.text).err().and_then(|errors| errors.into_iter().next()) {
        return Err(format!("it makes no valid document: {}", clipped(&error.to_string(), 200)));
    }
    Ok(Import { text: draft.text, actions: found.len(), to_review: draft.to_review })
}

impl Draft {
    fn line(&mut self, line: &str, doubt: Option<&str>) {
        self.to_review += usize::from(doubt.is_some());
        self.text += &doubt.map_or_else(|| format!("{line}\n"), |doubt| format!("{line}  # REVIEW: {doubt}\n"));
    }

    fn given_or(&mut self, key: &str, given: Option<&str>, placeholder: &str, doubt: &str) {
        let given = given.filter(|text| !text.trim().is_empty());
        self.line(&format!("{key}: {}", yaml_string(given.unwrap_or(placeholder))), given.is_none().then_some(doubt));
    }

    fn action(&mut self, found: &Found, room: &mut usize) {
        self.line(&format!("  - id: {}", yaml_string(&found.name)), None);
        self.line(&format!("    label: {}", yaml_string(found.label.as_ref().unwrap_or(&found.name))), None);
        match found.effect() {
            Effect::Stated(class, source) => {
                self.line(&format!("    effect_class: {}  # {source}", class.name()), None)
            }
            Effect::Guessed(class, doubt) => self.line(&format!("    effect_class: {}", class.name()), Some(doubt)),
        }
        let (gate, is_guess) = found.gate();
        self.line(&format!("    gate: {}", gate.name()), is_guess.then_some("a cautious choice"));
        for (key, value) in found.terms.iter().filter(|(key, _)| !matches!(key.as_str(), "effect_class" | "gate")) {
            self.text += &block("    ", key, value.clone());
        }

        let (inputs, doubt) = match found.inputs.as_ref().map(|schema| inputs(schema, room)) {
            Some(Ok(inputs)) => (inputs, found.inputs_doubt),
            Some(Err(doubt)) => (String::new(), Some(doubt)),
            None => (String::new(), found.inputs_doubt),
        };
        if let Some(doubt) = doubt {
            self.to_review += 1;
            self.text += &format!("    # REVIEW: {doubt}\n");
        }
        self.text += &inputs;
    }
}

/// The lines of `inputs`, or why there are none. A schema that allows any object has none either.
fn inputs(schema: &Map, room: &mut usize) -> Result<String, &'static str> {
    let schema = of_object(schema).ok_or("the schema of the inputs allows no object, so they are not checked")?;
    if schema.len() == 1 {
        return Ok(String::new());
    }
    let schema = Value::from(schema);
    if depth(&schema) + INPUTS_DEPTH >= limits::NESTING {
        return Err(TOO_LARGE);
    }
    let lines = block("    ", "inputs", schema);
    *room = room.checked_sub(lines.len()).ok_or(TOO_LARGE)?;
    Ok(lines)
}

fn depth(value: &Value) -> usize {
    match value {
        Value::List(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Map(map) => 1 + map.iter().map(|(_, value)| depth(value)).max().unwrap_or(0),
        _ => 0,
    }
}

fn block(indent: &str, key: &str, value: Value) -> String {
    yaml(&object([(key, value)])).lines().map(|line| format!("{indent}{line}\n")).collect()
}
