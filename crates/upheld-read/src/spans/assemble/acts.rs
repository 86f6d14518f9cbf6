//! What a span stands for while a run is put together. Unlike a fact, it can take in what other spans recorded.

use upheld_model::{Payload, Text};

use crate::spans::Shelf;
use crate::spans::batch::{Activity, Fact, Kept, ModelCall, Part, Stored, Tokens};

pub(super) enum Act<'t> {
    Tool(Tool<'t>),
    Model(Model<'t>),
    Log(Model<'t>),
    Handoff(&'t str),
    /// Tokens that no model call accounts for.
    Spending(Tokens),
    Other,
}

/// Where something was recorded.
#[derive(Clone, Copy)]
pub(in crate::spans) struct Source<'t> {
    shelf: &'t Shelf,
    line: u32,
}

/// Arguments or a result.
#[derive(Clone, Copy)]
pub(super) struct Held<'t> {
    pub(super) stored: Stored,
    source: Source<'t>,
}

#[derive(Clone, Copy)]
pub(in crate::spans) struct Tool<'t> {
    pub(super) tool: &'t str,
    pub(super) call_id: &'t str,
    pub(super) args: Held<'t>,
    pub(super) args_print: u32,
    pub(super) result: Held<'t>,
    pub(super) error: &'t str,
    pub(super) has_failed: bool,
    pub(super) dialect: u8,
}

#[derive(Default)]
pub(in crate::spans) struct Model<'t> {
    pub(super) name: &'t str,
    /// Empty if not recorded, as is `output`.
    pub(super) input: Side<'t>,
    pub(super) output: Side<'t>,
    pub(super) tokens: Tokens,
    pub(super) cost: &'t str,
    pub(super) asked: Option<bool>,
    pub(super) is_history_cut: bool,
    pub(super) is_answer_cut: bool,
    pub(super) is_presumed: bool,
    pub(super) dialect: u8,
}

/// The input or the output of a model call. Only log records bring more than one stretch of parts.
#[derive(Default)]
pub(super) struct Side<'t> {
    first: Option<(Source<'t>, Kept)>,
    more: Vec<(Source<'t>, Kept)>,
}

impl<'t> Side<'t> {
    pub(super) fn is_empty(&self) -> bool {
        self.first.is_none() && self.more.is_empty()
    }

    pub(super) fn append(&mut self, later: Self) {
        self.more.extend(later.iter());
    }

    fn iter(&self) -> impl DoubleEndedIterator<Item = &(Source<'t>, Kept)> {
        self.first.iter().chain(&self.more)
    }
}

impl<'t> Act<'t> {
    pub(super) fn of(fact: &Fact, shelf: &'t Shelf) -> Self {
        let source = Source { shelf, line: fact.line };
        match &fact.activity {
            Activity::Tool(call) => Self::Tool(Tool {
                tool: source.text(call.tool),
                call_id: source.text(call.call_id),
                args: source.hold(call.args),
                args_print: call.args_print,
                result: source.hold(call.result),
                error: source.text(call.error),
                has_failed: call.has_failed,
                dialect: call.dialect,
            }),
            Activity::Model(call) => Self::Model(Model::of(call, fact, shelf)),
            Activity::Log(call) => Self::Log(Model::of(call, fact, shelf)),
            Activity::Handoff(tool) => Self::Handoff(source.text(*tool)),
            Activity::Embedding(tokens) => Self::Spending(Tokens { output: Some(0), ..*tokens }),
            Activity::Step { tokens, .. } if tokens.is_given() => Self::Spending(*tokens),
            Activity::Step { .. }
            | Activity::Halted(_)
            | Activity::Stranger(_)
            | Activity::Bookkeeping
            | Activity::Other => Self::Other,
        }
    }
}

impl<'t> Source<'t> {
    pub(in crate::spans) fn text(self, kept: Kept) -> &'t str {
        self.shelf.batch.text(kept)
    }

    pub(super) fn hold(self, stored: Stored) -> Held<'t> {
        Held { stored, source: self }
    }
}

impl<'t> Held<'t> {
    pub(super) fn is_recorded(self) -> bool {
        !matches!(self.stored, Stored::Unrecorded)
    }

    pub(super) fn written(self) -> &'t str {
        self.source.shelf.batch.written(self.stored)
    }

    pub(super) fn payload(self) -> Payload {
        let Source { shelf, line } = self.source;
        shelf.batch.payload(self.stored).found_at(&shelf.source, shelf.lines_before + line as usize)
    }
}

impl Tool<'_> {
    /// Takes from another record of the call what this one lacks.
    pub(super) fn fill(&mut self, other: Self) {
        for (own, other) in [(&mut self.args, other.args), (&mut self.result, other.result)] {
            *own = if own.is_recorded() { *own } else { other };
        }
        self.call_id = if self.call_id.is_empty() { other.call_id } else { self.call_id };
        self.tool = if self.tool.is_empty() { other.tool } else { self.tool };
        self.error = if self.error.is_empty() { other.error } else { self.error };
        self.has_failed |= other.has_failed;
    }
}

impl<'t> Model<'t> {
    pub(super) fn of(call: &ModelCall, fact: &Fact, shelf: &'t Shelf) -> Self {
        let source = Source { shelf, line: fact.line };
        let side = |parts: Option<Kept>| Side { first: parts.map(|parts| (source, parts)), more: Vec::new() };
        let ModelCall { tokens, asked, is_history_cut, is_answer_cut, is_presumed, dialect, .. } = *call;
        let (name, cost) = (source.text(call.name), source.text(call.cost));
        let (input, output) = (side(call.input), side(call.output));
        Self { name, input, output, tokens, cost, asked, is_history_cut, is_answer_cut, is_presumed, dialect }
    }

    /// Takes from another record of the call what this one lacks.
    pub(super) fn fill(&mut self, other: Self) {
        if self.output.is_empty() || self.requests().count() < other.requests().count() {
            self.output = other.output;
        }
        self.is_answer_cut = self.output.is_empty() && (self.is_answer_cut || other.is_answer_cut);
        if self.input.iter().all(|(source, kept)| source.shelf.batch.parts(*kept).is_empty()) {
            self.is_history_cut = other.input.is_empty() && (self.is_history_cut || other.is_history_cut);
            self.input.append(other.input);
        }
        let (own, theirs) = (self.tokens, other.tokens);
        self.tokens = Tokens { input: own.input.max(theirs.input), output: own.output.max(theirs.output) };
        self.cost = if self.cost.is_empty() { other.cost } else { self.cost };
        self.asked = self.asked.max(other.asked);
    }

    pub(in crate::spans) fn history(&self) -> Vec<(Source<'t>, Part)> {
        let mut stretches = Vec::new();
        for &(source, kept) in self.input.iter().rev() {
            let mut parts = source.shelf.batch.parts(kept);
            while let [Part::Earlier(earlier), rest @ ..] = parts {
                stretches.push((source, rest));
                parts = source.shelf.batch.parts(*earlier);
            }
            stretches.push((source, parts));
        }
        stretches.into_iter().rev().flat_map(|(source, parts)| parts.iter().map(move |part| (source, *part))).collect()
    }

    pub(in crate::spans) fn answer(&self) -> impl Iterator<Item = (Source<'t>, Part)> {
        let parts = |&(source, kept): &(Source<'t>, Kept)| {
            source.shelf.batch.parts(kept).iter().map(move |part| (source, *part))
        };
        self.output.iter().flat_map(parts)
    }

    /// The ids of the calls that it asked for.
    pub(super) fn requests(&self) -> impl Iterator<Item = &'t str> {
        self.answer().filter_map(|(source, part)| match part {
            Part::Request { call_id, .. } => Some(source.text(call_id)),
            _ => None,
        })
    }

    /// What the model said, if that was recorded.
    pub(super) fn said(&self) -> Option<Text> {
        let texts = self.answer().filter_map(|(source, part)| match part {
            Part::Assistant(text) => Some(source.text(text)).filter(|text| !text.is_empty()),
            _ => None,
        });
        (!self.output.is_empty()).then(|| texts.collect::<Vec<_>>().join("\n").into())
    }
}
