//! The facts of one trace, wherever in the input they lie.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use upheld_model::text::safe;
use upheld_model::{Gap, Nanos, Text};

use super::SpanId;
use super::batch::{Activity, Batch, Fact};

#[derive(Default)]
pub(crate) struct Trace {
    pub(crate) id: Text,
    pub(crate) stretches: Vec<Stretch>,
    /// Spans of it that could not be read.
    pub(crate) damage: Option<Box<Gap>>,
}

pub(crate) struct Stretch {
    pub(crate) shelf: Arc<Shelf>,
    pub(crate) facts: Range<usize>,
}

/// A batch, and the place of its block in the input.
pub(crate) struct Shelf {
    pub(crate) batch: Batch,
    pub(crate) source: Text,
    pub(crate) lines_before: usize,
}

impl Batch {
    pub(crate) fn tool_spans(&self) -> usize {
        self.facts.iter().filter(|fact| matches!(fact.activity, Activity::Tool(_))).count()
    }
}

impl Trace {
    pub(super) fn facts(&self) -> impl Iterator<Item = (&Fact, &Shelf)> {
        self.stretches.iter().flat_map(|Stretch { shelf, facts }| {
            shelf.batch.facts.get(facts.clone()).unwrap_or_default().iter().map(move |fact| (fact, &**shelf))
        })
    }

    /// Whether it belongs to no run.
    pub(crate) fn is_idle(&self) -> bool {
        !self.has_agent_step() && self.damage.is_none()
    }

    pub(super) fn spans(&self) -> usize {
        self.stretches.iter().map(|stretch| stretch.facts.len()).sum()
    }

    pub(super) fn tool_spans(&self) -> usize {
        self.facts().filter(|(fact, _)| matches!(fact.activity, Activity::Tool(_))).count()
    }

    fn has_agent_step(&self) -> bool {
        // The tokens of an embedding count in the conversation that it names.
        self.facts().any(|(fact, _)| match fact.activity {
            Activity::Embedding(_) => self.conversation().is_some(),
            other => !matches!(other, Activity::Other | Activity::Bookkeeping | Activity::Stranger(_)),
        })
    }

    /// Whether it is in a convention that is read, even if it has no step.
    pub(crate) fn is_understood(&self) -> bool {
        self.facts().any(|(fact, _)| !matches!(fact.activity, Activity::Other | Activity::Stranger(_)))
    }

    /// An attribute that makes one of its spans look like a tool call, in no convention that is read.
    pub(crate) fn stranger(&self) -> Option<&str> {
        self.facts().find_map(|(fact, shelf)| match fact.activity {
            Activity::Stranger(key) => Some(shelf.batch.text(key)),
            _ => None,
        })
    }

    /// Whether its root may be a model call.
    pub(super) fn may_be_lone(&self) -> bool {
        self.may_have_ties() && self.facts().any(|(fact, _)| fact.may_be_lone())
    }

    fn may_have_ties(&self) -> bool {
        self.stretches.iter().any(|stretch| !stretch.shelf.batch.has_no_ties)
    }

    /// A sign that more of its spans are to come. A span is exported as it ends, so a parent follows its children.
    pub(crate) fn lack(&self, remote_parents: &[SpanId]) -> Option<String> {
        let facts = || self.facts().map(|(fact, _)| fact);
        // Some SDKs also announce a span as it starts.
        let ended = facts().filter(|fact| fact.end != 0 || fact.start == 0).map(|fact| fact.id);
        let known: HashSet<_> = ended.chain(remote_parents.iter().copied()).collect();
        let absent = facts().flat_map(|fact| [fact.parent, fact.id]).filter(|id| id.is_given() && !known.contains(id));
        absent.min().map(|id| format!("the span {id} of trace {} never came", safe(&self.id)))
    }

    pub(crate) fn time(&self) -> Range<Nanos> {
        let starts = self.facts().map(|(fact, _)| fact.start).filter(|start| *start != 0);
        starts.min().unwrap_or(Nanos::MAX)..self.facts().map(|(fact, _)| fact.end).max().unwrap_or_default()
    }

    /// The conversation id nearest the root. A sub-agent may have one of its own.
    pub(crate) fn conversation(&self) -> Option<&str> {
        let named = || self.facts().filter_map(|(fact, shelf)| Some((fact, shelf.batch.some_text(fact.conversation)?)));
        let (_, first) = self.may_have_ties().then(named)?.next()?;
        if named().all(|(_, other)| other == first) {
            return Some(first);
        }
        const DEEPEST: usize = 64;
        let parents: HashMap<_, _> = self.facts().map(|(fact, _)| (fact.id, fact.parent)).collect();
        let ancestors = |fact: &Fact| {
            std::iter::successors(Some(fact.parent), |id| parents.get(id).copied()).take_while(|id| id.is_given())
        };
        named().map(|(fact, id)| (ancestors(fact).take(DEEPEST).count(), fact.start, id)).min().map(|(.., id)| id)
    }
}
