//! One span or log record, whatever it was stored in. It borrows from the input.

use std::borrow::Cow;

use upheld_model::Nanos;
use upheld_model::text::safe;

use super::SpanId;
use crate::field::Field;

#[derive(Default)]
pub(crate) struct Span<'a> {
    pub(crate) trace: Cow<'a, str>,
    pub(crate) id: SpanId,
    pub(crate) parent: SpanId,
    pub(crate) name: Cow<'a, str>,
    /// 0 if unknown, as is `end`.
    pub(crate) start: Nanos,
    pub(crate) end: Nanos,
    pub(crate) has_failed: bool,
    pub(crate) attributes: Attributes<'a>,
    pub(crate) events: Vec<SpanEvent<'a>>,
    /// A log record has no id. Its `parent` is the span that it was written in, and its `name` is its event's.
    pub(crate) is_log: bool,
    /// Of a log record.
    pub(crate) body: Option<Field<'a>>,
    /// In its block, or 0 if that has no lines.
    pub(crate) line: usize,
}

pub(crate) struct SpanEvent<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) attributes: Attributes<'a>,
}

/// A span has few attributes, and their keys mostly differ in length, so a scan beats an index.
#[derive(Default)]
pub(crate) struct Attributes<'a>(Vec<(Cow<'a, str>, Field<'a>)>);

impl Span<'_> {
    /// Empties the span, but keeps its memory.
    pub(crate) fn clear(&mut self) {
        self.attributes.0.clear();
        *self = Self { attributes: std::mem::take(&mut self.attributes), ..Self::default() };
    }
}

impl<'a> Attributes<'a> {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self(Vec::with_capacity(capacity))
    }

    #[inline]
    pub(crate) fn push(&mut self, key: Cow<'a, str>, value: Field<'a>) {
        self.0.push((key, value));
    }

    #[inline]
    pub(crate) fn get(&self, key: &str) -> Option<Field<'a>> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| *value)
    }

    /// The text under a key, unless it is empty.
    #[inline]
    pub(crate) fn text(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.text().filter(|text| !text.is_empty())
    }

    /// Like [`Attributes::get`], for what a verdict rests on: two values leave no way to tell which was used.
    #[inline]
    pub(crate) fn only(&self, key: &str) -> Result<Option<Field<'a>>, String> {
        let mut values = self.0.iter().filter(|(name, _)| name == key).map(|(_, value)| *value);
        let first = values.next();
        if values.any(|other| Some(other) != first) {
            return Err(format!("a span has two values for the attribute `{}`", safe(key)));
        }
        Ok(first)
    }
}
