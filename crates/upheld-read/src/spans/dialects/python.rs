//! Arguments that were recorded as those of a Python call: `{"args": […], "kwargs": {…}}`.

use upheld_model::Value;
use upheld_model::json::{Cursor, Kind};

use crate::field::Field;
use crate::spans::Attributes;

/// The arguments by name, or `None` if `text` is no such envelope. `schema` names the positional ones; without it
/// they are given as a list. `named` holds the text that this builds.
pub(super) fn arguments<'a>(text: &'a str, schema: Option<Field<'_>>, named: &'a mut String) -> Option<Field<'a>> {
    let envelope = Attributes::of_object(text)?;
    if !envelope.iter().all(|(key, _)| matches!(key, "args" | "kwargs" | "sanitize_inputs_outputs")) {
        return None;
    }
    let (Field::Json(keywords), by_name) = (envelope.get("kwargs")?, envelope.object("kwargs")?) else { return None };
    let mut positional = Vec::new();
    if let Some(Field::Json(list)) = envelope.get("args") {
        list.cursor().array(|cursor| cursor.raw().map(|value| positional.push(value))).ok()?;
    }
    let schema = schema.and_then(Field::document).unwrap_or_default();
    let schema = Attributes::of_object(&schema).unwrap_or_default();
    let parameters = schema.object("properties").filter(|_| schema.is("type", "object")).unwrap_or(schema);
    if parameters.has("kwargs") && envelope.len() == 1 {
        return None;
    }
    match positional.as_slice() {
        [] => return Some(Field::Json(keywords)),
        [only] if only.kind() == Kind::Object && by_name.len() == 0 && parameters.len() > 1 => {
            return Some(Field::Json(*only));
        }
        _ if parameters.len() < positional.len() => return envelope.get("args"),
        _ => {}
    }
    let leading = parameters.iter().map(|(name, _)| name).zip(positional.into_iter().map(Field::Json));
    let members = leading.chain(by_name.iter()).filter_map(|(name, value)| {
        let Field::Json(value) = value else { return None };
        Some(format!("{}:{}", Value::from(name), value.text()))
    });
    *named = format!("{{{}}}", members.collect::<Vec<_>>().join(","));
    Cursor::new(named).raw().ok().map(Field::Json)
}
