//! A recorded value that has not been decoded yet, since most never are.

use std::borrow::Cow;

use lexical_parse_integer::FromLexical;
use upheld_model::json::{Cursor, JsonError, JsonErrorKind, Kind, Raw};
use upheld_model::{Map, Number, Payload, Text, Value, limits};

use crate::containers::otlp_protobuf::Content;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Field<'a> {
    Json(Raw<'a>),
    /// A whole OTLP/JSON `AnyValue`.
    Any(Raw<'a>),
    Number(&'a str),
    Protobuf(&'a Content),
}

impl<'a> Field<'a> {
    /// The text, if this is a string.
    #[inline(always)]
    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        match self {
            Self::Json(raw) => raw.string(),
            Self::Protobuf(Content::String(text)) => Some(text.into()),
            Self::Any(_) | Self::Number(_) | Self::Protobuf(_) => None,
        }
    }

    /// Much as it was written, with any escapes left in. It serves for a word, or a quick search.
    #[inline(always)]
    pub(crate) fn written(self) -> Cow<'a, str> {
        match self {
            Self::Json(raw) | Self::Any(raw) => raw.unquoted().into(),
            Self::Number(digits) => digits.into(),
            Self::Protobuf(_) => self.document().unwrap_or_default(),
        }
    }

    /// Itself, unless it is the mark that instrumentation leaves in place of content.
    #[inline]
    pub(crate) fn recorded(self) -> Option<Self> {
        (!matches!(&*self.written(), "__REDACTED__" | "[REDACTED]" | "<redacted>" | "<not serializable>"))
            .then_some(self)
    }

    /// A number, even in a string.
    pub(crate) fn number(self) -> Option<Number> {
        self.written().parse().ok().or_else(|| self.value().ok()?.as_number().cloned())
    }

    #[inline]
    pub(crate) fn count(self) -> Option<u64> {
        match self {
            Self::Protobuf(Content::Int(whole)) => u64::try_from(*whole).ok(),
            _ => u64::from_lexical(self.written().as_bytes()).ok().or_else(|| self.number()?.as_u64()),
        }
    }

    pub(crate) fn value(self) -> Result<Value, JsonError> {
        match self {
            Self::Json(raw) => raw.value(),
            Self::Any(raw) => any_value(&mut raw.cursor(), 0),
            Self::Number(digits) => number(digits),
            Self::Protobuf(content) => content.to_value(),
        }
    }

    /// Arguments or a result, which may be JSON inside a string.
    pub(crate) fn payload(self) -> Payload {
        match self.text() {
            Some(text) => Payload::from_text(&text),
            None => self.value().into(),
        }
    }

    /// The JSON that a string holds, or else the JSON of the value itself.
    pub(crate) fn document(self) -> Option<Cow<'a, str>> {
        self.text().or_else(|| match self {
            Self::Json(raw) => Some(raw.text().into()),
            Self::Any(_) | Self::Number(_) | Self::Protobuf(_) => Some(self.value().ok()?.to_string().into()),
        })
    }
}

/// Picks a bit for a key, so that a look-up of one that is absent mostly ends there. It folds for a constant.
#[inline(always)]
pub(crate) fn key_hash(key: &str) -> usize {
    let [first, last] = [key.as_bytes().first(), key.as_bytes().last()].map(|byte| usize::from(*byte.unwrap_or(&0)));
    key.len().wrapping_mul(29).wrapping_add(first * 7 + last)
}

fn number(digits: &str) -> Result<Value, JsonError> {
    Value::parse_number(digits).map_err(|error| JsonError { kind: JsonErrorKind::Number(error), offset: 0 })
}

fn any_value(cursor: &mut Cursor<'_>, depth: usize) -> Result<Value, JsonError> {
    if depth >= limits::NESTING {
        return Err(JsonError { kind: JsonErrorKind::TooDeep, offset: cursor.offset() });
    }
    let mut value = Value::Null;
    cursor.object(|cursor, kind| {
        value = match &*kind {
            "arrayValue" | "array_value" => {
                let mut items = Vec::new();
                values(cursor, |cursor| any_value(cursor, depth + 1).map(|item| items.push(item)))?;
                items.into()
            }
            "kvlistValue" | "kvlist_value" => key_value_list(cursor, depth + 1)?,
            "intValue" | "int_value" | "doubleValue" | "double_value" if cursor.kind()? == Kind::String => {
                number(&cursor.string()?)?
            }
            _ => cursor.value()?,
        };
        Ok(())
    })?;
    Ok(value)
}

fn key_value_list(cursor: &mut Cursor<'_>, depth: usize) -> Result<Value, JsonError> {
    let mut entries = Vec::new();
    values(cursor, |cursor| {
        let mut entry = (Text::default(), Value::Null);
        cursor.object(|cursor, part| match &*part {
            "key" => cursor.string().map(|key| entry.0 = key.into()),
            "value" => any_value(cursor, depth).map(|value| entry.1 = value),
            _ => cursor.skip(),
        })?;
        entries.push(entry);
        Ok(())
    })?;
    let repeated = |(_, key)| JsonError { kind: JsonErrorKind::DuplicateKey(key), offset: cursor.offset() };
    Map::new(entries).map(Value::Map).map_err(repeated)
}

fn values<'a>(
    cursor: &mut Cursor<'a>,
    mut each: impl FnMut(&mut Cursor<'a>) -> Result<(), JsonError>,
) -> Result<(), JsonError> {
    cursor.object(|cursor, key| if key == "values" { cursor.array(&mut each) } else { cursor.skip() })
}
