//! Decides whether a task is done: a specification, written beforehand, is joined to an observation of the run.
//!
//! [`evaluate`] gives a [`Report`] for any two texts. The report names both documents by their digests, and the same
//! documents always give the same bytes.
//!
//! This crate is pure. It reads no clock, file or environment.

mod document;
mod evaluate;
mod identity;
mod observation;
mod predicates;
mod report;
mod shape;
mod specification;
mod violation;
mod vocabulary;

pub use document::canonical_document;
pub use evaluate::evaluate;
pub use identity::{DigestError, LARGEST_INTEGER, canonical, digest, is_sha256};
pub use report::{Counts, Report, Verdict};
pub use specification::{Specification, SpecificationError};
pub use upheld_model::sha256_hex;
pub use violation::{Violation, ViolationKind};
pub use vocabulary::{EFFECT_CLASSES, EVIDENCE_KINDS};

/// Names the meaning of a report. It changes whenever the same documents would give other bytes.
pub const EVALUATOR_RELEASE: &str = "upheld-completion/1";
