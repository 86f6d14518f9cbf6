use std::borrow::Cow;

use super::{Cursor, JsonError, Kind, strings};
use crate::Value;

/// The text of one valid JSON value that has been passed over, to be read later or never.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Raw<'a> {
    pub(super) text: &'a str,
    pub(super) known: Known,
}

/// A whole word, since a value with a lone byte in it is copied in odd pieces, which stalls the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub(super) enum Known {
    Nothing,
    StringWithNoEscape,
}

impl PartialEq for Raw<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl<'a> Raw<'a> {
    #[inline]
    pub fn text(self) -> &'a str {
        self.text
    }

    /// The text without the quotes of a string, and with its escapes as they are.
    #[inline(always)]
    pub fn unquoted(self) -> &'a str {
        self.inside().unwrap_or(self.text)
    }

    #[inline]
    pub fn cursor(self) -> Cursor<'a> {
        Cursor::new(self.text)
    }

    #[inline]
    pub fn kind(self) -> Kind {
        self.cursor().kind().unwrap_or(Kind::Null)
    }

    /// The decoded text, if this is a string.
    #[inline(always)]
    pub fn string(self) -> Option<Cow<'a, str>> {
        let inside = self.inside()?;
        if self.known == Known::StringWithNoEscape { Some(inside.into()) } else { self.decoded(inside) }
    }

    fn decoded(self, inside: &str) -> Option<Cow<'a, str>> {
        strings::decoded(inside).map(Cow::Owned).or_else(|| self.cursor().string_by_parser().ok())
    }

    pub fn value(self) -> Result<Value, JsonError> {
        self.cursor().value()
    }

    #[inline(always)]
    fn inside(self) -> Option<&'a str> {
        let [b'"', inside @ .., b'"'] = self.text.as_bytes() else { return None };
        self.text.get(1..inside.len() + 1)
    }
}
