use std::collections::{BTreeMap, BTreeSet};

use crate::text::{nearest, safe};
use crate::{Text, Value};

/// The real state of the system that an agent acted on: named resources, each a list of records.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct World {
    resources: BTreeMap<Text, Vec<Value>>,
    /// Resources that no rule named. A misspelt name may be near one.
    skipped: BTreeSet<Text>,
    /// Resources that could not be read in full, and why.
    withheld: BTreeMap<Text, String>,
}

impl World {
    /// Reads a snapshot (`{"world_version": 1, "state": {…}}`) or a map of resource to records.
    pub fn from_value(document: &Value) -> Result<Self, String> {
        let state = match document.get("world_version") {
            None => document,
            Some(version) if version.as_u64() == Some(1) => {
                document.get("state").ok_or("a world snapshot needs a `state`")?
            }
            Some(version) => {
                return Err(format!("`world_version` is {}, and only 1 is known", crate::text::shown(version)));
            }
        };
        let resources = state.as_map();
        let resources =
            resources.ok_or_else(|| format!("a world is a map of resource to records, not {}", state.kind()))?;
        let mut world = Self::default();
        for (name, records) in resources.iter() {
            world.insert(name, records)?;
        }
        Ok(world)
    }

    /// Adds a resource from a list of records, or a map of id to record.
    pub fn insert(&mut self, name: &str, records: &Value) -> Result<(), String> {
        let records = match records {
            Value::List(items) => items.to_vec(),
            Value::Map(by_id) => by_id.iter().map(|(_, record)| record.clone()).collect(),
            other => {
                let (name, kind) = (safe(name), other.kind());
                return Err(format!("resource `{name}` is {kind}, not a list of records or a map of id to record"));
            }
        };
        self.insert_records(name, records)
    }

    pub fn insert_records(&mut self, name: &str, records: Vec<Value>) -> Result<(), String> {
        if let Some((position, odd)) = records.iter().enumerate().find(|(_, record)| record.as_map().is_none()) {
            return Err(format!("record {position} of `{}` is {}, not a map of fields", safe(name), odd.kind()));
        }
        match self.resources.insert(name.into(), records) {
            None => Ok(()),
            Some(_) => Err(format!("resource `{}` is given twice", safe(name))),
        }
    }

    /// Notes a resource that exists, and was not asked for.
    pub fn skip(&mut self, name: &str) {
        self.skipped.insert(name.into());
    }

    /// Notes a resource that exists, and cannot be read in full.
    pub fn withhold(&mut self, name: &str, why: String) {
        self.withheld.insert(name.into(), why);
    }

    /// The records of a resource, or why they are not known.
    pub fn records(&self, resource: &str) -> Result<&[Value], String> {
        self.resources.get(resource).map(Vec::as_slice).ok_or_else(|| self.why_absent(resource))
    }

    /// Every resource that is known to exist, read or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.resources.keys().chain(self.withheld.keys()).chain(&self.skipped).map(Text::as_str)
    }

    fn why_absent(&self, resource: &str) -> String {
        let name = safe(resource);
        if let Some(why) = self.withheld.get(resource) {
            return format!("the world's {name} cannot be read in full: {why}");
        }
        if self.skipped.contains(resource) {
            return format!("the world was read without {name}");
        }
        let in_a_schema =
            || self.names().find(|known| known.split_once('.').is_some_and(|(_, table)| table == resource));
        let near = in_a_schema().or_else(|| nearest(resource, self.names()));
        let near = near.map(|near| format!(", but it has {}", safe(near)));
        format!("the world has no resource {name}{}", near.unwrap_or_default())
    }
}
