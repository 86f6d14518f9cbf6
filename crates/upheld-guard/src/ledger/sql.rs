//! The seam between the ledger and a database. The SQL above it is the same for both.

use std::time::Duration;

use upheld_db::DatabaseError;

/// Rows in one statement that inserts many.
const ROWS_AT_ONCE: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Field {
    Integer(i64),
    Text(String),
}

pub(super) type Row = Vec<Field>;

/// A name to lock until the transaction ends, and whether for writing.
pub(super) type Lock = (String, bool);

pub(super) trait Sql: Send {
    /// Statements with no parameters.
    fn batch(&mut self, statements: &str) -> Result<(), DatabaseError>;

    /// One statement, whose parameters are `$1`, `$2` and so on.
    fn query(&mut self, statement: &str, parameters: &[Field]) -> Result<Vec<Row>, DatabaseError>;

    /// Begins a transaction that may write, and takes `locks` in order.
    fn begin(&mut self, locks: &[Lock]) -> Result<(), DatabaseError>;

    /// Begins a transaction that reads the ledger as of one moment.
    fn begin_snapshot(&mut self) -> Result<(), DatabaseError>;

    /// Undoes the transaction, if there is one. Fails only if the connection is lost.
    fn roll_back(&mut self) -> Result<(), DatabaseError>;

    /// False if its files have been deleted or replaced.
    fn is_in_place(&self) -> bool;

    /// Lets go of a connection that came through a fork, without disturbing the parent.
    fn abandon(self: Box<Self>);

    /// Whether a transaction keeps every other out, whatever it locks.
    fn locks_everything(&self) -> bool;

    fn has_table(&mut self, name: &str) -> Result<bool, DatabaseError>;

    /// Fills in `{serial}`, a key that counts up by itself, `{text}`, text that sorts by its bytes, and `{by key}`,
    /// which follows a table that is best stored in the order of its key.
    fn dialect(&self, tables: &str) -> String;
}

pub(super) fn locked(patience: Duration) -> DatabaseError {
    std::io::Error::other(format!("another process has kept it locked for {patience:?}")).into()
}

impl dyn Sql + '_ {
    /// `INSERT INTO target VALUES …`, followed by `conflict`.
    pub(super) fn insert(&mut self, target: &str, conflict: &str, rows: &[Row]) -> Result<(), DatabaseError> {
        for rows in rows.chunks(ROWS_AT_ONCE) {
            let mut numbers = 1..;
            let tuple = |row: &Row| {
                row.iter().zip(&mut numbers).map(|(_, number)| format!("${number}")).collect::<Vec<_>>().join(",")
            };
            let tuples: Vec<String> = rows.iter().map(tuple).collect();
            self.query(&format!("INSERT INTO {target} VALUES ({}) {conflict}", tuples.join("),(")), &rows.concat())?;
        }
        Ok(())
    }
}

/// The columns of a row, by position.
pub(super) trait Columns {
    fn integer(&self, column: usize) -> i64;
    fn text(&self, column: usize) -> &str;
}

impl Columns for Row {
    fn integer(&self, column: usize) -> i64 {
        if let Some(Field::Integer(integer)) = self.get(column) { *integer } else { 0 }
    }

    fn text(&self, column: usize) -> &str {
        if let Some(Field::Text(text)) = self.get(column) { text } else { "" }
    }
}

impl From<&str> for Field {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Field {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

macro_rules! integer_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Field {
            fn from(integer: $source) -> Self {
                Self::Integer(i64::try_from(integer).unwrap_or(i64::MAX))
            }
        }
    )*};
}

integer_from!(i64, u64, usize);
