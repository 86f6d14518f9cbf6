//! What a host says and is told, in no host's words.

use upheld::guard::{Ending, Proposal};
use upheld::model::{Payload, Text};

pub(super) struct Event {
    pub(super) session: Text,
    /// Where the agent works now.
    pub(super) folder: Option<Text>,
    /// Whether a person would see a whole call, and whether they could be asked about it.
    pub(super) can_show: bool,
    pub(super) can_ask: bool,
    pub(super) happening: Happening,
}

pub(super) enum Happening {
    Start,
    Prompt(Text),
    Before(Proposal),
    /// With no ending, the call never ran.
    After(Proposal, Option<Ending>),
    Stop {
        was_held: bool,
        output: Payload,
    },
}

/// The kinds of event that are listened to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Moment {
    Start,
    Prompt,
    Before,
    Returned,
    Failed,
    NeverRan,
    Stop,
}

pub(super) enum Reply {
    NoObjection,
    /// No objection, and a message for the person.
    Tell(String),
    Deny(String),
    Ask(String),
    /// The agent must go on working.
    Hold(String),
}
