//! The ways to judge a predicate. Each gives a [`Finding`].

pub(crate) mod command;
pub(crate) mod effects;
pub(crate) mod files;
pub(crate) mod trace;
pub(crate) mod tree;

use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// What an oracle says of one predicate.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Finding {
    /// `None` if the oracle could not tell, which is never a pass.
    pub passed: Option<bool>,
    #[serde(default)]
    pub evidence: Vec<Evidence>,
    /// Lines that say what is wrong. They go into the checklist, and never into the report.
    #[serde(default)]
    pub details: Vec<String>,
    /// Whether no further work could make it pass.
    #[serde(default)]
    pub is_final: bool,
}

/// Something that grounds a finding, named by its digest.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// Such as `test_receipt` or `human_approval`.
    pub kind: String,
    pub artifact_sha256: String,
    /// Where it can be found.
    pub source_locator: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub producer: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subject_sha256: Option<String>,
}

impl Finding {
    pub(crate) fn passed() -> Self {
        Self { passed: Some(true), ..Self::default() }
    }

    pub(crate) fn failed(details: impl IntoIterator<Item = String>) -> Self {
        Self { passed: Some(false), details: details.into_iter().collect(), ..Self::default() }
    }

    pub(crate) fn unknown(why: impl Into<String>) -> Self {
        Self { details: vec![why.into()], ..Self::default() }
    }

    pub(crate) fn for_good(self) -> Self {
        Self { is_final: true, ..self }
    }

    pub(crate) fn on(mut self, kind: &str, artifact_sha256: String, source_locator: &str) -> Self {
        self.evidence.push(Evidence {
            kind: kind.into(),
            artifact_sha256,
            source_locator: source_locator.into(),
            producer: Some("upheld".into()),
            subject_sha256: None,
        });
        self
    }
}

/// The digest and the length of a stream, which is never held whole.
#[derive(Clone, Default)]
pub(crate) struct Digester {
    hasher: Sha256,
    pub(crate) bytes: u64,
}

impl Digester {
    pub(crate) fn of(mut stream: impl Read) -> io::Result<Self> {
        let mut digester = Self::default();
        io::copy(&mut stream, &mut digester).map(|_| digester)
    }

    pub(crate) fn add(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
        self.bytes += bytes.len() as u64;
    }

    pub(crate) fn sha256(&self) -> String {
        hex::encode(self.hasher.clone().finalize())
    }
}

impl io::Write for Digester {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The first lines, and a count of the others.
pub(crate) fn first_of(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines = lines.into_iter();
    let mut first: Vec<String> = lines.by_ref().take(upheld_model::limits::CHECKLIST_LINES).collect();
    if let more @ 1.. = lines.count() {
        first.push(format!("and {more} more"));
    }
    first
}
