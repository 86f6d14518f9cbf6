//! A document's text, and where it came from.

use std::path::Path;

use upheld_aoc::{Document, Report, Syntax};
use upheld_model::{Diagnostic, json, limits};
use upheld_read::{ReadError, has_extension};

use crate::ContractError;
use crate::contract::file;

/// A text that should be a document.
#[derive(Clone, Debug)]
pub struct DocumentFile {
    pub name: String,
    pub text: String,
    /// What is wrong with the file that its text alone does not show.
    flaw: Option<Diagnostic>,
}

impl DocumentFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), flaw: None }
    }

    pub fn read(path: &Path) -> Result<Self, ReadError> {
        Self::of(path, file::read_start(path))
    }

    pub(crate) fn of(path: &Path, start: std::io::Result<Vec<u8>>) -> Result<Self, ReadError> {
        let name = path.to_string_lossy().into_owned();
        let bytes = start.map_err(|error| ReadError::new(&name, error))?;
        let (text, flaw) = match String::from_utf8(bytes) {
            Ok(text) => {
                // YAML would let a trailing comma or a comment through, and the next reader would not.
                let broken = has_extension(path, &["json"]).then(|| json::parse(&text).err()).flatten();
                (
                    text,
                    broken.map(|error| Diagnostic::new("json-syntax", error.offset..error.offset, error.to_string())),
                )
            }
            Err(error) => (String::from_utf8_lossy(error.as_bytes()).into_owned(), Some(file::not_utf8(&error))),
        };
        // A file past the limit was cut, perhaps inside a character, and is refused for its size.
        Ok(Self { flaw: flaw.filter(|_| text.len() <= limits::CONTRACT_BYTES), name, text })
    }

    pub fn validate(&self) -> Report {
        self.flaw.clone().map_or_else(|| upheld_aoc::validate(&self.text), Report::from)
    }

    /// As [`normalize`](super::normalize).
    pub fn normalize(&self, syntax: Syntax) -> Result<String, ContractError> {
        let normalized = self.sound_text().and_then(|text| upheld_aoc::normalize(text, syntax));
        normalized.map_err(|report| self.error(report.errors))
    }

    /// As [`Document::parse`].
    pub fn parse(&self) -> Result<Document, ContractError> {
        let text = self.sound_text().map_err(|report| self.error(report.errors))?;
        Document::parse(text).map_err(|diagnostics| self.error(diagnostics))
    }

    fn sound_text(&self) -> Result<&str, Report> {
        self.flaw.clone().map_or(Ok(&self.text), |flaw| Err(flaw.into()))
    }

    fn error(&self, problems: Vec<impl Into<Diagnostic>>) -> ContractError {
        let mut error = ContractError::default();
        for problem in problems {
            error.add_at(&self.name, &self.text, problem.into());
        }
        error
    }
}
