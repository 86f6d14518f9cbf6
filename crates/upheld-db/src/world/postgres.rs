use std::collections::{BTreeMap, BTreeSet};

use postgres::error::SqlState;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::Type;
use postgres::{Client, Column, IsolationLevel, Transaction};
use upheld_model::{Value, World};

use super::rows::{self, Rows, Unread};
use crate::{DatabaseError, PostgresUrl, quoted};

/// Without `row_security`, a query that a policy would filter fails, and so cannot hide a row. The other settings
/// make a value's text the same on every server.
const SETTINGS: &str = "
    SET LOCAL row_security = off; SET LOCAL lock_timeout = '30s'; SET LOCAL extra_float_digits = 3;
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'iso_8601';
    SET LOCAL bytea_output = 'hex'";

/// Those on the search path come last, so that a table named `a.b` wins over `b` in the schema `a`.
const TABLES: &str = "
    SELECT n.nspname, c.relname, pg_catalog.pg_table_is_visible(c.oid) IS TRUE, c.relkind IN ('r', 'p', 'v'), c.oid
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    ORDER BY 3, 1, 2";

const PRIMARY_KEY: &str = "
    SELECT a.attname FROM pg_catalog.pg_constraint k
    JOIN pg_catalog.pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
    WHERE k.conrelid = $1 AND k.contype = 'p' ORDER BY pg_catalog.array_position(k.conkey, a.attnum)";

#[derive(Clone)]
struct Table {
    sql: String,
    can_lock: bool,
    oid: u32,
}

/// How to read a column's text. Every value comes as text, which keeps each digit and suits any type.
#[derive(Clone, Copy)]
enum Form {
    Number,
    Text,
    Json,
}

pub fn read_postgres(url: &PostgresUrl, wanted: &BTreeSet<&str>) -> Result<World, DatabaseError> {
    let mut client = url.connect()?;
    let mut world = World::default();
    let (read, skipped): (Vec<_>, Vec<_>) =
        tables(&mut client)?.into_iter().partition(|(name, _)| wanted.contains(name.as_str()));
    skipped.iter().for_each(|(name, _)| world.skip(name));

    let mut snapshot =
        client.build_transaction().isolation_level(IsolationLevel::RepeatableRead).read_only(true).start()?;
    snapshot.batch_execute(SETTINGS)?;
    // A table that is truncated or rewritten after a snapshot looks empty in it. So the locks come before the first
    // query, which takes the snapshot. They block no reader or writer of rows.
    for (name, table) in read.iter().filter(|(_, table)| table.can_lock) {
        let lock = format!("LOCK TABLE {} IN ACCESS SHARE MODE", table.sql);
        if let Err(failure @ Unread::Failed(_)) = attempt(&mut snapshot, |step| Ok(step.batch_execute(&lock)?)) {
            rows::add(&mut world, name, Err(failure))?;
        }
    }
    for (name, table) in &read {
        rows::add(&mut world, name, attempt(&mut snapshot, |step| read_table(step, table)))?;
    }
    Ok(world)
}

/// Each table and view, under every name that a rule may give it.
fn tables(client: &mut Client) -> Result<BTreeMap<String, Table>, postgres::Error> {
    let mut tables = BTreeMap::new();
    for row in client.query_typed(TABLES, &[])? {
        let (schema, name): (&str, &str) = (row.try_get(0)?, row.try_get(1)?);
        let sql = format!("{}.{}", quoted(schema), quoted(name));
        let table = Table { sql, can_lock: row.try_get(3)?, oid: row.try_get(4)? };
        if row.try_get(2)? {
            tables.insert(name.to_owned(), table.clone());
        }
        tables.entry(format!("{schema}.{name}")).or_insert(table);
    }
    Ok(tables)
}

/// Works under a savepoint, so that the snapshot outlives a refusal.
fn attempt<T>(
    snapshot: &mut Transaction<'_>,
    work: impl FnOnce(&mut Transaction<'_>) -> Result<T, Unread>,
) -> Result<T, Unread> {
    let mut step = snapshot.transaction()?;
    let done = work(&mut step)?;
    step.commit()?;
    Ok(done)
}

fn read_table(snapshot: &mut Transaction<'_>, table: &Table) -> Result<Rows, Unread> {
    let key = snapshot.query(PRIMARY_KEY, &[&table.oid])?;
    let key: Vec<String> = key.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?;
    let everything = snapshot.prepare(&format!("SELECT * FROM {}", table.sql))?;
    let (forms, expressions): (Vec<_>, Vec<_>) = everything.columns().iter().map(as_text).unzip();

    let (mut rows, mut values) = (Rows::new(everything.columns().iter().map(Column::name), &key), Vec::new());
    let select = format!("SELECT {} FROM {}", expressions.join(", "), table.sql);
    let mut found = snapshot.query_raw(&select, std::iter::empty::<bool>())?;
    while let Some(row) = found.next()? {
        for (column, form) in forms.iter().enumerate() {
            values.push(match (row.try_get::<_, Option<&str>>(column)?, form) {
                (None, _) => Value::Null,
                (Some(text), Form::Number) => {
                    Value::parse_number(text).unwrap_or_else(|_| Value::OutOfRange(text.into()))
                }
                (Some(text), Form::Text) => text.into(),
                (Some(text), Form::Json) => rows.json(column, text)?,
            });
        }
        rows.push(&mut values)?;
    }
    Ok(rows)
}

/// The server describes a domain by its base type.
fn as_text(column: &Column) -> (Form, String) {
    let name = quoted(column.name());
    let (form, expression) = match *column.type_() {
        Type::INT2 | Type::INT4 | Type::INT8 | Type::OID | Type::NUMERIC | Type::FLOAT4 | Type::FLOAT8 => {
            (Form::Number, name)
        }
        Type::MONEY => (Form::Number, format!("{name}::numeric")),
        Type::MONEY_ARRAY => (Form::Json, format!("pg_catalog.to_json({name}::numeric[])")),
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::UUID => (Form::Text, name),
        _ => (Form::Json, format!("pg_catalog.to_json({name})")),
    };
    (form, format!("{expression}::pg_catalog.text"))
}

impl From<postgres::Error> for Unread {
    fn from(error: postgres::Error) -> Self {
        let is_refusal = error.code() == Some(&SqlState::INSUFFICIENT_PRIVILEGE);
        let error = DatabaseError::from(error);
        if is_refusal { Self::Withheld(error.to_string()) } else { Self::Failed(error) }
    }
}
