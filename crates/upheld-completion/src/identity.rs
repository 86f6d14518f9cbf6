//! A document's identity: the SHA-256 of its RFC 8785 form.

use upheld_model::text::shown;
use upheld_model::{Number, Value, sha256_hex};

/// Past this, a double cannot tell one integer from the next.
pub const LARGEST_INTEGER: u64 = (1 << 53) - 1;

/// RFC 8785 holds numbers as doubles, so a value with this number would share its digest with other values.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the number {0} has no canonical form: it must be exact as a double, and within 2^53 - 1 of zero")]
pub struct DigestError(String);

/// Whether [`sha256_hex`] could have written this.
pub fn is_sha256(text: &str) -> bool {
    // No early exit, so that the loop is vectorized.
    text.len() == 64 && text.bytes().fold(true, |all, byte| all & matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// The SHA-256 of [`canonical`].
pub fn digest(value: &Value) -> Result<String, DigestError> {
    canonical(value).map(|text| sha256_hex(text.as_bytes()))
}

/// The RFC 8785 form of a value.
pub fn canonical(value: &Value) -> Result<String, DigestError> {
    let mut text = String::new();
    write(value, &mut text).map(|()| text)
}

/// The library would round numbers in silence, and it buffers and parses every key again, so it only spells doubles.
fn write(value: &Value, out: &mut String) -> Result<(), DigestError> {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Number(number) => out.push_str(&spelled(number).ok_or_else(|| DigestError(shown(value)))?),
        Value::NonFinite | Value::OutOfRange(_) => return Err(DigestError(shown(value))),
        Value::String(text) => write_string(text, out),
        Value::List(items) => {
            out.push('[');
            for (position, item) in items.iter().enumerate() {
                out.extend((position > 0).then_some(','));
                write(item, out)?;
            }
            out.push(']');
        }
        Value::Map(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_unstable_by(|(left, _), (right, _)| left.encode_utf16().cmp(right.encode_utf16()));
            out.push('{');
            for (position, (key, item)) in entries.into_iter().enumerate() {
                out.extend((position > 0).then_some(','));
                write_string(key, out);
                out.push(':');
                write(item, out)?;
            }
            out.push('}');
        }
    }
    Ok(())
}

fn write_string(text: &str, out: &mut String) {
    if text.bytes().fold(false, |any, byte| any | matches!(byte, ..0x20 | b'"' | b'\\')) {
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.extend(["\"", text, "\""]);
    }
}

fn spelled(number: &Number) -> Option<String> {
    if let Some(integer) = number.as_i64() {
        return (integer.unsigned_abs() <= LARGEST_INTEGER).then(|| integer.to_string());
    }
    let double: f64 = number.to_string().parse().ok()?;
    let text = serde_json_canonicalizer::to_string(&double).ok()?;
    (double.abs() <= LARGEST_INTEGER as f64 && text.parse::<Number>().ok()? == *number).then_some(text)
}
