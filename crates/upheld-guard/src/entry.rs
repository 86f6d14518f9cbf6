//! What can happen in a run. A ledger stores each entry as a receipt, so these are a stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use upheld_model::{Approval, Nanos, Number, Outcome, Payload, Role, Text};
use upheld_rules::{Kept, Ticket};

/// A `call` is the number of that call's `proposed` entry in its run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Proposed {
        tool: Text,
        args: Payload,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        agent: Option<Text>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        request: Option<Box<Request>>,
    },
    Approved {
        call: Ticket,
        by: Text,
        #[serde(rename = "is_out_of_band")]
        out_of_band: bool,
    },
    Refused {
        call: Ticket,
        by: Text,
    },
    Denied {
        call: Ticket,
        rules: Vec<Text>,
        reason: String,
    },
    /// The call was allowed, and from here on may have had its effect.
    Executed {
        call: Ticket,
        approval: Arc<Approval>,
        /// What the host calls it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        host_id: Option<Text>,
        /// The rules that it broke: soft ones, or any if the guard only observed.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        despite: Vec<Text>,
    },
    OutcomeRecorded {
        call: Ticket,
        /// Before `failed_when` and `refused_when`.
        outcome: Outcome,
        kept: Kept,
        result: Payload,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        result_text: Option<Text>,
        /// Of the whole result.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        sha256: Option<String>,
    },
    /// The call certainly never ran.
    Released {
        call: Ticket,
        by: Option<Text>,
    },
    Said {
        role: Role,
        text: Option<Text>,
    },
    /// The model replied, and asked for `calls` calls together.
    Turn {
        calls: usize,
        text: Option<Text>,
        spent: Spending,
    },
    /// The agent works in this folder.
    Located {
        folder: Text,
    },
}

/// What a call waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// The digest of the contract, the tool and the arguments. An approval serves no other call.
    pub binding: String,
    /// The least that lets the call run.
    pub needs: Approval,
    pub expires: Nanos,
    pub reason: String,
}

/// What one reply of the model cost, as far as that is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    pub tokens: Option<u64>,
    pub cost_usd: Option<Number>,
}

impl Entry {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Proposed { .. } => "proposed",
            Self::Approved { .. } => "approved",
            Self::Refused { .. } => "refused",
            Self::Denied { .. } => "denied",
            Self::Executed { .. } => "executed",
            Self::OutcomeRecorded { .. } => "outcome_recorded",
            Self::Released { .. } => "released",
            Self::Said { .. } => "said",
            Self::Turn { .. } => "turn",
            Self::Located { .. } => "located",
        }
    }

    /// The earlier proposal that it is about.
    pub fn call(&self) -> Option<Ticket> {
        match self {
            Self::Approved { call, .. }
            | Self::Refused { call, .. }
            | Self::Denied { call, .. }
            | Self::Executed { call, .. }
            | Self::OutcomeRecorded { call, .. }
            | Self::Released { call, .. } => Some(*call),
            Self::Proposed { .. } | Self::Said { .. } | Self::Turn { .. } | Self::Located { .. } => None,
        }
    }
}
