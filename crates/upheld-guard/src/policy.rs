//! What a contract says to a guard.

use std::sync::Arc;

use upheld_model::{Map, Nanos, Path, Segment, Text, Value};
use upheld_rules::RuleSet;

#[derive(Debug)]
pub struct Policy {
    pub rules: Arc<RuleSet>,
    /// Of everything in the contract that bears on a decision.
    pub digest: String,
    /// Arguments that no ledger keeps, and so no rule can read.
    pub redacted: Vec<Path>,
    pub budget: Budget,
}

/// The most that a run may use. No call is allowed that would pass a limit, or once one is passed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Budget {
    pub tool_calls: Option<u64>,
    pub model_calls: Option<u64>,
    pub elapsed: Option<Nanos>,
    pub cost_microunits: Option<u64>,
}

/// U+FFFD makes a string inexact, so a rule that reads one of these cannot be judged.
pub const REDACTED: &str = "\u{fffd}redacted";
const NOT_A_NUMBER: Text = Text::new_static("\u{fffd}not a finite number");

impl Policy {
    pub(crate) fn redact(&self, args: Value) -> Value {
        without_secrets(args, &self.redacted)
    }
}

/// `args`, with a placeholder at each of the paths `secrets`.
pub fn without_secrets(args: Value, secrets: &[upheld_model::Path]) -> Value {
    secrets.iter().fold(args, |args, path| redact(&args, path.segments()))
}

fn redact(value: &Value, path: &[Segment]) -> Value {
    let Some((first, rest)) = path.split_first() else { return Text::new_static(REDACTED).into() };
    let inside = |is_chosen, inner: &Value| if is_chosen { redact(inner, rest) } else { inner.clone() };
    match (first, value) {
        (Segment::Key(wanted), Value::Map(map)) => {
            map.iter().map(|(key, inner)| (key.clone(), inside(key == wanted, inner))).collect::<Map>().into()
        }
        (Segment::Index(_) | Segment::Each, Value::List(items)) => {
            let is_chosen = |index| [Segment::Each, Segment::Index(index)].contains(first);
            items.iter().enumerate().map(|(index, inner)| inside(is_chosen(index), inner)).collect()
        }
        _ => value.clone(),
    }
}

/// JSON would store NaN as `null`, which a rule can judge.
pub(crate) fn storable(value: Value) -> Value {
    match &value {
        _ if value.is_exact() => value,
        Value::NonFinite => NOT_A_NUMBER.into(),
        Value::List(items) => items.iter().cloned().map(storable).collect(),
        Value::Map(map) => {
            map.iter().map(|(key, inner)| (key.clone(), storable(inner.clone()))).collect::<Map>().into()
        }
        _ => value,
    }
}
