//! Short cuts take punctuation, strings and whole numbers where they are plainly valid. All else, and so every error,
//! is jiter's to decide.

use std::borrow::Cow;

use jiter::{Jiter, JiterError};

use super::raw::Known;
use super::{JsonError, JsonErrorKind, Raw, strings};
use crate::{Map, Text, Value, limits};

/// Below this depth, a value is skipped by the parser, which has a limit of its own.
const SKIPPED_HERE: usize = 16;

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
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a str,
    rest: &'a str,
    pub(super) keeps_odd_numbers: bool,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text, keeps_odd_numbers: false }
    }

    /// How many bytes have been consumed.
    #[inline]
    pub fn offset(&self) -> usize {
        self.text.len().wrapping_sub(self.rest.len())
    }

    /// The text that has not been consumed.
    #[inline]
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// Goes to an offset that is outside any string.
    #[inline]
    pub fn seek(&mut self, offset: usize) {
        self.rest = self.text.get(offset..).unwrap_or_default();
    }

    /// Consumes `literal` if it comes next. One comparison is much quicker than parsing a run of known keys.
    #[inline(always)]
    pub fn eat(&mut self, literal: &str) -> bool {
        self.rest.strip_prefix(literal).map(|rest| self.rest = rest).is_some()
    }

    /// Consumes `opening`, which ends with a quote, and the rest of that string, if both come next with no escape.
    #[inline(always)]
    pub fn plain_string_after(&mut self, opening: &str) -> Option<&'a str> {
        let inside = self.rest.strip_prefix(opening)?;
        let (text, rest) = inside.split_at_checked(strings::plain_length(inside.as_bytes()))?;
        self.rest = rest.strip_prefix("\"")?;
        Some(text)
    }

    /// Consumes a string that starts right here, unless it is one for the parser.
    #[inline(always)]
    pub fn usual_string(&mut self) -> Option<Raw<'a>> {
        let inside = self.rest.as_bytes().strip_prefix(b"\"")?;
        let plain = strings::plain_length(inside);
        let (more, known) = match inside.get(plain..)? {
            [b'"', ..] => (0, Known::StringWithNoEscape),
            rest => (strings::length(rest)?, Known::Nothing),
        };
        let text;
        (text, self.rest) = self.rest.split_at_checked(plain.wrapping_add(more).wrapping_add(2))?;
        Some(Raw { text, known })
    }

    /// Consumes a number that starts right here and is up to 18 digits alone, which cannot overflow.
    #[inline(always)]
    pub fn digits(&mut self) -> Option<&'a str> {
        let (digits, rest) =
            self.rest.split_at_checked(self.rest.bytes().take(18).take_while(u8::is_ascii_digit).count())?;
        let goes_on = matches!(rest.as_bytes(), [b'0'..=b'9' | b'.' | b'e' | b'E', ..]);
        (!goes_on && !matches!(digits.as_bytes(), [] | [b'0', _, ..])).then(|| self.rest = rest).map(|()| digits)
    }

    #[inline]
    pub fn kind(&mut self) -> Result<Kind, JsonError> {
        Ok(match self.peek() {
            Some(b'n') => Kind::Null,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'"') => Kind::String,
            Some(b'[') => Kind::Array,
            Some(b'{') => Kind::Object,
            Some(_) => Kind::Number,
            None => return Err(JsonError { kind: JsonErrorKind::CutShort, offset: self.offset() }),
        })
    }

    /// Calls `member` with each key of an object. It must consume that key's value. `null` is an empty object.
    #[inline]
    pub fn object(
        &mut self,
        member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        match self.peek() {
            Some(b'n') => self.by_parser(Jiter::next_null),
            _ if self.eat("{}") => Ok(()),
            _ => self.members(true, member),
        }
    }

    /// Like [`Cursor::object`], for the members after one that has been consumed.
    #[inline]
    pub fn rest_of_object(
        &mut self,
        member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        self.members(false, member)
    }

    /// Calls `item` before each item of an array. It must consume that item. `null` is an empty array.
    #[inline]
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), JsonError>) -> Result<(), JsonError> {
        if self.peek() == Some(b'n') {
            return self.by_parser(Jiter::next_null);
        }
        let mut has_item = self.steps_to_item("[") || self.by_parser(Jiter::next_array)?.is_some();
        while has_item {
            item(self)?;
            has_item = self.steps_to_item(",") || (!self.takes("]") && self.by_parser(Jiter::array_step)?.is_some());
        }
        Ok(())
    }

    #[inline]
    pub fn string(&mut self) -> Result<Cow<'a, str>, JsonError> {
        self.peek();
        match self.plain_string_after("\"") {
            Some(text) => Ok(text.into()),
            None => self.usual_string().and_then(Raw::string).map_or_else(|| self.string_by_parser(), Ok),
        }
    }

    pub fn skip(&mut self) -> Result<(), JsonError> {
        self.skip_nested(0)
    }

    /// Skips a value and keeps its text.
    #[inline(always)]
    pub fn raw(&mut self) -> Result<Raw<'a>, JsonError> {
        self.peek();
        if let Some(string) = self.usual_string() {
            return Ok(string);
        }
        let start = self.offset();
        self.skip_other(0).map(|()| self.raw_since(start))
    }

    /// The value that was just consumed, given the offset before it.
    #[inline]
    pub fn raw_since(&self, start: usize) -> Raw<'a> {
        Raw { text: self.text.get(start..self.offset()).unwrap_or_default().trim_ascii_start(), known: Known::Nothing }
    }

    pub fn value(&mut self) -> Result<Value, JsonError> {
        self.nested_value(0)
    }

    /// Fails unless only white space is left.
    #[inline]
    pub fn finish(&mut self) -> Result<(), JsonError> {
        if self.peek().is_none() { Ok(()) } else { self.by_parser(Jiter::finish) }
    }

    /// An error at this place, for valid JSON of the wrong shape.
    #[cold]
    pub fn unexpected(&self, message: impl Into<Box<str>>) -> JsonError {
        JsonError { kind: JsonErrorKind::Shape(message.into()), offset: self.offset() }
    }

    /// Consumes white space, and gives the byte after it.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        match *self.rest.as_bytes() {
            [next @ b'!'..=u8::MAX, ..] => Some(next),
            [b' ', next @ b'!'..=b'~', ..] => self.eat(" ").then_some(next),
            _ => {
                self.rest = after_white_space(self.rest);
                self.rest.bytes().next()
            }
        }
    }

    #[inline(always)]
    fn takes(&mut self, punctuation: &str) -> bool {
        self.eat(punctuation) || (self.peek().is_some() && self.eat(punctuation))
    }

    /// Consumes `opener` if an item follows it.
    #[inline(always)]
    fn steps_to_item(&mut self, opener: &str) -> bool {
        let mut ahead = *self;
        let has_item = ahead.takes(opener) && !matches!(ahead.peek(), None | Some(b']'));
        if has_item {
            self.rest = ahead.rest;
        }
        has_item
    }

    #[inline(always)]
    fn members(
        &mut self,
        mut is_first: bool,
        mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        loop {
            let key = match self.plain_key(is_first) {
                Some(key) => Cow::Borrowed(key),
                None if !is_first && self.takes("}") => return Ok(()),
                None => match self.key_by_parser(is_first)? {
                    Some(key) => Cow::Owned(key),
                    None => return Ok(()),
                },
            };
            member(self, key)?;
            is_first = false;
        }
    }

    #[inline(always)]
    fn plain_key(&mut self, is_first: bool) -> Option<&'a str> {
        let mut ahead = *self;
        if is_first { ahead.eat("{") } else { ahead.takes(",") }.then(|| ahead.peek())?;
        let key = ahead.plain_string_after("\"")?;
        ahead.takes(":").then(|| self.rest = ahead.rest).map(|()| key)
    }

    #[inline(always)]
    fn skip_nested(&mut self, depth: usize) -> Result<(), JsonError> {
        self.peek();
        if self.usual_string().is_some() { Ok(()) } else { self.skip_other(depth) }
    }

    fn skip_other(&mut self, depth: usize) -> Result<(), JsonError> {
        match self.rest.as_bytes() {
            [b'{', ..] if depth < SKIPPED_HERE => self.object(|cursor, _| cursor.skip_nested(depth + 1)),
            [b'[', ..] if depth < SKIPPED_HERE => self.array(|cursor| cursor.skip_nested(depth + 1)),
            _ if self.digits().is_some() || self.eat("null") || self.eat("true") || self.eat("false") => Ok(()),
            _ => self.by_parser(Jiter::next_skip),
        }
    }

    #[inline(never)]
    fn by_parser<T>(&mut self, step: impl FnOnce(&mut Jiter<'a>) -> Result<T, JiterError>) -> Result<T, JsonError> {
        let mut parser = Jiter::new(self.rest.as_bytes()).with_allow_inf_nan();
        let read = step(&mut parser).map_err(|error| JsonError::from_jiter(error, self.offset()));
        self.rest = self.rest.get(parser.current_index()..).unwrap_or_default();
        read
    }

    #[cold]
    fn key_by_parser(&mut self, is_first: bool) -> Result<Option<String>, JsonError> {
        self.by_parser(|parser| Ok(if is_first { parser.next_object() } else { parser.next_key() }?.map(str::to_owned)))
    }

    pub(super) fn string_by_parser(&mut self) -> Result<Cow<'a, str>, JsonError> {
        self.by_parser(|parser| parser.next_str().map(|text| text.to_owned().into()))
    }

    fn nested_value(&mut self, depth: usize) -> Result<Value, JsonError> {
        let kind = self.kind()?;
        let start = self.offset();
        let failure = |kind| JsonError { kind, offset: start };
        match kind {
            Kind::Null => self.skip().map(|()| Value::Null),
            Kind::Bool => self.raw().map(|word| (word.text == "true").into()),
            Kind::Number if let Some(digits) = self.digits() => {
                Ok(digits.bytes().fold(0, |number: i64, digit| number * 10 + i64::from(digit & 0xF)).into())
            }
            Kind::Number => {
                let text = self.raw()?.text;
                Value::parse_number(text).or_else(|error| {
                    let kept = self.keeps_odd_numbers.then(|| Value::OutOfRange(text.into()));
                    kept.ok_or(failure(JsonErrorKind::Number(error)))
                })
            }
            Kind::String => self.string().map(|text| Text::new(text).into()),
            Kind::Array | Kind::Object if depth >= limits::NESTING => Err(failure(JsonErrorKind::TooDeep)),
            Kind::Array => {
                let mut items = Vec::new();
                self.array(|cursor| cursor.nested_value(depth + 1).map(|item| items.push(item)))?;
                Ok(items.into())
            }
            Kind::Object => {
                let mut entries = Vec::with_capacity(8);
                self.object(|cursor, key| {
                    let key = Text::new(key);
                    cursor.nested_value(depth + 1).map(|value| entries.push((key, value)))
                })?;
                Map::new(entries).map(Value::Map).map_err(|(_, key)| failure(JsonErrorKind::DuplicateKey(key)))
            }
        }
    }
}

#[inline(never)]
fn after_white_space(text: &str) -> &str {
    let blanks = text.bytes().take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t')).count();
    text.get(blanks..).unwrap_or_default()
}
