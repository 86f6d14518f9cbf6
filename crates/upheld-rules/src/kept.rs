//! How much of a result the rules read, so that a ledger need keep no more.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use upheld_model::{Map, Text, Value};

use crate::compile::RuleSet;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kept {
    Nothing,
    /// These members of a result that is a map, and all of any other result.
    Fields(BTreeSet<Text>),
    Whole,
}

impl RuleSet {
    /// What the rules read of the results of `tool`.
    pub fn kept_of_results(&self, tool: &str) -> Kept {
        if self.needs().results.contains(tool) { Kept::Whole } else { Kept::Nothing }
    }
}

impl Kept {
    pub fn of(&self, result: &Value) -> Option<Value> {
        match (self, result) {
            (Self::Nothing, _) => None,
            (Self::Fields(fields), Value::Map(map)) => {
                Some(map.iter().filter(|(key, _)| fields.contains(key)).cloned().collect::<Map>().into())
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
