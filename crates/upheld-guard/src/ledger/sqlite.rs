use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql, params_from_iter};
use upheld_db::DatabaseError;

use super::Settings;
use super::sql::{Columns, Field, Lock, Row, Sql};

/// SQLite's own waits grow to 100 ms, during which a busier process takes the lock again and again.
const PAUSE: Duration = Duration::from_micros(500);
/// A process that finds itself alone must read the whole log, so a brief one folds in a longer one.
const BRIEF_LOG_BYTES: u64 = 512 << 10;

pub(super) struct Sqlite {
    connection: Connection,
    patience: Duration,
    /// The database and its log, each with what it was when it was opened.
    files: Vec<(PathBuf, Option<Identity>)>,
}

type Identity = (u64, u64);

impl Sqlite {
    pub(super) fn new(connection: Connection, patience: Duration) -> Result<Self, DatabaseError> {
        connection.busy_timeout(Duration::ZERO)?;
        connection.set_prepared_statement_cache_capacity(64);
        Ok(Self { connection, patience, files: Vec::new() })
    }

    pub(super) fn open(path: &Path, Settings { creates, is_brief, patience }: Settings) -> Result<Self, DatabaseError> {
        if creates {
            create(path)?;
        }
        require(path)?;
        let (found, log) = (identity(path), beside(&fs::canonicalize(path)?, "-wal"));
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut sql = Self::new(Connection::open_with_flags(path, flags)?, patience)?;
        let tables = sql.query("SELECT name FROM sqlite_schema WHERE type = 'table'", &[])?;
        let is_ledger = tables.iter().any(|row| row.text(0) == "upheld_format");
        if !is_ledger && (!creates || !tables.is_empty()) {
            return Err(io::Error::other("it is a SQLite database, but no ledger").into());
        }
        sql.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_brief)?;
        // The last statement opens the log.
        sql.batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA user_version")?;
        if is_brief && fs::metadata(&log).is_ok_and(|log| log.len() > BRIEF_LOG_BYTES) {
            // If another process is in the way, the next one to come does it.
            let _ = sql.connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)");
        }
        sql.files = vec![(path.to_owned(), found), (log.clone(), identity(&log))];
        Ok(sql)
    }

    /// Waits while another process has the lock. Unlike SQLite's busy handler, this covers the switch to WAL too.
    fn patiently<T>(&self, work: impl Fn(&Connection) -> rusqlite::Result<T>) -> Result<T, DatabaseError> {
        let start = Instant::now();
        loop {
            match work(&self.connection) {
                Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                    if start.elapsed() >= self.patience {
                        return Err(super::sql::locked(self.patience));
                    }
                    std::thread::sleep(PAUSE);
                }
                done => return Ok(done?),
            }
        }
    }
}

impl Sql for Sqlite {
    fn batch(&mut self, statements: &str) -> Result<(), DatabaseError> {
        self.patiently(|connection| connection.execute_batch(statements))
    }

    fn query(&mut self, statement: &str, parameters: &[Field]) -> Result<Vec<Row>, DatabaseError> {
        let field = |value: ValueRef<'_>| match value {
            ValueRef::Integer(integer) => Field::Integer(integer),
            other => other.as_str().unwrap_or_default().into(),
        };
        self.patiently(|connection| {
            let mut prepared = connection.prepare_cached(&statement.replace('$', "?"))?;
            let columns = prepared.column_count();
            let parameters = parameters.iter().map(|field| match field {
                Field::Integer(integer) => integer as &dyn ToSql,
                Field::Text(text) => text,
            });
            let rows = prepared.query_map(params_from_iter(parameters), |row| {
                (0..columns).map(|column| row.get_ref(column).map(field)).collect()
            })?;
            rows.collect()
        })
    }

    fn begin(&mut self, _: &[Lock]) -> Result<(), DatabaseError> {
        self.batch("BEGIN IMMEDIATE")
    }

    fn begin_snapshot(&mut self) -> Result<(), DatabaseError> {
        self.batch("BEGIN")
    }

    /// SQLite may have done so itself, as when the disk is full.
    fn roll_back(&mut self) -> Result<(), DatabaseError> {
        if self.connection.is_autocommit() { Ok(()) } else { self.batch("ROLLBACK") }
    }

    fn is_in_place(&self) -> bool {
        self.files.iter().all(|(path, found)| identity(path) == *found)
    }

    /// A child has none of its parent's locks, so it must not touch the log as it closes.
    fn abandon(self: Box<Self>) {
        let _ = self.connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    }

    fn locks_everything(&self) -> bool {
        true
    }

    fn has_table(&mut self, name: &str) -> Result<bool, DatabaseError> {
        Ok(!self.query("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = $1", &[name.into()])?.is_empty())
    }

    fn dialect(&self, tables: &str) -> String {
        tables.replace("{serial}", "INTEGER PRIMARY KEY").replace("{by key}", "WITHOUT ROWID").replace("{text}", "TEXT")
    }
}

pub(super) fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(super) fn require(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(found) if found.is_file() => Ok(()),
        Ok(_) => Err(io::Error::other("it is not a file")),
        Err(error) if error.kind() == ErrorKind::NotFound => Err(io::Error::other("its file does not exist")),
        Err(error) => Err(error),
    }
}

/// Makes an empty file that only its owner can read. SQLite gives its other files the mode of this one.
fn create(path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    if !path.exists() {
        fs::create_dir_all(folder)?;
        if folder.ends_with(".upheld") && !folder.join(".gitignore").exists() {
            fs::write(folder.join(".gitignore"), "*\n")?;
        }
        // Held so that nobody removes the log of a ledger that another has just made. Not every system can lock a folder.
        let _turn = fs::File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        // Closing a file drops the process's locks on it, so an existing one is left to SQLite.
        if !path.exists() {
            // Those of a deleted ledger, which a live guard may still have open.
            ["-wal", "-shm"].into_iter().for_each(|suffix| drop(fs::remove_file(beside(path, suffix))));
            let mut options = OpenOptions::new();
            #[cfg(unix)]
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
            return options.create(true).append(true).open(path).map(drop);
        }
    }
    #[cfg(unix)]
    if fs::metadata(path).is_ok_and(|found| found.is_file() && found.len() == 0) {
        use std::os::unix::fs::PermissionsExt;
        // An empty file that others may read is most likely a temporary one. One that a group may write is meant so.
        if fs::metadata(path)?.permissions().mode() & 0o777 == 0o644 {
            fs::set_permissions(path, fs::Permissions::from_mode(0o600))?;
        }
    }
    Ok(())
}

#[cfg(unix)]
fn identity(path: &Path) -> Option<Identity> {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).ok().map(|found| (found.dev(), found.ino()))
}

/// Windows lets nobody delete or replace a database that is open.
#[cfg(not(unix))]
fn identity(_: &Path) -> Option<Identity> {
    None
}
