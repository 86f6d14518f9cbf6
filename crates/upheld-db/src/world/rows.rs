//! From the rows of a table to the records of a resource.

use std::cmp::Ordering;
use std::sync::Arc;

use upheld_model::text::safe;
use upheld_model::{Map, Text, Value, World, json};

use crate::DatabaseError;

pub(super) struct Rows {
    columns: Vec<Text>,
    /// The positions of the primary key's columns.
    key: Vec<usize>,
    records: Vec<Value>,
}

/// Why a table gave no records.
pub(super) enum Unread {
    /// The rules on this table cannot be judged, but the others can.
    Withheld(String),
    Failed(DatabaseError),
}

impl Rows {
    pub(super) fn new<'a>(columns: impl IntoIterator<Item = &'a str>, key: &[String]) -> Self {
        let columns: Vec<Text> = columns.into_iter().map(Text::from).collect();
        let key = key.iter().filter_map(|part| columns.iter().position(|column| column == part)).collect();
        Self { columns, key, records: Vec::new() }
    }

    /// Adds the row whose values are in `values`, and empties that for the next.
    pub(super) fn push(&mut self, values: &mut Vec<Value>) -> Result<(), Unread> {
        let fields: Arc<[_]> = self.columns.iter().cloned().zip(values.drain(..)).collect();
        let repeated = |(_, name): (usize, Text)| Unread::Withheld(format!("it has two columns {}", safe(&name)));
        self.records.push(Map::new(fields).map_err(repeated)?.into());
        Ok(())
    }

    pub(super) fn json(&self, column: usize, text: &str) -> Result<Value, Unread> {
        json::parse_lenient(text).map_err(|error| {
            let column = self.columns.get(column).map_or("", Text::as_str);
            Unread::Withheld(format!("in its column {}, {error}", safe(column)))
        })
    }

    /// Sorted here, since a database's own order varies with its plan and its collation.
    fn sorted(mut self) -> Vec<Value> {
        self.records.sort_by(|left, right| {
            let [lefts, rights] = [left, right].map(|row| row.as_map().map_or(&[][..], |map| map.iter().as_slice()));
            let by_key = self.key.iter().filter_map(|position| lefts.get(*position).zip(rights.get(*position)));
            let mut orders = by_key.chain(lefts.iter().zip(rights)).map(|((_, left), (_, right))| order(left, right));
            orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
        });
        self.records
    }
}

fn order(left: &Value, right: &Value) -> Ordering {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => left.cmp(right),
        (Value::String(left), Value::String(right)) => left.cmp(right),
        (Value::Bool(left), Value::Bool(right)) => left.cmp(right),
        (Value::Null, Value::Null) => Ordering::Equal,
        _ => left.kind().cmp(right.kind()).then_with(|| left.to_string().cmp(&right.to_string())),
    }
}

pub(super) fn add(world: &mut World, name: &str, rows: Result<Rows, Unread>) -> Result<(), DatabaseError> {
    match rows {
        Ok(rows) => world.insert_records(name, rows.sorted()).map_err(DatabaseError::new)?,
        Err(Unread::Withheld(why)) => world.withhold(name, why),
        Err(Unread::Failed(error)) => return Err(DatabaseError::new(format!("cannot read `{}`: {error}", safe(name)))),
    }
    Ok(())
}
