//! Worlds, from wherever they are kept.

use std::collections::BTreeSet;
use std::path::Path;

use upheld_db::world::{is_sqlite, read_postgres, read_sqlite};
use upheld_db::{DatabaseError, PostgresUrl};
use upheld_model::World;
use upheld_read::ReadError;

use crate::Contract;

/// Reads what `contract` needs of a file, a folder, a SQLite database or a PostgreSQL URL.
///
/// Gives the name that a report should call the world by, since `source` may hold a password.
pub fn read_world(source: &str, contract: &Contract) -> Result<(String, World), ReadError> {
    read(source, &contract.rule_set().world_resources())
}

/// Reads every resource, for a [`crate::Drafter`].
pub fn read_whole_world(source: &str) -> Result<World, ReadError> {
    let (_, outline) = read(source, &BTreeSet::new())?;
    if outline.names().all(|name| outline.records(name).is_ok()) {
        return Ok(outline);
    }
    Ok(read(source, &outline.names().collect())?.1)
}

fn read(source: &str, wanted: &BTreeSet<&str>) -> Result<(String, World), ReadError> {
    let failure = |error: DatabaseError| ReadError::new(source, error);
    if PostgresUrl::is_url(source) {
        let url = PostgresUrl::parse(source).map_err(failure)?;
        let name = url.to_string();
        return match read_postgres(&url, wanted) {
            Ok(world) => Ok((name, world)),
            Err(error) => Err(ReadError { source: name.into(), ..failure(error) }),
        };
    }
    let path = Path::new(source);
    let world = if is_sqlite(path) {
        read_sqlite(path, wanted).map_err(failure)?
    } else {
        upheld_read::read_world(source, wanted)?
    };
    Ok((source.to_owned(), world))
}
