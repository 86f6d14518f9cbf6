//! What goes into a guard, and what comes out.

use serde::Serialize;
use upheld_model::{Approval, Outcome, Payload, Text, Value};
use upheld_rules::{Status, Ticket};

/// A call that an agent wants to make.
#[derive(Clone, Debug, Default)]
pub struct Proposal {
    pub tool: Text,
    pub args: Payload,
    pub agent: Option<Text>,
    /// Lets another process find the call again, with [`crate::Guard::after_host`].
    pub host_id: Option<Text>,
    /// The host has run it already, so it is recorded whatever the rules say.
    pub has_run: bool,
}

/// How a call ended.
#[derive(Clone, Debug)]
pub struct Ending {
    pub outcome: Outcome,
    pub result: Payload,
    /// The text of the result or of the error, where that is not just the result as JSON.
    pub text: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Allow,
    Deny,
    /// The call must not run yet. Propose it again once a person has approved it.
    Ask,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub action: Action,
    /// What it would have been, had the guard not only observed.
    pub verdict: Action,
    /// Why the call may not run, written for the model. Empty where nothing stands in its way.
    pub reason: String,
    /// Soft rules too.
    pub objections: Vec<Objection>,
    /// Its number in its run. `None` if the ledger could not record it.
    pub call: Option<Ticket>,
    /// What must be approved, for [`Action::Ask`].
    pub needs: Option<Approval>,
    /// What a person must be shown: before an allowed call runs, or when asked to approve one.
    pub preview: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Objection {
    pub rule: Text,
    pub status: Status,
    pub soft: bool,
    pub explanation: String,
    pub why: Option<Text>,
}

impl Action {
    pub fn name(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Deny => "deny",
            Self::Ask => "ask",
        }
    }
}

impl Proposal {
    pub fn new(tool: impl Into<Text>, args: Value) -> Self {
        Self { tool: tool.into(), args: Payload::from_value(args), ..Self::default() }
    }
}

impl Ending {
    /// JSON inside a string is parsed, as it is in a trace.
    pub fn succeeded(result: Value) -> Self {
        Self { outcome: Outcome::Succeeded, text: result.as_text().cloned(), result: Payload::from_value(result) }
    }

    /// The call may still have had its effect, unless the contract's `refused_when` is true of `error`.
    pub fn failed(error: Value) -> Self {
        Self { outcome: Outcome::Failed, ..Self::succeeded(error) }
    }
}

impl Decision {
    pub fn is_allowed(&self) -> bool {
        self.action == Action::Allow
    }

    /// For a call that could not be judged at all.
    pub fn denial(why: impl std::fmt::Display) -> Self {
        let (action, reason) = (Action::Deny, format!("This call was not made, because {why}"));
        Self { action, verdict: action, reason, objections: Vec::new(), call: None, needs: None, preview: None }
    }
}
