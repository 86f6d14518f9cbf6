//! What is kept of the spans of one block.
//!
//! Every fact of the input is held until the last byte is read, so facts are small and own no memory: their texts
//! stand in one string, and their lists in one vector.

mod extract;

use std::num::NonZeroU32;
use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use upheld_model::json::parse;
use upheld_model::{Nanos, Payload, StepKind, Unreadable};

pub(crate) use self::extract::Extract;
use super::SpanId;
use crate::field::{Field, key_hash};

const RECENT: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Batch {
    pub(super) facts: Vec<Fact>,
    parts: Vec<Part>,
    text: String,
    /// The parts of each history so far, by its hash.
    #[serde(skip)]
    histories: HashMap<u64, Kept>,
    /// The latest texts, by their hashes. Names and ids come again and again, and a call repeats its request.
    #[serde(skip)]
    recent: [Kept; RECENT],
    /// It is known that no fact could tie its trace to another. Grouping is done on one thread, and then reads none.
    #[serde(skip)]
    pub(super) has_no_ties: bool,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Fact {
    pub(super) id: SpanId,
    pub(super) parent: SpanId,
    pub(super) start: Nanos,
    pub(super) end: Nanos,
    pub(super) conversation: Kept,
    pub(super) agent: Kept,
    pub(super) line: u32,
    pub(super) activity: Activity,
}

/// What a span stands for.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Activity {
    Tool(ToolCall),
    Model(ModelCall),
    /// A log record: messages of the model call that is its parent.
    Log(ModelCall),
    /// An agent call or a retrieval. Its tokens mostly repeat those of the model calls inside it.
    Step {
        kind: StepKind,
        name: Kept,
        tokens: Tokens,
        /// The names of the tools that an agent's code may call, in any list.
        tools: Kept,
    },
    /// A step of an agent that writes code, which ended with this error.
    Halted(Kept),
    /// It spends tokens, but is no model call.
    Embedding(Tokens),
    /// Control flow, which the model asked for as if it were a tool of this name.
    Handoff(Kept),
    /// It looks like a tool call, in no convention that is read. This is the attribute that says so.
    Stranger(Kept),
    /// Part of a convention, but no step.
    Bookkeeping,
    /// Kept only for its place in the tree.
    Other,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ToolCall {
    pub(super) tool: Kept,
    pub(super) call_id: Kept,
    pub(super) args: Stored,
    /// Tells calls with no id apart, whether or not their arguments were kept.
    pub(super) args_print: u32,
    pub(super) result: Stored,
    /// What its span says of a failure, if a rule reads the text of results.
    pub(super) error: Kept,
    pub(super) has_failed: bool,
    /// Its position in the list of dialects.
    pub(super) dialect: u8,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct ModelCall {
    pub(super) name: Kept,
    /// Parts. The input is also `None` where nothing needs it.
    pub(super) input: Option<Kept>,
    pub(super) output: Option<Kept>,
    pub(super) tokens: Tokens,
    /// In dollars, as text.
    pub(super) cost: Kept,
    /// Whether it asked for tools, if the span tells.
    pub(super) asked: Option<bool>,
    /// Its input shows signs of tool calls, but cannot be read.
    pub(super) is_history_cut: bool,
    /// Its output cannot be read, and nothing else says that it asked for no tool.
    pub(super) is_answer_cut: bool,
    /// Only its usage or its messages suggest a model call. With real ones inside it, it is none.
    pub(super) is_presumed: bool,
    pub(super) dialect: u8,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub(super) input: Option<u32>,
    pub(super) output: Option<u32>,
}

/// Something that a model call was told, or answered.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Part {
    /// Stands first, for the parts that an earlier history shares with this one.
    Earlier(Kept),
    User(Kept),
    Assistant(Kept),
    Request {
        tool: Kept,
        call_id: Kept,
        args: Stored,
        is_hosted: bool,
    },
    Response {
        tool: Kept,
        call_id: Kept,
        result: Stored,
        has_failed: bool,
    },
    /// Fingerprints of the messages up to the model's last one, and of those after it.
    Print {
        answered: u64,
        unanswered: u64,
    },
}

/// A range of the batch's text or parts. An empty one stands for none.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Kept {
    start: u32,
    /// One more than the length, so that an option of a range takes no more room.
    bounds: NonZeroU32,
}

/// Arguments or a result, not yet parsed.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Stored {
    Unrecorded,
    Unneeded,
    /// Text, which may hold JSON.
    Text(Kept),
    Json(Kept),
    /// The cause.
    Unreadable(Kept),
}

/// How much a batch held at some moment.
#[derive(Clone, Copy)]
pub(crate) struct Mark([usize; 3]);

impl Fact {
    /// Whether it may be a model call at the root of its trace.
    pub(super) fn may_be_lone(&self) -> bool {
        match self.activity {
            Activity::Model(_) => !self.parent.is_given(),
            other => matches!(other, Activity::Log(_)),
        }
    }
}

impl Tokens {
    pub(super) fn is_given(self) -> bool {
        self != Self::default()
    }
}

impl Batch {
    pub(super) fn history(&self, hash: u64) -> Option<Kept> {
        self.histories.get(&hash).copied()
    }

    pub(super) fn remember_history(&mut self, hash: u64, parts: Kept) {
        self.histories.insert(hash, parts);
    }

    pub(super) fn keep(&mut self, text: &str) -> Kept {
        let Some(recent) = self.recent.get_mut(key_hash(text) % RECENT).filter(|_| !text.is_empty()) else {
            return Kept::default();
        };
        if self.text.as_bytes().get(recent.range()) != Some(text.as_bytes()) {
            *recent = Kept::of(self.text.len(), self.text.len() + text.len());
            self.text.push_str(text);
        }
        *recent
    }

    #[inline]
    pub(super) fn keep_some(&mut self, text: Option<impl AsRef<str>>) -> Kept {
        text.map(|text| self.keep(text.as_ref())).unwrap_or_default()
    }

    /// Keeps the parts that `add` adds.
    pub(super) fn keep_parts(&mut self, add: impl FnOnce(&mut Self)) -> Kept {
        let start = self.parts.len();
        add(self);
        Kept::of(start, self.parts.len())
    }

    pub(super) fn add_part(&mut self, part: Part) {
        self.parts.push(part);
    }

    pub(super) fn store(&mut self, field: Option<Field<'_>>, is_needed: bool) -> Stored {
        let Some(field) = field else { return Stored::Unrecorded };
        if !is_needed {
            return Stored::Unneeded;
        }
        if let Field::Json(raw) = field
            && !raw.text().starts_with('"')
        {
            return Stored::Json(self.keep(raw.text()));
        }
        match field.text().ok_or_else(|| field.value()) {
            Ok(text) => Stored::Text(self.keep(&text)),
            Err(Ok(value)) => Stored::Json(self.keep(&value.to_string())),
            Err(Err(error)) => Stored::Unreadable(self.keep(&error.to_string())),
        }
    }

    pub(super) fn text(&self, kept: Kept) -> &str {
        self.text.get(kept.range()).unwrap_or_default()
    }

    pub(super) fn some_text(&self, kept: Kept) -> Option<&str> {
        (!kept.range().is_empty()).then(|| self.text(kept))
    }

    pub(super) fn parts(&self, kept: Kept) -> &[Part] {
        self.parts.get(kept.range()).unwrap_or_default()
    }

    /// The text of a payload, or nothing.
    pub(super) fn written(&self, stored: Stored) -> &str {
        match stored {
            Stored::Unrecorded | Stored::Unneeded => "",
            Stored::Text(kept) | Stored::Json(kept) | Stored::Unreadable(kept) => self.text(kept),
        }
    }

    pub(super) fn payload(&self, stored: Stored) -> Payload {
        let text = self.written(stored);
        match stored {
            Stored::Unrecorded | Stored::Unneeded => Payload::Unrecorded,
            Stored::Text(_) => Payload::from_text(text),
            Stored::Json(_) => parse(text).into(),
            Stored::Unreadable(_) => Payload::Unreadable(Unreadable { cause: text.to_owned(), place: None }.into()),
        }
    }

    pub(crate) fn all_facts(&self) -> std::ops::Range<usize> {
        0..self.facts.len()
    }

    pub(crate) fn mark(&self) -> Mark {
        Mark([self.facts.len(), self.parts.len(), self.text.len()])
    }

    pub(crate) fn truncate(&mut self, Mark([facts, parts, text]): Mark) {
        self.histories.clear();
        self.recent = Default::default();
        self.facts.truncate(facts);
        self.parts.truncate(parts);
        self.text.truncate(text);
    }

    /// Gives a copy with no spare capacity, and starts again.
    pub(crate) fn take(&mut self) -> Self {
        let (facts, parts, text) = (self.facts.clone(), self.parts.clone(), self.text.clone());
        let has_no_ties = facts.iter().all(|fact| !fact.may_be_lone() && self.some_text(fact.conversation).is_none());
        let taken = Self { facts, parts, text, has_no_ties, ..Self::default() };
        self.truncate(Mark([0; 3]));
        taken
    }
}

impl Kept {
    // INVARIANT: a block is at most a little larger than `limits::DOCUMENT_BYTES`, so its offsets fit.
    fn of(start: usize, end: usize) -> Self {
        Self { start: start as u32, bounds: NonZeroU32::MIN.saturating_add((end - start) as u32) }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + (self.bounds.get() - 1) as usize
    }
}

impl Default for Kept {
    fn default() -> Self {
        Self::of(0, 0)
    }
}
