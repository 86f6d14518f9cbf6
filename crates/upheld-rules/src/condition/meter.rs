//! The step budget, and the ways in which one operation can fail.

use upheld_model::{Text, limits};

use super::Failure;
use crate::choose::Doubt;

const BYTES_PER_STEP: usize = 16;

/// A failure, before it is told where in the condition it happened.
#[derive(Debug)]
pub(super) enum Fault {
    /// The operation has no meaning for operands of these types.
    Types,
    Reason(String),
    /// Complete as it is.
    Failure(Failure),
}

pub(super) type Outcome<T> = Result<T, Fault>;

impl From<Doubt> for Fault {
    fn from(doubt: Doubt) -> Self {
        Self::Failure(doubt.into())
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

pub(super) fn refuse<T>(reason: impl Into<String>) -> Outcome<T> {
    Err(Fault::Reason(reason.into()))
}

/// What the operations of one evaluation share. Work and memory are paid for before they are used.
pub(super) struct Meter<'a> {
    spent: usize,
    pub(super) scope: Option<&'a dyn super::Scope>,
    /// The computed patterns whose compilation is paid for.
    pub(super) patterns: Vec<Text>,
}

impl<'a> Meter<'a> {
    pub(super) fn new(scope: Option<&'a dyn super::Scope>) -> Self {
        Self { spent: 0, scope, patterns: Vec::new() }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.spent > limits::CONDITION_STEPS
    }

    #[inline]
    pub(super) fn spend(&mut self, steps: usize) -> Result<(), Failure> {
        self.spent = self.spent.saturating_add(steps);
        if self.is_spent() { Err(exhausted()) } else { Ok(()) }
    }

    pub(super) fn spend_bytes(&mut self, bytes: usize) -> Result<(), Failure> {
        self.spend(bytes / BYTES_PER_STEP)
    }
}

#[cold]
fn exhausted() -> Failure {
    Doubt::from(format!("the condition takes more than {} steps, the limit", limits::CONDITION_STEPS)).into()
}
