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

/// The children of each value lie side by side.
#[derive(Default)]
pub(crate) struct Tree<'a> {
    slots: Vec<Slot<'a>>,
    /// The members of the objects that are still being read.
    open: Vec<Slot<'a>>,
    repeated: OnceCell<Text>,
    /// A census inside a census would double the work at each level.
    is_for_census: bool,
}

struct Slot<'a> {
    key: Cow<'a, str>,
    raw: Raw<'a>,
    children: (usize, usize),
    key_bits: u64,
}

#[inline]
fn key_bit(key: &str) -> u64 {
    1 << (key_hash(key) % 64)
}

fn key_bits(members: &[Slot<'_>]) -> u64 {
    members.iter().fold(0, |bits, slot| bits | key_bit(&slot.key))
}

#[derive(Clone, Copy)]
pub(crate) struct Node<'t, 'a> {
    tree: &'t Tree<'a>,
    children: &'t [Slot<'a>],
    key_bits: u64,
    pub(super) raw: Raw<'a>,
}

impl<'a> Tree<'a> {
    pub(super) fn for_census() -> Self {
        Self { is_for_census: true, ..Self::default() }
    }

    pub(crate) fn clear(&mut self) {
        self.slots.clear();
        self.open.clear();
    }

    /// Reads a member of the outermost object.
    pub(crate) fn member(&mut self, key: Cow<'a, str>, cursor: &mut Cursor<'a>) -> Result<(), JsonError> {
        self.value(is_structure(&key), key, cursor, 0)
    }

    /// The outermost object, whose text is `raw`.
    pub(crate) fn root(&self, raw: Raw<'a>) -> Node<'_, 'a> {
        Node { tree: self, children: &self.open, key_bits: key_bits(&self.open), raw }
    }

    /// Outlines a value that was left as a leaf.
    pub(super) fn of(raw: Raw<'a>) -> Result<Self, JsonError> {
        let mut tree = Self::default();
        tree.children(&mut raw.cursor(), 0).map(|()| tree)
    }

    /// Fails if a key that was looked up has two values, which leaves no way to tell which was meant.
    pub(crate) fn check(&self) -> Result<(), JsonError> {
        let error = |key: &Text| Err(JsonError { kind: JsonErrorKind::DuplicateKey(key.clone()), offset: 0 });
        self.repeated.get().map_or(Ok(()), error)
    }

    fn value(
        &mut self,
        enter: bool,
        key: Cow<'a, str>,
        cursor: &mut Cursor<'a>,
        depth: usize,
    ) -> Result<(), JsonError> {
        let first = if enter && matches!(cursor.kind()?, Kind::Array | Kind::Object) {
            self.open.len()
        } else {
            return cursor.raw().map(|raw| self.open.push(Slot { key, raw, children: (0, 0), key_bits: 0 }));
        };
        let start = cursor.offset();
        self.children(cursor, depth + 1)?;
        let (from, key_bits) = (self.slots.len(), key_bits(self.open.get(first..).unwrap_or_default()));
        self.slots.extend(self.open.drain(first..));
        self.open.push(Slot { key, raw: cursor.raw_since(start), children: (from, self.slots.len()), key_bits });
        Ok(())
    }

    fn children(&mut self, cursor: &mut Cursor<'a>, depth: usize) -> Result<(), JsonError> {
        match cursor.kind()? {
            _ if depth >= limits::NESTING => cursor.skip(),
            Kind::Array => {
                let mut census = Census::new(cursor);
                cursor.array(|cursor| {
                    if !self.is_for_census {
                        census.add_item()?;
                    }
                    self.value(true, Cow::Borrowed(""), cursor, depth)
                })
            }
            _ => cursor.object(|cursor, key| self.value(is_structure(&key), key, cursor, depth)),
        }
    }
}

impl<'t, 'a> Node<'t, 'a> {
    #[inline]
    fn child(self, slot: &Slot<'a>) -> Self {
        let children = self.tree.slots.get(slot.children.0..slot.children.1).unwrap_or_default();
        Self { tree: self.tree, children, key_bits: slot.key_bits, raw: slot.raw }
    }

    pub(crate) fn members(self) -> impl Iterator<Item = (&'t Cow<'a, str>, Raw<'a>)> {
        self.children.iter().map(|slot| (&slot.key, slot.raw))
    }

    /// The items of a list. Any other value has none.
    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        let items = if self.is_list() { self.children } else { &[] };
        items.iter().map(move |slot| self.child(slot))
    }

    pub(super) fn is_list(self) -> bool {
        self.raw.text().starts_with('[')
    }

    pub(super) fn is_object(self) -> bool {
        self.raw.text().starts_with('{')
    }

    /// The value under a key, even `null`.
    #[inline(always)]
    pub(super) fn stated(self, key: &str) -> Option<Self> {
        if self.key_bits & key_bit(key) == 0 { None } else { self.search(key) }
    }

    #[inline]
    fn search(self, key: &str) -> Option<Self> {
        let mut found = self.children.iter().filter(|slot| slot.key == key);
        let slot = found.next()?;
        if found.next().is_some() {
            self.tree.repeated.get_or_init(|| key.into());
        }
        Some(self.child(slot))
    }

    /// The value under a key, unless it is `null`.
    #[inline(always)]
    pub(super) fn get(self, key: &str) -> Option<Self> {
        self.stated(key).filter(|value| value.raw.text() != "null")
    }

    #[inline]
    pub(super) fn has(self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The value under the first of some keys that has one.
    #[inline]
    pub(super) fn any(self, keys: &[&str]) -> Option<Self> {
        keys.iter().find_map(|key| self.get(key))
    }

    pub(super) fn list(self, key: &str) -> impl Iterator<Item = Self> {
        self.get(key).into_iter().flat_map(Self::items)
    }

    /// The string under a key, or an empty one.
    #[inline]
    pub(super) fn word(self, key: &str) -> Cow<'a, str> {
        self.get(key).and_then(|value| value.raw.string()).unwrap_or_default()
    }

    /// A name or id, which may be written as a number. An empty one is none.
    #[inline]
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
