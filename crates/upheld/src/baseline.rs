//! The results of an earlier check, which a later one does not fail on.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use upheld_model::text::safe;
use upheld_read::{ReadError, Recording};
use upheld_rules::{Rule, RuleResult, Status};

/// The `reason` of a result that the baseline holds.
pub(crate) const IN_BASELINE: &str = "in_baseline";

/// An id of this many hexadecimal digits is taken to name one run wherever it is found, as a trace's does.
const UNIQUE_ID_DIGITS: usize = 32;

#[derive(Debug)]
pub struct Baseline {
    /// Each result that did not pass, by its run, its rule, its calls, its related calls and its explanation.
    known: BTreeSet<(String, String, [Vec<usize>; 2], String)>,
    working_folder: PathBuf,
}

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
    #[serde(default)]
    related: Vec<usize>,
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
        let text =
            std::io::BufReader::new(upheld_read::utf8(std::fs::File::open(path).map_err(|error| unusable(&error))?));
        let (mut known, working_folder) = (BTreeSet::new(), std::env::current_dir().unwrap_or_default());
        for part in serde_json::Deserializer::from_reader(text).into_iter::<Part>() {
            let mut part = part.map_err(|error| unusable(&error))?;
            for Part { id, source, index, results, .. } in part.runs.take().unwrap_or_else(|| vec![part]) {
                let rows = results.ok_or_else(|| unusable(&"a run has no `results`"))?.into_iter();
                let run = identity(&id, &source, index, &working_folder);
                known.extend(
                    rows.filter(|row| row.status != "pass")
                        .map(|row| (run.clone(), row.rule, [row.calls, row.related], row.explanation)),
                );
            }
        }
        Ok(Self { known, working_folder })
    }

    /// Marks the results that it holds. A failure among them becomes a soft one.
    pub(crate) fn excuse(&self, recording: &Recording, rules: &[&Rule], results: &mut [RuleResult]) {
        for (rule, result) in rules.iter().zip(results).filter(|(_, result)| result.status > Status::SoftFail) {
            let run = identity(&recording.run.id, &recording.source, recording.index, &self.working_folder);
            let calls = [result.calls.clone(), result.related.clone()];
            if names_all(result)
                && self.known.contains(&(run, rule.id.to_string(), calls, result.explanation.to_string()))
            {
                result.reason = Some(IN_BASELINE);
                if result.status == Status::HardFail {
                    result.status = Status::SoftFail;
                }
            }
        }
    }
}

/// Where violations are only counted, and no call stands for them, a new one could take the place of an old one.
fn names_all(result: &RuleResult) -> bool {
    let count = result.explanation.strip_suffix(" more").and_then(|start| start.rsplit_once("and "));
    let is_cut = count.is_some_and(|(_, count)| count.parse::<usize>().is_ok());
    !is_cut || !result.calls.is_empty() || result.status == Status::NotEvaluated && !result.related.is_empty()
}

/// A path counts from the working folder, so a baseline holds in any checkout.
fn identity(id: &str, source: &str, index: usize, working_folder: &Path) -> String {
    let digits = id.replace('-', "");
    if digits.len() >= UNIQUE_ID_DIGITS && digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return digits;
    }
    let path = Path::new(source).strip_prefix(working_folder).unwrap_or(Path::new(source)).to_string_lossy();
    let parts: Vec<&str> = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    format!("{parts:?} {index} {id}")
}
