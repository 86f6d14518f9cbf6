//! The report as one JSON document. `docs/cli.md` specifies it.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use upheld_rules::{RecordSource, Status};

use crate::render::json::{RunsDocument, to_bytes};
use crate::{CheckedRun, Counts, Renderer, Summary};

#[derive(Default)]
pub(crate) struct Json {
    document: RunsDocument,
}

#[derive(Serialize)]
struct RunRow<'a> {
    id: &'a str,
    source: &'a str,
    index: usize,
    status: Status,
    traces: usize,
    results: Vec<ResultRow<'a>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    missing: &'a [String],
}

#[derive(Serialize)]
struct ResultRow<'a> {
    rule: &'a str,
    status: Status,
    applied: bool,
    calls: &'a [usize],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    related: &'a [usize],
    explanation: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    records_from: Option<&'a RecordSource>,
}

#[derive(Serialize)]
struct Totals {
    runs: usize,
    #[serde(flatten)]
    statuses: Counts,
}

#[derive(Serialize)]
struct RuleRow<'a> {
    rule: &'a str,
    applied: usize,
    #[serde(flatten)]
    statuses: Counts,
}

impl Serialize for CheckedRun<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let results = self.results().map(|(rule, result)| ResultRow {
            rule: &rule.id,
            status: result.status,
            applied: result.applied,
            calls: &result.calls,
            related: &result.related,
            explanation: &result.explanation,
            reason: result.reason,
            records_from: result.records_from.as_ref(),
        });
        let row = RunRow {
            id: &self.recording.run.id,
            source: &self.recording.source,
            index: self.recording.index,
            status: self.status(),
            traces: self.recording.traces,
            results: results.collect(),
            missing: self.cures(),
        };
        row.serialize(serializer)
    }
}

impl Renderer<'_> for Json {
    type Prepared = io::Result<Vec<u8>>;

    fn begin(&mut self, _: usize, out: &mut dyn Write) -> io::Result<()> {
        RunsDocument::begin(out)
    }

    fn prepare(&self, run: CheckedRun<'_>) -> Self::Prepared {
        to_bytes(&run)
    }

    fn add(&mut self, run: Self::Prepared, out: &mut dyn Write) -> io::Result<()> {
        self.document.add(&run?, out)
    }

    fn finish(&mut self, summary: &Summary<'_>, out: &mut dyn Write) -> io::Result<()> {
        RunsDocument::finish(&totals(summary)?, &summary.remarks, out)
    }
}

pub(super) fn totals(summary: &Summary<'_>) -> io::Result<[(&'static str, Vec<u8>); 3]> {
    let rules = summary.rules.iter();
    let rules = rules.map(|tally| RuleRow { rule: &tally.rule.id, applied: tally.applied, statuses: tally.results });
    Ok([
        ("verdict", to_bytes(&summary.verdict())?),
        ("summary", to_bytes(&Totals { runs: summary.runs.total(), statuses: summary.runs })?),
        ("rules", to_bytes(&rules.collect::<Vec<_>>())?),
    ])
}
