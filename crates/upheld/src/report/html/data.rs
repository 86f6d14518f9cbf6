//! The JSON that `page.js` reads. Users' text is bounded here, and its invisible characters are spelt out.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Serialize;
use upheld_model::text::{clipped, escaped, safe};
use upheld_model::{Call, Outcome, Run};
use upheld_rules::{RecordSource, RuleResult, Status};

use super::values::{Values, keys_of};
use crate::render::{rule_name, run_name, sentence};
use crate::{CheckedRun, Contract, Counts, Summary, Verdict};

/// A run of up to this many calls is shown whole.
const WHOLE_RUN: usize = 300;
/// Of a longer one: the calls at each end, each rule's first offenders and related calls, and their neighbours.
const AT_ENDS: usize = 10;
const MARKED: usize = 20;
const AROUND: usize = 2;
const REMARKS: usize = 100;
const LONG_CHARS: usize = 2000;

#[derive(Serialize)]
pub(super) struct Totals<'a> {
    contract: Option<Cow<'a, str>>,
    verdict: Verdict,
    full: bool,
    runs: Counts,
    rules: Vec<RuleRow<'a>>,
    errors: Sample<String>,
    notes: Sample<String>,
}

/// Some items, and how many there are in all.
#[derive(Serialize)]
struct Sample<T> {
    shown: Vec<T>,
    total: usize,
}

#[derive(Serialize)]
struct RuleRow<'a> {
    name: Cow<'a, str>,
    statement: String,
    why: Option<String>,
    keys: Vec<&'a str>,
    applied: usize,
    idle: bool,
    results: Counts,
}

#[derive(Serialize)]
pub(super) struct RunRow<'a> {
    /// Its place among all the runs, from 1. Ids may repeat or be missing, so links use this.
    number: usize,
    name: String,
    source: Cow<'a, str>,
    status: Status,
    traces: usize,
    troubles: Vec<Trouble<'a>>,
    /// The rules that had nothing to judge.
    idle: Vec<usize>,
    cures: Vec<Cow<'a, str>>,
    calls: Sample<CallRow>,
}

/// A result other than a pass.
#[derive(Serialize)]
struct Trouble<'a> {
    rule: usize,
    status: Status,
    explanation: &'a str,
    records: Option<RecordSource>,
    calls: Sample<usize>,
    related: Sample<usize>,
}

#[derive(Serialize)]
struct CallRow {
    at: usize,
    tool: String,
    outcome: Outcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    named: Vec<(String, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<String>,
}

impl<'a> Totals<'a> {
    pub(super) fn new(summary: &Summary<'a>, contract: &'a Contract, full: bool) -> Self {
        let rules = summary.rules.iter().map(|tally| RuleRow {
            name: rule_name(tally.rule),
            statement: clipped(&tally.rule.statement.to_string(), LONG_CHARS).into_owned(),
            why: tally.rule.why.as_deref().map(sentence),
            keys: keys_of(tally.rule),
            applied: tally.applied,
            idle: tally.never_applied(),
            results: tally.results,
        });
        Self {
            contract: contract.name().map(safe),
            verdict: summary.verdict(),
            full,
            runs: summary.runs,
            rules: rules.collect(),
            errors: remarks(&summary.remarks.errors),
            notes: remarks(&summary.remarks.notes),
        }
    }
}

fn remarks(all: &[impl ToString]) -> Sample<String> {
    let shown = all.iter().take(REMARKS).map(|remark| clipped(&remark.to_string(), LONG_CHARS).into_owned());
    Sample { shown: shown.collect(), total: all.len() }
}

impl<'a> RunRow<'a> {
    pub(super) fn new(number: usize, run: &'a CheckedRun<'_>, contract: &Contract, values: &Values<'_>) -> Self {
        let recording = &run.recording;
        let calls = recording.run.calls();
        let (passes, troubles): (Vec<_>, Vec<_>) =
            run.results().map(|(_, result)| result).enumerate().partition(|(_, result)| result.status == Status::Pass);
        let positions = worth_showing(calls.len(), &troubles);
        let among_shown = |marked: &[usize]| Sample {
            shown: marked.iter().copied().filter(|at| positions.binary_search(at).is_ok()).collect(),
            total: marked.len(),
        };
        let troubles = troubles.iter().map(|&(rule, result)| Trouble {
            rule,
            status: result.status,
            explanation: &result.explanation,
            records: result.records_from,
            calls: among_shown(&result.calls),
            related: among_shown(&result.related),
        });

        // Only the calls that are shown are worth holding to `failed_when` again.
        let mut excerpt = Run::default();
        excerpt.reserve(positions.len());
        positions.iter().filter_map(|at| calls.get(*at)).for_each(|call| _ = excerpt.start(call.clone()));
        contract.rule_set().refine(&mut excerpt);
        let shown = positions.iter().zip(excerpt.calls()).map(|(at, call)| CallRow::new(*at, call, values));
        Self {
            number,
            name: run_name(recording),
            source: escaped(&recording.source),
            status: run.status(),
            traces: recording.traces,
            troubles: troubles.collect(),
            idle: passes.iter().filter(|(_, result)| !result.applied).map(|(rule, _)| *rule).collect(),
            cures: run.cures().iter().take(REMARKS).map(|cure| escaped(cure)).collect(),
            calls: Sample { shown: shown.collect(), total: calls.len() },
        }
    }
}

/// The positions of the calls to show, in order.
fn worth_showing(calls: usize, troubles: &[(usize, &RuleResult)]) -> Vec<usize> {
    if calls <= WHOLE_RUN {
        return (0..calls).collect();
    }
    let marked = troubles.iter().flat_map(|(_, result)| [&result.calls, &result.related]);
    let around = marked.flat_map(|all| all.iter().take(MARKED)).flat_map(|at| at.saturating_sub(AROUND)..=at + AROUND);
    let positions: BTreeSet<usize> = around.chain(0..AT_ENDS).chain(calls - AT_ENDS..calls).collect();
    positions.range(..calls).copied().collect()
}

impl CallRow {
    fn new(at: usize, call: &Call, values: &Values<'_>) -> Self {
        Self {
            at,
            tool: safe(&call.tool).into_owned(),
            outcome: call.outcome,
            agent: call.agent.as_deref().map(|agent| safe(agent).into_owned()),
            named: values.named(&call.tool, &call.args),
            args: values.whole(&call.args),
            result: values.whole(&call.result),
        }
    }
}
