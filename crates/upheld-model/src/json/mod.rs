//! Strict JSON: a pull parser that skips what nobody reads, and exact values for the rest.
//!
//! A repeated key is an error in whatever becomes a [`Value`]. Parsers disagree on which one wins, so a rule could
//! check one value while the tool used the other.

mod cursor;
mod error;
mod raw;
mod strings;
mod surrogates;

pub use cursor::{Cursor, Kind};
pub use error::{JsonError, JsonErrorKind};
pub use raw::Raw;
pub use surrogates::replace_lone_surrogates;

use crate::Value;

/// Parses a text that holds one JSON value.
pub fn parse(text: &str) -> Result<Value, JsonError> {
    read(text, |cursor| cursor.value())
}

/// Like [`parse`], but a number past the limits is kept as [`Value::OutOfRange`], so that one odd field of a world
/// troubles only the rules that read it.
pub fn parse_lenient(text: &str) -> Result<Value, JsonError> {
    read(text, |cursor| {
        cursor.keeps_odd_numbers = true;
        cursor.value()
    })
}

/// Runs `reader` on a text that holds one JSON value. If it meets half a surrogate pair, it runs once more on a
/// repaired copy, so it must leave no mark when it fails.
pub fn read<T>(text: &str, mut reader: impl FnMut(&mut Cursor<'_>) -> Result<T, JsonError>) -> Result<T, JsonError> {
    let mut whole = |text: &str| {
        let mut cursor = Cursor::new(text);
        let read = reader(&mut cursor)?;
        cursor.finish().map(|()| read)
    };
    match whole(text) {
        Err(error) if error.kind == JsonErrorKind::LoneSurrogate => whole(&replace_lone_surrogates(text)),
        result => result,
    }
}

/// Parses a JSON object or array that was recorded inside a string. Any other text gives `None`, and stays text.
pub fn parse_embedded(text: &str) -> Result<Option<Value>, JsonError> {
    if !text.trim_ascii_start().starts_with(['{', '[']) {
        return Ok(None);
    }
    match parse(text) {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.is_syntax() => Ok(None),
        Err(error) => Err(error),
    }
}
