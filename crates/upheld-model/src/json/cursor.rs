use std::borrow::Cow;

use jiter::{Jiter, Peek};

use super::{JsonError, JsonErrorKind, strings};
use crate::{Map, Text, Value, limits};

/// The kind of the next value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

/// A pull parser. Each method that takes a value consumes exactly one.
pub struct Cursor<'a> {
    text: &'a str,
    /// Reads `text` from `base` on, since it cannot be moved.
    jiter: Jiter<'a>,
    base: usize,
    pub(super) keeps_odd_numbers: bool,
}

/// The text of one valid JSON value that has been passed over, to be read later or never.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Raw<'a>(&'a str);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Self { text, jiter: Jiter::new(text.as_bytes()).with_allow_inf_nan(), base: 0, keeps_odd_numbers: false }
    }

    /// How many bytes have been consumed.
    #[inline]
    pub fn offset(&self) -> usize {
        self.base + self.jiter.current_index()
    }

    /// The text that has not been consumed.
    #[inline]
    pub fn rest(&self) -> &'a str {
        self.text.get(self.offset()..).unwrap_or_default()
    }

    /// Goes to an offset that is outside any string.
    #[inline]
    pub fn seek(&mut self, offset: usize) {
        let rest = self.text.as_bytes().get(offset..).unwrap_or_default();
        let tape = std::mem::replace(&mut self.jiter, Jiter::new(&[])).into_tape();
        (self.jiter, self.base) = (Jiter::with_tape(rest, tape).with_allow_inf_nan(), offset);
    }

    /// Consumes `literal` if it comes next. One comparison is much quicker than parsing a run of known keys.
    #[inline]
    pub fn eat(&mut self, literal: &str) -> bool {
        let offset = self.offset();
        let is_next = self.text.as_bytes().get(offset..offset + literal.len()) == Some(literal.as_bytes());
        if is_next {
            self.seek(offset + literal.len());
        }
        is_next
    }

    #[inline]
    pub fn kind(&mut self) -> Result<Kind, JsonError> {
        Ok(match self.jiter.peek().map_err(JsonError::after(self.base))? {
            Peek::Null => Kind::Null,
            Peek::True | Peek::False => Kind::Bool,
            Peek::String => Kind::String,
            Peek::Array => Kind::Array,
            Peek::Object => Kind::Object,
            _ => Kind::Number,
        })
    }

    /// Calls `member` with each key of an object. It must consume that key's value. `null` is an empty object.
    #[inline]
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        if self.kind()? == Kind::Null {
            return self.skip();
        }
        let text = self.text;
        let mut next = self.jiter.next_object().map_err(JsonError::after(self.base))?.map(|key| borrow_from(text, key));
        while let Some(key) = next {
            member(self, key)?;
            next = self.jiter.next_key().map_err(JsonError::after(self.base))?.map(|key| borrow_from(text, key));
        }
        Ok(())
    }

    /// Like [`Cursor::object`], for the members after one that has been consumed.
    #[inline]
    pub fn rest_of_object(
        &mut self,
        mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        let text = self.text;
        while let Some(key) =
            self.jiter.next_key().map_err(JsonError::after(self.base))?.map(|key| borrow_from(text, key))
        {
            member(self, key)?;
        }
        Ok(())
    }

    /// Calls `item` before each item of an array. It must consume that item. `null` is an empty array.
    #[inline]
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), JsonError>) -> Result<(), JsonError> {
        if self.kind()? == Kind::Null {
            return self.skip();
        }
        let mut next = self.jiter.next_array().map_err(JsonError::after(self.base))?;
        while next.is_some() {
            item(self)?;
            next = self.jiter.array_step().map_err(JsonError::after(self.base))?;
        }
        Ok(())
    }

    #[inline]
    pub fn string(&mut self) -> Result<Cow<'a, str>, JsonError> {
        Ok(borrow_from(self.text, self.jiter.next_str().map_err(JsonError::after(self.base))?))
    }

    #[inline]
    pub fn skip(&mut self) -> Result<(), JsonError> {
        self.jiter.next_skip().map_err(JsonError::after(self.base))
    }

    /// Skips a value and keeps its text.
    #[inline]
    pub fn raw(&mut self) -> Result<Raw<'a>, JsonError> {
        let peek = self.jiter.peek().map_err(JsonError::after(self.base))?;
        let start = self.offset();
        match strings::length(self.text.as_bytes().get(start..).unwrap_or_default()) {
            Some(length) => self.seek(start + length),
            None => self.jiter.known_skip(peek).map_err(JsonError::after(self.base))?,
        }
        Ok(Raw(self.text.get(start..self.offset()).unwrap_or_default()))
    }

    /// The value that was just consumed, given the offset before it.
    #[inline]
    pub fn raw_since(&self, start: usize) -> Raw<'a> {
        Raw(self.text.get(start..self.offset()).unwrap_or_default().trim_ascii_start())
    }

    pub fn value(&mut self) -> Result<Value, JsonError> {
        self.nested_value(0)
    }

    /// Fails unless only white space is left.
    pub fn finish(&mut self) -> Result<(), JsonError> {
        self.jiter.finish().map_err(JsonError::after(self.base))
    }

    /// An error at this place, for valid JSON of the wrong shape.
    #[cold]
    pub fn unexpected(&self, message: impl Into<Box<str>>) -> JsonError {
        JsonError { kind: JsonErrorKind::Shape(message.into()), offset: self.offset() }
    }

    fn nested_value(&mut self, depth: usize) -> Result<Value, JsonError> {
        let kind = self.kind()?;
        let start = self.offset();
        let failure = |kind| JsonError { kind, offset: start };
        match kind {
            Kind::Null => self.skip().map(|()| Value::Null),
            Kind::Bool => Ok(self.jiter.next_bool().map_err(JsonError::after(self.base))?.into()),
            Kind::Number => {
                let text = self.raw()?.0;
                Value::parse_number(text).or_else(|error| {
                    let kept = self.keeps_odd_numbers.then(|| Value::OutOfRange(text.into()));
                    kept.ok_or(failure(JsonErrorKind::Number(error)))
                })
            }
            Kind::String => Ok(self.jiter.next_str().map_err(JsonError::after(self.base))?.into()),
            Kind::Array | Kind::Object if depth >= limits::NESTING => Err(failure(JsonErrorKind::TooDeep)),
            Kind::Array => {
                let mut items = Vec::new();
                self.array(|cursor| cursor.nested_value(depth + 1).map(|item| items.push(item)))?;
                Ok(items.into())
            }
            Kind::Object => {
                let mut entries = Vec::new();
                self.object(|cursor, key| {
                    cursor.nested_value(depth + 1).map(|value| entries.push((Text::new(key), value)))
                })?;
                Map::new(entries).map(Value::Map).map_err(|(_, key)| failure(JsonErrorKind::DuplicateKey(key)))
            }
        }
    }
}

impl<'a> Raw<'a> {
    #[inline]
    pub fn text(self) -> &'a str {
        self.0
    }

    /// The text without the quotes of a string, and with its escapes as they are.
    #[inline]
    pub fn unquoted(self) -> &'a str {
        self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(self.0)
    }

    #[inline]
    pub fn cursor(self) -> Cursor<'a> {
        Cursor::new(self.0)
    }

    pub fn kind(self) -> Kind {
        self.cursor().kind().unwrap_or(Kind::Null)
    }

    /// The decoded text, if this is a string.
    #[inline]
    pub fn string(self) -> Option<Cow<'a, str>> {
        let inside = self.0.strip_prefix('"')?.strip_suffix('"')?;
        match memchr::memchr(b'\\', inside.as_bytes()) {
            None => Some(Cow::Borrowed(inside)),
            Some(_) => self.cursor().string().ok(),
        }
    }

    pub fn value(self) -> Result<Value, JsonError> {
        self.cursor().value()
    }
}

/// jiter lends a string only until its next step, even when the string is a slice of the input. Finding that slice
/// by its address gives it the input's lifetime, and spares a copy of every key.
#[inline]
fn borrow_from<'a>(text: &'a str, lent: &str) -> Cow<'a, str> {
    let start = lent.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    match text.get(start..start.wrapping_add(lent.len())) {
        Some(slice) => Cow::Borrowed(slice),
        None => Cow::Owned(lent.to_owned()),
    }
}
