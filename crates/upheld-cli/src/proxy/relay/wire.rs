//! JSON-RPC as text. Only the members that matter are read, and the rest is passed on as it was written.

use std::borrow::Cow;
use std::collections::HashSet;

use upheld::model::json::{Cursor, Kind, Raw};
use upheld::model::text::safe;
use upheld::model::{Text, Value};

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(super) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;
pub(crate) const HEADER_MISMATCH: i32 = -32020;

/// The members of a JSON object.
#[derive(Default)]
pub(super) struct Object<'a>(Vec<(Cow<'a, str>, Raw<'a>)>);

impl<'a> Object<'a> {
    pub(super) fn parse(text: &'a str) -> Option<Self> {
        let (mut cursor, mut members) = (Cursor::new(text), Vec::new());
        cursor.kind().ok().filter(|kind| *kind == Kind::Object)?;
        cursor.object(|cursor, key| cursor.raw().map(|raw| members.push((key, raw)))).ok()?;
        cursor.finish().ok().map(|()| Self(members))
    }

    /// `null` counts as absent.
    pub(super) fn get(&self, key: &str) -> Option<Raw<'a>> {
        self.0.iter().rfind(|(name, _)| name == key).map(|(_, raw)| *raw).filter(|raw| raw.text() != "null")
    }

    pub(super) fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.string()
    }

    /// Empty where the member is no object.
    pub(super) fn object(&self, key: &str) -> Self {
        self.get(key).and_then(|raw| Self::parse(raw.text())).unwrap_or_default()
    }

    pub(super) fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|raw| raw.text() == "true")
    }

    /// Its text with some members replaced, added or, for `None`, removed.
    pub(super) fn with(&self, changes: &[(&str, Option<&str>)]) -> String {
        let kept = self.0.iter().filter(|(key, _)| changes.iter().all(|(changed, _)| key != changed));
        let changed = changes.iter().filter_map(|(key, text)| Some((*key, (*text)?)));
        let members = kept.map(|(key, raw)| (&**key, raw.text())).chain(changed);
        format!("{{{}}}", members.map(|(key, text)| format!("{}:{text}", quoted(key))).collect::<Vec<_>>().join(","))
    }

    /// Fails if a server might take another member than we do for one of `read`.
    pub(super) fn check_plain(&self, read: &[&str]) -> Result<(), String> {
        let mut spelled = self.0.iter().map(|(key, _)| &**key);
        check_distinct(spelled.clone())?;
        let lookalike = spelled.find(|key| !read.contains(key) && read.iter().any(|known| is_alike(key, known)));
        lookalike.map_or(Ok(()), |key| Err(format!("the key `{}` is in the wrong case", safe(key))))
    }
}

/// Some parsers, such as Go's, match keys without regard to case, and take `ſ` for `s`.
fn caseless(text: &str) -> impl Iterator<Item = char> {
    text.chars().flat_map(char::to_uppercase).flat_map(char::to_lowercase)
}

pub(super) fn is_alike(one: &str, other: &str) -> bool {
    if one.is_ascii() && other.is_ascii() { one.eq_ignore_ascii_case(other) } else { caseless(one).eq(caseless(other)) }
}

fn check_distinct<'k>(mut keys: impl Iterator<Item = &'k str>) -> Result<(), String> {
    let mut seen = HashSet::<Text>::new();
    let repeated = keys.find(|key| !seen.insert(caseless(key).collect()));
    repeated.map_or(Ok(()), |key| Err(format!("the key `{}` is repeated, in the same or another case", safe(key))))
}

pub(super) fn check_distinct_throughout(value: &Value) -> Result<(), String> {
    match value {
        Value::List(items) => items.iter().try_for_each(check_distinct_throughout),
        Value::Map(map) => check_distinct(map.iter().map(|(key, _)| key.as_str()))
            .and_then(|()| map.iter().try_for_each(|(_, inner)| check_distinct_throughout(inner))),
        _ => Ok(()),
    }
}

/// The items of a JSON array.
pub(super) fn items(text: &str) -> Option<Vec<&str>> {
    let (mut cursor, mut items) = (Cursor::new(text), Vec::new());
    cursor.kind().ok().filter(|kind| *kind == Kind::Array)?;
    cursor.array(|cursor| cursor.raw().map(|raw| items.push(raw.text()))).ok()?;
    cursor.finish().ok().map(|()| items)
}

pub(super) fn array<T: std::borrow::Borrow<str>>(items: &[T]) -> String {
    format!("[{}]", items.join(","))
}

/// One key for all the ids that a server may confuse: `1`, `1.0` and `"1"`, or integers that round to one float.
pub(super) fn id_key(id: Raw<'_>) -> Option<Text> {
    match id.kind() {
        Kind::String => id.string().map(Text::from),
        Kind::Number => {
            id.text().parse::<f64>().ok().filter(|n| n.fract() == 0.0).map(|n| (n + 0.0).to_string().into())
        }
        _ => None,
    }
}

pub(super) fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// `id` is JSON.
pub(crate) fn error(id: &str, code: i32, why: &str) -> String {
    let message = quoted(&format!("upheld: {why}"));
    format!(r#"{{"jsonrpc":"2.0","id":{id},"error":{{"code":{code},"message":{message}}}}}"#)
}

/// An error in answer to `message`, under its id if that can be read.
pub(crate) fn refusal(message: &[u8], code: i32, why: &str) -> String {
    let text = String::from_utf8_lossy(message);
    let request = Object::parse(&text).filter(|message| message.get("method").is_some());
    let id = request.and_then(|request| request.get("id")).filter(|id| id_key(*id).is_some());
    error(id.map_or("null", Raw::text), code, why)
}

pub(super) fn response(id: &str, result: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
}

/// One batch of the responses in both texts, each a response or a batch of them.
pub(crate) fn joined(one: &str, other: &str) -> String {
    array(&[one, other].map(|text| items(text).unwrap_or_else(|| vec![text])).concat())
}

/// Whether a message has the method, and a call the tool, that the headers of its request name.
pub(crate) fn agrees_with(message: &[u8], method: Option<&str>, name: Option<&str>) -> bool {
    let text = str::from_utf8(message).ok().map(|text| text.strip_prefix('\u{feff}').unwrap_or(text));
    let Some(message) = text.and_then(Object::parse) else { return method.is_none() };
    let written = message.string("method");
    // A name that needs encoding is left for the server to compare.
    let name = name.filter(|name| written.as_deref() == Some("tools/call") && !name.starts_with("=?base64?"));
    method.is_none_or(|method| written.as_deref() == Some(method))
        && name.is_none_or(|name| message.object("params").string("name").as_deref() == Some(name))
}
