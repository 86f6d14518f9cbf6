//! Values written as source code.

use std::fmt::Write;

use upheld_model::Value;
use upheld_model::text::is_unprintable;

pub(super) fn python(value: &Value) -> String {
    match value {
        Value::Null | Value::NonFinite | Value::OutOfRange(_) => "None".to_owned(),
        Value::Bool(true) => "True".to_owned(),
        Value::Bool(false) => "False".to_owned(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::List(items) => format!("[{}]", items.iter().map(python).collect::<Vec<_>>().join(", ")),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, value)| format!("{}: {}", quoted(key), python(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
    }
}

pub(super) fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        let _ = match u32::from(character) {
            _ if matches!(character, '"' | '\\' | '\n' | '\t') => write!(literal, "{}", character.escape_default()),
            _ if !is_unprintable(character) => literal.write_char(character),
            code @ ..=0xFFFF => write!(literal, "\\u{code:04x}"),
            code => write!(literal, "\\U{code:08x}"),
        };
    }
    literal + "\""
}
