//! Open Agent Contracts v0.1.0: validate a document, read it, and write it as YAML or JSON.
//!
//! This crate is pure. It reads no clock, file or environment.

mod coverage;
mod document;
pub mod export;
mod grammar;
pub mod import;
mod lints;
mod naming;
mod normalize;
mod read;
mod report;
mod schemas;
mod structure;
mod vocabulary;
pub mod write;

use upheld_model::yaml::Node;

pub use document::{Action, Context, Document, TwoKey};
pub use normalize::{Syntax, normalize};
pub use read::resembles_document;
pub use report::{Entry, Report};
pub use vocabulary::{EffectClass, Gate};

/// The one version of the standard that is read.
pub const VERSION: &str = "0.1.0";

/// Every problem of a document in YAML or JSON.
pub fn validate(source: &str) -> Report {
    read::root(source).map_or_else(Report::from, |root| examine(&root))
}

fn examine(root: &Node) -> Report {
    let mut report = Report::default();
    if let Some(mismatch) = structure::other_version(root) {
        report.errors.push(mismatch);
        return report;
    }
    structure::check(root, &mut report);
    coverage::check(root, &mut report);
    lints::check(root, &mut report);
    for entries in [&mut report.errors, &mut report.findings, &mut report.lints] {
        entries.sort_by_key(|entry| entry.span.start);
    }
    report
}
