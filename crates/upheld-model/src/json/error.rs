use jiter::{JiterError, JiterErrorType, JsonErrorType};

use crate::text::safe;
use crate::{NumberError, Text, limits};

/// Why JSON could not be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}")]
pub struct JsonError {
    pub kind: JsonErrorKind,
    /// In bytes, from the start of the text that was given.
    pub offset: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum JsonErrorKind {
    #[error("the JSON is cut short")]
    CutShort,
    #[error("invalid JSON: {0}")]
    Syntax(Box<str>),
    #[error("invalid JSON: half of a surrogate pair")]
    LoneSurrogate,
    #[error("duplicate key `{}`", safe(.0))]
    DuplicateKey(Text),
    #[error("nesting is deeper than {} levels, the limit", limits::NESTING)]
    TooDeep,
    #[error(transparent)]
    Number(NumberError),
    /// Valid JSON that does not have the shape that its reader expects.
    #[error("{0}")]
    Shape(Box<str>),
}

impl JsonError {
    /// Whether the text is no JSON at all, as opposed to JSON that cannot be used.
    pub fn is_syntax(&self) -> bool {
        matches!(self.kind, JsonErrorKind::CutShort | JsonErrorKind::Syntax(_) | JsonErrorKind::LoneSurrogate)
    }

    /// Converts the error of a parser that started `base` bytes into the text.
    #[cold]
    pub(super) fn from_jiter(error: JiterError, base: usize) -> Self {
        use JsonErrorType as Cause;
        let kind = match error.error_type {
            JiterErrorType::WrongType { expected, actual } => {
                JsonErrorKind::Shape(format!("expected {expected}, found {actual}").into())
            }
            JiterErrorType::JsonError(cause) => match cause {
                Cause::EofWhileParsingList
                | Cause::EofWhileParsingObject
                | Cause::EofWhileParsingString
                | Cause::EofWhileParsingValue => JsonErrorKind::CutShort,
                Cause::LoneLeadingSurrogateInHexEscape
                | Cause::UnexpectedEndOfHexEscape
                | Cause::InvalidUnicodeCodePoint => JsonErrorKind::LoneSurrogate,
                Cause::RecursionLimitExceeded => JsonErrorKind::TooDeep,
                Cause::NumberOutOfRange => JsonErrorKind::Number(NumberError::Digits),
                other => JsonErrorKind::Syntax(other.to_string().into()),
            },
        };
        Self { kind, offset: base + error.index }
    }
}
