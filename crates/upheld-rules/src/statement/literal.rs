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

pub(super) fn typescript(value: &Value) -> String {
    let quoted = |text: &str| quoted_with(text, |code| format!("\\u{{{code:x}}}"));
    match value {
        Value::Null | Value::NonFinite | Value::OutOfRange(_) => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => {
            let text = number.to_string();
            let is_safe = number.as_i64().is_some_and(|whole| whole.unsigned_abs() < 1 << f64::MANTISSA_DIGITS);
            if is_integer(&text) && !is_safe { text + "n" } else { text }
        }
        Value::String(text) => quoted(text),
        Value::List(items) => format!("[{}]", items.iter().map(typescript).collect::<Vec<_>>().join(", ")),
        Value::Map(map) => {
            object(map.iter().map(|(key, value)| {
                (if is_identifier(key) { key.to_string() } else { quoted(key) }, typescript(value))
            }))
        }
    }
}

/// A TypeScript object, of keys and values that are already source code.
pub(super) fn object(entries: impl Iterator<Item = (String, String)>) -> String {
    let entries: Vec<_> = entries.map(|(key, value)| format!("{key}: {value}")).collect();
    if entries.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", entries.join(", ")) }
}

pub(super) fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn is_integer(number: &str) -> bool {
    number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
}

pub(super) fn quoted(text: &str) -> String {
    quoted_with(text, |code| format!("\\U{code:08x}"))
}

/// The languages differ only in how they escape a character past U+FFFF.
fn quoted_with(text: &str, escape: fn(u32) -> String) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        let _ = match u32::from(character) {
            _ if matches!(character, '"' | '\\' | '\n' | '\t') => write!(literal, "{}", character.escape_default()),
            _ if !is_unprintable(character) => literal.write_char(character),
            code @ ..=0xFFFF => write!(literal, "\\u{code:04x}"),
            code => literal.write_str(&escape(code)),
        };
    }
    literal + "\""
}
