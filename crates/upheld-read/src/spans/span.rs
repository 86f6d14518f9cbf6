//! One span, whatever it was stored in. It borrows from the input.

use std::borrow::Cow;
use std::hash::BuildHasher;

use upheld_model::Nanos;
use upheld_model::text::safe;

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
    /// In its block.
    pub(crate) line: usize,
}

/// The default stands for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SpanId(u64);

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

impl SpanId {
    /// Hex by the specification. Any other text, as in a trace written by hand, still tells spans apart.
    pub(crate) fn parse(text: &str) -> Self {
        let hashed = || foldhash::quality::FixedState::default().hash_one(text);
        if text.is_empty() { Self(0) } else { Self(u64::from_str_radix(text, 16).unwrap_or_else(|_| hashed())) }
    }

    pub(crate) fn is_given(self) -> bool {
        self.0 != 0
    }
}

impl<'a> Attributes<'a> {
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
