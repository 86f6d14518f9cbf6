use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};
use upheld_model::{Number, Value, World};

use super::rows::{self, Rows, Unread};
use crate::{DatabaseError, quoted};

const MAGIC: &[u8] = b"SQLite format 3\0";
/// The header's "read version", and what it is for a database with a write-ahead log.
const READ_VERSION: usize = 19;
const WRITE_AHEAD: u8 = 2;

/// SQLite stores neither booleans nor JSON as such, so only a column's declared type tells.
#[derive(Clone, Copy)]
enum Declared {
    Boolean,
    Json,
    Other,
}

pub fn is_sqlite(path: &Path) -> bool {
    header(path).is_some_and(|header| header.starts_with(MAGIC))
}

fn header(path: &Path) -> Option<[u8; READ_VERSION + 1]> {
    let mut header = [0; _];
    // Bytes that are taken from a pipe would be lost to its real reader.
    path.is_file().then(|| File::open(path))?.ok()?.read_exact(&mut header).ok()?;
    Some(header)
}

pub fn read_sqlite(path: &Path, wanted: &BTreeSet<&str>) -> Result<World, DatabaseError> {
    with_sqlite(path, |connection| read(connection, wanted))
}

/// Gives `read` a connection that cannot write and leaves no file behind. It may be called twice.
pub fn with_sqlite<T, E: From<DatabaseError>>(path: &Path, read: impl Fn(Connection) -> Result<T, E>) -> Result<T, E> {
    let path = fs::canonicalize(path).map_err(DatabaseError::from)?;
    let mut log = path.clone().into_os_string();
    log.push("-wal");
    let has_log = || Path::new(&log).exists();
    let modified = || fs::metadata(&path).and_then(|file| file.modified()).map_err(DatabaseError::from);

    // Even a reader would create the log and its index, and leave them behind. With no log, nobody has the database
    // open, so it can be read without locks, provided that nobody has come by the end.
    let before = modified()?;
    if !has_log() && header(&path).is_some_and(|header| header[READ_VERSION] == WRITE_AHEAD) {
        let done = read(open(&path, "immutable=1")?);
        if !has_log() && modified()? == before {
            return done;
        }
    }
    read(open(&path, "mode=ro")?)
}

fn open(path: &Path, mode: &str) -> Result<Connection, DatabaseError> {
    let uri = format!("file:{}?{mode}", percent_encode(path.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    Ok(Connection::open_with_flags(uri, flags)?)
}

fn read(mut connection: Connection, wanted: &BTreeSet<&str>) -> Result<World, DatabaseError> {
    let snapshot = connection.transaction()?;
    let mut tables = snapshot.prepare("SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') ORDER BY 1")?;
    let mut world = World::default();
    for name in tables.query_map([], |row| row.get::<_, String>(0))? {
        let name = name?;
        if wanted.contains(name.as_str()) {
            rows::add(&mut world, &name, read_table(&snapshot, &name))?;
        } else {
            world.skip(&name);
        }
    }
    Ok(world)
}

fn read_table(snapshot: &Connection, table: &str) -> Result<Rows, Unread> {
    // Hidden columns of kind 1 belong to virtual tables, and are the ones that `*` leaves out.
    let mut types = snapshot.prepare("SELECT type FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid")?;
    let types = types.query_map([table], |row| row.get(0).map(|name: String| Declared::new(&name)))?;
    let types: Vec<_> = types.collect::<Result<_, _>>()?;
    let mut key = snapshot.prepare("SELECT name FROM pragma_table_xinfo(?) WHERE pk > 0 ORDER BY pk")?;
    let key: Vec<String> = key.query_map([table], |row| row.get(0))?.collect::<Result<_, _>>()?;

    let mut select = snapshot.prepare(&format!("SELECT * FROM {}", quoted(table)))?;
    let (mut rows, mut values) = (Rows::new(select.column_names(), &key), Vec::new());
    let mut found = select.query([])?;
    while let Some(row) = found.next()? {
        for (column, declared) in types.iter().enumerate() {
            values.push(match (row.get_ref(column)?, declared) {
                (ValueRef::Null, _) => Value::Null,
                (ValueRef::Integer(flag @ (0 | 1)), Declared::Boolean) => (flag == 1).into(),
                (ValueRef::Integer(whole), _) => whole.into(),
                (ValueRef::Real(float), _) => Number::from_f64(float).map_or(Value::NonFinite, Value::Number),
                (ValueRef::Text(text), Declared::Json) => rows.json(column, &String::from_utf8_lossy(text))?,
                (ValueRef::Text(text), _) => String::from_utf8_lossy(text).as_ref().into(),
                (ValueRef::Blob(bytes), _) => format!("\\x{}", hex::encode(bytes)).into(),
            });
        }
        rows.push(&mut values)?;
    }
    Ok(rows)
}

impl Declared {
    fn new(name: &str) -> Self {
        match name.to_ascii_uppercase().as_str() {
            "BOOL" | "BOOLEAN" => Self::Boolean,
            "JSON" | "JSONB" => Self::Json,
            _ => Self::Other,
        }
    }
}

impl From<rusqlite::Error> for Unread {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(error.into())
    }
}
