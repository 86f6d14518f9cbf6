//! Tells the run, once all its events are known.

use std::mem;

use foldhash::HashSet;
use upheld_model::{Call, Payload, Text, Turn, Usage};

use super::{Builder, Moment, Reply};
use crate::{InputFormat, Recording};

impl Builder<'_> {
    fn find_missed_calls(&mut self) {
        let with_calls: HashSet<_> =
            self.replies.iter().filter(|own| own.calls > 0).map(|own| own.model_call).collect();
        if self.replies.iter().any(|reply| reply.asks_for_tools && !with_calls.contains(&reply.model_call)) {
            self.gap(None, "a reply ended by asking for tools, but the transcript does not show them".to_owned());
        }
        let is_absent = |agent: &Option<Text>| match agent {
            Some(_) => !self.parked.contains_key(agent),
            None => self.parked.keys().all(Option::is_none),
        };
        if self.delegates.iter().any(is_absent) {
            self.gap(None, "a sub-agent's calls are in a file that was not read: give that file too".to_owned());
        }
    }

    fn usage(&self) -> Usage {
        let stated = &self.run.usage;
        let is_known = !self.tokens.is_empty();
        let total = |side: usize| {
            let mut counts = self.tokens.iter().map(|tokens| tokens.as_ref()?.get(side));
            counts.try_fold(0, |total: u64, count| total.checked_add(*count?)).filter(|_| is_known)
        };
        let (input_tokens, output_tokens) = (stated.input_tokens.or(total(0)), stated.output_tokens.or(total(1)));
        Usage {
            model_calls: stated.model_calls.or(is_known.then_some(self.tokens.len() as u64)),
            input_tokens,
            output_tokens,
            total_tokens: stated.total_tokens.or_else(|| input_tokens?.checked_add(output_tokens?)),
            cost_usd: stated.cost_usd.clone(),
        }
    }

    pub(super) fn finish(mut self, format: &InputFormat) -> Recording {
        self.switch_to(None);
        let main = mem::take(&mut self.thread);
        let others: Vec<_> = self.parked.values_mut().map(mem::take).collect();
        for thread in others.into_iter().chain([main]) {
            self.thread = thread;
            self.end_turn();
        }
        self.find_missed_calls();
        self.run.usage = self.usage();
        self.run.spent_at_least.add(self.tokens.iter().flatten().flatten().copied(), None);
        let Self { mut run, calls, moments, replies, needs, .. } = self;
        let last = self.last_main_reply.and_then(|last| replies.get(last));
        if let Some(last) = last.filter(|last| needs.output && last.calls == 0 && !last.text.is_empty()) {
            run.output = Payload::from_text(&last.text);
        }
        let turn = |(id, reply): (usize, &Reply)| {
            let has_text = needs.messages && reply.calls > 0 && reply.model_call != usize::MAX;
            Turn { id, calls: reply.calls, text: has_text.then(|| reply.text.as_str().into()) }
        };
        let turns: Vec<_> = replies.iter().enumerate().map(turn).collect();
        run.reserve(calls.len());
        let mut calls = calls.into_iter();
        for moment in moments {
            match moment {
                Moment::Start => calls.next().into_iter().for_each(|call| {
                    run.start(Call { turn: call.turn.and_then(|turn| turns.get(turn.id).cloned()), ..call });
                }),
                Moment::EndOfTurn(position) if !Self::is_pending(run.calls(), position) => {}
                Moment::Return(position) | Moment::EndOfTurn(position) => run.finish(position),
                Moment::Message(message) => run.say(*message),
                Moment::Step(step) => run.step(*step),
            }
        }
        let mut missing = Vec::new();
        missing.extend(self.lacks_args.then(|| "some calls have no arguments: save the messages whole".to_owned()));
        Recording { run, format: format.title.into(), traces: 1, missing, ..Recording::default() }
    }
}
