//! Which calls a rule is about. The question has three answers.

use std::fmt;
use std::sync::Arc;

use upheld_model::{Gap, NamePattern, Outcome, Role, Text};

use crate::act::{Act, Subject};
use crate::monitor::Scene;

/// Why something cannot be told, and what would settle it. Fit for a terminal.
pub(crate) type Doubt = Arc<str>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer {
    Yes,
    No,
    Unknown(Doubt),
}

impl Answer {
    pub(crate) fn and(self, other: impl FnOnce() -> Self) -> Self {
        match self {
            Self::No => Self::No,
            Self::Yes => other(),
            unknown if other() != Self::No => unknown,
            _ => Self::No,
        }
    }

    pub(crate) fn or(self, other: impl FnOnce() -> Self) -> Self {
        self.not().and(|| other().not()).not()
    }

    pub(crate) fn not(self) -> Self {
        match self {
            Self::Yes => Self::No,
            Self::No => Self::Yes,
            unknown => unknown,
        }
    }

    /// `None` for no. Otherwise, the doubt if there is one.
    pub(crate) fn possible(self) -> Option<Option<Doubt>> {
        match self {
            Self::No => None,
            Self::Yes => Some(None),
            Self::Unknown(doubt) => Some(Some(doubt)),
        }
    }
}

impl From<bool> for Answer {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

impl From<Result<bool, Doubt>> for Answer {
    fn from(told: Result<bool, Doubt>) -> Self {
        told.map_or_else(Self::Unknown, Self::from)
    }
}

/// One way to be chosen.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Target {
    Tool(NamePattern),
    Message(Role),
}

/// The outcomes that a rule asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Ending {
    #[default]
    Any,
    /// Only a contract's `refused_when` can make a refusal of a call whose outcome is still open.
    NotRefused {
        has_refused_when: bool,
    },
    Succeeded,
    Failed,
}

impl Ending {
    pub(crate) fn fits(self, act: &Act<'_>) -> Answer {
        match (self, act.outcome()) {
            (Self::Any, _) => Answer::Yes,
            (Self::NotRefused { has_refused_when: false }, outcome) => (outcome != Outcome::Refused).into(),
            (_, Outcome::Pending) => Answer::Unknown(format!("{act} has no recorded result").into()),
            (_, Outcome::Returned) => Answer::Unknown(
                format!("{act} returned, but nothing tells a failure from a success: set `failed_when`").into(),
            ),
            (Self::NotRefused { .. }, outcome) => (outcome != Outcome::Refused).into(),
            (Self::Succeeded, outcome) => (outcome == Outcome::Succeeded).into(),
            (Self::Failed, outcome) => (outcome != Outcome::Succeeded).into(),
        }
    }
}

/// A choice of calls, steps or messages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Selector {
    /// As the user wrote it.
    pub(crate) label: String,
    pub(crate) targets: Vec<Target>,
    /// Whether a name matches model calls, retrievals and agent calls too.
    pub(crate) every_step: bool,
    pub(crate) agent: Option<Text>,
    pub(crate) endings: Vec<Ending>,
}

impl Selector {
    pub(crate) fn chooses(&self, act: &Act<'_>) -> Answer {
        let named = self.targets.iter().any(|target| match (target, act.subject) {
            (Target::Tool(pattern), Subject::Call(_, call)) => pattern.matches(&call.tool),
            (Target::Tool(pattern), Subject::Step(step)) => self.every_step && pattern.matches(&step.name),
            (Target::Message(role), Subject::Message(message)) => *role == message.role,
            _ => false,
        });
        let answer = Answer::from(named).and(|| self.is_by_agent(act));
        self.endings.iter().fold(answer, |answer, ending| answer.and(|| ending.fits(act)))
    }

    /// The name of an act that is chosen, for a rule that reads all chosen acts as one sequence. An act that may or
    /// may not be in the sequence changes what follows it, so it blinds the rule.
    pub(crate) fn in_sequence<'a>(&self, act: &Act<'a>, scene: &mut Scene<'_>) -> Option<&'a Text> {
        let doubt = self.chooses(act).possible()?;
        scene.findings.apply();
        doubt.iter().for_each(|why| scene.findings.blind(act.position(), why));
        act.name().filter(|_| doubt.is_none())
    }

    pub(crate) fn chooses_messages(&self) -> bool {
        self.targets.iter().any(|target| matches!(target, Target::Message(_)))
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = &NamePattern> {
        self.targets.iter().filter_map(|target| if let Target::Tool(pattern) = target { Some(pattern) } else { None })
    }

    /// The names under which a gap can hide what this chooses.
    pub(crate) fn watched(&self) -> impl Iterator<Item = NamePattern> {
        let user = self.targets.contains(&Target::Message(Role::User)).then(|| NamePattern::new(Gap::USER));
        self.patterns().cloned().chain(user)
    }

    fn is_by_agent(&self, act: &Act<'_>) -> Answer {
        match (&self.agent, act.agent(), act.subject) {
            (None, ..) => Answer::Yes,
            (_, _, Subject::Message(message)) if message.role == Role::User => Answer::Yes,
            (Some(wanted), Some(agent), _) => (wanted == agent).into(),
            (Some(_), None, _) => Answer::Unknown(format!("{act} has no recorded agent").into()),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.label)
    }
}
