//! JSON Schema validation.

use upheld_model::text::clipped;
use upheld_model::{Number, Value};

const MESSAGE_CHARS: usize = 200;

/// A compiled schema.
#[derive(Debug)]
pub struct Schema {
    validator: jsonschema::Validator,
    compares_numbers: bool,
    /// Whether a number in the schema itself is no binary float.
    is_rounded: bool,
}

pub enum Validity {
    Valid,
    Invalid(String),
    /// The validator works in binary floats, and a number that it compared does not survive that.
    TooPrecise,
}

impl Schema {
    /// Nothing is fetched: a reference to another document is an error.
    pub fn new(schema: &Value) -> Result<Self, String> {
        const COMPARING: [&str; 7] =
            ["inimum\"", "aximum\"", "\"multipleOf\"", "\"const\"", "\"enum\"", "\"uniqueItems\"", "\"integer\""];
        let mut is_rounded = false;
        let validator = jsonschema::options()
            .offline()
            .build(&approximate(schema, &mut is_rounded))
            .map_err(|error| format!("invalid JSON Schema: {}", clipped(&error.to_string(), MESSAGE_CHARS)))?;
        let text = schema.to_string();
        Ok(Self { validator, is_rounded, compares_numbers: COMPARING.iter().any(|keyword| text.contains(keyword)) })
    }

    pub fn check(&self, value: &Value) -> Validity {
        let mut is_rounded = self.is_rounded;
        match self.validator.validate(&approximate(value, &mut is_rounded)) {
            _ if is_rounded && self.compares_numbers => Validity::TooPrecise,
            Ok(()) => Validity::Valid,
            Err(error) => {
                let place = error.instance_path().to_string();
                let message = if place.is_empty() { error.to_string() } else { format!("at {place}, {error}") };
                Validity::Invalid(clipped(&message, MESSAGE_CHARS).into_owned())
            }
        }
    }
}

fn approximate(value: &Value, is_rounded: &mut bool) -> serde_json::Value {
    match value {
        Value::Null => serde_json::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::String(text) => text.as_str().into(),
        Value::List(items) => items.iter().map(|item| approximate(item, is_rounded)).collect(),
        Value::Map(map) => map.iter().map(|(key, value)| (key.as_str(), approximate(value, is_rounded))).collect(),
        Value::Number(number) => {
            number.as_i64().map(Into::into).or(number.as_u64().map(Into::into)).unwrap_or_else(|| {
                let float = number.to_string().parse::<f64>().unwrap_or_default().clamp(f64::MIN, f64::MAX);
                *is_rounded |= Number::from_f64(float).as_ref() != Some(number);
                float.into()
            })
        }
        Value::NonFinite | Value::OutOfRange(_) => {
            *is_rounded = true;
            f64::MAX.into()
        }
    }
}
