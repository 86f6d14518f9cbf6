//! JSON values, compared exactly and cheap to clone.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use serde::de::{self, Deserialize, Deserializer};
use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{Number, NumberError};

/// A string that is cheap to clone.
pub type Text = smol_str::SmolStr;

/// A JSON value. Maps are equal in any key order, and numbers in any spelling.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    List(Arc<[Value]>),
    Map(Map),
    /// `NaN` or an infinity, as Python writes them. It may stand in a document, but no rule can judge it.
    NonFinite,
    /// The text of a number past the limits. Only [`crate::json::parse_lenient`] gives one, and no rule can judge it.
    OutOfRange(Text),
}

/// Entries with distinct keys, in the order that they were written.
#[derive(Clone, Debug, Default, Eq)]
pub struct Map(Arc<[(Text, Value)]>);

/// Up to this many entries, scanning beats building an index.
const SCANNED_ENTRIES: usize = 16;

impl Value {
    /// The member `key`, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    pub fn as_text(&self) -> Option<&Text> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub fn as_u64(&self) -> Option<u64> {
        self.as_number()?.as_u64()
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The items of a list, or else this one value.
    pub fn one_or_many(&self) -> &[Value] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    /// Whether equality with this value means anything. U+FFFD stands where a character was lost, so two
    /// strings that hold it may have differed.
    pub fn is_exact(&self) -> bool {
        match self {
            Self::NonFinite | Self::OutOfRange(_) => false,
            Self::String(text) => text.is_ascii() || !text.contains(char::REPLACEMENT_CHARACTER),
            Self::List(items) => items.iter().all(Self::is_exact),
            Self::Map(map) => map.iter().all(|(_, value)| value.is_exact()),
            Self::Null | Self::Bool(_) | Self::Number(_) => true,
        }
    }

    /// JSON that is the same for equal values, whatever the order of their keys.
    pub fn canonical(&self) -> String {
        self.sorted().to_string()
    }

    fn sorted(&self) -> Self {
        match self {
            Self::List(items) => items.iter().map(Self::sorted).collect(),
            Self::Map(map) => {
                Map(map.sorted().into_iter().map(|(key, value)| (key.clone(), value.sorted())).collect()).into()
            }
            other => other.clone(),
        }
    }

    /// The kind of value, as a message names it.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::NonFinite => "NaN or infinite",
            Self::OutOfRange(_) => "a number past the limits",
        }
    }

    /// A number from its text, where `NaN` and `Infinity` are [`Value::NonFinite`].
    pub fn parse_number(text: &str) -> Result<Self, NumberError> {
        match text {
            "NaN" | "Infinity" | "-Infinity" => Ok(Self::NonFinite),
            _ => text.parse().map(Self::Number),
        }
    }
}

impl Map {
    /// Fails with the position of the first entry that repeats a key.
    pub fn new(entries: impl Into<Arc<[(Text, Value)]>>) -> Result<Self, (usize, Text)> {
        let map = Self(entries.into());
        let mut keys = map.iter().map(|(key, _)| key).enumerate();
        let repeated = if map.len() <= SCANNED_ENTRIES {
            keys.find(|(position, key)| map.iter().take(*position).any(|(earlier, _)| earlier == *key))
        } else {
            let mut seen = foldhash::HashSet::with_capacity_and_hasher(map.len(), Default::default());
            keys.find(|(_, key)| !seen.insert(*key))
        };
        match repeated.map(|(position, key)| (position, key.clone())) {
            Some(repeated) => Err(repeated),
            None => Ok(map),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// Two short texts compare in a few steps, with no call.
    #[inline]
    pub(crate) fn get_text(&self, key: &Text) -> Option<&Value> {
        self.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    #[inline]
    pub fn iter(&self) -> std::slice::Iter<'_, (Text, Value)> {
        self.0.iter()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn sorted(&self) -> BTreeMap<&Text, &Value> {
        self.iter().map(|(key, value)| (key, value)).collect()
    }
}

/// For entries that the program makes. Where a key repeats, its last value wins.
impl<K: Into<Text>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let entries: Arc<[(Text, Value)]> = entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        Self::new(Arc::clone(&entries)).unwrap_or_else(|_| {
            let mut last: BTreeMap<_, _> = entries.iter().cloned().collect();
            Self(entries.iter().filter_map(|(key, _)| last.remove_entry(key)).collect())
        })
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        if self.len() != other.len() {
            false
        } else if self.len() <= SCANNED_ENTRIES {
            self.iter().all(|(key, value)| other.get(key) == Some(value))
        } else {
            self.sorted() == other.sorted()
        }
    }
}

impl Hash for Map {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // A sum, so that the order of the entries does not matter.
        let each = foldhash::quality::FixedState::default();
        state.write_u64(self.iter().fold(0, |sum: u64, entry| sum.wrapping_add(each.hash_one(entry))));
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i64 => Number, u64 => Number, Number => Number, Map => Map, Vec<Value> => List);
value_from!(&str => String, String => String, Text => String);

impl FromIterator<Value> for Value {
    fn from_iter<I: IntoIterator<Item = Value>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

/// Only `serde_json` keeps every digit of a number that is no `i64`.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.as_i64() {
            Some(small) => serializer.serialize_i64(small),
            None => RawValue::from_string(self.to_string()).map_err(S::Error::custom)?.serialize(serializer),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null | Self::NonFinite => serializer.serialize_unit(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::OutOfRange(text) => {
                RawValue::from_string(text.to_string()).map_err(S::Error::custom)?.serialize(serializer)
            }
            Self::String(text) => text.serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(map) => serializer.collect_map(map.iter().map(|(key, value)| (key, value))),
        }
    }
}

/// Only from `serde_json`, and not inside a flattened or untagged type, since it takes the raw text.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::json::parse_lenient(Box::<RawValue>::deserialize(deserializer)?.get()).map_err(de::Error::custom)
    }
}

/// A sum may be past the limits that hold for input.
impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let decimal: bigdecimal::BigDecimal =
            Box::<RawValue>::deserialize(deserializer)?.get().parse().map_err(de::Error::custom)?;
        Ok(decimal.into())
    }
}

/// Compact JSON. For people, use [`crate::text::shown`].
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
