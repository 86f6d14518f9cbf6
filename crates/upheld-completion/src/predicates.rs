//! Joins predicates to the claims about them, and claims to their evidence.

use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};

use crate::ViolationKind as Kind;
use crate::observation::{Claim, Evidence, Observation};
use crate::specification::{Predicate, Terms};
use crate::violation::{Quoted, Violations};
use crate::vocabulary::repeated;

/// An id that was given twice leads to `None`, so that neither record wins.
pub(crate) type Index<'a, T> = HashMap<&'a str, Option<&'a T>>;

pub(crate) fn index<'a, T>(items: &'a [T], id: fn(&T) -> &str, mut on_repeat: impl FnMut(&str)) -> Index<'a, T> {
    let mut index = Index::with_capacity_and_hasher(items.len(), Default::default());
    for item in items {
        match index.entry(id(item)) {
            Entry::Vacant(place) => _ = place.insert(Some(item)),
            Entry::Occupied(mut place) => {
                if place.insert(None).is_some() {
                    on_repeat(id(item));
                }
            }
        }
    }
    index
}

/// Gives the number of predicates that are satisfied.
pub(crate) fn join(terms: &Terms, observation: &Observation, found: &mut Violations) -> usize {
    let evidence = index(
        &observation.evidence,
        |evidence| &evidence.id,
        |id| found.add(Kind::DuplicateEvidence, None, format_args!("evidence {} is listed twice", Quoted(id))),
    );
    let claims = index(
        &observation.predicates,
        |claim| &claim.predicate_id,
        |id| found.add(Kind::DuplicatePredicate, Some(id), format_args!("predicate {} has two results", Quoted(id))),
    );
    let known: HashSet<&str> = terms.predicates().map(|(_, predicate)| predicate.id.as_str()).collect();
    for id in observation.predicates.iter().map(|claim| claim.predicate_id.as_str()).filter(|id| !known.contains(id)) {
        found.add(Kind::UnknownPredicate, Some(id), format_args!("the specification has no predicate {}", Quoted(id)));
    }
    let mut satisfied = 0;
    for (role, predicate) in terms.predicates() {
        let mut judge = Judge { role, predicate, found, holds: true };
        match claims.get(predicate.id.as_str()) {
            None => judge.fault(Kind::MissingPredicate, format_args!("has no result")),
            Some(None) => judge.holds = false,
            Some(Some(claim)) => judge.weigh(claim, &evidence),
        }
        satisfied += usize::from(judge.holds);
    }
    satisfied
}

struct Judge<'a> {
    role: &'static str,
    predicate: &'a Predicate,
    found: &'a mut Violations,
    holds: bool,
}

impl Judge<'_> {
    fn fault(&mut self, kind: Kind, problem: std::fmt::Arguments<'_>) {
        let id = &self.predicate.id;
        self.holds = false;
        self.found.add(kind, Some(id), format_args!("{} {} {problem}", self.role, Quoted(id)));
    }

    fn weigh(&mut self, claim: &Claim, evidence: &Index<'_, Evidence>) {
        // A result need not repeat the pin, which the specification's digest already binds it to.
        let oracles = self.predicate.oracle_sha256.as_ref().zip(claim.oracle_sha256.as_ref());
        if oracles.is_some_and(|(pinned, used)| pinned != used) {
            self.fault(Kind::OracleMismatch, format_args!("was not judged by the oracle that it pins"));
        }
        let mut cited = Vec::new();
        for id in &claim.evidence_ids {
            match evidence.get(id.as_str()) {
                None => self.fault(Kind::UnknownEvidence, format_args!("cites {}, which is not listed", Quoted(id))),
                Some(None) => self.holds = false,
                Some(Some(piece)) => cited.push(*piece),
            }
        }
        for id in repeated(&claim.evidence_ids) {
            self.fault(Kind::DuplicateEvidence, format_args!("cites {} twice", Quoted(id)));
        }
        match claim.passed {
            None => self.fault(Kind::UndecidedPredicate, format_args!("could not be judged")),
            Some(false) => self.fault(Kind::FailedPredicate, format_args!("does not hold")),
            // What a broken reference would have shown is unknown, so it is the only reason given.
            Some(true) if self.holds => self.ground(&cited),
            Some(true) => {}
        }
    }

    /// One piece of each required kind must meet both pins.
    fn ground(&mut self, cited: &[&Evidence]) {
        let Predicate { required_evidence, producer, subject_sha256, .. } = self.predicate;
        for kind in required_evidence {
            let name = kind.name();
            let mut of_kind = cited.iter().filter(|piece| piece.kind == *kind);
            let mut on_subject =
                of_kind.clone().filter(|piece| subject_sha256.is_none() || piece.subject_sha256 == *subject_sha256);
            if of_kind.next().is_none() {
                self.fault(Kind::MissingEvidence, format_args!("cites no `{name}` evidence"));
            } else if on_subject.clone().next().is_none() {
                self.fault(Kind::SubjectMismatch, format_args!("cites no `{name}` evidence for its subject"));
            } else if !on_subject.any(|piece| producer.is_none() || piece.producer == *producer) {
                self.fault(Kind::ProducerMismatch, format_args!("cites no `{name}` evidence from its producer"));
            }
        }
    }
}
