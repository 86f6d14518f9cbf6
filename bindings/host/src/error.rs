use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use upheld::guard::GuardError;
use upheld::model::text::escaped;
use upheld::{CheckError, ContractError, Problem, ReadError};

/// A failure, which a binding raises as the exception of its kind.
#[derive(Debug, Serialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Contract,
    /// A trace, a world or another document cannot be read.
    Input,
    /// A ledger cannot be opened, read or written.
    Ledger,
    Usage,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: escaped(&message.to_string()).into_owned(), problems: Vec::new() }
    }

    /// Does `work`, and turns a panic into an error.
    pub fn catching<T>(work: impl FnOnce() -> Result<T, Self>) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
            let why =
                panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
            Err(Self::new(ErrorKind::Usage, format!("a bug in upheld: {}", why.unwrap_or("a panic"))))
        })
    }

    pub(crate) fn unknown(operation: &str) -> Self {
        Self::new(ErrorKind::Usage, format!("unknown operation `{operation}`"))
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

impl From<ContractError> for Error {
    fn from(error: ContractError) -> Self {
        Self { kind: ErrorKind::Contract, message: error.to_string(), problems: error.problems().to_vec() }
    }
}

impl From<ReadError> for Error {
    fn from(error: ReadError) -> Self {
        Self::new(ErrorKind::Input, error)
    }
}

impl From<CheckError> for Error {
    fn from(error: CheckError) -> Self {
        Self::new(ErrorKind::Usage, error)
    }
}

impl From<GuardError> for Error {
    fn from(error: GuardError) -> Self {
        Self::new(if matches!(error, GuardError::Ledger(_)) { ErrorKind::Ledger } else { ErrorKind::Usage }, error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::new(ErrorKind::Usage, error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(ErrorKind::Usage, error)
    }
}
