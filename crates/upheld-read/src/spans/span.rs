//! One span or log record, whatever it was stored in. It borrows from the input.

use std::borrow::Cow;

use upheld_model::Nanos;
use upheld_model::json::Cursor;
use upheld_model::text::safe;

use super::SpanId;
use crate::field::{Field, key_hash};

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
    /// The description that goes with its status.
    pub(crate) status_text: Option<Cow<'a, str>>,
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

pub(crate) struct Attributes<'a> {
    entries: Vec<(Cow<'a, str>, Field<'a>)>,
    /// Where the keys of each [`bucket`] start and end among the entries. Most look-ups are for another dialect's keys,
    /// and find an empty range. The greatest end stands for the end of all.
    ranges: [[u8; 2]; BUCKETS],
    /// The [`opening_bit`] of every key.
    openings: u64,
}

const BUCKETS: usize = 128;

#[inline(always)]
fn bucket(key: &str) -> usize {
    key_hash(key) % BUCKETS
}

/// Stands for a key's first two bytes.
#[inline(always)]
fn opening_bit(key: &str) -> u64 {
    key.as_bytes().first_chunk().map_or(0, |[first, second]| 1 << ((first ^ second << 2) % 64))
}

impl Default for Attributes<'_> {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl<'a> Span<'a> {
    /// What it says of its failure.
    pub(crate) fn error_text(&self) -> Option<Cow<'a, str>> {
        let raised = || self.events.iter().rev().find_map(|event| event.attributes.text("exception.message"));
        let stated = self.status_text.clone().filter(|text| !text.is_empty());
        stated.or_else(|| self.attributes.text("otel.status_description")).or_else(raised)
    }

    /// Empties the span, but keeps its memory.
    pub(crate) fn clear(&mut self) {
        let Self {
            trace,
            id,
            parent,
            name,
            start,
            end,
            has_failed,
            status_text,
            attributes,
            events,
            is_log,
            body,
            line,
        } = self;
        (*trace, *id, *parent, *name, *start, *end, *has_failed, *status_text, *is_log, *body, *line) =
            Default::default();
        events.clear();
        attributes.entries.clear();
        attributes.ranges.fill([0, 0]);
        attributes.openings = 0;
    }
}

impl<'a> Attributes<'a> {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self { entries: Vec::with_capacity(capacity), ranges: [[0, 0]; BUCKETS], openings: 0 }
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, key: Cow<'a, str>, value: Field<'a>) {
        let position = self.entries.len().min(usize::from(u8::MAX - 1)) as u8;
        if let Some([start, end]) = self.ranges.get_mut(bucket(&key)) {
            (*start, *end) = (if *end == 0 { position } else { *start }, position + 1);
        }
        self.openings |= opening_bit(&key);
        self.entries.push((key, value));
    }

    #[inline(always)]
    pub(crate) fn values(&self, key: &str) -> impl Iterator<Item = Field<'a>> {
        let entries = match self.ranges.get(bucket(key)) {
            None | Some([_, 0]) => None,
            Some(&[start, u8::MAX]) => self.entries.get(start.into()..),
            Some(&[start, end]) => self.entries.get(start.into()..end.into()),
        };
        entries.unwrap_or_default().iter().filter(move |(name, _)| name == key).map(|(_, value)| *value)
    }

    #[inline(always)]
    pub(crate) fn get(&self, key: &str) -> Option<Field<'a>> {
        self.values(key).next()
    }

    /// The members of a JSON object, if `text` is one.
    pub(crate) fn of_object(text: &'a str) -> Option<Self> {
        text.trim_ascii_start().strip_prefix('{')?;
        let mut members = Self::default();
        Cursor::new(text).object(|cursor, key| cursor.raw().map(|raw| members.push(key, Field::Json(raw)))).ok()?;
        Some(members)
    }

    /// The members of the JSON object under a key.
    pub(crate) fn object(&self, key: &str) -> Option<Self> {
        if let Field::Json(raw) = self.get(key)? { Self::of_object(raw.text()) } else { None }
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, Field<'a>)> {
        self.entries.iter().map(|(key, value)| (&**key, *value))
    }

    /// The entries whose keys start with `prefix`, of two bytes or more, each with the rest of its key.
    #[inline(always)]
    pub(crate) fn under(&self, prefix: &str) -> impl Iterator<Item = (&str, Field<'a>)> {
        let entries = if self.openings & opening_bit(prefix) == 0 { &[] } else { self.entries.as_slice() };
        entries.iter().filter_map(move |(key, value)| Some((key.strip_prefix(prefix)?, *value)))
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline(always)]
    pub(crate) fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    #[inline(always)]
    pub(crate) fn is(&self, key: &str, word: &str) -> bool {
        self.get(key).is_some_and(|value| value.text().unwrap_or_else(|| value.written()) == word)
    }

    /// [`Attributes::only`] for the first of some spellings that is there.
    #[inline(always)]
    pub(crate) fn first_of(&self, keys: &[&str]) -> Result<Option<Field<'a>>, String> {
        for key in keys {
            if let found @ Some(_) = self.only(key)? {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// The text under a key, unless it is empty.
    #[inline(always)]
    pub(crate) fn text(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.text().filter(|text| !text.is_empty())
    }

    /// Like [`Attributes::get`], for what a verdict rests on: two values leave no way to tell which was used.
    #[inline(always)]
    pub(crate) fn only(&self, key: &str) -> Result<Option<Field<'a>>, String> {
        let mut values = self.values(key);
        let first = values.next();
        if values.any(|other| Some(other) != first) {
            return Err(repeated(key));
        }
        Ok(first)
    }
}

#[cold]
fn repeated(key: &str) -> String {
    format!("a span has two values for the attribute `{}`", safe(key))
}
