//! Takes judged runs to a renderer a batch at a time, and sums them up.

use std::io::{self, Write};
use std::sync::Arc;

use upheld_model::Needs;
use upheld_model::text::counted;
use upheld_read::{ReadError, Recording};
use upheld_rules::{Rule, RuleResult, Status};

use super::{Check, CheckedRun, Redaction};
use crate::baseline::IN_BASELINE;
use crate::batches::in_order;
use crate::input::unreadable_arguments;
use crate::{Remarks, Renderer, Summary, secrets};

pub(super) struct Stream<'s, R> {
    pub(super) check: &'s Check<'s>,
    pub(super) renderer: &'s mut R,
    pub(super) out: &'s mut dyn Write,
}

/// What the summary needs of a run, so that the run itself can be dropped where it was judged.
pub(super) struct Score {
    status: Status,
    /// Each rule's status, and whether it applied.
    rules: Vec<(Status, bool)>,
    excused: usize,
    has_new_doubt: bool,
    is_joined: bool,
    errors: Vec<ReadError>,
}

impl<'a, R: Renderer<'a>> Stream<'_, R> {
    pub(super) fn all<T: Send>(
        &mut self,
        rules: &Arc<[&'a Rule]>,
        remarks: Remarks,
        runs: Vec<T>,
        judge: impl Fn(T) -> (Recording, Vec<RuleResult>) + Sync,
    ) -> io::Result<Summary<'a>> {
        let Self { check: Check { contract, baseline, redaction, .. }, renderer, out } = self;
        let (needs, redacted) = (contract.rule_set().needs(), contract.redacted());
        let mut summary = Summary::new(rules, remarks);
        renderer.begin(runs.len(), out)?;
        let work = |renderer: &R, run| {
            let (mut recording, mut results) = judge(run);
            let mut copy = (*redaction == Redaction::Results && !redacted.is_empty()).then(|| recording.run.clone());
            secrets::hide(redacted, copy.as_mut().unwrap_or(&mut recording.run), &mut results);
            baseline.iter().for_each(|baseline| baseline.excuse(&recording, rules, &mut results));
            let run = CheckedRun { recording, rules: Arc::clone(rules), results };
            (Score::of(&run, needs), renderer.prepare(run))
        };
        in_order(runs, *renderer, work, |renderer, (score, prepared)| {
            score.add_to(&mut summary);
            renderer.add(prepared, out)
        })?;
        if baseline.is_some() {
            summary.remarks.notes.push(format!("the baseline excused {}", counted(summary.excused_results, "result")));
        }
        renderer.finish(&summary, out)?;
        out.flush().map(|()| summary)
    }
}

impl Score {
    /// `needs` is what the contract asks for, which may be less than what was read.
    pub(super) fn of(run: &CheckedRun<'_>, needs: &Needs) -> Self {
        let is_excused = |result: &RuleResult| result.reason == Some(IN_BASELINE);
        Self {
            excused: run.results.iter().filter(|result| is_excused(result)).count(),
            has_new_doubt: run
                .results
                .iter()
                .any(|result| result.status == Status::NotEvaluated && !is_excused(result)),
            status: run.status(),
            rules: run.results.iter().map(|result| (result.status, result.applied)).collect(),
            is_joined: run.recording.traces > 1,
            errors: unreadable_arguments(&run.recording, &needs.args),
        }
    }

    pub(super) fn add_to(self, summary: &mut Summary<'_>) {
        summary.runs.add(self.status);
        for (tally, (status, applied)) in summary.rules.iter_mut().zip(self.rules) {
            tally.results.add(status);
            tally.applied += usize::from(applied);
        }
        summary.excused_results += self.excused;
        summary.excused_runs +=
            usize::from(self.status == Status::NotEvaluated && self.excused > 0 && !self.has_new_doubt);
        summary.joined_runs += usize::from(self.is_joined);
        summary.remarks.errors.extend(self.errors);
    }
}
