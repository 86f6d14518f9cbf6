//! Short cuts take punctuation, strings and whole numbers where they are plainly valid. All else, and so every error,
//! is jiter's to decide.

use std::borrow::Cow;

use jiter::{Jiter, JiterError};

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
pub struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    pub(super) keeps_odd_numbers: bool,
}

impl<'a> Cursor<'a> {
    #[inline]
    pub fn new(text: &'a str) -> Self {
        Self { text, offset: 0, keeps_odd_numbers: false }
    }

    /// How many bytes have been consumed.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The text that has not been consumed.
    #[inline]
    pub fn rest(&self) -> &'a str {
        self.text.get(self.offset..).unwrap_or_default()
    }

    /// Goes to an offset that is outside any string.
    #[inline]
    pub fn seek(&mut self, offset: usize) {
        self.offset = offset;
    }

    /// Consumes `literal` if it comes next. One comparison is much quicker than parsing a run of known keys.
    #[inline(always)]
    pub fn eat(&mut self, literal: &str) -> bool {
        let end = self.offset.wrapping_add(literal.len());
        let is_next = self.text.as_bytes().get(self.offset..end) == Some(literal.as_bytes());
        if is_next {
            self.offset = end;
        }
        is_next
    }

    /// Consumes `opening`, which ends with a quote, and the rest of that string, if both come next with no escape.
    #[inline(always)]
    pub fn plain_string_after(&mut self, opening: &str) -> Option<&'a str> {
        let inside = self.text.as_bytes().get(self.offset..)?.strip_prefix(opening.as_bytes())?;
        let (start, length) = (self.offset.wrapping_add(opening.len()), strings::plain_length(inside));
        inside.get(length).filter(|next| **next == b'"')?;
        self.offset = start.wrapping_add(length).wrapping_add(1);
        self.text.get(start..start.wrapping_add(length))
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
            None => return Err(JsonError { kind: JsonErrorKind::CutShort, offset: self.offset }),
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
            _ => self.members(b'{', member),
        }
    }

    /// Like [`Cursor::object`], for the members after one that has been consumed.
    #[inline]
    pub fn rest_of_object(
        &mut self,
        member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        self.members(b',', member)
    }

    /// Calls `item` before each item of an array. It must consume that item. `null` is an empty array.
    #[inline]
    pub fn array(&mut self, mut item: impl FnMut(&mut Self) -> Result<(), JsonError>) -> Result<(), JsonError> {
        if self.peek() == Some(b'n') {
            return self.by_parser(Jiter::next_null);
        }
        let mut has_item = self.steps_to_item(b'[') || self.by_parser(Jiter::next_array)?.is_some();
        while has_item {
            item(self)?;
            has_item = self.steps_to_item(b',') || (!self.takes(b']') && self.by_parser(Jiter::array_step)?.is_some());
        }
        Ok(())
    }

    #[inline]
    pub fn string(&mut self) -> Result<Cow<'a, str>, JsonError> {
        self.peek();
        match self.plain_string_after("\"") {
            Some(text) => Ok(text.into()),
            None => self.escaped_string(),
        }
    }

    pub fn skip(&mut self) -> Result<(), JsonError> {
        self.skip_nested(0)
    }

    /// Skips a value and keeps its text.
    #[inline(always)]
    pub fn raw(&mut self) -> Result<Raw<'a>, JsonError> {
        self.peek();
        let start = self.offset;
        let is_plain = self.pass_over(0)?;
        Ok(Raw { text: self.text.get(start..self.offset).unwrap_or_default(), is_plain })
    }

    /// The value that was just consumed, given the offset before it.
    #[inline]
    pub fn raw_since(&self, start: usize) -> Raw<'a> {
        Raw { text: self.text.get(start..self.offset).unwrap_or_default().trim_ascii_start(), is_plain: false }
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
        JsonError { kind: JsonErrorKind::Shape(message.into()), offset: self.offset }
    }

    #[inline(always)]
    fn bytes(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.offset..).unwrap_or_default()
    }

    #[inline(always)]
    fn advance(&mut self, bytes: usize) {
        self.offset = self.offset.wrapping_add(bytes);
    }

    /// Consumes white space, and gives the byte after it.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.offset)? {
                next @ b'!'.. => return Some(next),
                b' ' | b'\n' | b'\r' | b'\t' => self.advance(1),
                control => return Some(control),
            }
        }
    }

    #[inline(always)]
    fn takes(&mut self, punctuation: u8) -> bool {
        let is_next = self.text.as_bytes().get(self.offset) == Some(&punctuation) || self.peek() == Some(punctuation);
        if is_next {
            self.advance(1);
        }
        is_next
    }

    /// Consumes `opener` if an item follows it.
    #[inline(always)]
    fn steps_to_item(&mut self, opener: u8) -> bool {
        let start = self.offset;
        let has_item = self.takes(opener) && !matches!(self.peek(), None | Some(b']'));
        self.offset = if has_item { self.offset } else { start };
        has_item
    }

    #[inline(always)]
    fn members(
        &mut self,
        mut opener: u8,
        mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Result<(), JsonError>,
    ) -> Result<(), JsonError> {
        while opener == b'{' || !self.takes(b'}') {
            let start = self.offset;
            let key = match self.plain_key(opener) {
                Some(key) => Cow::Borrowed(key),
                None => match self.key_by_parser(start, opener)? {
                    Some(key) => Cow::Owned(key),
                    None => break,
                },
            };
            member(self, key)?;
            opener = b',';
        }
        Ok(())
    }

    #[inline(always)]
    fn plain_key(&mut self, opener: u8) -> Option<&'a str> {
        self.takes(opener).then(|| self.peek())?;
        let key = self.plain_string_after("\"")?;
        self.takes(b':').then_some(key)
    }

    #[inline(always)]
    fn skip_nested(&mut self, depth: usize) -> Result<(), JsonError> {
        self.peek();
        self.pass_over(depth).map(drop)
    }

    /// Skips the value that starts right here, and tells whether it is a string with no escape.
    #[inline(always)]
    fn pass_over(&mut self, depth: usize) -> Result<bool, JsonError> {
        let Some([b'"', inside @ ..]) = self.text.as_bytes().get(self.offset..) else {
            return self.pass_over_other(depth).map(|()| false);
        };
        let (plain, rest) = inside.split_at(strings::plain_length(inside));
        let is_plain = rest.first() == Some(&b'"');
        match if is_plain { Some(0) } else { strings::length(rest) } {
            Some(more) => self.advance(plain.len().wrapping_add(more).wrapping_add(2)),
            None => self.by_parser(Jiter::next_skip)?,
        }
        Ok(is_plain)
    }

    fn pass_over_other(&mut self, depth: usize) -> Result<(), JsonError> {
        match self.bytes() {
            [b'{', ..] if depth < SKIPPED_HERE => self.object(|cursor, _| cursor.skip_nested(depth + 1)),
            [b'[', ..] if depth < SKIPPED_HERE => self.array(|cursor| cursor.skip_nested(depth + 1)),
            _ if self.whole_number().is_some() || self.eat("null") || self.eat("true") || self.eat("false") => Ok(()),
            _ => self.by_parser(Jiter::next_skip),
        }
    }

    /// Consumes a number of up to 18 digits alone, which cannot overflow.
    #[inline]
    fn whole_number(&mut self) -> Option<i64> {
        let bytes = self.bytes();
        let (digits, rest) = bytes.split_at(bytes.iter().take(18).take_while(|byte| byte.is_ascii_digit()).count());
        if matches!(digits, [] | [b'0', _, ..]) || matches!(rest, [b'0'..=b'9' | b'.' | b'e' | b'E', ..]) {
            return None;
        }
        self.advance(digits.len());
        Some(digits.iter().fold(0, |number, digit| number * 10 + i64::from(digit & 0xF)))
    }

    #[inline(never)]
    fn by_parser<T>(&mut self, step: impl FnOnce(&mut Jiter<'a>) -> Result<T, JiterError>) -> Result<T, JsonError> {
        let mut parser = Jiter::new(self.bytes()).with_allow_inf_nan();
        let read = step(&mut parser).map_err(|error| JsonError::from_jiter(error, self.offset));
        self.advance(parser.current_index());
        read
    }

    #[cold]
    fn key_by_parser(&mut self, start: usize, opener: u8) -> Result<Option<String>, JsonError> {
        self.offset = start;
        self.by_parser(|parser| {
            Ok(if opener == b'{' { parser.next_object() } else { parser.next_key() }?.map(str::to_owned))
        })
    }

    fn escaped_string(&mut self) -> Result<Cow<'a, str>, JsonError> {
        let inside = self.rest().strip_prefix('"').and_then(|rest| rest.get(..strings::length(rest.as_bytes())?));
        let Some((inside, text)) = inside.zip(inside.and_then(strings::decoded)) else {
            return self.string_by_parser();
        };
        self.advance(inside.len() + 2);
        Ok(text.into())
    }

    pub(super) fn string_by_parser(&mut self) -> Result<Cow<'a, str>, JsonError> {
        self.by_parser(|parser| parser.next_str().map(|text| text.to_owned().into()))
    }

    fn nested_value(&mut self, depth: usize) -> Result<Value, JsonError> {
        let kind = self.kind()?;
        let start = self.offset;
        let failure = |kind| JsonError { kind, offset: start };
        match kind {
            Kind::Null => self.skip().map(|()| Value::Null),
            Kind::Bool => self.raw().map(|word| (word.text == "true").into()),
            Kind::Number if let Some(whole) = self.whole_number() => Ok(whole.into()),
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
