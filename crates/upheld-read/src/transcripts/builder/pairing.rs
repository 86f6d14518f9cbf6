//! Starts calls, and pairs results with them.

use std::mem;

use upheld_model::limits::CALLS;
use upheld_model::text::safe;
use upheld_model::{Call, Outcome, Text, Turn};

use super::{Builder, Key, Moment, Reply};
use crate::transcripts::script::{Answer, Request, outcome, set_result};

impl Builder<'_> {
    pub(super) fn start(&mut self, mut call: Call) -> Option<usize> {
        if self.calls.len() >= CALLS {
            if self.run.gaps.iter().all(|gap| gap.tool.is_some()) {
                self.gap(None, crate::runaway::too_many_calls());
            }
            return None;
        }
        call.args = call.args.found_at(self.origin.0, self.origin.1);
        let reply = call.turn.as_ref().and_then(|turn| self.replies.get_mut(turn.id));
        reply.into_iter().for_each(|reply| reply.calls += 1);
        self.moments.push(Moment::Start);
        self.calls.push(call);
        Some(self.calls.len() - 1)
    }

    pub(super) fn request(&mut self, Request { id, tool, args, has_args, stands_alone }: Request) {
        let turn = Some(Turn { id: self.open_reply(), ..Turn::default() });
        let key = id.map_or_else(|| Key::Tool(tool.clone()), Key::Id);
        let call = Call { args, turn, agent: self.agent(), started: self.time, ..Call::new(tool) };
        let Some(position) = self.start(call) else { return };
        self.lacks_args |= !has_args;
        self.thread.takes_later_text = stands_alone;
        self.thread.calls.push_back(position);
        self.waiting.entry(key).or_default().push_back(Some(position));
    }

    pub(super) fn whole(&mut self, mut call: Call, turn: Option<Text>) {
        if turn.is_none() || turn != self.thread.id {
            let overlapping = call.started.map(|started| self.thread.running.split_off(&(started, usize::MAX)));
            self.end_turn();
            self.thread.running = overlapping.unwrap_or_default();
        }
        if let Some(turn) = turn {
            let id = *self.replies_by_id.entry(turn.clone()).or_insert(self.replies.len());
            self.replies
                .resize_with(self.replies.len().max(id + 1), || Reply { model_call: usize::MAX, ..Reply::default() });
            (call.turn, self.thread.id) = (Some(Turn { id, ..Turn::default() }), Some(turn));
        }
        match (call.ended, self.start(call)) {
            (Some(ended), Some(position)) => self.thread.running.extend([(ended, position)]),
            (_, position) => self.thread.returns.extend(position),
        }
    }

    pub(super) fn stage(&mut self, id: Text, call: Call, has_ended: bool) {
        if !has_ended {
            let position = self.start(call);
            self.thread.calls.extend(position);
            self.waiting.insert(Key::Id(id), [position].into());
            return;
        }
        let is_pending = call.outcome == Outcome::Pending;
        let position = match self.next_waiting(Some(Key::Id(id))).flatten() {
            Some(position) => self.calls.get_mut(position).map(|open| *open = call).map(|()| position),
            None => self.start(call),
        };
        self.moments.extend(position.filter(|_| !is_pending).map(Moment::Return));
    }

    pub(super) fn is_pending(calls: &[Call], position: usize) -> bool {
        calls.get(position).is_some_and(|call| call.outcome == Outcome::Pending)
    }

    fn next_waiting(&mut self, key: Option<Key>) -> Option<Option<usize>> {
        let queue = self.waiting.get_mut(&key?)?;
        std::iter::from_fn(|| queue.pop_front()).find(|call| call.is_none_or(|at| Self::is_pending(&self.calls, at)))
    }

    /// A result with no id answers the oldest call of the turn that it can.
    fn next_in_turn(&mut self, tool: Option<&Text>) -> Option<usize> {
        while self.thread.calls.pop_front_if(|at| !Self::is_pending(&self.calls, *at)).is_some() {}
        let fits = |call: &Call| call.outcome == Outcome::Pending && tool.is_none_or(|tool| *tool == call.tool);
        self.thread.calls.iter().copied().find(|at| self.calls.get(*at).is_some_and(fits))
    }

    pub(super) fn answer(&mut self, answer: Answer<'_>) {
        let found = self.next_waiting(answer.id.clone().map(Key::Id));
        let found = found.or_else(|| self.next_waiting(answer.tool.clone().map(Key::Tool)));
        match found.or_else(|| answer.id.is_none().then(|| self.next_in_turn(answer.tool.as_ref()))?.map(Some)) {
            Some(Some(position)) => {
                self.thread.was_hosted = Some(answer.is_hosted && self.thread.was_hosted != Some(false));
                self.settle(position, &answer);
            }
            Some(None) => {}
            None => {
                let id = answer.id.map(|id| format!(" (id `{}`)", safe(&id))).unwrap_or_default();
                self.gap(
                    answer.tool,
                    format!("a result{id} answers no call in the transcript: record it from its start"),
                );
            }
        }
    }

    pub(super) fn settle(&mut self, position: usize, answer: &Answer<'_>) {
        let Some(call) = self.calls.get_mut(position) else { return };
        (call.outcome, call.ended) = (outcome(answer.failed), self.time);
        if let Some(json) = &answer.result {
            set_result(call, json, self.needs);
            call.result = mem::take(&mut call.result).found_at(self.origin.0, self.origin.1);
        }
        self.thread.returns.push(position);
    }
}
