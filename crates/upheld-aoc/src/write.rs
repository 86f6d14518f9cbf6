//! Trees as text. The YAML reads the same under versions 1.1 and 1.2, and neither form holds a character that a
//! terminal would act on.

use std::fmt::Write;

use upheld_model::Value;
use upheld_model::text::is_unprintable;

/// YAML takes a key without a leading `?` only up to 1,024 characters.
const IMPLICIT_KEY_BYTES: usize = 1_000;
/// Booleans and null, in YAML 1.1.
const RESERVED: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// Indented by two spaces, with a final newline.
pub fn json(tree: &Value) -> String {
    let mut out = String::new();
    for character in serde_json::to_string_pretty(tree).unwrap_or_default().chars() {
        if character != '\n' && needs_escape(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(out, "\\u{unit:04x}");
            }
        } else {
            out.push(character);
        }
    }
    out + "\n"
}

/// In block style, with a final newline.
pub fn yaml(tree: &Value) -> String {
    let mut out = String::new();
    block(tree, 0, &mut out);
    out + "\n"
}

/// One scalar on one line, which is safe as a key or a value, in block or flow style.
pub fn yaml_string(text: &str) -> String {
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic() || "$/".contains(first))
        && text.chars().all(|character| character.is_ascii_alphanumeric() || " _-./()'$".contains(character))
        && !text.ends_with(' ')
        && !RESERVED.iter().any(|word| text.eq_ignore_ascii_case(word));
    if is_plain {
        return text.to_owned();
    }
    let mut out = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            _ if !needs_escape(character) => out.push(character),
            ..='\u{ffff}' => out += &format!("\\u{:04x}", u32::from(character)),
            _ => out += &format!("\\U{:08x}", u32::from(character)),
        }
    }
    out + "\""
}

fn needs_escape(character: char) -> bool {
    is_unprintable(character) || matches!(character, '\u{fffe}' | '\u{ffff}')
}

/// Starts where `out` ends, and indents its later lines.
fn block(value: &Value, indent: usize, out: &mut String) {
    match value {
        Value::List(items) if !items.is_empty() => {
            for (position, item) in items.iter().enumerate() {
                if position > 0 {
                    new_line(indent, out);
                }
                out.push_str("- ");
                block(item, indent + 2, out);
            }
        }
        Value::Map(map) if !map.is_empty() => {
            for (position, (key, value)) in map.iter().enumerate() {
                if position > 0 {
                    new_line(indent, out);
                }
                entry(key, value, indent, out);
            }
        }
        Value::String(text) => out.push_str(&yaml_string(text)),
        Value::Number(number) if number.to_decimal().is_integer() => {
            out.push_str(&number.to_decimal().to_plain_string());
        }
        Value::Number(_) | Value::OutOfRange(_) => out.push_str(&yaml_number(&value.to_string())),
        Value::NonFinite => out.push_str(".nan"),
        Value::Null | Value::Bool(_) | Value::List(_) | Value::Map(_) => out.push_str(&value.to_string()),
    }
}

fn entry(key: &str, value: &Value, indent: usize, out: &mut String) {
    let key = yaml_string(key);
    if key.len() > IMPLICIT_KEY_BYTES {
        let _ = write!(out, "? {key}");
        new_line(indent, out);
    } else {
        out.push_str(&key);
    }
    out.push(':');
    if value.as_list().is_some_and(|items| !items.is_empty()) || value.as_map().is_some_and(|map| !map.is_empty()) {
        new_line(indent + 2, out);
    } else {
        out.push(' ');
    }
    block(value, indent + 2, out);
}

fn new_line(indent: usize, out: &mut String) {
    out.push('\n');
    out.extend(std::iter::repeat_n(' ', indent));
}

/// To YAML 1.1, `1e3` is a string: an exponent needs a sign, and a point before it.
fn yaml_number(json: &str) -> String {
    let Some((mantissa, exponent)) = json.split_once(['e', 'E']) else { return json.to_owned() };
    let point = if mantissa.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with(['+', '-']) { "" } else { "+" };
    format!("{mantissa}{point}e{sign}{exponent}")
}
