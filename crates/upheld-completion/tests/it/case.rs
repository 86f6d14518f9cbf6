//! The example's documents, to be changed in one place at a time.

use serde_json::Value;
use upheld_completion::{Report, Verdict, Violation, canonical_document, evaluate, sha256_hex};

pub(crate) const SPECIFICATION: &str = include_str!("../../../../examples/completion/specification.json");
pub(crate) const OBSERVATION: &str = include_str!("../../../../examples/completion/observation.json");

#[derive(Clone)]
pub(crate) struct Case {
    pub(crate) specification: Value,
    pub(crate) observation: Value,
}

pub(crate) fn case() -> Case {
    Case { specification: SPECIFICATION.parse().unwrap(), observation: OBSERVATION.parse().unwrap() }
}

pub(crate) fn sha(of: &str) -> String {
    sha256_hex(of.as_bytes())
}

/// A pointer that ends in `-` appends.
fn set(document: &mut Value, pointer: &str, value: Value) {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    match document.pointer_mut(parent).unwrap() {
        Value::Array(items) if key == "-" => items.push(value),
        Value::Array(items) => items[key.parse::<usize>().unwrap()] = value,
        map => map[key] = value,
    }
}

impl Case {
    /// Changes the specification, and binds the observation to the new one.
    pub(crate) fn specified(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        set(&mut self.specification, pointer, value.into());
        let digest = sha(&canonical_document(&self.specification.to_string()));
        self.observed("/specification_sha256", digest)
    }

    pub(crate) fn observed(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        set(&mut self.observation, pointer, value.into());
        self
    }

    pub(crate) fn repeating(self, list: &str) -> Self {
        let first = self.observation[list][0].clone();
        self.observed(&format!("/{list}/-"), first)
    }

    pub(crate) fn report(&self) -> Report {
        evaluate(&self.specification.to_string(), &self.observation.to_string())
    }

    #[track_caller]
    pub(crate) fn gives(&self, verdict: Verdict, codes: &[&str]) -> Report {
        let report = self.report();
        let found: Vec<_> = report.violations.iter().map(Violation::code).collect();
        assert_eq!((report.verdict, found.as_slice()), (verdict, codes), "{}", report.to_json());
        report
    }

    #[track_caller]
    pub(crate) fn says(&self, code: &str, part: &str) {
        let report = self.report();
        let [only] = report.violations.as_slice() else { return assert_eq!(report.to_json(), code) };
        assert!(only.code() == code && only.to_string().contains(part), "no {code} {part:?} in {only:?}");
    }
}
