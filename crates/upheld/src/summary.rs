//! What a check comes to, over all its runs.

use serde::Serialize;
use upheld_model::text::counted;
use upheld_rules::{Rule, Status};

use crate::Remarks;

/// The totals of a check.
pub struct Summary<'a> {
    /// Runs, by their worst result.
    pub runs: Counts,
    /// One for each rule that was judged, in the contract's order.
    pub rules: Vec<RuleTally<'a>>,
    /// Runs that were joined from several traces.
    pub joined_runs: usize,
    /// Results that a baseline holds.
    pub excused_results: usize,
    /// Runs that were not evaluated, just as in a baseline.
    pub(crate) excused_runs: usize,
    pub remarks: Remarks,
}

/// How one rule fared.
pub struct RuleTally<'a> {
    pub rule: &'a Rule,
    /// The runs in which it had something to judge.
    pub applied: usize,
    pub results: Counts,
}

/// How often each status occurred.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub pass: usize,
    pub soft_fail: usize,
    pub hard_fail: usize,
    pub not_evaluated: usize,
}

/// The answer that a gate acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// Everything passed, or failed only softly.
    Passed,
    Failed,
    /// Bad usage, an invalid contract, or input that could not be read.
    Error,
    /// A rule lacked evidence, or there was no run at all.
    NotEvaluated,
}

impl<'a> Summary<'a> {
    pub(crate) fn new(rules: &[&'a Rule], remarks: Remarks) -> Self {
        let rules = rules.iter().map(|rule| RuleTally { rule, applied: 0, results: Counts::default() }).collect();
        Self { runs: Counts::default(), rules, joined_runs: 0, excused_results: 0, excused_runs: 0, remarks }
    }

    pub fn verdict(&self) -> Verdict {
        if !self.remarks.errors.is_empty() {
            Verdict::Error
        } else if self.runs.hard_fail > 0 {
            Verdict::Failed
        } else if self.runs.not_evaluated > self.excused_runs || self.runs.total() == 0 {
            Verdict::NotEvaluated
        } else {
            Verdict::Passed
        }
    }

    /// Why the verdict is `NotEvaluated`, for a format whose readers take the absence of failures for success.
    pub(crate) fn why_undecided(&self) -> Option<String> {
        (self.verdict() == Verdict::NotEvaluated).then(|| match self.runs.not_evaluated - self.excused_runs {
            0 => "no run to check".to_owned(),
            runs => format!("{} could not be evaluated", counted(runs, "run")),
        })
    }
}

impl RuleTally<'_> {
    /// Whether the rule passed every run only for want of anything to judge.
    pub fn never_applied(&self) -> bool {
        self.applied == 0 && self.results.pass == self.results.total()
    }
}

impl Counts {
    pub fn total(&self) -> usize {
        self.pass + self.soft_fail + self.hard_fail + self.not_evaluated
    }

    pub fn of(mut self, status: Status) -> usize {
        *self.slot(status)
    }

    /// The worst status that occurred.
    pub fn worst(&self) -> Status {
        let worst_first = [Status::HardFail, Status::NotEvaluated, Status::SoftFail];
        worst_first.into_iter().find(|status| self.of(*status) > 0).unwrap_or(Status::Pass)
    }

    pub(crate) fn add(&mut self, status: Status) {
        *self.slot(status) += 1;
    }

    fn slot(&mut self, status: Status) -> &mut usize {
        match status {
            Status::Pass => &mut self.pass,
            Status::SoftFail => &mut self.soft_fail,
            Status::HardFail => &mut self.hard_fail,
            Status::NotEvaluated => &mut self.not_evaluated,
        }
    }
}

impl Verdict {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Passed => 0,
            Self::Failed => 1,
            Self::Error => 2,
            Self::NotEvaluated => 3,
        }
    }
}
