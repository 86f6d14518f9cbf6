//! What validation found.

use upheld_model::{Diagnostic, Span};

pub(crate) const SCHEMA_INVALID: &str = "E_SCHEMA_INVALID";

/// Each list is in source order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// What makes the document invalid.
    pub errors: Vec<Entry>,
    /// The standard's warnings.
    pub findings: Vec<Entry>,
    /// Our own warnings, apart so that the standard's levels keep their meaning.
    pub lints: Vec<Entry>,
}

/// One problem in a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub code: &'static str,
    /// A JSON Pointer, which is empty for the whole document.
    pub path: String,
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

impl Report {
    /// The standard's level of conformance, `minimal` or `complete`, or else `invalid`.
    pub fn level(&self) -> &'static str {
        match (self.errors.is_empty(), self.findings.is_empty()) {
            (false, _) => "invalid",
            (true, false) => "minimal",
            (true, true) => "complete",
        }
    }
}

/// The report on a text that could not be parsed.
impl From<Diagnostic> for Report {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { errors: vec![Entry::at("", Diagnostic { code: SCHEMA_INVALID, ..diagnostic })], ..Self::default() }
    }
}

impl Entry {
    pub(crate) fn new(code: &'static str, path: impl ToString, span: &Span, message: impl Into<String>) -> Self {
        Self::at(path, Diagnostic::new(code, span.clone(), message))
    }

    pub(crate) fn at(path: impl ToString, Diagnostic { code, message, span, help }: Diagnostic) -> Self {
        Self { code, path: path.to_string(), message, span, help }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl From<Entry> for Diagnostic {
    fn from(Entry { code, message, span, help, .. }: Entry) -> Self {
        Self { code, message, span, help }
    }
}
