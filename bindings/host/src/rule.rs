//! A rule as a binding sends it, turned into the text that the engine parses.

use upheld::model::{Value, json};
use upheld::{Contract, Statement};

use crate::{Error, ErrorKind};

/// A statement, or the JSON of a wire form.
pub(crate) fn text_of(rule: &Value) -> String {
    let Some(method) = rule.get("method").and_then(Value::as_str) else {
        return rule.as_str().map_or_else(|| rule.to_string(), Into::into);
    };
    let options = rule.get("options").and_then(Value::as_map).into_iter().flat_map(|options| options.iter());
    let options: Vec<String> =
        options.map(|(name, value)| format!("{}: {}", Value::from(name.clone()), argument(value))).collect();
    let arguments = rule.get("args").into_iter().flat_map(Value::one_or_many).map(argument);
    let options = (!options.is_empty()).then(|| format!("{{{}}}", options.join(", ")));
    format!("{method}({})", arguments.chain(options).collect::<Vec<_>>().join(", "))
}

fn argument(value: &Value) -> String {
    match value.get("$related").and_then(Value::as_list) {
        Some([resource, field, on]) => format!("related({resource}, {field}, on={on})"),
        _ => value.to_string(),
    }
}

/// JSON has no NaN, and a bound of `null` would be no bound at all.
pub(crate) fn parse(request: &str) -> Result<Value, Error> {
    fn is_finite(value: &Value) -> bool {
        match value {
            Value::List(items) => items.iter().all(is_finite),
            Value::Map(map) => map.iter().all(|(_, value)| is_finite(value)),
            other => *other != Value::NonFinite,
        }
    }
    let value = json::parse(request).map_err(|error| Error::new(ErrorKind::Contract, error))?;
    Some(value)
        .filter(is_finite)
        .ok_or_else(|| Error::new(ErrorKind::Contract, "a rule cannot hold NaN or an infinity"))
}

pub(crate) fn describe(request: &str) -> Result<String, Error> {
    let text = text_of(&parse(request)?);
    let statement = match Statement::parse(&text) {
        Ok(statement) => statement,
        // The builder underlines the fault.
        Err(fault) => {
            return Err(Contract::builder()
                .statement(&text)
                .build()
                .err()
                .map_or_else(|| Error::new(ErrorKind::Contract, fault), Into::into));
        }
    };
    Ok(format!(r#"{{"statement":{},"wire":{}}}"#, Value::from(statement.to_string()), statement.wire()))
}
