//! An MCP `tools/list`, or a model provider's tool definitions.

use std::collections::BTreeMap;

use upheld_model::text::safe;
use upheld_model::{Text, Value};

use super::{App, Effect, Found, Import, Settings, dialect, draft, text_at};
use crate::EffectClass;
use crate::export::META_KEY;
use crate::schemas::items;

/// One tool of a catalogue.
pub struct Definition<'a> {
    pub name: &'a Text,
    /// The JSON Schema of its arguments.
    pub schema: Option<&'a Value>,
    /// All that the catalogue says of it.
    pub whole: &'a Value,
}

/// Drafts a document from the `tools` that were found in `catalogue`.
pub fn from_tools<'a>(
    catalogue: &Value,
    tools: impl IntoIterator<Item = Definition<'a>>,
    settings: &Settings,
) -> Result<Import, String> {
    let result = catalogue.get("result").unwrap_or(catalogue);
    let server = result.get("_meta").and_then(|meta| meta.get("io.modelcontextprotocol/serverInfo"));
    let app = App {
        id: server.or(result.get("serverInfo")).and_then(|server| text_at(server, &["name"])),
        purpose: text_at(result, &["instructions"]),
        contexts: items(result.get("resources")).iter().filter_map(|item| super::context(item, &["title"])).collect(),
    };
    let last_page = items(Some(catalogue)).last().map_or(result, |page| page.get("result").unwrap_or(page));
    let warning = text_at(last_page, &["nextCursor"]).map(|_| "the listing has more pages, whose tools are missing");
    draft::write(&app, &distinct(tools.into_iter().map(found))?, warning, settings)
}

/// Pages may overlap. But if two entries disagree on a tool, the first may be the less cautious.
fn distinct(tools: impl Iterator<Item = Found>) -> Result<Vec<Found>, String> {
    let (mut places, mut kept) = (BTreeMap::new(), Vec::<Found>::new());
    for tool in tools {
        let place = *places.entry(tool.name.clone()).or_insert(kept.len());
        let twice = |what| Err(format!("`{}` is there twice, with different {what}", safe(&tool.name)));
        match kept.get(place) {
            None => kept.push(tool),
            Some(first) if first.inputs != tool.inputs => return twice("schemas"),
            Some(first) if first.effect != tool.effect || first.terms != tool.terms => {
                return twice("effects or terms");
            }
            Some(_) => {}
        }
    }
    Ok(kept)
}

fn found(Definition { name, schema, whole }: Definition<'_>) -> Found {
    let hints = whole.get("annotations").unwrap_or(&Value::Null);
    let hint = |key| hints.get(key).and_then(Value::as_bool);
    let own = whole.get("_meta").and_then(|meta| meta.get(META_KEY));
    let effect = match (hint("readOnlyHint"), hint("destructiveHint"), hint("openWorldHint")) {
        (Some(true), _, _) => Effect::Stated(EffectClass::ReadOnly, "readOnlyHint"),
        (_, Some(true), _) => Effect::Stated(EffectClass::Irreversible, "destructiveHint"),
        (_, Some(false), Some(false)) => {
            Effect::Guessed(EffectClass::ReversibleInternal, "it only adds, in a closed world; can that be undone?")
        }
        (_, Some(false), _) => Effect::Guessed(EffectClass::External, "it only adds; can that be undone?"),
        (_, None, _) => Effect::UNKNOWN,
    };
    let title = text_at(whole, &["title"]).or_else(|| text_at(hints, &["title"]));
    // Gemini's schemas are those of OpenAPI 3.0, with the types in capitals.
    let inputs = schema.and_then(Value::as_map).map(|schema| match text_at(&schema.clone().into(), &["type"]) {
        Some("OBJECT") => dialect::all_modernised(schema),
        _ => schema.clone(),
    });
    Found {
        name: name.clone(),
        label: title.map(Text::from).or_else(|| super::label(whole, &[])),
        effect,
        terms: super::terms(|key| own?.get(key)),
        inputs,
        inputs_doubt: None,
    }
}
