//! An OpenAPI 3.1 description, with one POST for each action.

use upheld_model::{Map, Text, Value};

use super::losses::Carried;
use super::prose::{self, markdown};
use super::{CARRIED_WHOLE, Job, Tool};
use crate::schemas::{map_inner, object, with, without};
use crate::{Context, Gate};

pub(super) const CARRIED: Carried =
    Carried { root: &["contexts", "human_ask", "receipts"], of_action: &CARRIED_WHOLE, input_schemas: true };

const SCHEME: &str = "authorization";

/// The name of the extension that holds the field `key`.
pub(crate) fn extension(key: &str) -> Text {
    format!("x-aoc-{}", key.replace('_', "-")).into()
}

pub(super) fn write(job: &mut Job<'_>) -> Value {
    let (document, tools) = (job.document, job.tools);
    let info = object([
        ("title", document.app_id.clone().into()),
        ("summary", document.purpose.trim().into()),
        ("description", markdown(&document.purpose).into()),
        ("version", job.version().into()),
    ]);
    let server = object([("url", job.url().trim_end_matches('/').into())]);
    let human_ask = document.tree.get("human_ask");
    let paths = tools.iter().map(|tool| (format!("/actions/{}", tool.name), post(operation(tool, human_ask))));
    let schemas =
        tools.iter().filter_map(|tool| Some((tool.name.as_str(), component(tool.schema.as_ref()?, &tool.name))));

    let mut components = vec![("schemas", object(schemas))];
    let authorized: Vec<_> = tools.iter().filter(|tool| tool.action.gate == Gate::AuthorizationRequired).collect();
    if !authorized.is_empty() {
        components.push(("securitySchemes", object([(SCHEME, oauth(job, &authorized))])));
    }
    let webhooks = document.receipts.iter().map(|name| (name.as_str(), post(webhook(name, !authorized.is_empty()))));
    job.notes.push("the paths, methods, responses and webhook bodies are invented; make them match your server".into());
    object([
        ("openapi", "3.1.0".into()),
        ("info", info),
        ("servers", vec![server].into()),
        ("tags", document.contexts.iter().map(tag).collect()),
        ("paths", paths.collect::<Map>().into()),
        ("webhooks", object(webhooks)),
        ("components", object(components)),
    ])
}

fn post(operation: Map) -> Value {
    object([("post", operation.into())])
}

fn operation(tool: &Tool<'_>, human_ask: Option<&Value>) -> Map {
    let action = tool.action;
    let schema = tool.schema.as_ref().map(|_| object([("$ref", location(&tool.name).into())]));
    let mut fields = vec![
        ("operationId", tool.name.clone().into()),
        ("summary", action.label.clone().into()),
        ("description", prose::terms(action).into()),
        ("requestBody", body(schema)),
        ("responses", responses("The action ran.")),
    ];
    if action.gate == Gate::AuthorizationRequired {
        fields.push(("security", security(vec![tool.name.clone().into()])));
    }
    let asks = human_ask.filter(|_| action.gate != Gate::None).map(|ask| ("human_ask", ask.clone()));
    let own = [("id", action.id.clone().into())].into_iter().chain(tool.terms()).chain(asks);
    let fields = fields.into_iter().map(|(key, value)| (key.into(), value));
    fields.chain(own.map(|(key, value)| (extension(key), value))).collect()
}

/// A receipt tells of an operation, so it is protected if any of them is.
fn webhook(receipt: &Text, is_protected: bool) -> Map {
    let fields =
        [("summary", receipt.clone().into()), ("requestBody", body(None)), ("responses", responses("Received."))];
    fields.into_iter().chain(is_protected.then(|| ("security", security(Vec::new())))).collect()
}

fn body(schema: Option<Value>) -> Value {
    let required = schema.is_some();
    let media = object([("schema", schema.unwrap_or_else(|| object([("type", "object".into())])))]);
    object([("required", required.into()), ("content", object([("application/json", media)]))])
}

fn responses(success: &str) -> Value {
    object([("200", object([("description", success.into())]))])
}

fn security(scopes: Vec<Value>) -> Value {
    vec![object([(SCHEME, scopes.into())])].into()
}

fn oauth(job: &mut Job<'_>, tools: &[&Tool<'_>]) -> Value {
    let settings = job.settings;
    let authorize = job.url_or_placeholder(settings.authorization_url.as_ref(), "/authorize", "--authorization-url");
    let token = job.url_or_placeholder(settings.token_url.as_ref(), "/token", "--token-url");
    let scopes = object(tools.iter().map(|tool| (tool.name.as_str(), tool.action.label.clone().into())));
    let flow = object([("authorizationUrl", authorize.into()), ("tokenUrl", token.into()), ("scopes", scopes)]);
    object([("type", "oauth2".into()), ("flows", object([("authorizationCode", flow)]))])
}

fn tag(context: &Context) -> Value {
    let always = [("name", context.id.clone().into()), ("x-aoc-context", context.label.clone().into())];
    object(always.into_iter().chain(context.description.as_ref().map(|text| ("description", markdown(text).into()))))
}

fn location(name: &str) -> String {
    format!("#/components/schemas/{name}")
}

/// The schema as a component, where `#` would otherwise mean the whole description.
fn component(schema: &Map, name: &str) -> Value {
    match rebased(&without(schema, &["$id"]), &location(name)) {
        Some(rebased) => rebased.into(),
        // With an `$id` it is a document of its own, in which anchors and inner ids keep their meaning.
        None if schema.get("$id").is_some() => schema.clone().into(),
        None => with(schema, "$id", format!("{}/schemas/{name}", super::PLACEHOLDER_URL).into()).into(),
    }
}

/// Moves each reference under `base`. `None` if the schema refers by more than JSON Pointers.
fn rebased(schema: &Map, base: &str) -> Option<Map> {
    let mut is_plain = ["$id", "$anchor", "$dynamicAnchor", "$dynamicRef"].iter().all(|key| schema.get(key).is_none());
    let moved = map_inner(schema, &mut |inner| {
        rebased(inner, base).unwrap_or_else(|| {
            is_plain = false;
            Map::default()
        })
    });
    let Some(reference) = schema.get("$ref").and_then(Value::as_str) else { return is_plain.then_some(moved) };
    let pointer = reference.strip_prefix('#').filter(|pointer| pointer.is_empty() || pointer.starts_with('/'))?;
    is_plain.then(|| with(&moved, "$ref", format!("{base}{pointer}").into()))
}
