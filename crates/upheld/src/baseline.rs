//! The results of an earlier check, which a later one does not fail on.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use upheld_model::text::safe;
use upheld_read::{ReadError, Recording};
use upheld_rules::{Rule, RuleResult, Status};

use crate::contract::file;

/// The `reason` of a result that the baseline holds.
pub(crate) const IN_BASELINE: &str = "in_baseline";

/// An id this long is taken to name one run wherever it is found, as a trace's does.
const UNIQUE_ID_BYTES: usize = 16;

/// Each result that did not pass, by its run, its rule, its calls and its explanation.
#[derive(Debug)]
pub struct Baseline(BTreeSet<(String, String, Vec<usize>, String)>);

/// A whole report, or one line of one.
#[derive(Deserialize)]
struct Part {
    runs: Option<Vec<Part>>,
    #[serde(default)]
    id: String,
    #[serde(default)]
    source: String,
    #[serde(default)]
    index: usize,
    results: Option<Vec<Row>>,
}

#[derive(Deserialize)]
struct Row {
    rule: String,
    status: String,
    calls: Vec<usize>,
    explanation: String,
}

impl Baseline {
    /// Reads the output of `--format json` or `--format jsonl`.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let unusable = |why: &dyn std::fmt::Display| {
            let message = format!(
                "cannot read the baseline, which must be a report of `check --format json`: {}",
                safe(&why.to_string())
            );
            ReadError::new(&path.to_string_lossy(), message)
        };
        let text = std::io::BufReader::new(file::utf8(std::fs::File::open(path).map_err(|error| unusable(&error))?));
        let mut known = BTreeSet::new();
        for part in serde_json::Deserializer::from_reader(text).into_iter::<Part>() {
            let mut part = part.map_err(|error| unusable(&error))?;
            for Part { id, source, index, results, .. } in part.runs.take().unwrap_or_else(|| vec![part]) {
                let rows = results.ok_or_else(|| unusable(&"a run has no `results`"))?.into_iter();
                let run = identity(&id, &source, index);
                known.extend(
                    rows.filter(|row| row.status != "pass")
                        .map(|row| (run.clone(), row.rule, row.calls, row.explanation)),
                );
            }
        }
        Ok(Self(known))
    }

    /// Marks the results that it holds. A failure among them becomes a soft one.
    pub(crate) fn excuse(&self, recording: &Recording, rules: &[&Rule], results: &mut [RuleResult]) {
        for (rule, result) in rules.iter().zip(results).filter(|(_, result)| result.status > Status::SoftFail) {
            let run = identity(&recording.run.id, &recording.source, recording.index);
            if self.0.contains(&(run, rule.id.to_string(), result.calls.clone(), result.explanation.to_string())) {
                result.reason = Some(IN_BASELINE);
                if result.status == Status::HardFail {
                    result.status = Status::SoftFail;
                }
            }
        }
    }
}

/// It leaves out the folder, so a baseline holds in any checkout.
fn identity(id: &str, source: &str, index: usize) -> String {
    let file = source.rsplit(['/', '\\']).next().unwrap_or_default();
    if id.len() >= UNIQUE_ID_BYTES { id.to_owned() } else { format!("{file} {index} {id}") }
}
