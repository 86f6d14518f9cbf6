//! What a task's trace shows: whether it kept the rules, whether it is whole, and what it spent.

use std::collections::BTreeSet;
use std::path::Path;

use bigdecimal::RoundingMode;
use serde_json::{Value, json};
use upheld_completion::{LARGEST_INTEGER, sha256_hex};
use upheld_model::text::safe;
use upheld_model::{Gap, Number, Run};
use upheld_read::Source;
use upheld_rules::{Rule, RuleResult, Status};

use super::{Finding, first_of};
use crate::done::TaskError;
use crate::done::plan::Effects;
use crate::render::{rule_name, run_name, sentence};
use crate::{Check, CheckedRun, Contract, Input};

/// All the runs that were given, which together are the task.
pub(crate) struct Trace<'a> {
    runs: Vec<CheckedRun<'a>>,
    /// Why there may be calls that no run contains.
    blind_spots: Vec<String>,
    pub(crate) notes: Vec<String>,
}

impl<'a> Trace<'a> {
    pub(crate) fn read(
        contract: &'a Contract,
        effects: &Effects,
        sources: &[Source],
        input: Input<'a>,
    ) -> Result<Self, TaskError> {
        if sources.is_empty() {
            return Ok(Self { runs: Vec::new(), blind_spots: vec!["no trace was given".into()], notes: Vec::new() });
        }
        let report = Check::new(contract).input(input).collect_evidence(sources)?;
        let (mut runs, remarks) = (report.runs, report.summary.remarks);
        if let Some(error) = remarks.errors.into_iter().next() {
            return Err(error.into());
        }
        // A file that is named twice, or also through its folder, shows the work once.
        let mut seen = BTreeSet::new();
        runs.retain(|CheckedRun { recording, .. }| {
            Path::new(recording.source.as_str())
                .canonicalize()
                .map_or(true, |file| seen.insert((file, recording.index)))
        });
        runs.iter_mut().for_each(|checked| contract.rule_set().refine(&mut checked.recording.run));
        let is_named = |gap: &&Gap| {
            let sets = effects.classes.values().chain(contract.actions().iter().map(|bound| &bound.tools));
            let mut patterns = sets.flat_map(|tools| tools.patterns()).filter(|pattern| pattern.is_literal());
            gap.tool.as_ref().is_some_and(|tool| patterns.any(|pattern| pattern.matches(tool)))
        };
        let gaps = runs.iter().flat_map(|checked| {
            let run = &checked.recording.run;
            let of_calls = run.gaps.iter().filter(|gap| gap.tool.as_deref() != Some(Gap::USER));
            of_calls.chain(run.named_gaps.iter().filter(is_named)).map(|gap| gap.reason.clone())
        });
        let blind_spots = if runs.is_empty() { vec!["the trace holds no run".into()] } else { first_of(gaps) };
        Ok(Self { runs, blind_spots, notes: remarks.notes })
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().map(|checked| &checked.recording.run)
    }

    pub(crate) fn is_whole(&self) -> Finding {
        if !self.blind_spots.is_empty() {
            return Finding { details: self.blind_spots.clone(), ..Finding::default() }.for_good();
        }
        Finding::passed().on("trace", self.sha256(), "trace")
    }

    /// `chosen` is in ascending order. A soft rule that fails is shown, and fails nothing.
    pub(crate) fn keeps(&self, chosen: &[usize]) -> Finding {
        if self.runs.is_empty() {
            return self.is_whole();
        }
        let (mut worst, mut is_final, mut lines) = (Status::Pass, false, Vec::new());
        for run in &self.runs {
            let place =
                if self.runs.len() > 1 { format!(" in run {}", run_name(&run.recording)) } else { String::new() };
            let results = run.results().enumerate().filter(|(position, _)| chosen.binary_search(position).is_ok());
            for (_, (rule, result)) in results.filter(|(_, (_, result))| result.status != Status::Pass) {
                worst = worst.max(result.status);
                is_final |= !can_be_mended(rule, result);
                let why = rule.why.as_ref().map(|why| format!(" ({})", sentence(why))).unwrap_or_default();
                let status = result.status.name();
                lines.push((
                    result.status,
                    format!("{}{place}: {status}: {}{why}", rule_name(rule), result.explanation),
                ));
            }
        }
        lines.sort_by_key(|(status, _)| std::cmp::Reverse(*status));
        let passed = (worst != Status::NotEvaluated).then_some(worst != Status::HardFail);
        let details = first_of(lines.into_iter().map(|(_, line)| line));
        Finding { passed, details, is_final, evidence: Vec::new() }.on("trace", self.sha256(), "trace")
    }

    /// A figure that the trace does not show in full is `null`.
    pub(crate) fn usage(&self, output_bytes: Option<&Value>) -> Value {
        let known =
            |figure: Option<u64>| figure.filter(|_| self.blind_spots.is_empty()).map(|sum| sum.min(LARGEST_INTEGER));
        // Spans of tools alone count no model call, yet something chose those tools.
        let mut model_calls = self.runs().map(|run| run.usage.model_calls.filter(|count| *count > 0));
        json!({
            "model_calls": known(model_calls.try_fold(0, |sum: u64, count| Some(sum.saturating_add(count?)))),
            "tool_calls": known(Some(self.runs().map(|run| run.calls().len() as u64).sum())),
            "elapsed_ms": known(self.elapsed_ms()),
            "cost_microunits": known(self.cost_microunits()),
            "output_bytes": output_bytes,
        })
    }

    fn elapsed_ms(&self) -> Option<u64> {
        let (mut first, mut last) = (i64::MAX, i64::MIN);
        for run in self.runs() {
            let times = || run.events().filter_map(|event| event.time());
            (first, last) = (first.min(times().min()?), last.max(times().max()?));
            if run.calls().iter().any(|call| call.started.is_none() || call.ended.is_none()) {
                return None;
            }
        }
        (first < last).then(|| last.abs_diff(first).div_ceil(1_000_000))
    }

    fn cost_microunits(&self) -> Option<u64> {
        let mut costs = self.runs().map(|run| run.usage.cost_usd.as_ref().filter(|cost| !cost.is_negative()));
        let dollars = costs.try_fold(Number::ZERO, |sum, cost| Some(&sum + cost?))?;
        let millionths = (&dollars * &1_000_000_u64.into()).to_decimal().with_scale_round(0, RoundingMode::Ceiling);
        Some(Number::from(millionths).as_u64().unwrap_or(LARGEST_INTEGER))
    }

    /// Of the calls as they were read, so that neither a file's name nor its encoding counts.
    fn sha256(&self) -> String {
        let calls = |run: &Run| {
            let each = run.calls().iter().map(|call| {
                let parts = (&call.tool, call.args.value(), call.result.value(), call.outcome);
                sha256_hex(&serde_json::to_vec(&parts).unwrap_or_default())
            });
            json!([safe(&run.id), each.collect::<Vec<_>>()])
        };
        sha256_hex(Value::from_iter(self.runs().map(calls)).to_string().as_bytes())
    }
}

/// A call cannot be taken back, nor money unspent, nor a lost part of a trace recorded. A missing call can still be
/// made, and records can be changed.
pub fn can_be_mended(rule: &Rule, result: &RuleResult) -> bool {
    match (result.status, rule.statement.kind().name) {
        (Status::Pass | Status::SoftFail, _) => true,
        (Status::NotEvaluated, _) | (_, "cost_under" | "tokens_under") => false,
        (_, "tool_followed_by") => rule.statement.wire().get("within").is_none(),
        _ => result.calls.is_empty(),
    }
}
