//! The parts of a drafted contract that its rules rest on.

use std::collections::{BTreeMap, BTreeSet};

use upheld_model::{Map, Value};

use super::candidate::{Candidate, quoted};
use super::names::{things, unused};

pub(super) struct Sections {
    outcomes: Map,
    /// For each tool whose name a rule would misread, a group that chooses it alone.
    groups: BTreeMap<String, String>,
    records: BTreeMap<String, Value>,
}

impl Sections {
    pub(super) fn new(outcomes: Map) -> Self {
        Self { outcomes, groups: BTreeMap::new(), records: BTreeMap::new() }
    }

    pub(super) fn tells_refusals(&self) -> bool {
        self.outcomes.get("refused_when").is_some()
    }

    /// The word that chooses this tool.
    pub(super) fn word(&mut self, tool: &str) -> String {
        if !tool.trim().is_empty() && !tool.contains('*') && !tool.starts_with('@') {
            return tool.to_owned();
        }
        let next = format!("@tool_{}", self.groups.len() + 1);
        self.groups.entry(tool.to_owned()).or_insert(next).clone()
    }

    /// The name of the records that `tool` gives, by one more key of their definition.
    pub(super) fn records(&mut self, tool: &str, (key, value): (&str, &str)) -> String {
        let definition = Value::Map([("from", self.word(tool).into()), (key, value.into())].into_iter().collect());
        let name = unused(&things(tool), '_', |name| self.records.get(name).is_some_and(|other| *other != definition));
        self.records.insert(name.clone(), definition);
        name
    }

    pub(super) fn used_by<'c>(&self, candidates: impl Iterator<Item = &'c Candidate>) -> Value {
        let used: BTreeSet<&str> = candidates.flat_map(|candidate| &candidate.uses).map(String::as_str).collect();
        let groups = self.groups.iter().filter(|(_, word)| used.contains(word.as_str())).map(|(tool, word)| {
            let member = [("tool", "*".into()), ("when", format!("tool == {}", quoted(tool)).into())];
            (word.trim_start_matches('@'), Value::Map(member.into_iter().collect()))
        });
        let records = self.records.iter().filter(|(name, _)| used.contains(name.as_str()));
        let records: Map = records.map(|(name, definition)| (name.as_str(), definition.clone())).collect();
        let maps = [("groups", groups.collect()), ("records", records)];
        let maps = maps.into_iter().filter(|(_, map)| !map.is_empty()).map(|(key, map)| (key.into(), map.into()));
        Value::Map(self.outcomes.iter().cloned().chain(maps).collect())
    }
}
