use std::fmt;

use upheld_model::Text;
use upheld_model::text::{escaped, without_password};

/// Input that could not be read: where, and why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadError {
    pub source: Text,
    /// Counted from 1.
    pub line: Option<usize>,
    /// In characters, counted from 1.
    pub column: Option<usize>,
    pub message: String,
}

impl ReadError {
    pub fn new(source: &str, message: impl fmt::Display) -> Self {
        Self {
            source: without_password(source).as_ref().into(),
            line: None,
            column: None,
            message: message.to_string(),
        }
    }

    /// Places the error at a byte of `text`, which starts with line `first_line`.
    pub(crate) fn at(self, text: &[u8], offset: usize, first_line: usize) -> Self {
        let before = text.get(..offset).unwrap_or(text);
        let in_line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
        let starts_character = |byte: &&u8| !(0x80..0xC0).contains(*byte);
        let line = first_line + memchr::memchr_iter(b'\n', before).count();
        Self { line: Some(line), column: Some(1 + in_line.iter().filter(starts_character).count()), ..self }
    }
}

impl std::error::Error for ReadError {}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", escaped(&self.source))?;
        [self.line, self.column].into_iter().flatten().try_for_each(|place| write!(f, ":{place}"))?;
        write!(f, ": {}", self.message)
    }
}
