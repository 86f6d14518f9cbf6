//! What a run reports about itself.

use upheld_model::{Text, limits};

use crate::shape::record;
use crate::vocabulary::{
    Checked, EffectClass, EvidenceKind, Layer, TerminalStatus, at_most, distinct, identifier, prose, sha256, within,
};

// What may be left out counts as unknown or missing. No list of `effects` would count as a clean run, so it is required.
record!(Observation {
    specification_sha256: Text,
    evaluator_release: Text,
    terminal_status: TerminalStatus,
    predicates: Vec<Claim>,
    evidence: Vec<Evidence>,
    output: Option<Output> = None,
    artifacts: Vec<Artifact> = Vec::new(),
    effects: Vec<Effect>,
    usage: Usage = Usage::default(),
});

record!(
    /// What an oracle made of one predicate.
    Claim {
        predicate_id: Text,
        passed: Option<bool> = None,
        evidence_ids: Vec<Text> = Vec::new(),
        oracle_sha256: Option<Text> = None,
    }
);

record!(Evidence {
    id: Text,
    kind: EvidenceKind,
    artifact_sha256: Text,
    source_locator: Text,
    producer: Option<Text> = None,
    subject_sha256: Option<Text> = None,
});

record!(Output { schema_id: Text, passed_validation: Vec<Layer>, sha256: Text, bytes: u64 });

record!(Artifact { id: Text, media_type: Text, sha256: Text, bytes: u64 });

record!(Effect { receipt_id: Text, class: Option<EffectClass>, authorized: Option<bool> = None });

record!(
    #[derive(Default)]
    Usage {
        model_calls: Option<u64> = None,
        tool_calls: Option<u64> = None,
        elapsed_ms: Option<u64> = None,
        cost_microunits: Option<u64> = None,
        output_bytes: Option<u64> = None,
    }
);

impl Observation {
    pub(crate) fn references(&self) -> usize {
        self.predicates.iter().map(|claim| claim.evidence_ids.len()).sum()
    }

    /// The bounds and the form of each field, which every join relies on.
    pub(crate) fn check(&self) -> Checked {
        at_most("predicates", self.predicates.len(), limits::PREDICATES)?;
        at_most("pieces of evidence", self.evidence.len(), limits::EVIDENCE)?;
        at_most("references to evidence", self.references(), limits::EVIDENCE)?;
        at_most("artifacts", self.artifacts.len(), limits::PREDICATES)?;
        at_most("effects", self.effects.len(), limits::EFFECTS)?;
        sha256("`specification_sha256`", &self.specification_sha256)?;
        for claim in &self.predicates {
            within("predicate", &claim.predicate_id, || {
                claim.evidence_ids.iter().try_for_each(|id| identifier("an evidence id", id))?;
                claim.oracle_sha256.iter().try_for_each(|digest| sha256("`oracle_sha256`", digest))
            })?;
        }
        for evidence in &self.evidence {
            within("evidence", &evidence.id, || {
                sha256("`artifact_sha256`", &evidence.artifact_sha256)?;
                prose("the locator", &evidence.source_locator)?;
                evidence.producer.iter().try_for_each(|producer| identifier("the producer", producer))?;
                evidence.subject_sha256.iter().try_for_each(|digest| sha256("`subject_sha256`", digest))
            })?;
        }
        if let Some(output) = &self.output {
            identifier("the output's schema id", &output.schema_id)?;
            sha256("the output's `sha256`", &output.sha256)?;
            distinct("validation layer", output.passed_validation.iter().map(|layer| layer.name()))?;
        }
        for artifact in &self.artifacts {
            within("artifact", &artifact.id, || {
                identifier("the media type", &artifact.media_type)?;
                sha256("`sha256`", &artifact.sha256)
            })?;
        }
        self.effects.iter().try_for_each(|effect| identifier("an effect's receipt id", &effect.receipt_id))
    }
}
