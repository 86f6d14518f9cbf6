//! From text to a typed document and its digest.

use upheld_model::json::Cursor;
use upheld_model::{Value, limits};

use crate::shape::Shape;
use crate::{canonical, sha256_hex};

pub(crate) struct Document<T> {
    /// Absent only for a text that is too large to look at.
    pub(crate) sha256: Option<String>,
    pub(crate) content: Result<T, String>,
}

impl<T: Shape> Document<T> {
    pub(crate) fn parse(text: &str) -> Self {
        match parsed(text) {
            Ok((value, canonical)) => Self {
                sha256: Some(sha256_hex(canonical.as_bytes())),
                content: T::read(&value).map_err(|error| error.to_string()),
            },
            Err(problem) => Self { sha256: fits(text).then(|| sha256_hex(text.as_bytes())), content: Err(problem) },
        }
    }
}

/// The text that a report's digest of a document is taken of: its canonical form or, where it has none, itself.
pub fn canonical_document(text: &str) -> String {
    parsed(text).map_or_else(|_| text.to_owned(), |(_, canonical)| canonical)
}

fn fits(text: &str) -> bool {
    text.len() <= limits::COMPLETION_BYTES
}

fn parsed(text: &str) -> Result<(Value, String), String> {
    if !fits(text) {
        return Err(format!("it is larger than {} MiB, the limit", limits::COMPLETION_BYTES >> 20));
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    // `json::parse` would mend half a surrogate pair, and so give two documents one digest.
    let mut cursor = Cursor::new(text);
    let value = cursor.value().and_then(|value| cursor.finish().map(|()| value)).map_err(|error| {
        let line = 1 + text.bytes().take(error.offset).filter(|byte| *byte == b'\n').count();
        format!("line {line}: {error}")
    })?;
    let canonical = canonical(&value).map_err(|error| error.to_string())?;
    Ok((value, canonical))
}
