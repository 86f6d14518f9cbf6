use std::sync::Arc;

use upheld_read::Recording;
use upheld_rules::{Rule, RuleResult, Status};

/// A run, and what each rule made of it.
pub struct CheckedRun<'a> {
    pub recording: Recording,
    pub(super) rules: Arc<[&'a Rule]>,
    pub(super) results: Vec<RuleResult>,
}

impl<'a> CheckedRun<'a> {
    /// The worst of its results.
    pub fn status(&self) -> Status {
        self.results.iter().map(|result| result.status).max().unwrap_or(Status::NotEvaluated)
    }

    /// In the contract's order.
    pub fn results(&self) -> impl Iterator<Item = (&'a Rule, &RuleResult)> {
        self.rules.iter().copied().zip(&self.results)
    }

    /// Withdraws every verdict, since the spans that are missing could overturn a failure as well as a pass.
    /// `why` must be fit for a terminal.
    pub fn cut_short(&mut self, why: &str) {
        for result in &mut self.results {
            let mut explanation = format!("the run was cut short: {why}");
            if matches!(result.status, Status::SoftFail | Status::HardFail) {
                explanation = format!("{explanation}; what came of it would fail: {}", result.explanation);
            }
            result.related.append(&mut result.calls);
            result.related.sort_unstable();
            (result.status, result.reason) = (Status::NotEvaluated, Some("cut_short"));
            result.explanation = explanation.into();
        }
    }

    /// What the recording lacks and how to record it, if a rule went without evidence.
    pub fn cures(&self) -> &[String] {
        let lacks_evidence = self.results.iter().any(|result| result.status == Status::NotEvaluated);
        if lacks_evidence { &self.recording.missing } else { &[] }
    }
}
