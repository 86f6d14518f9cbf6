//! Whether a task is done, decided from evidence.

mod envelope;
mod files;
mod keys;
mod text;
mod verify;

pub use files::{read_document, store};
pub use keys::{PublicKey, SigningKey};
pub use text::write_report;
pub use upheld_completion::{
    Counts, DigestError, EVALUATOR_RELEASE, Report, Specification, SpecificationError, Verdict, Violation,
    ViolationKind, canonical, digest, evaluate, sha256_hex,
};
pub use verify::{Signed, Verification, Verified, VerifyError, reports_in};
