//! The fields of `opentelemetry.proto` that are read. The generated crate would bring the whole SDK with it.

use prost::bytes::Bytes;
use prost::{Message, Oneof};
use upheld_model::json::{JsonError, JsonErrorKind};
use upheld_model::{Map, Number, Text, Value};

/// A request for spans or for logs: the two are laid out alike, down to the records.
#[derive(Message)]
pub(super) struct Request {
    #[prost(message, repeated, tag = "1")]
    pub(super) resources: Vec<Resource>,
}

#[derive(Message)]
pub(super) struct Resource {
    #[prost(message, repeated, tag = "2")]
    pub(super) scopes: Vec<Scope>,
}

#[derive(Message)]
pub(super) struct Scope {
    /// Decoded one at a time, so that no tree of a whole export is built.
    #[prost(bytes = "bytes", repeated, tag = "2")]
    pub(super) records: Vec<Bytes>,
}

#[derive(Message)]
pub(super) struct Span {
    #[prost(bytes = "vec", tag = "1")]
    pub(super) trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub(super) span_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "4")]
    pub(super) parent_span_id: Vec<u8>,
    #[prost(string, tag = "5")]
    pub(super) name: String,
    #[prost(sfixed64, tag = "7")]
    pub(super) start: i64,
    #[prost(sfixed64, tag = "8")]
    pub(super) end: i64,
    #[prost(message, repeated, tag = "9")]
    pub(super) attributes: Vec<KeyValue>,
    #[prost(message, repeated, tag = "11")]
    pub(super) events: Vec<Event>,
    #[prost(message, optional, tag = "15")]
    pub(super) status: Option<Status>,
}

#[derive(Message)]
pub(super) struct Event {
    #[prost(string, tag = "2")]
    pub(super) name: String,
    #[prost(message, repeated, tag = "3")]
    pub(super) attributes: Vec<KeyValue>,
}

#[derive(Message)]
pub(super) struct Status {
    #[prost(bytes = "vec", tag = "2")]
    pub(super) message: Vec<u8>,
    #[prost(int32, tag = "3")]
    pub(super) code: i32,
}

#[derive(Message)]
pub(super) struct LogRecord {
    #[prost(sfixed64, tag = "1")]
    pub(super) time: i64,
    #[prost(message, optional, tag = "5")]
    pub(super) body: Option<AnyValue>,
    #[prost(message, repeated, tag = "6")]
    pub(super) attributes: Vec<KeyValue>,
    #[prost(bytes = "vec", tag = "9")]
    pub(super) trace_id: Vec<u8>,
    #[prost(bytes = "vec", tag = "10")]
    pub(super) span_id: Vec<u8>,
    #[prost(sfixed64, tag = "11")]
    pub(super) observed_time: i64,
    #[prost(string, tag = "12")]
    pub(super) event_name: String,
}

#[derive(PartialEq, Message)]
pub(crate) struct KeyValue {
    #[prost(string, tag = "1")]
    pub(super) key: String,
    #[prost(message, optional, tag = "2")]
    pub(super) value: Option<AnyValue>,
}

#[derive(PartialEq, Message)]
pub(crate) struct AnyValue {
    #[prost(oneof = "Content", tags = "1, 2, 3, 4, 5, 6, 7")]
    pub(super) content: Option<Content>,
}

#[derive(PartialEq, Oneof)]
pub(crate) enum Content {
    #[prost(string, tag = "1")]
    String(String),
    #[prost(bool, tag = "2")]
    Bool(bool),
    #[prost(int64, tag = "3")]
    Int(i64),
    #[prost(double, tag = "4")]
    Double(f64),
    #[prost(message, tag = "5")]
    Array(ArrayValue),
    #[prost(message, tag = "6")]
    Map(KeyValueList),
    #[prost(bytes = "vec", tag = "7")]
    Bytes(Vec<u8>),
}

#[derive(PartialEq, Message)]
pub(crate) struct ArrayValue {
    #[prost(message, repeated, tag = "1")]
    values: Vec<AnyValue>,
}

#[derive(PartialEq, Message)]
pub(crate) struct KeyValueList {
    #[prost(message, repeated, tag = "1")]
    values: Vec<KeyValue>,
}

impl Content {
    /// The value that OTLP/JSON would give. prost has already bounded the nesting.
    pub(crate) fn to_value(&self) -> Result<Value, JsonError> {
        use base64::Engine;
        let inner = |any: &AnyValue| any.content.as_ref().map_or(Ok(Value::Null), Self::to_value);
        Ok(match self {
            Self::String(text) => text.as_str().into(),
            Self::Bool(flag) => (*flag).into(),
            Self::Int(whole) => (*whole).into(),
            Self::Double(float) => Number::from_f64(*float).map_or(Value::NonFinite, Value::from),
            Self::Bytes(bytes) => base64::prelude::BASE64_STANDARD.encode(bytes).into(),
            Self::Array(array) => array.values.iter().map(inner).collect::<Result<_, _>>()?,
            Self::Map(list) => {
                let entry = |entry: &KeyValue| {
                    Ok((Text::new(&entry.key), entry.value.as_ref().map_or(Ok(Value::Null), inner)?))
                };
                let entries = list.values.iter().map(entry).collect::<Result<Vec<_>, JsonError>>()?;
                Map::new(entries)
                    .map_err(|(_, key)| JsonError { kind: JsonErrorKind::DuplicateKey(key), offset: 0 })?
                    .into()
            }
        })
    }
}
