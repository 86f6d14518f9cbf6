use upheld_db::DatabaseError;

/// Why a guard or a ledger could not do what it was asked. It is fit for a terminal, and never holds a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GuardError {
    /// The request makes no sense as things stand.
    #[error("{0}")]
    Refused(String),
    #[error("the ledger cannot be used: {0}")]
    Ledger(String),
}

impl From<DatabaseError> for GuardError {
    fn from(error: DatabaseError) -> Self {
        Self::Ledger(error.to_string())
    }
}

impl From<serde_json::Error> for GuardError {
    fn from(error: serde_json::Error) -> Self {
        Self::Ledger(format!("it is damaged: {}", upheld_model::text::safe(&error.to_string())))
    }
}
