//! The members of a JSON object, found but not yet decoded.

use std::borrow::Cow;

use upheld_model::Nanos;
use upheld_model::json::{Cursor, JsonError, JsonErrorKind, Raw};

use crate::transcripts::Node;

#[derive(Default)]
pub(crate) struct Members<'a>(Vec<(Cow<'a, str>, Raw<'a>)>);

impl<'a> Members<'a> {
    pub(crate) fn of(object: Raw<'a>) -> Result<Self, JsonError> {
        Self::read(&mut object.cursor())
    }

    pub(crate) fn read(cursor: &mut Cursor<'a>) -> Result<Self, JsonError> {
        let mut members = Self::default();
        cursor.object(|cursor, key| cursor.raw().map(|value| members.push(key, value)))?;
        Ok(members)
    }

    pub(crate) fn push(&mut self, key: Cow<'a, str>, value: Raw<'a>) {
        self.0.push((key, value));
    }

    /// The value under a key, even `null`. Two values leave no way to tell which was meant.
    pub(crate) fn only(&self, key: &str) -> Result<Option<Raw<'a>>, JsonError> {
        let mut values = self.0.iter().filter(|(name, _)| name == key).map(|(_, value)| *value);
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            (_, Some(_)) => Err(JsonError { kind: JsonErrorKind::DuplicateKey(key.into()), offset: 0 }),
        }
    }

    /// The value under a key, unless it is `null`.
    pub(crate) fn get(&self, key: &str) -> Option<Raw<'a>> {
        self.0.iter().find(|(name, value)| name == key && value.text() != "null").map(|(_, value)| *value)
    }

    pub(crate) fn text(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.string()
    }

    /// The members of the object under a key, or none.
    pub(crate) fn object(&self, key: &str) -> Self {
        self.get(key).and_then(|object| Self::of(object).ok()).unwrap_or_default()
    }

    /// The RFC 3339 time under a key. One without an offset is taken as UTC.
    pub(crate) fn time(&self, key: &str) -> Option<Nanos> {
        parse_time(&self.text(key)?)
    }
}

impl<'a> From<Node<'_, 'a>> for Members<'a> {
    fn from(object: Node<'_, 'a>) -> Self {
        Self(object.members().map(|(key, value)| (key.clone(), value)).collect())
    }
}

pub(crate) fn parse_time(text: &str) -> Option<Nanos> {
    let time = chrono::DateTime::parse_from_rfc3339(text).map(|time| time.naive_utc()).or_else(|_| text.parse());
    time.ok()?.and_utc().timestamp_nanos_opt()
}
