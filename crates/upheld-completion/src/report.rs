//! The outcome of an evaluation.

use upheld_model::{Text, Value};

use crate::{EVALUATOR_RELEASE, Violation, canonical, sha256_hex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Complete,
    /// The record is coherent, but work or evidence is missing.
    Incomplete,
    /// The record cannot be trusted, or shows a breach. More work will not mend it.
    InvalidObservation,
    InvalidSpecification,
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Complete => 0,
            Self::Incomplete => 1,
            Self::InvalidSpecification => 2,
            Self::InvalidObservation => 4,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Complete => "complete",
            Self::Incomplete => "incomplete",
            Self::InvalidObservation => "invalid_observation",
            Self::InvalidSpecification => "invalid_specification",
        }
    }
}

/// For diagnosis only: nine predicates of ten are not nine tenths of a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub required_predicates: usize,
    pub satisfied_predicates: usize,
    pub evidence: usize,
    pub evidence_references: usize,
    pub artifacts: usize,
    pub effects: usize,
    /// Those that are not listed, too.
    pub violations: usize,
}

/// Holds ids, digests and counts, and none of the documents' free text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    pub verdict: Verdict,
    /// The gravest first, up to a limit.
    pub violations: Vec<Violation>,
    pub counts: Counts,
    /// Absent if the specification is invalid.
    pub specification_id: Option<Text>,
    /// A digest is absent only if its document is past the size limit.
    pub specification_sha256: Option<String>,
    pub observation_sha256: Option<String>,
}

impl Report {
    /// Violations that were counted but are not listed.
    pub fn omitted(&self) -> usize {
        self.counts.violations.saturating_sub(self.violations.len())
    }

    /// In RFC 8785 form.
    pub fn to_json(&self) -> String {
        let violations = self.violations.iter().map(|violation| {
            let message = violation.to_string().into();
            map([("code", violation.code().into()), ("subject", text(violation.subject())), ("message", message)])
        });
        let counts = [
            ("required_predicates", self.counts.required_predicates),
            ("satisfied_predicates", self.counts.satisfied_predicates),
            ("evidence", self.counts.evidence),
            ("evidence_references", self.counts.evidence_references),
            ("artifacts", self.counts.artifacts),
            ("effects", self.counts.effects),
            ("violations", self.counts.violations),
        ];
        let report = map([
            ("evaluator_release", EVALUATOR_RELEASE.into()),
            ("specification_id", text(self.specification_id.as_deref())),
            ("specification_sha256", text(self.specification_sha256.as_deref())),
            ("observation_sha256", text(self.observation_sha256.as_deref())),
            ("verdict", self.verdict.name().into()),
            ("counts", map(counts.map(|(name, count)| (name, (count as u64).into())))),
            ("violations", violations.collect()),
            ("violations_truncated", (self.omitted() > 0).into()),
        ]);
        // Only a number can fail, and the limits keep these far below 2^53.
        canonical(&report).unwrap_or_default()
    }

    pub fn sha256(&self) -> String {
        sha256_hex(self.to_json().as_bytes())
    }
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.into_iter().collect())
}

fn text(text: Option<&str>) -> Value {
    text.map_or(Value::Null, Value::from)
}
