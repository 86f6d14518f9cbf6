//! Tells where each reply of the model begins and ends.

use std::mem;

use upheld_model::{Step, StepKind, Text};

use super::{Builder, Moment, Reply, Thread};

/// A transcript does not name its model calls.
const MODEL_STEP: &str = "model";

impl Builder<'_> {
    pub(super) fn switch_to(&mut self, agent: Option<Text>) {
        if agent != self.sub_agent {
            let thread = mem::take(self.parked.entry(agent.clone()).or_default());
            self.parked.insert(mem::replace(&mut self.sub_agent, agent), mem::replace(&mut self.thread, thread));
        }
    }

    pub(super) fn start_reply(&mut self, id: Option<Text>) {
        let thread = &self.thread;
        if (id.is_some() && id == thread.id) || (thread.takes_later_text && thread.was_hosted.is_none()) {
            return;
        }
        self.end_turn();
        let known = id.as_ref().and_then(|id| self.replies_by_id.get(id)).copied();
        let reply = known.unwrap_or_else(|| self.new_reply(None));
        self.replies_by_id.extend(id.clone().map(|id| (id, reply)));
        (self.thread.reply, self.thread.id) = (Some(reply), id);
    }

    fn new_reply(&mut self, model_call: Option<usize>) -> usize {
        let model_call = model_call.unwrap_or_else(|| {
            if self.needs.steps.contains(MODEL_STEP) {
                let step =
                    Step { kind: StepKind::Model, name: MODEL_STEP.into(), agent: self.agent(), time: self.time };
                self.moments.push(Moment::Step(Box::new(step)));
            }
            self.tokens.push(None);
            self.tokens.len() - 1
        });
        if self.sub_agent.is_none() {
            self.last_main_reply = Some(self.replies.len());
        }
        self.replies.push(Reply { model_call, ..Reply::default() });
        self.replies.len() - 1
    }

    /// The reply that text or a call belongs to. A result ends one, unless its id says that it goes on.
    pub(super) fn open_reply(&mut self) -> usize {
        let Thread { reply, was_hosted, .. } = self.thread;
        if let Some(reply) = reply.filter(|_| was_hosted.is_none() || self.thread.id.is_some()) {
            return reply;
        }
        let same_call = reply.filter(|_| was_hosted == Some(true)).and_then(|reply| self.replies.get(reply));
        let same_call = same_call.map(|reply| reply.model_call);
        self.end_turn();
        let reply = self.new_reply(same_call);
        *self.thread.reply.insert(reply)
    }

    pub(super) fn end_turn(&mut self) {
        let thread = &mut self.thread;
        thread.returns.extend(mem::take(&mut thread.running).into_iter().map(|(_, position)| position));
        self.moments.extend(thread.returns.drain(..).map(Moment::Return));
        self.moments.extend(thread.calls.drain(..).map(Moment::EndOfTurn));
        (thread.reply, thread.id, thread.takes_later_text, thread.was_hosted) = (None, None, false, None);
    }
}
