//! How much of a result the rules read, so that a ledger need keep no more.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use upheld_model::{Map, NamePattern, NameSet, Path, Segment, Text, Value};

use crate::compile::RuleSet;
use crate::condition::{Condition, Shape};
use crate::near_names::is_respelt;
use crate::records::{Resource, Take};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kept {
    Nothing,
    /// These members of a result that is a map, and all of any other result.
    Fields(BTreeSet<Text>),
    Whole,
}

/// What the rules read of the results that they read at all.
#[derive(Debug, Default)]
pub(crate) struct ResultReads {
    fields: BTreeSet<Text>,
    /// The tools whose results are used whole.
    pub(crate) whole: NameSet,
}

impl RuleSet {
    /// What the rules read of the results of `tool`.
    pub fn kept_of_results(&self, tool: &str) -> Kept {
        match (self.needs().results.contains(tool), self.result_reads.whole.contains(tool)) {
            (false, _) => Kept::Nothing,
            (true, false) => Kept::Fields(self.result_reads.fields.clone()),
            (true, true) => Kept::Whole,
        }
    }
}

impl ResultReads {
    pub(crate) fn add_path(&mut self, path: &Path) {
        if let Some(Segment::Key(field)) = path.segments().first() {
            self.fields.insert(field.clone());
        }
    }

    /// For a condition on the calls of `tools`.
    pub(crate) fn add_condition<'p>(&mut self, condition: &Condition, tools: impl Iterator<Item = &'p NamePattern>) {
        self.add(condition.fields_of("result", Shape::Record).filter(|_| !condition.reads("result_text")), tools);
    }

    /// For a condition that reads `resource`.
    pub(crate) fn add_view(&mut self, condition: &Condition, resource: &Resource) {
        if resource.take == Take::Result {
            self.add(condition.fields_of(&resource.name, resource.shape()), resource.from.patterns());
        }
    }

    pub(crate) fn add_resource(&mut self, resource: &Resource) {
        match resource.take {
            Take::Result => resource.part.iter().chain(&resource.by).take(1).for_each(|path| self.add_path(path)),
            Take::Call => self.add(None, resource.from.patterns()),
            Take::Args => {}
        }
    }

    pub(crate) fn absorb(&mut self, other: Self) {
        self.fields.extend(other.fields);
        self.whole.extend(other.whole.patterns().iter().cloned());
    }

    fn add<'p>(&mut self, fields: Option<BTreeSet<Text>>, tools: impl Iterator<Item = &'p NamePattern>) {
        match fields {
            Some(fields) => self.fields.extend(fields),
            None => self.whole.extend(tools.cloned()),
        }
    }
}

impl Kept {
    pub fn of(&self, result: &Value) -> Option<Value> {
        match (self, result) {
            (Self::Nothing, _) => None,
            (Self::Fields(fields), Value::Map(map)) => {
                // A field that the contract misspells is the only sign of that.
                let is_meant = |key: &str| fields.iter().any(|own| is_respelt(own, key) && map.get(own).is_none());
                Some(
                    map.iter()
                        .filter(|(key, _)| fields.contains(key) || is_meant(key))
                        .cloned()
                        .collect::<Map>()
                        .into(),
                )
            }
            _ => Some(result.clone()),
        }
    }

    /// Whether this is enough for rules that read `wanted`.
    pub fn covers(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (Self::Whole, _) | (_, Self::Nothing) => true,
            (Self::Fields(kept), Self::Fields(wanted)) => kept.is_superset(wanted),
            _ => false,
        }
    }
}
