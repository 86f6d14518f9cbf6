//! A contract's `done` section once it is understood, and the specification that it compiles to.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use upheld_completion::{EVALUATOR_RELEASE, sha256_hex};
use upheld_model::{NameSet, Text, Value};
use upheld_rules::Schema;

use super::oracles::tree::Globs;

/// The id of the predicate that `output` implies.
pub(crate) const OUTPUT: &str = "output";
/// The id of the predicate that effects, gates and budgets imply.
pub(crate) const TRACE: &str = "trace";

pub(crate) struct Plan {
    /// The contract's folder, from which every path starts.
    pub(crate) folder: PathBuf,
    pub(crate) predicates: Vec<Predicate>,
    pub(crate) effects: Effects,
    pub(crate) budget: BTreeMap<&'static str, Option<u64>>,
    /// The specification, as JSON.
    pub(crate) specification: String,
    pub(crate) specification_sha256: String,
}

/// When a predicate must hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Precondition,
    Invariant,
    Condition,
}

pub(crate) struct Predicate {
    pub(crate) id: Text,
    pub(crate) phase: Phase,
    pub(crate) description: String,
    pub(crate) oracle: Oracle,
    /// The digest of all that decides the oracle's answer.
    pub(crate) pin: String,
}

pub(crate) enum Oracle {
    File(Text),
    Unchanged(Globs),
    /// Positions among the contract's rules.
    Rules(Vec<usize>),
    Command(CommandLine),
    /// The caller's own, with the kinds of evidence that it must bring.
    External(Vec<&'static str>),
    Output {
        file: Text,
        schema: Box<Schema>,
    },
    Artifact {
        file: Text,
        media_type: Text,
    },
    Trace,
}

pub(crate) struct CommandLine {
    pub(crate) program: Text,
    pub(crate) arguments: Vec<Text>,
    pub(crate) folder: Text,
    pub(crate) timeout: Duration,
}

#[derive(Default)]
pub(crate) struct Effects {
    pub(crate) classes: BTreeMap<&'static str, NameSet>,
    pub(crate) required: BTreeMap<&'static str, u64>,
    pub(crate) forbidden: Vec<&'static str>,
    /// Whether calls are observed as effects at all.
    pub(crate) are_judged: bool,
}

/// What a specification says besides its predicates and effects.
pub(crate) struct Terms {
    pub(crate) objective: String,
    pub(crate) non_goals: Vec<String>,
    pub(crate) budget: BTreeMap<&'static str, Option<u64>>,
}

impl Oracle {
    pub(crate) fn evidence_kinds(&self) -> &[&'static str] {
        match self {
            Self::File(_) | Self::Output { .. } | Self::Artifact { .. } => &["file"],
            Self::Unchanged(_) | Self::Command(_) => &["test_receipt"],
            Self::Rules(_) | Self::Trace => &["trace"],
            Self::External(kinds) => kinds,
        }
    }
}

impl Predicate {
    pub(crate) fn schema_id(&self) -> String {
        format!("sha256:{}", self.pin)
    }
}

pub(crate) fn specification(predicates: &[Predicate], effects: &Effects, terms: &Terms) -> String {
    let of_phase = |phase| {
        let written = predicates.iter().filter(|predicate| predicate.phase == phase).map(|predicate| {
            json!({
                "id": predicate.id,
                "description": predicate.description,
                "required_evidence": predicate.oracle.evidence_kinds(),
                "oracle_sha256": predicate.pin,
            })
        });
        written.collect::<Vec<_>>()
    };
    let output = predicates.iter().find(|predicate| matches!(predicate.oracle, Oracle::Output { .. })).map(|output| {
        json!({"schema_id": output.schema_id(), "required_validation": ["syntactic", "structural"], "required_artifacts": []})
    });
    let artifacts = predicates.iter().filter_map(|predicate| match &predicate.oracle {
        Oracle::Artifact { media_type, .. } => Some(json!({"id": predicate.id, "media_type": media_type})),
        _ => None,
    });
    let required = effects.required.iter().map(|(class, count)| json!({"class": class, "minimum_count": count}));
    let document = json!({
        "schema_version": 1,
        "evaluator_release": EVALUATOR_RELEASE,
        "id": "done",
        "objective": terms.objective,
        "preconditions": of_phase(Phase::Precondition),
        "invariants": of_phase(Phase::Invariant),
        "completion_conditions": of_phase(Phase::Condition),
        "non_goals": terms.non_goals,
        "output": output,
        "required_artifacts": artifacts.collect::<Vec<_>>(),
        "required_effects": required.collect::<Vec<_>>(),
        "forbidden_effects": effects.forbidden,
        "budget": terms.budget,
    });
    format!("{document:#}\n")
}

/// A digest that ignores the order of keys. RFC 8785 would not do: it rounds the exact numbers that rules compare.
pub(crate) fn pin(parts: impl IntoIterator<Item = Value>) -> String {
    sha256_hex(Value::from_iter(parts).canonical().as_bytes())
}
