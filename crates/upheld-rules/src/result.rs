use std::borrow::Cow;

use serde::Serialize;

/// A verdict. The greater of two is the worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Pass,
    SoftFail,
    NotEvaluated,
    HardFail,
}

/// Where a rule on records found them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RecordSource {
    World,
    Run,
}

/// What one rule says of one run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleResult {
    pub status: Status,
    /// Whether the rule had something to judge.
    pub applied: bool,
    /// Bounded in length, and fit for a terminal.
    pub explanation: Cow<'static, str>,
    /// For `not_evaluated`, a stable name for the kind of cause.
    pub reason: Option<&'static str>,
    /// The positions of the calls that break the rule.
    pub calls: Vec<usize>,
    /// The calls that those conflict with, or the calls that could not be judged.
    pub related: Vec<usize>,
    pub records_from: Option<RecordSource>,
}

impl RuleResult {
    pub fn not_evaluated(why: &'static str) -> Self {
        Self {
            status: Status::NotEvaluated,
            applied: false,
            explanation: why.into(),
            reason: Some("missing_evidence"),
            calls: Vec::new(),
            related: Vec::new(),
            records_from: None,
        }
    }
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::SoftFail => "soft_fail",
            Self::NotEvaluated => "not_evaluated",
            Self::HardFail => "hard_fail",
        }
    }
}
