use postgres::Client;
use upheld_db::world::read_postgres;
use upheld_model::{Value, World};

use crate::{assert_holds, parsed, server};

/// Fills a new schema, which is first on the search path.
fn schema(name: &str, sql: &str) -> Client {
    let mut client = parsed(&server()).connect().unwrap();
    let fresh = format!("DROP SCHEMA IF EXISTS {name} CASCADE; CREATE SCHEMA {name}; SET search_path = {name}");
    client.batch_execute(&format!("{fresh}; {sql}")).unwrap();
    client
}

fn read(options: &str, wanted: &[&str]) -> Result<World, String> {
    let url = parsed(&format!("{}&options={options}", server()));
    read_postgres(&url, &wanted.iter().copied().collect()).map_err(|error| error.to_string())
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn values_are_exact_whatever_the_session_prefers() {
    let columns = [
        ("12345678901234567890.123456789012345678901", "12345678901234567890.123456789012345678901"),
        ("9223372036854775807::bigint", "9223372036854775807"),
        ("0.1::real", "0.1"),
        ("0.1::float8 + 0.2::float8", "0.30000000000000004"),
        ("'-1234.56'::money", "-1234.56"),
        ("'19.99'::price", "19.99"),
        ("'{1.50}'::money[]", "[1.5]"),
        ("true", "true"),
        ("NULL::int", "null"),
        ("'7'::char(3)", r#""7""#),
        ("'paid'::state", r#""paid""#),
        (r#"'{"a": [0.10000000000000000001]}'::jsonb"#, r#"{"a": [0.10000000000000000001]}"#),
        (r#"' {"a": null}'::json"#, r#"{"a": null}"#),
        ("'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid", r#""a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11""#),
        ("'2026-01-02 04:04:05.25+01'::timestamptz", r#""2026-01-02T03:04:05.25+00:00""#),
        ("'2026-01-02'::date", r#""2026-01-02""#),
        ("'90 minutes'::interval", r#""PT1H30M""#),
        ("'{{1,NULL},{2.5,3}}'::numeric[]", "[[1, null], [2.5, 3]]"),
        (r"'\x00ff'::bytea", r#""\\x00ff""#),
    ];
    let select: Vec<_> = columns.iter().enumerate().map(|(n, (sql, _))| format!("{sql} AS c{n}")).collect();
    let fields: Vec<_> = columns.iter().enumerate().map(|(n, (_, json))| format!("\"c{n}\": {json}")).collect();
    let sql = format!(
        "CREATE DOMAIN price AS money; CREATE TYPE state AS ENUM ('paid'); CREATE TABLE t AS SELECT {};
         CREATE VIEW odd AS SELECT 'NaN'::numeric AS a, '-Infinity'::float8 AS b",
        select.join(", ")
    );
    schema("types", &sql);
    let options = "-cTimeZone=Asia/Tokyo -cextra_float_digits=-3 -cbytea_output=escape -cDateStyle=German";
    let world = read(options, &["types.t", "types.odd"]).unwrap();
    assert_holds(&world, "types.t", &format!("[{{{}}}]", fields.join(", ")));
    let odd = &world.records("types.odd").unwrap()[0];
    assert_eq!([odd.get("a"), odd.get("b")], [Some(&Value::NonFinite); 2]);
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn names_stay_names_and_rows_are_sorted() {
    schema(
        "names",
        r#"CREATE TABLE "a""; b.c" ("x""y" text, id int PRIMARY KEY); INSERT INTO "a""; b.c" VALUES ('a', 10), ('b', 9);
           CREATE MATERIALIZED VIEW refunds AS VALUES ('b'), ('a'); CREATE VIEW broken AS SELECT 1 / 0 AS n"#,
    );
    let world = read("-csearch_path=names", &["a\"; b.c", "refunds", "refund"]).unwrap();
    assert_holds(&world, "a\"; b.c", r#"[{"x\"y": "b", "id": 9}, {"x\"y": "a", "id": 10}]"#);
    assert_holds(&world, "refunds", r#"[{"column1": "a"}, {"column1": "b"}]"#);
    assert!(world.records("refund").unwrap_err().ends_with("but it has refunds"));
    assert!(read("", &["broken"]).unwrap().records("broken").unwrap_err().ends_with("but it has names.broken"));
    assert_eq!(read("", &["names.broken"]).unwrap_err(), "cannot read `names.broken`: division by zero");
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn a_table_that_is_hidden_in_whole_or_in_part_is_withheld() {
    schema(
        "hidden",
        "DROP ROLE IF EXISTS auditor; CREATE ROLE auditor; GRANT USAGE ON SCHEMA hidden TO auditor;
         CREATE TABLE closed AS SELECT 1 AS n; CREATE TABLE filtered AS TABLE closed; CREATE TABLE open AS TABLE closed;
         ALTER TABLE filtered ENABLE ROW LEVEL SECURITY; GRANT SELECT ON filtered, open TO auditor;
         CREATE VIEW indirect AS TABLE filtered; ALTER VIEW indirect OWNER TO auditor",
    );
    let world = read("-crole=auditor -csearch_path=hidden", &["closed", "filtered", "indirect", "open"]).unwrap();
    assert!(world.records("closed").unwrap_err().contains("permission denied"));
    assert!(world.records("filtered").unwrap_err().contains("row-level security"));
    assert!(world.records("indirect").unwrap_err().contains("row-level security"));
    assert_holds(&world, "open", r#"[{"n": 1}]"#);
}

#[test]
#[cfg_attr(not(postgres_server), ignore = "needs UPHELD_TEST_POSTGRES")]
fn tables_are_read_as_of_one_moment_and_never_written() {
    let mut writer = schema(
        "moment",
        "CREATE VIEW a AS SELECT pg_advisory_xact_lock(7)::text; CREATE TABLE b AS SELECT 1 AS n;
         CREATE SEQUENCE s; CREATE VIEW writes AS SELECT nextval('s'); SELECT pg_advisory_lock(7)",
    );
    let reader = std::thread::spawn(|| read("", &["moment.a", "moment.b"]));
    let waiting = "SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted";
    while writer.query(waiting, &[]).unwrap().is_empty() && !reader.is_finished() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    writer.batch_execute("INSERT INTO b VALUES (2)").unwrap();
    assert!(writer.batch_execute("SET LOCAL lock_timeout = 10; TRUNCATE b").is_err());
    writer.batch_execute("SELECT pg_advisory_unlock(7)").unwrap();
    assert_holds(&reader.join().unwrap().unwrap(), "moment.b", r#"[{"n": 1}]"#);
    assert!(read("", &["moment.writes"]).unwrap_err().contains("read-only transaction"));
}
