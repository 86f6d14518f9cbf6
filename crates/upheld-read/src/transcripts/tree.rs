//! The outline of a JSON object, found in one pass, so that no byte is walked once for each level of nesting.

use std::borrow::Cow;
use std::cell::OnceCell;

use upheld_model::json::{Cursor, JsonError, JsonErrorKind, Kind, Raw};
use upheld_model::{Nanos, Number, Text, limits};

use super::Census;
use crate::field::{Field, key_hash};
use crate::members;

/// The members whose own members are read. Any other value is a leaf.
#[rustfmt::skip]
fn is_structure(key: &str) -> bool {
    matches!(key,
        "messages" | "traj" | "simulations" | "runs" | "calls" | "gaps" | "contents" | "choices" | "candidates"
        | "request" | "response" | "body" | "input" | "output" | "message" | "content" | "parts" | "usage"
        | "tool_calls" | "invalid_tool_calls" | "tool_messages" | "function" | "function_call" | "custom"
        | "data" | "kwargs" | "additional_kwargs" | "usage_metadata" | "response_metadata"
        | "functionCall" | "functionResponse" | "function_response" | "toolUse" | "toolResult"
        | "payload" | "item" | "invocation" | "toolUseResult" | "observation" | "results" | "metrics" | "modelUsage")
}

/// Each value is followed by all that lies inside it.
#[derive(Default)]
pub(crate) struct Tree<'a> {
    slots: Vec<Slot<'a>>,
    /// Of the outermost object.
    key_bits: u64,
    repeated: OnceCell<Text>,
    /// A census inside a census would double the work at each level.
    is_for_census: bool,
}

struct Slot<'a> {
    key: Cow<'a, str>,
    raw: Raw<'a>,
    /// How many slots lie inside it.
    inside: usize,
    /// The [`key_bit`] of each of its members.
    key_bits: u64,
}

/// Enough for a line of a log or a short conversation, so that few trees are moved as they grow.
const FIRST_SLOTS: usize = 512;

#[inline(always)]
fn key_bit(key: &str) -> u64 {
    1 << (key_hash(key) % 63)
}

/// Says that two keys have one bit. Without it, no key is repeated.
const SHARED_BIT: u64 = 1 << 63;

#[inline(always)]
fn with_key(bits: u64, key: &str) -> u64 {
    bits | if bits & key_bit(key) == 0 { key_bit(key) } else { SHARED_BIT }
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'t, 'a> {
    tree: &'t Tree<'a>,
    inside: &'t [Slot<'a>],
    key_bits: u64,
    pub(super) raw: Raw<'a>,
}

impl<'a> Tree<'a> {
    pub(super) fn for_census() -> Self {
        Self { is_for_census: true, ..Self::default() }
    }

    pub(crate) fn clear(&mut self) {
        self.slots.clear();
        self.key_bits = 0;
    }

    /// Reads a member of the outermost object.
    pub(crate) fn member(&mut self, key: Cow<'a, str>, cursor: &mut Cursor<'a>) -> Result<(), JsonError> {
        if self.slots.capacity() == 0 {
            self.slots.reserve(FIRST_SLOTS);
        }
        self.key_bits = with_key(self.key_bits, &key);
        self.value(key, is_structure, cursor, 0)
    }

    /// The outermost object, whose text is `raw`.
    pub(crate) fn root(&self, raw: Raw<'a>) -> Node<'_, 'a> {
        Node { tree: self, inside: &self.slots, key_bits: self.key_bits, raw }
    }

    /// Outlines a value that was left as a leaf.
    pub(super) fn of(raw: Raw<'a>) -> Result<Self, JsonError> {
        let mut tree = Self::default();
        tree.children(&mut raw.cursor(), 0).map(|key_bits| Self { key_bits, ..tree })
    }

    /// Fails if a key that was looked up has two values, which leaves no way to tell which was meant.
    pub(crate) fn check(&self) -> Result<(), JsonError> {
        let error = |key: &Text| Err(JsonError { kind: JsonErrorKind::DuplicateKey(key.clone()), offset: 0 });
        self.repeated.get().map_or(Ok(()), error)
    }

    #[cold]
    fn note_repeated(&self, key: &str) {
        self.repeated.get_or_init(|| key.into());
    }

    #[inline(always)]
    fn value(
        &mut self,
        key: Cow<'a, str>,
        is_entered: impl FnOnce(&str) -> bool,
        cursor: &mut Cursor<'a>,
        depth: usize,
    ) -> Result<(), JsonError> {
        if !matches!(cursor.kind()?, Kind::Array | Kind::Object) || !is_entered(&key) {
            return cursor.raw().map(|raw| self.slots.push(Slot { key, raw, inside: 0, key_bits: 0 }));
        }
        let (position, start) = (self.slots.len(), cursor.offset());
        self.slots.push(Slot { key, raw: cursor.raw_since(start), inside: 0, key_bits: 0 });
        let key_bits = self.children(cursor, depth + 1)?;
        if let Some([slot, inside @ ..]) = self.slots.get_mut(position..) {
            (slot.raw, slot.inside, slot.key_bits) = (cursor.raw_since(start), inside.len(), key_bits);
        }
        Ok(())
    }

    /// Gives their key bits.
    fn children(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Result<u64, JsonError> {
        let mut key_bits = 0;
        match cursor.kind()? {
            _ if depth >= limits::NESTING => cursor.skip()?,
            Kind::Array => {
                let mut census = Census::new(cursor);
                cursor.array(|cursor| {
                    if !self.is_for_census {
                        census.add_item()?;
                    }
                    self.value(Cow::Borrowed(""), |_| true, cursor, depth)
                })?;
            }
            _ => cursor.object(|cursor, key| {
                key_bits = with_key(key_bits, &key);
                self.value(key, is_structure, cursor, depth)
            })?,
        }
        Ok(key_bits)
    }
}

impl<'t, 'a> Node<'t, 'a> {
    #[inline(always)]
    fn children(self) -> impl Iterator<Item = (&'t Cow<'a, str>, Self)> {
        let mut rest = self.inside;
        std::iter::from_fn(move || {
            let (slot, after) = rest.split_first()?;
            let inside;
            (inside, rest) = after.split_at_checked(slot.inside)?;
            Some((&slot.key, Self { tree: self.tree, inside, key_bits: slot.key_bits, raw: slot.raw }))
        })
    }

    pub(crate) fn members(self) -> impl Iterator<Item = (&'t Cow<'a, str>, Raw<'a>)> {
        self.children().map(|(key, value)| (key, value.raw))
    }

    /// The items of a list. Any other value has none.
    #[inline]
    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        Self { inside: if self.is_list() { self.inside } else { &[] }, ..self }.children().map(|(_, item)| item)
    }

    pub(super) fn is_list(self) -> bool {
        self.raw.text().as_bytes().first() == Some(&b'[')
    }

    pub(super) fn is_object(self) -> bool {
        self.raw.text().as_bytes().first() == Some(&b'{')
    }

    /// The value under a key, even `null`.
    #[inline(always)]
    pub(super) fn stated(self, key: &str) -> Option<Self> {
        if self.key_bits & key_bit(key) == 0 { None } else { self.search(key) }
    }

    #[inline(always)]
    fn search(self, key: &str) -> Option<Self> {
        let mut found = self.children().filter(|(own, _)| *own == key);
        let (_, value) = found.next()?;
        if self.key_bits & SHARED_BIT != 0 && found.next().is_some() {
            self.tree.note_repeated(key);
        }
        Some(value)
    }

    /// The value under a key, unless it is `null`.
    #[inline(always)]
    pub(super) fn get(self, key: &str) -> Option<Self> {
        self.stated(key).filter(|value| value.raw.text() != "null")
    }

    #[inline(always)]
    pub(super) fn has(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The value under the first of some keys that has one.
    #[inline(always)]
    pub(super) fn any(self, keys: &[&str]) -> Option<Self> {
        for key in keys {
            if let found @ Some(_) = self.get(key) {
                return found;
            }
        }
        None
    }

    pub(super) fn list(self, key: &str) -> impl Iterator<Item = Self> {
        self.get(key).into_iter().flat_map(Self::items)
    }

    /// The string under a key, or an empty one.
    #[inline(always)]
    pub(super) fn word(self, key: &str) -> Cow<'a, str> {
        self.get(key).and_then(|value| value.raw.string()).unwrap_or_default()
    }

    /// A name or id, which may be written as a number. An empty one is none.
    #[inline(always)]
    pub(super) fn name(self, keys: &[&str]) -> Option<Text> {
        let value = self.any(keys).filter(|value| !value.is_object() && !value.is_list())?.raw;
        Some(value.string().map_or_else(|| value.text().into(), Text::new)).filter(|name| !name.is_empty())
    }

    #[inline]
    pub(super) fn flag(self, key: &str) -> Option<bool> {
        self.get(key)?.raw.text().parse().ok()
    }

    pub(super) fn count(self, keys: &[&str]) -> Option<u64> {
        Field::Json(self.any(keys)?.raw).count()
    }

    pub(super) fn number(self, key: &str) -> Option<Number> {
        Field::Json(self.get(key)?.raw).number()
    }

    pub(super) fn time(self) -> Option<Nanos> {
        members::parse_time(&self.get("timestamp")?.raw.string()?)
    }
}
