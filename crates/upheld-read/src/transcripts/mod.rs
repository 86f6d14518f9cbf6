//! Formats in which one document is a whole run, already in order.

mod attest;

use std::borrow::Cow;

use upheld_model::json::{Cursor, JsonError, JsonErrorKind, Raw};
use upheld_model::{Needs, Text};

use crate::Recording;

/// The members of an object, not yet decoded.
#[derive(Default)]
pub(crate) struct Members<'a>(Vec<(Cow<'a, str>, Raw<'a>)>);

/// A source, and the line in its block where a document starts.
pub(crate) type Origin<'a> = (&'a Text, usize);

/// Gives `None` for an object in no known format.
pub(crate) fn read(document: &Members<'_>, needs: &Needs, origin: Origin<'_>) -> Option<Result<Recording, JsonError>> {
    attest::recognises(document).then(|| attest::read(document, needs, origin))
}

/// Whether a model's finish reasons, as written, say that it stopped to call tools.
pub(crate) fn asks_for_tools(finish_reasons: &str) -> bool {
    ["tool_call", "tool-call", "tool_use", "function_call"].iter().any(|reason| finish_reasons.contains(reason))
}

impl<'a> Members<'a> {
    pub(crate) fn of(object: Raw<'a>) -> Result<Self, JsonError> {
        Self::read(&mut object.cursor())
    }

    fn read(cursor: &mut Cursor<'a>) -> Result<Self, JsonError> {
        let mut members = Self::default();
        cursor.object(|cursor, key| cursor.raw().map(|value| members.push(key, value)))?;
        Ok(members)
    }

    pub(crate) fn push(&mut self, key: Cow<'a, str>, value: Raw<'a>) {
        self.0.push((key, value));
    }

    /// The value under a key, even `null`. Two values leave no way to tell which was meant.
    fn only(&self, key: &str) -> Result<Option<Raw<'a>>, JsonError> {
        let mut values = self.0.iter().filter(|(name, _)| name == key).map(|(_, value)| *value);
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            (_, Some(_)) => Err(JsonError { kind: JsonErrorKind::DuplicateKey(key.into()), offset: 0 }),
        }
    }

    /// The value under a key, unless it is `null`.
    fn get(&self, key: &str) -> Option<Raw<'a>> {
        self.0.iter().find(|(name, value)| name == key && value.text() != "null").map(|(_, value)| *value)
    }

    fn text(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.string()
    }

    /// The members of the object under a key, or none.
    fn object(&self, key: &str) -> Self {
        self.get(key).and_then(|object| Self::of(object).ok()).unwrap_or_default()
    }
}
