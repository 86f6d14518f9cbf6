//! A problem in a source text, as data. Rendering is the caller's job.

use std::ops::Range;

use crate::text::{nearest, safe};

/// A range of bytes in a source text.
pub type Span = Range<usize>;

/// What is wrong with a contract, a statement or another document, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    /// A stable name for the kind of problem, such as `unknown-key`.
    pub code: &'static str,
    /// One lower-case line, with the user's input in backticks.
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(code: &'static str, span: Span, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), span, help: None }
    }

    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Suggests the known name that is nearest to `given`, or lists them if none is near and they are few.
    #[must_use]
    pub fn suggesting<'a>(self, given: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 12;
        let known: Vec<&str> = known.into_iter().collect();
        match nearest(given, known.iter().copied()) {
            Some(near) => self.with_help(format!("did you mean `{}`?", safe(near))),
            None if (1..=LISTED).contains(&known.len()) => {
                let names: Vec<String> = known.iter().map(|name| format!("`{}`", safe(name))).collect();
                self.with_help(format!("expected one of {}", names.join(", ")))
            }
            None => self,
        }
    }
}
