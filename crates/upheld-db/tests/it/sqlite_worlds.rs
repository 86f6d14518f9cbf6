use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use rusqlite::Connection;
use tempfile::TempDir;
use upheld_db::world::{is_sqlite, read_sqlite};

use crate::assert_holds;

fn database(sql: &str) -> (TempDir, PathBuf, Connection) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("shop #1 %41.json");
    let connection = Connection::open(&path).unwrap();
    connection.execute_batch(sql).unwrap();
    (folder, path, connection)
}

fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn values_follow_their_storage_and_declared_type() {
    let (_folder, path, _) = database(
        r#"CREATE TABLE "a""; b" (n INTEGER, x REAL, t TEXT, paid boolean, j JSON, b BLOB, z, twice AS (x * 2));
           INSERT INTO "a""; b" VALUES (9223372036854775807, 0.1, '7', 1, '{"a": 0.10}', x'00ff', NULL);
           CREATE VIEW v AS SELECT paid FROM "a""; b"; CREATE VIEW broken AS SELECT * FROM gone;
           CREATE TABLE bad (j JSON); INSERT INTO bad VALUES ('{')"#,
    );
    assert!(is_sqlite(&path));
    let world = read_sqlite(&path, &["a\"; b", "v", "bad"].into()).unwrap();
    let expected = r#"[{"n": 9223372036854775807, "x": 0.1, "t": "7", "paid": true, "j": {"a": 0.1}, "b": "\\x00ff",
        "z": null, "twice": 0.2}]"#;
    assert_holds(&world, "a\"; b", expected);
    assert_holds(&world, "v", r#"[{"paid": true}]"#);
    assert!(world.records("bad").unwrap_err().contains("in its column j"));
    assert!(world.records("brokn").unwrap_err().ends_with("but it has broken"));
    assert!(read_sqlite(&path, &["broken"].into()).unwrap_err().to_string().starts_with("cannot read `broken`"));
}

#[test]
fn rows_are_sorted_by_key_and_then_by_column() {
    let (_folder, path, _) = database(
        "CREATE TABLE keyed (a, id TEXT PRIMARY KEY); INSERT INTO keyed VALUES (1, 'z'), (2, 'y');
         CREATE TABLE heap (a); INSERT INTO heap VALUES (NULL), ('x'), (10), (9.5)",
    );
    let world = read_sqlite(&path, &["keyed", "heap"].into()).unwrap();
    assert_holds(&world, "keyed", r#"[{"a": 2, "id": "y"}, {"a": 1, "id": "z"}]"#);
    assert_holds(&world, "heap", r#"[{"a": 9.5}, {"a": 10}, {"a": "x"}, {"a": null}]"#);
}

#[test]
fn a_write_ahead_log_is_read_and_no_file_is_made_or_changed() {
    let (folder, path, writer) =
        database("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1); BEGIN; DELETE FROM t");
    assert_holds(&read_sqlite(&path, &["t"].into()).unwrap(), "t", r#"[{"n": 1}]"#);
    drop(writer);
    let before = files(folder.path());
    assert_holds(&read_sqlite(&path, &["t"].into()).unwrap(), "t", r#"[{"n": 1}]"#);
    assert!(read_sqlite(&folder.path().join("absent.db"), &["t"].into()).is_err());
    assert_eq!((before.len(), files(folder.path())), (1, before));
}

#[test]
fn a_file_that_was_cut_short_is_an_error() {
    let (_folder, path, _) = database("CREATE TABLE t AS SELECT zeroblob(20000)");
    fs::write(&path, &fs::read(&path).unwrap()[..8192]).unwrap();
    assert!(read_sqlite(&path, &["t"].into()).unwrap_err().to_string().contains("malformed"));
}
