//! What must be true for a task to be done.

use upheld_model::text::safe;
use upheld_model::{Text, limits};

use crate::EVALUATOR_RELEASE;
use crate::document::Document;
use crate::shape::record;
use crate::vocabulary::{
    Checked, EffectClass, EvidenceKind, Layer, at_most, distinct, identifier, prose, sha256, within,
};

const SCHEMA_VERSION: u64 = 1;

/// A specification that is well formed, bounded and free of contradictions.
#[derive(Clone, Debug)]
pub struct Specification {
    pub(crate) terms: Terms,
    sha256: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SpecificationError {
    /// The text is no JSON, or has not the fields and types of a specification.
    #[error("the specification cannot be read: {0}")]
    Parse(String),
    /// It can be read, but is unbounded, contradicts itself or is for another evaluator.
    #[error("the specification is invalid: {0}")]
    Domain(String),
}

record!(Terms {
    schema_version: u64,
    evaluator_release: Text,
    id: Text,
    objective: Text,
    preconditions: Vec<Predicate> = Vec::new(),
    invariants: Vec<Predicate> = Vec::new(),
    completion_conditions: Vec<Predicate>,
    non_goals: Vec<Text> = Vec::new(),
    output: Option<Output> = None,
    required_artifacts: Vec<Artifact> = Vec::new(),
    required_effects: Vec<RequiredEffect> = Vec::new(),
    forbidden_effects: Vec<EffectClass> = Vec::new(),
    budget: Budget = Budget::default(),
});

record!(Predicate {
    id: Text,
    description: Text,
    required_evidence: Vec<EvidenceKind>,
    producer: Option<Text> = None,
    subject_sha256: Option<Text> = None,
    oracle_sha256: Option<Text> = None,
});

record!(Output { schema_id: Text, required_validation: Vec<Layer>, required_artifacts: Vec<Artifact> = Vec::new() });

record!(Artifact { id: Text, media_type: Text });

record!(RequiredEffect { class: EffectClass, minimum_count: u64 });

record!(
    #[derive(Default)]
    Budget {
        max_model_calls: Option<u64> = None,
        max_tool_calls: Option<u64> = None,
        max_elapsed_ms: Option<u64> = None,
        max_cost_microunits: Option<u64> = None,
        max_output_bytes: Option<u64> = None,
    }
);

impl Specification {
    pub fn parse(text: &str) -> Result<Self, SpecificationError> {
        Self::checked(Document::parse(text))
    }

    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    pub(crate) fn checked(document: Document<Terms>) -> Result<Self, SpecificationError> {
        let terms = document.content.map_err(SpecificationError::Parse)?;
        terms.check().map_err(SpecificationError::Domain)?;
        Ok(Self { terms, sha256: document.sha256.unwrap_or_default() })
    }
}

impl Terms {
    /// Each predicate, with the word for its role.
    pub(crate) fn predicates(&self) -> impl Iterator<Item = (&'static str, &Predicate)> {
        let preconditions = self.preconditions.iter().map(|predicate| ("precondition", predicate));
        let invariants = self.invariants.iter().map(|predicate| ("invariant", predicate));
        preconditions.chain(invariants).chain(self.completion_conditions.iter().map(|it| ("condition", it)))
    }

    pub(crate) fn artifacts(&self) -> impl Iterator<Item = &Artifact> {
        self.output.iter().flat_map(|output| &output.required_artifacts).chain(&self.required_artifacts)
    }

    fn check(&self) -> Checked {
        if self.schema_version != SCHEMA_VERSION {
            return Err(format!("its `schema_version` is {}, and only {SCHEMA_VERSION} is known", self.schema_version));
        }
        if self.evaluator_release != EVALUATOR_RELEASE {
            return Err(format!("it is for `{}`, and this is `{EVALUATOR_RELEASE}`", safe(&self.evaluator_release)));
        }
        identifier("the id", &self.id)?;
        prose("the objective", &self.objective)?;
        at_most("non-goals", self.non_goals.len(), limits::PREDICATES)?;
        self.non_goals.iter().try_for_each(|text| prose("a non-goal", text))?;

        if self.completion_conditions.is_empty() {
            return Err("it has no completion condition, so doing nothing would meet it".to_owned());
        }
        at_most("predicates", self.predicates().count(), limits::PREDICATES)?;
        self.predicates().try_for_each(|(role, predicate)| within(role, &predicate.id, || predicate.check()))?;
        distinct("predicate", self.predicates().map(|(_, predicate)| predicate.id.as_str()))?;

        self.output.iter().try_for_each(Output::check)?;
        at_most("artifacts", self.artifacts().count(), limits::PREDICATES)?;
        for artifact in self.artifacts() {
            within("artifact", &artifact.id, || identifier("the media type", &artifact.media_type))?;
        }
        distinct("artifact", self.artifacts().map(|artifact| artifact.id.as_str()))?;
        self.check_effects()
    }

    fn check_effects(&self) -> Checked {
        distinct("required effect", self.required_effects.iter().map(|effect| effect.class.name()))?;
        distinct("forbidden effect", self.forbidden_effects.iter().map(|class| class.name()))?;
        for RequiredEffect { class, minimum_count } in &self.required_effects {
            if self.forbidden_effects.contains(class) {
                return Err(format!("`{}` is both required and forbidden", class.name()));
            }
            if !(1..=limits::EFFECTS as u64).contains(minimum_count) {
                return Err(format!("the `minimum_count` of `{}` must be 1 to {}", class.name(), limits::EFFECTS));
            }
        }
        Ok(())
    }
}

impl Predicate {
    fn check(&self) -> Checked {
        prose("the description", &self.description)?;
        if self.required_evidence.is_empty() {
            return Err("it requires no evidence, so a bare claim would meet it".to_owned());
        }
        distinct("evidence kind", self.required_evidence.iter().map(|kind| kind.name()))?;
        self.producer.iter().try_for_each(|producer| identifier("the producer", producer))?;
        self.subject_sha256.iter().try_for_each(|digest| sha256("`subject_sha256`", digest))?;
        self.oracle_sha256.iter().try_for_each(|digest| sha256("`oracle_sha256`", digest))
    }
}

impl Output {
    fn check(&self) -> Checked {
        identifier("the output's schema id", &self.schema_id)?;
        distinct("validation layer", self.required_validation.iter().map(|layer| layer.name()))?;
        let mut basic = [Layer::Syntactic, Layer::Structural].into_iter();
        let missing = basic.find(|layer| !self.required_validation.contains(layer));
        missing.map_or(Ok(()), |layer| Err(format!("an output must require {} validation", layer.name())))
    }
}
