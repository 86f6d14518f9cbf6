//! Walks and adjusts JSON Schemas, for export and import.

use upheld_model::{Map, Text, Value};

/// Keywords whose value maps names to schemas.
const NAMING: [&str; 6] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];

/// Keywords whose value is data, in which a `$ref` refers to nothing.
const DATA: [&str; 6] = ["const", "enum", "default", "example", "examples", "dependentRequired"];

pub(crate) fn object<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Map(members.into_iter().collect())
}

/// The entries of a value that is there and is a map.
pub(crate) fn members(value: Option<&Value>) -> impl Iterator<Item = &(Text, Value)> {
    value.and_then(Value::as_map).into_iter().flat_map(Map::iter)
}

/// The items of a value that is there and is a list.
pub(crate) fn items(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_list).unwrap_or_default()
}

pub(crate) fn with(map: &Map, key: &str, value: Value) -> Map {
    map.iter().cloned().chain([(key.into(), value)]).collect()
}

pub(crate) fn without(map: &Map, keys: &[&str]) -> Map {
    map.iter().filter(|(key, _)| !keys.contains(&key.as_str())).cloned().collect()
}

/// Applies `change` to each schema directly inside `schema`.
pub(crate) fn map_inner(schema: &Map, change: &mut dyn FnMut(&Map) -> Map) -> Map {
    fn apply(value: &Value, change: &mut dyn FnMut(&Map) -> Map) -> Value {
        match value {
            Value::Map(schema) => change(schema).into(),
            Value::List(schemas) => schemas.iter().map(|schema| apply(schema, change)).collect(),
            other => other.clone(),
        }
    }
    let changed = schema.iter().map(|(keyword, value)| match value {
        _ if DATA.contains(&keyword.as_str()) => (keyword.clone(), value.clone()),
        Value::Map(named) if NAMING.contains(&keyword.as_str()) => {
            (keyword.clone(), object(named.iter().map(|(name, schema)| (name.as_str(), apply(schema, change)))))
        }
        _ => (keyword.clone(), apply(value, change)),
    });
    changed.collect()
}

/// The schema with `type: object`, as the arguments of a tool need. `None` if it allows no object.
pub(crate) fn of_object(schema: &Map) -> Option<Map> {
    let allows_object = schema.get("type").is_none_or(|types| types.one_or_many().contains(&"object".into()));
    allows_object.then(|| with(schema, "type", "object".into()))
}
