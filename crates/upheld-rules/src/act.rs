//! What a monitor sees of one event.

use std::fmt;

use serde::{Deserialize, Serialize};
use upheld_model::text::safe;
use upheld_model::{Call, Message, Nanos, Outcome, Payload, Role, Step, Text, Value};

use crate::cells::Mark;
use crate::choose::{Answer, Doubt};

/// A call, a message or another step.
///
/// A call comes with its final outcome even at its start, so no monitor has to take a verdict back.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Act<'a> {
    pub(crate) subject: Subject<'a>,
    /// The place of this event among all events.
    pub(crate) order: u64,
    pub(crate) time: Option<Nanos>,
    pub(crate) started: Started,
    /// What each of the contract's tests said at the act's start. Those past the end said no.
    pub(crate) answers: &'a [Answer],
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Subject<'a> {
    Call(usize, &'a Call),
    Message(&'a Message),
    Step(&'a Step),
}

/// What is settled at an act's start, and still needed at its return.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Started {
    pub(crate) order: u64,
    /// With the contract's `failed_when` and `refused_when` applied.
    pub(crate) outcome: Outcome,
}

impl<'a> Act<'a> {
    pub(crate) fn call(&self) -> Option<&'a Call> {
        if let Subject::Call(_, call) = self.subject { Some(call) } else { None }
    }

    pub(crate) fn position(&self) -> Option<usize> {
        if let Subject::Call(position, _) = self.subject { Some(position) } else { None }
    }

    pub(crate) fn outcome(&self) -> Outcome {
        self.started.outcome
    }

    /// The name of a tool or another step. A message has none.
    pub(crate) fn name(&self) -> Option<&'a Text> {
        match self.subject {
            Subject::Call(_, call) => Some(&call.tool),
            Subject::Step(step) => Some(&step.name),
            Subject::Message(_) => None,
        }
    }

    pub(crate) fn agent(&self) -> Option<&'a Text> {
        match self.subject {
            Subject::Call(_, call) => call.agent.as_ref(),
            Subject::Step(step) => step.agent.as_ref(),
            Subject::Message(message) => message.agent.as_ref(),
        }
    }

    pub(crate) fn args(&self) -> Result<&'a Value, Doubt> {
        self.recorded("arguments", self.call().map(|call| &call.args))
    }

    pub(crate) fn result(&self) -> Result<&'a Value, Doubt> {
        self.recorded("result", self.call().map(|call| &call.result))
    }

    fn recorded(&self, part: &str, payload: Option<&'a Payload>) -> Result<&'a Value, Doubt> {
        match payload {
            Some(Payload::Value(value)) => Ok(value),
            Some(Payload::Unreadable(why)) => Err(format!("the {part} of {self} cannot be read: {}", why.cause).into()),
            Some(Payload::Unrecorded) | None => Err(format!("{self} has no recorded {part}").into()),
        }
    }

    /// Why it cannot be told how a `returned` or `pending` call ended.
    pub(crate) fn open_outcome(&self) -> Doubt {
        match self.outcome() {
            Outcome::Pending => format!("{self} has no recorded result").into(),
            _ => format!(
                "{self} returned, but nothing tells a failure from a success: set `failed_when` or `refused_when`"
            )
            .into(),
        }
    }

    pub(crate) fn mark(&self, doubt: Option<Doubt>) -> Mark {
        let call = self.position().and_then(|position| u32::try_from(position).ok());
        Mark { order: self.order, call, time: self.time, doubt }
    }
}

impl fmt::Display for Act<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject {
            Subject::Call(position, call) => write!(f, "call {position} ({})", safe(&call.tool)),
            Subject::Step(step) => write!(f, "step {}", safe(&step.name)),
            Subject::Message(Message { role: Role::User, .. }) => f.write_str("a user message"),
            Subject::Message(Message { role: Role::Assistant, .. }) => f.write_str("an assistant message"),
        }
    }
}
