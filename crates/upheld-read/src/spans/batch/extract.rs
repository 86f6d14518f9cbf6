//! Copies some facts out of a batch, with the texts and parts that they point to and no others.

use std::ops::Range;

use foldhash::HashMap;
use upheld_model::Text;

use super::{Activity, Batch, Fact, Kept, Mark, ModelCall, Part, Stored, ToolCall};

/// One serves many traces in turn, so that its memory is used again.
#[derive(Default)]
pub(crate) struct Extract {
    pub(crate) batch: Batch,
    /// Where each list of parts went, so that histories go on sharing their beginnings.
    moved: HashMap<Kept, Kept>,
}

impl Extract {
    pub(crate) fn clear(&mut self) {
        self.batch.truncate(Mark([0; 3]));
        // Clearing takes as long as the largest trace so far made the table.
        self.moved = HashMap::default();
    }

    pub(crate) fn add(&mut self, from: &Batch, facts: Range<usize>) {
        for fact in from.facts.get(facts).unwrap_or_default() {
            let (conversation, agent) = (self.text(from, fact.conversation), self.text(from, fact.agent));
            let activity = self.activity(from, fact.activity);
            self.batch.facts.push(Fact { conversation, agent, activity, ..*fact });
        }
    }

    pub(crate) fn has_root(&self) -> bool {
        self.batch.facts.iter().any(|fact| !fact.parent.is_given() && !matches!(fact.activity, Activity::Log(_)))
    }

    /// In order, each once.
    pub(crate) fn conversations(&self) -> Vec<Text> {
        let mut ids: Vec<_> =
            self.batch.facts.iter().filter_map(|fact| self.batch.some_text(fact.conversation)).collect();
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter().map(Text::from).collect()
    }

    fn text(&mut self, from: &Batch, kept: Kept) -> Kept {
        self.batch.keep_some(from.some_text(kept))
    }

    fn stored(&mut self, from: &Batch, stored: Stored) -> Stored {
        match stored {
            Stored::Unrecorded | Stored::Unneeded => stored,
            Stored::Text(kept) => Stored::Text(self.text(from, kept)),
            Stored::Json(kept) => Stored::Json(self.text(from, kept)),
            Stored::Unreadable(kept) => Stored::Unreadable(self.text(from, kept)),
        }
    }

    fn activity(&mut self, from: &Batch, activity: Activity) -> Activity {
        match activity {
            Activity::Tool(call) => Activity::Tool(self.tool_call(from, call)),
            Activity::Model(call) => Activity::Model(self.model_call(from, call)),
            Activity::Log(call) => Activity::Log(self.model_call(from, call)),
            Activity::Step { kind, name, tokens, tools } => {
                Activity::Step { kind, name: self.text(from, name), tokens, tools: self.text(from, tools) }
            }
            Activity::Halted(error) => Activity::Halted(self.text(from, error)),
            Activity::Handoff(tool) => Activity::Handoff(self.text(from, tool)),
            Activity::Stranger(key) => Activity::Stranger(self.text(from, key)),
            Activity::Embedding(_) | Activity::Bookkeeping | Activity::Other => activity,
        }
    }

    // INVARIANT: these name every field, so that a new one which points into the batch cannot be overlooked.
    fn tool_call(&mut self, from: &Batch, call: ToolCall) -> ToolCall {
        ToolCall {
            tool: self.text(from, call.tool),
            call_id: self.text(from, call.call_id),
            args: self.stored(from, call.args),
            args_print: call.args_print,
            result: self.stored(from, call.result),
            error: self.text(from, call.error),
            has_failed: call.has_failed,
            dialect: call.dialect,
        }
    }

    fn model_call(&mut self, from: &Batch, call: ModelCall) -> ModelCall {
        ModelCall {
            name: self.text(from, call.name),
            input: call.input.map(|parts| self.parts(from, parts)),
            output: call.output.map(|parts| self.parts(from, parts)),
            tokens: call.tokens,
            cost: self.text(from, call.cost),
            asked: call.asked,
            is_history_cut: call.is_history_cut,
            is_answer_cut: call.is_answer_cut,
            is_presumed: call.is_presumed,
            dialect: call.dialect,
        }
    }

    /// A history is a chain as long as the conversation, so it is walked without recursion.
    fn parts(&mut self, from: &Batch, kept: Kept) -> Kept {
        let earlier = |kept: &Kept| match from.parts(*kept) {
            [Part::Earlier(earlier), ..] => Some(*earlier),
            _ => None,
        };
        let chain = std::iter::successors(Some(kept), earlier);
        let unmoved: Vec<_> = chain.take_while(|link| !self.moved.contains_key(link)).collect();
        for link in unmoved.into_iter().rev() {
            let start = self.batch.parts.len();
            for part in from.parts(link) {
                let part = self.part(from, *part);
                self.batch.add_part(part);
            }
            self.moved.insert(link, Kept::of(start, self.batch.parts.len()));
        }
        self.moved_to(kept)
    }

    fn moved_to(&self, parts: Kept) -> Kept {
        self.moved.get(&parts).copied().unwrap_or_default()
    }

    fn part(&mut self, from: &Batch, part: Part) -> Part {
        match part {
            Part::Earlier(parts) => Part::Earlier(self.moved_to(parts)),
            Part::User(text) => Part::User(self.text(from, text)),
            Part::Assistant(text) => Part::Assistant(self.text(from, text)),
            Part::Request { tool, call_id, args, is_hosted } => {
                let (tool, call_id) = (self.text(from, tool), self.text(from, call_id));
                Part::Request { tool, call_id, args: self.stored(from, args), is_hosted }
            }
            Part::Response { tool, call_id, result, has_failed } => {
                let (tool, call_id) = (self.text(from, tool), self.text(from, call_id));
                Part::Response { tool, call_id, result: self.stored(from, result), has_failed }
            }
            Part::Print { .. } => part,
        }
    }
}
