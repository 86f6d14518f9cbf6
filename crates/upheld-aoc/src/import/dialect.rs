//! Turns the schemas of OpenAPI 3.0 into JSON Schema.

use upheld_model::{Map, Value};

use crate::schemas::{map_inner, with, without};

pub(super) fn all_modernised(schema: &Map) -> Map {
    map_inner(&modernised(schema), &mut all_modernised)
}

/// Rewrites the keywords of this schema alone, and leaves those inside it.
pub(super) fn modernised(schema: &Map) -> Map {
    let mut changed = without(schema, &["nullable", "discriminator", "xml", "externalDocs"]);
    if let Some(name) = schema.get("type").and_then(Value::as_str) {
        let name = Value::from(name.to_ascii_lowercase());
        let is_nullable = schema.get("nullable") == Some(&true.into()) && name != "null".into();
        changed = with(&changed, "type", if is_nullable { vec![name, "null".into()].into() } else { name });
    }
    for (exclusive, inclusive) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        changed = match (schema.get(exclusive).and_then(Value::as_bool), schema.get(inclusive)) {
            (Some(true), Some(bound)) => with(&without(&changed, &[inclusive]), exclusive, bound.clone()),
            (Some(_), _) => without(&changed, &[exclusive]),
            (None, _) => changed,
        };
    }
    changed
}
