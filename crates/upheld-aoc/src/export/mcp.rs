//! One MCP result that answers both `tools/list` and `resources/list`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use upheld_model::{Map, Value};

use super::losses::Carried;
use super::{CARRIED_WHOLE, Job, Tool, prose};
use crate::schemas::{members, object, with};
use crate::{Context, EffectClass, Gate};

/// The key in `_meta` of what MCP has no field for.
pub(crate) const META_KEY: &str = "upheld/aoc";

pub(super) const CARRIED: Carried =
    Carried { root: &["contract_version", "contexts", "human_ask"], of_action: &CARRIED_WHOLE, input_schemas: true };

const RESERVED_IN_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(super) fn write(job: &mut Job<'_>) -> Value {
    let document = job.document;
    let server = object([("name", document.app_id.clone().into()), ("version", job.version().into())]);
    let own =
        ["contract_version", "human_ask"].into_iter().filter_map(|key| Some((key, document.tree.get(key)?.clone())));
    object([
        ("resultType", "complete".into()),
        ("ttlMs", 0_u64.into()),
        ("cacheScope", "private".into()),
        ("instructions", document.purpose.trim().into()),
        ("tools", job.tools.iter().map(tool).collect()),
        ("resources", document.contexts.iter().map(resource).collect()),
        ("_meta", object([("io.modelcontextprotocol/serverInfo", server), (META_KEY, object(own))])),
    ])
}

fn tool(tool: &Tool<'_>) -> Value {
    let action = tool.action;
    // Where the class does not settle a hint, it has MCP's cautious default.
    let (read_only, destructive, open_world) = match action.effect_class {
        EffectClass::ReadOnly => (true, false, true),
        EffectClass::ReversibleInternal => (false, false, false),
        EffectClass::External | EffectClass::Irreversible => (false, true, true),
    };
    let hints = [("readOnlyHint", read_only), ("destructiveHint", destructive), ("openWorldHint", open_world)];
    let mut meta = vec![(META_KEY, object([("id", action.id.clone().into())].into_iter().chain(tool.terms())))];
    if action.gate >= Gate::ReviewRequired && !action.is_advisory {
        meta.push(("anthropic/requiresUserInteraction", true.into()));
    }
    object([
        ("name", tool.name.clone().into()),
        ("title", action.label.clone().into()),
        ("description", prose::description(action).into()),
        ("inputSchema", tool.schema.as_ref().map_or_else(|| object([("type", "object".into())]), input_schema)),
        ("annotations", object(hints.map(|(hint, value)| (hint, value.into())))),
        ("_meta", object(meta)),
    ])
}

/// Up to the revision 2025-11-25, the schema of an argument may not be `true` or `false`.
fn input_schema(schema: &Map) -> Value {
    let Some(properties) = schema.get("properties") else { return schema.clone().into() };
    let spelled_out = members(Some(properties)).map(|(name, schema)| match schema.as_bool() {
        Some(true) => (name.as_str(), object([])),
        Some(false) => (name.as_str(), object([("not", object([]))])),
        None => (name.as_str(), schema.clone()),
    });
    with(schema, "properties", object(spelled_out)).into()
}

fn resource(context: &Context) -> Value {
    let always = [
        ("uri", format!("aoc:context/{}", utf8_percent_encode(&context.id, RESERVED_IN_URI)).into()),
        ("name", context.id.clone().into()),
        ("title", context.label.clone().into()),
    ];
    object(always.into_iter().chain(context.description.clone().map(|text| ("description", text.into()))))
}
