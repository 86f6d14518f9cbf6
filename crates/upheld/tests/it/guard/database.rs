//! An empty place for a ledger, on either database.

use std::sync::atomic::{AtomicUsize, Ordering};

use tempfile::TempDir;
use upheld_db::PostgresUrl;

/// It is removed when dropped.
pub(crate) enum Database {
    Sqlite(TempDir),
    /// A schema, and the URL of its server.
    Postgres(String, String),
}

/// Runs SQL behind the ledger's back.
pub(crate) type Console = Box<dyn FnMut(&str)>;

impl Database {
    pub(crate) fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub(crate) fn postgres() -> Self {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let schema = format!("ledger_{}_{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
        let database = Self::Postgres(schema.clone(), std::env::var("UPHELD_TEST_POSTGRES").unwrap());
        database.execute(&format!("DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}"));
        database
    }

    pub(crate) fn location(&self) -> String {
        match self {
            Self::Sqlite(folder) => folder.path().join("ledger.db").to_str().unwrap().to_owned(),
            Self::Postgres(schema, url) => {
                let joint = if url.contains('?') { '&' } else { '?' };
                format!("{url}{joint}options=-csearch_path%3D{schema}&application_name={schema}")
            }
        }
    }

    pub(crate) fn console(&self) -> Console {
        if let Self::Sqlite(_) = self {
            let connection = rusqlite::Connection::open(self.location()).unwrap();
            return Box::new(move |statements| connection.execute_batch(statements).unwrap());
        }
        let mut client = PostgresUrl::parse(&self.location()).unwrap().connect().unwrap();
        Box::new(move |statements| client.batch_execute(statements).unwrap())
    }

    pub(crate) fn execute(&self, statements: &str) {
        self.console()(statements);
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Self::Postgres(schema, _) = &*self {
            self.execute(&format!("DROP SCHEMA {schema} CASCADE"));
        }
    }
}
