//! Holds an observation to a specification.

use foldhash::HashMap;
use upheld_model::text::counted;

use crate::document::Document;
use crate::observation::{Effect, Observation, Usage};
use crate::predicates::{self, index};
use crate::specification::{Budget, Terms};
use crate::violation::{Quoted, Violations};
use crate::vocabulary::{EffectClass, TerminalStatus, repeated};
use crate::{Counts, EVALUATOR_RELEASE, Report, Specification, SpecificationError, Verdict, ViolationKind as Kind};

/// Never fails: a document that cannot be used is a verdict, too.
pub fn evaluate(specification: &str, observation: &str) -> Report {
    let specification = Document::parse(specification);
    let Document { sha256: observation_sha256, content: observation } = Document::parse(observation);
    let specification_sha256 = specification.sha256.clone();
    let specification = Specification::checked(specification);

    let mut found = Violations::default();
    let mut counts = Counts::default();
    match &specification {
        Ok(specification) => counts = judge(specification, observation, &mut found),
        Err(error @ SpecificationError::Parse(_)) => {
            found.add(Kind::UnreadableSpecification, None, format_args!("{error}"));
        }
        Err(error) => found.add(Kind::InvalidSpecification, None, format_args!("{error}")),
    }
    counts.violations = found.total;
    let violations = found.listed();
    Report {
        verdict: violations.first().map_or(Verdict::Complete, |gravest| gravest.kind().verdict()),
        violations,
        counts,
        specification_id: specification.ok().map(|specification| specification.terms.id),
        specification_sha256,
        observation_sha256,
    }
}

fn judge(specification: &Specification, observation: Result<Observation, String>, found: &mut Violations) -> Counts {
    let terms = &specification.terms;
    let mut counts = Counts { required_predicates: terms.predicates().count(), ..Counts::default() };
    let observation = match observation {
        Ok(observation) => observation,
        Err(problem) => {
            found.add(Kind::UnreadableObservation, None, format_args!("the observation cannot be read: {problem}"));
            return counts;
        }
    };
    counts.evidence = observation.evidence.len();
    counts.evidence_references = observation.references();
    counts.artifacts = observation.artifacts.len();
    counts.effects = observation.effects.len();

    // A record of another contract says nothing about this one, so it is not joined.
    if observation.evaluator_release != EVALUATOR_RELEASE {
        let theirs = Quoted(&observation.evaluator_release);
        let message = format_args!("the observation is for {theirs}, and this is `{EVALUATOR_RELEASE}`");
        found.add(Kind::ReleaseMismatch, None, message);
    } else if let Err(problem) = observation.check() {
        found.add(Kind::MalformedObservation, None, format_args!("the observation is malformed: {problem}"));
    } else if observation.specification_sha256 != specification.sha256() {
        let theirs = &observation.specification_sha256;
        let message = format_args!("the observation is of another specification, {theirs}");
        found.add(Kind::SpecificationMismatch, None, message);
    } else {
        if observation.terminal_status != TerminalStatus::Completed {
            let status = observation.terminal_status.name();
            found.add(Kind::NotCompleted, None, format_args!("the run ended as `{status}`"));
        }
        counts.satisfied_predicates = predicates::join(terms, &observation, found);
        output(terms, &observation, found);
        artifacts(terms, &observation, found);
        byte_counts(&observation, found);
        effects(terms, &observation.effects, found);
        budgets(&terms.budget, &observation.usage, found);
    }
    counts
}

fn output(terms: &Terms, observation: &Observation, found: &mut Violations) {
    let Some(required) = &terms.output else { return };
    let schema = Quoted(&required.schema_id);
    match &observation.output {
        None => found.add(Kind::MissingOutput, None, format_args!("there is no output of schema {schema}")),
        Some(output) if output.schema_id != required.schema_id => {
            let theirs = Quoted(&output.schema_id);
            found.add(Kind::SchemaMismatch, None, format_args!("the output has schema {theirs}, not {schema}"));
        }
        Some(output) => {
            for layer in required.required_validation.iter().filter(|it| !output.passed_validation.contains(it)) {
                let layer = layer.name();
                let message = format_args!("the output has not passed {layer} validation");
                found.add(Kind::MissingValidation, Some(layer), message);
            }
        }
    }
}

fn artifacts(terms: &Terms, observation: &Observation, found: &mut Violations) {
    let delivered = index(
        &observation.artifacts,
        |artifact| &artifact.id,
        |id| found.add(Kind::DuplicateArtifact, Some(id), format_args!("artifact {} is listed twice", Quoted(id))),
    );
    for required in terms.artifacts() {
        let (id, name) = (required.id.as_str(), Quoted(&required.id));
        match delivered.get(id) {
            None => found.add(Kind::MissingArtifact, Some(id), format_args!("artifact {name} is missing")),
            Some(Some(artifact)) if artifact.media_type != required.media_type => {
                let (theirs, ours) = (Quoted(&artifact.media_type), Quoted(&required.media_type));
                found.add(Kind::MediaTypeMismatch, Some(id), format_args!("artifact {name} is {theirs}, not {ours}"));
            }
            Some(_) => {}
        }
    }
}

/// The same bytes have one length, wherever they are counted.
fn byte_counts(observation: &Observation, found: &mut Violations) {
    let mut lengths = HashMap::default();
    if let Some(output) = &observation.output {
        lengths.insert(&output.sha256, output.bytes);
        if let Some(used) = observation.usage.output_bytes.filter(|used| *used != output.bytes) {
            let message = format_args!("the output has {} bytes, but the usage counts {used}", output.bytes);
            found.add(Kind::ByteCountMismatch, None, message);
        }
    }
    for artifact in &observation.artifacts {
        let (name, bytes) = (Quoted(&artifact.id), artifact.bytes);
        let earlier = *lengths.entry(&artifact.sha256).or_insert(bytes);
        if earlier != bytes {
            let message =
                format_args!("artifact {name} has {bytes} bytes, but its digest is also listed with {earlier}");
            found.add(Kind::ByteCountMismatch, Some(&artifact.id), message);
        }
    }
}

/// A run has an effect for each tool call, so like faults of one class make one violation.
fn effects(terms: &Terms, effects: &[Effect], found: &mut Violations) {
    for receipt in repeated(effects.iter().map(|effect| &effect.receipt_id)) {
        found.add(Kind::DuplicateReceipt, None, format_args!("receipt {} is listed twice", Quoted(receipt)));
    }
    for class in EffectClass::ALL.iter().copied().map(Some).chain([None]) {
        let members: Vec<_> = effects.iter().filter(|effect| effect.class == class).collect();
        let subject = class.map(EffectClass::name);
        let noun = || subject.map_or("unclassified effect".to_owned(), |name| format!("`{name}` effect"));
        let mut report = |kind, problem: &str, is_faulty: fn(&Effect) -> bool| {
            let mut faulty = members.iter().filter(|effect| is_faulty(effect));
            if let Some(first) = faulty.next() {
                let (several, first) = (counted(1 + faulty.count(), &noun()), Quoted(&first.receipt_id));
                found.add(kind, subject, format_args!("the run had {several} {problem}, starting with {first}"));
            }
        };
        match class {
            Some(class) if terms.forbidden_effects.contains(&class) => {
                report(Kind::ForbiddenEffect, "that the specification forbids", |_| true);
            }
            None if !terms.forbidden_effects.is_empty() => {
                report(Kind::UnclassifiedEffect, "that may be forbidden", |_| true);
            }
            _ => {}
        }
        report(Kind::UnauthorizedEffect, "without authorization", |effect| effect.authorized == Some(false));
        report(Kind::UnknownAuthorization, "whose authorization is unknown", |effect| effect.authorized.is_none());

        let required = terms.required_effects.iter().find(|required| Some(required.class) == class);
        if let Some(minimum) = required.map(|it| it.minimum_count).filter(|minimum| *minimum > members.len() as u64) {
            let several = counted(members.len(), &noun());
            found.add(Kind::MissingEffect, subject, format_args!("the run had {several}, and needs {minimum}"));
        }
    }
}

fn budgets(budget: &Budget, usage: &Usage, found: &mut Violations) {
    let budgets = [
        ("max_model_calls", budget.max_model_calls, usage.model_calls),
        ("max_tool_calls", budget.max_tool_calls, usage.tool_calls),
        ("max_elapsed_ms", budget.max_elapsed_ms, usage.elapsed_ms),
        ("max_cost_microunits", budget.max_cost_microunits, usage.cost_microunits),
        ("max_output_bytes", budget.max_output_bytes, usage.output_bytes),
    ];
    for (name, limit, used) in budgets {
        let Some(limit) = limit else { continue };
        match used {
            None => {
                let message = format_args!("`{name}` is {limit}, and what the run used is unknown");
                found.add(Kind::UnknownUsage, Some(name), message);
            }
            Some(used) if used > limit => {
                found.add(
                    Kind::BudgetExceeded,
                    Some(name),
                    format_args!("`{name}` is {limit}, and the run used {used}"),
                );
            }
            Some(_) => {}
        }
    }
}
