//! Which calls a rule is about. The question has three answers.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use upheld_model::{NamePattern, Outcome, Role, Text};

use crate::act::{Act, Subject};
use crate::monitor::Scene;

/// Why something cannot be told, and what would settle it. Fit for a terminal.
pub(crate) type Doubt = Arc<str>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Answer {
    Yes,
    No,
    Unknown(Doubt),
}

impl Answer {
    #[inline]
    pub(crate) fn and(self, other: impl FnOnce() -> Self) -> Self {
        match self {
            Self::No => Self::No,
            Self::Yes => other(),
            unknown if other() != Self::No => unknown,
            _ => Self::No,
        }
    }

    #[inline]
    pub(crate) fn or(self, other: impl FnOnce() -> Self) -> Self {
        self.not().and(|| other().not()).not()
    }

    #[inline]
    pub(crate) fn not(self) -> Self {
        match self {
            Self::Yes => Self::No,
            Self::No => Self::Yes,
            unknown => unknown,
        }
    }

    /// `None` for no. Otherwise, the doubt if there is one.
    #[inline]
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
    /// What the inner target chooses, if it passes the contract's test of this number.
    Tested(Box<Target>, usize),
}

impl Target {
    /// The tool or the messages, without the tests.
    #[inline]
    pub(crate) fn plain(&self) -> &Self {
        let mut target = self;
        while let Self::Tested(inner, _) = target {
            target = inner;
        }
        target
    }

    pub(crate) fn tests(&self) -> Vec<usize> {
        if let Self::Tested(inner, test) = self { [inner.tests(), vec![*test]].concat() } else { Vec::new() }
    }

    #[inline]
    pub(crate) fn names(&self, subject: Subject<'_>, every_step: bool) -> bool {
        match (self.plain(), subject) {
            (Self::Tool(pattern), Subject::Call(_, call)) => pattern.matches(&call.tool),
            (Self::Tool(pattern), Subject::Step(step)) => every_step && pattern.matches(&step.name),
            (Self::Message(role), Subject::Message(message)) => *role == message.role,
            _ => false,
        }
    }

    fn passes(&self, answers: &[Answer]) -> Answer {
        let Self::Tested(inner, test) = self else { return Answer::Yes };
        inner.passes(answers).and(|| answers.get(*test).cloned().unwrap_or(Answer::No))
    }
}

/// The tool names and patterns among `targets`.
pub(crate) fn patterns_of(targets: &[Target]) -> impl Iterator<Item = &NamePattern> {
    targets.iter().filter_map(|target| if let Target::Tool(pattern) = target.plain() { Some(pattern) } else { None })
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
            (_, Outcome::Pending | Outcome::Returned) => Answer::Unknown(act.open_outcome()),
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
    #[inline]
    pub(crate) fn chooses(&self, act: &Act<'_>) -> Answer {
        match self.targets.as_slice() {
            [Target::Tool(pattern)] if let Subject::Call(_, call) = act.subject => {
                match pattern.matches_text(&call.tool) {
                    false => Answer::No,
                    true if self.agent.is_none() && self.endings.is_empty() => Answer::Yes,
                    true => self.narrowed(Answer::Yes, act),
                }
            }
            _ => self.narrowed(self.by_targets(act), act),
        }
    }

    fn by_targets(&self, act: &Act<'_>) -> Answer {
        let named = self.targets.iter().filter(|target| target.names(act.subject, self.every_step));
        named.fold(Answer::No, |answer, target| answer.or(|| target.passes(act.answers)))
    }

    #[inline]
    fn narrowed(&self, answer: Answer, act: &Act<'_>) -> Answer {
        if matches!(answer, Answer::No) {
            return answer;
        }
        let answer = answer.and(|| self.is_by_agent(act));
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
        self.targets.iter().any(|target| matches!(target.plain(), Target::Message(_)))
    }

    pub(crate) fn chooses_user(&self) -> bool {
        self.targets.iter().any(|target| *target.plain() == Target::Message(Role::User))
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = &NamePattern> {
        patterns_of(&self.targets)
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
