//! An OpenAPI 3 description, with one action for each operation.

use std::collections::{BTreeMap, BTreeSet};

use upheld_model::text::{bare, safe};
use upheld_model::{Map, Text, Value};

use super::references::Description;
use super::{App, Effect, Found, Import, Settings, draft, text_at};
use crate::EffectClass;
use crate::export::extension;
use crate::naming::Namer;
use crate::schemas::{items, members, object, of_object};

const SAFE_METHODS: [&str; 5] = ["get", "head", "options", "trace", "query"];
const OTHER_METHODS: [&str; 4] = ["post", "put", "patch", "delete"];

const UNRESOLVED: &str = "a $ref leads nowhere or out of the file, so that part allows anything";

struct Operation<'a> {
    path: &'a str,
    method: &'a str,
    /// The path item, whose parameters its operations share.
    item: &'a Value,
    fields: &'a Value,
}

/// Drafts a document from an OpenAPI description. `None` if `root` does not claim to be one.
pub fn from_openapi(root: &Value, settings: &Settings) -> Option<Result<Import, String>> {
    let version = root.get("openapi").or(root.get("swagger"))?;
    let version = version.as_str().map_or_else(|| bare(version), str::to_owned);
    let mut parts = version.split('.');
    Some(match (parts.next(), parts.next()) {
        (Some("3"), minor) => read(root, &Description::new(root, matches!(minor, None | Some("0"))), settings),
        _ => Err(format!("it is OpenAPI {}; convert it to OpenAPI 3 first", safe(&version))),
    })
}

fn read<'a>(root: &'a Value, description: &Description<'a>, settings: &Settings) -> Result<Import, String> {
    let operations = operations(root, description)?;
    let mut ids = BTreeSet::new();
    if let Some(id) = operations.iter().filter_map(Operation::id).find(|id| !ids.insert(id.clone())) {
        return Err(format!("two operations have the operationId `{}`", safe(&id)));
    }
    let mut namer = Namer::avoiding(ids);
    let found = operations.iter().map(|operation| {
        let Operation { path, method, fields, .. } = *operation;
        let (inputs, inputs_doubt) = operation.inputs(description);
        Found {
            name: operation.id().unwrap_or_else(|| namer.name(&format!("{method} {path}"), "operation")),
            label: super::label(fields, &["summary"]).or(Some(format!("{} {path}", method.to_uppercase()).into())),
            effect: if SAFE_METHODS.contains(&method) {
                Effect::Stated(EffectClass::ReadOnly, "a safe HTTP method")
            } else {
                Effect::UNKNOWN
            },
            terms: super::terms(|key| fields.get(&extension(key))),
            inputs,
            inputs_doubt,
        }
    });
    let info = root.get("info").unwrap_or(&Value::Null);
    let tags = items(root.get("tags")).iter();
    let app = App {
        id: text_at(info, &["title"]),
        purpose: text_at(info, &["summary", "description"]),
        contexts: tags.filter_map(|tag| super::context(tag, &["x-aoc-context", "summary"])).collect(),
    };
    let found: Vec<_> = found.collect();
    let is_named = operations.iter().all(|operation| operation.id().is_some());
    let warning = (!is_named).then_some("operations with no operationId are named by method and path; are your tools?");
    draft::write(&app, &found, warning, settings)
}

fn operations<'a>(root: &'a Value, description: &Description<'a>) -> Result<Vec<Operation<'a>>, String> {
    let mut operations = Vec::new();
    for (path, written) in members(root.get("paths")).filter(|(path, _)| !path.starts_with("x-")) {
        let unresolved =
            || format!("`{}` has a $ref that leads nowhere or out of the file; bundle it first", safe(path));
        let target = description.resolved(written).ok_or_else(unresolved)?;
        // A path item may have operations beside its `$ref`.
        for item in [target].into_iter().chain(written.get("$ref").map(|_| written)) {
            let is_method = |key: &str| SAFE_METHODS.contains(&key) || OTHER_METHODS.contains(&key);
            let usual = members(Some(item)).filter(|(key, _)| is_method(key));
            for (method, fields) in usual.chain(members(item.get("additionalOperations"))) {
                let fields = description.resolved(fields).ok_or_else(unresolved)?;
                operations.push(Operation { path, method, item, fields });
            }
        }
    }
    if operations.is_empty() { Err("it has no operation under `paths`".into()) } else { Ok(operations) }
}

impl<'a> Operation<'a> {
    fn id(&self) -> Option<Text> {
        self.fields.get("operationId")?.as_text().filter(|id| !id.trim().is_empty()).cloned()
    }

    /// The schema of the arguments, and why it needs a look.
    fn inputs(&self, description: &Description<'a>) -> (Option<Map>, Option<&'static str>) {
        let (arguments, doubt) = self.arguments(description);
        match description.bundled(&arguments) {
            Some((schema, is_whole)) => (Some(schema), if is_whole { doubt } else { Some(UNRESOLVED) }),
            None => (None, Some(draft::TOO_LARGE)),
        }
    }

    /// The path and query parameters, beside the properties of the body.
    fn arguments(&self, description: &Description<'a>) -> (Map, Option<&'static str>) {
        let mut doubt = None;
        let mut resolved = |value| {
            let target = description.resolved(value);
            doubt = doubt.or(target.is_none().then_some(UNRESOLVED));
            target
        };
        let written = items(self.item.get("parameters")).iter().chain(items(self.fields.get("parameters")));
        let parameters: BTreeMap<_, _> = written
            .filter_map(&mut resolved)
            .filter(|parameter| matches!(text_at(parameter, &["in"]), Some("path" | "query")))
            .filter_map(|parameter| Some((parameter.get("name")?.as_str()?, parameter)))
            .collect();
        let body = self.fields.get("requestBody").and_then(resolved);

        let is_required = |part: &Value| part.get("required") == Some(&true.into());
        let open = || object([]);
        let mut properties: Vec<_> =
            parameters.iter().map(|(name, part)| (*name, schema_of(part).cloned().unwrap_or_else(open))).collect();
        let mut required: Vec<Value> =
            parameters.iter().filter(|(_, part)| is_required(part)).map(|(name, _)| (*name).into()).collect();
        if let Some((body, schema)) = body.and_then(|body| Some((body, description.unwrapped(schema_of(body)?)))) {
            let whole = schema.as_map().and_then(of_object);
            let is_flat = ["allOf", "anyOf", "oneOf", "$ref", "$id"].iter().all(|key| schema.get(key).is_none())
                && members(schema.get("properties")).all(|(name, _)| !parameters.contains_key(name.as_str()));
            match whole {
                Some(whole) if parameters.is_empty() && is_required(body) => return (whole, doubt),
                Some(whole) if is_flat => {
                    properties
                        .extend(members(schema.get("properties")).map(|(name, part)| (name.as_str(), part.clone())));
                    required.extend(description.required(&whole).into_iter().filter(|_| is_required(body)));
                }
                _ => {
                    // Not required, since a tool may well call it something else.
                    properties.extend((!parameters.contains_key("body")).then(|| ("body", schema.clone())));
                    doubt = doubt.or(Some("the request body is taken to be an argument named body"));
                }
            }
        }
        let mut schema = vec![("type", Value::from("object"))];
        schema.extend((!properties.is_empty()).then(|| ("properties", object(properties))));
        schema.extend((!required.is_empty()).then(|| ("required", required.into())));
        (schema.into_iter().collect(), doubt)
    }
}

/// The schema of a parameter or a body, for JSON if there is a choice.
fn schema_of(part: &Value) -> Option<&Value> {
    let media = || members(part.get("content"));
    part.get("schema").or_else(|| media().find(|(name, _)| name.contains("json")).or(media().next())?.1.get("schema"))
}
