//! Whether a task is done, decided from evidence.

mod checklist;
mod envelope;
mod files;
mod keys;
pub(crate) mod oracles;
pub(crate) mod plan;
pub(crate) mod state;
mod task;
mod text;
mod verify;

pub use checklist::{Beginning, Completion, Item};
pub use files::{read_document, store, write_json};
pub use keys::{PublicKey, SigningKey};
pub use oracles::trace::can_be_mended;
pub use oracles::{Evidence, Finding};
pub use plan::Phase;
pub use state::{FOLDER as STATE_FOLDER, make_folder as make_state_folder};
pub use task::{Supplied, Task, TaskError};
pub use text::write_report;
pub use upheld_completion::{
    Counts, DigestError, EVALUATOR_RELEASE, Report, Specification, SpecificationError, Verdict, Violation,
    ViolationKind, canonical, digest, evaluate, sha256_hex,
};
pub use verify::{Signed, Verification, Verified, VerifyError, reports_in};
