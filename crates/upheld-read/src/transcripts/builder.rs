//! Pairs results with calls, makes turns, and tells the run.

use std::collections::{BTreeSet, VecDeque};
use std::mem;

use foldhash::{HashMap, HashSet};
use upheld_model::limits::{CALLS, FINDINGS_LISTED};
use upheld_model::text::safe;
use upheld_model::{Call, Gap, Message, Nanos, Needs, Outcome, Payload, Role, Run, Step, StepKind, Text, Turn, Usage};

use super::script::{Answer, Event, Request, outcome, set_result};
use super::{Origin, chat};
use crate::{InputFormat, Recording};

/// What names a run.
#[derive(Default)]
pub(super) struct Title {
    pub(super) id: Text,
    pub(super) format: Option<&'static InputFormat>,
    pub(super) agent: Option<Text>,
}

/// Kept until the end, since only then is it known which calls were never answered.
enum Moment {
    Start,
    Return(usize),
    /// Where the call returns if nothing answers it.
    EndOfTurn(usize),
    Message(Box<Message>),
    Step(Box<Step>),
}

#[derive(Default)]
struct Reply {
    calls: usize,
    text: String,
    /// Its position among the model calls. One call has several turns if the provider ran tools in it.
    model_call: usize,
    asks_for_tools: bool,
}

/// One agent's latest turn.
#[derive(Default)]
struct Thread {
    reply: Option<usize>,
    id: Option<Text>,
    calls: VecDeque<usize>,
    returns: Vec<usize>,
    /// Listed calls that state when they end, and have not yet.
    running: BTreeSet<(Nanos, usize)>,
    takes_later_text: bool,
    /// Whether the provider gave every result so far, once there is one.
    was_hosted: Option<bool>,
}

/// What a result finds its call by.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Id(Text),
    Tool(Text),
}

struct Builder<'b> {
    needs: &'b Needs,
    origin: Origin<'b>,
    run: Run,
    main_agent: Option<Text>,
    sub_agent: Option<Text>,
    time: Option<Nanos>,
    thread: Thread,
    /// The threads of the agents that are not acting now.
    parked: indexmap::IndexMap<Option<Text>, Thread>,
    calls: Vec<Call>,
    moments: Vec<Moment>,
    replies: Vec<Reply>,
    replies_by_id: HashMap<Text, usize>,
    last_main_reply: Option<usize>,
    tokens: Vec<Option<[u64; 2]>>,
    /// Oldest first, since ids are reused. `None` is a call of the simulated user.
    waiting: HashMap<Key, VecDeque<Option<usize>>>,
    delegates: Vec<Option<Text>>,
    lacks_args: bool,
}

pub(super) fn build<'a>(
    title: Title,
    events: impl IntoIterator<Item = Event<'a>>,
    needs: &Needs,
    origin: Origin<'_>,
) -> Recording {
    let events = events.into_iter();
    // A call mostly takes a message, a reply, a request and an answer.
    let calls = events.size_hint().0 / 4;
    let mut builder = Builder {
        needs,
        origin,
        run: Run::new(title.id),
        main_agent: title.agent,
        sub_agent: None,
        time: None,
        thread: Thread::default(),
        parked: indexmap::IndexMap::new(),
        calls: Vec::with_capacity(calls),
        moments: Vec::with_capacity(3 * calls),
        replies: Vec::with_capacity(calls),
        replies_by_id: HashMap::default(),
        last_main_reply: None,
        tokens: Vec::with_capacity(calls),
        waiting: HashMap::with_capacity_and_hasher(calls, Default::default()),
        delegates: Vec::new(),
        lacks_args: false,
    };
    events.for_each(|event| builder.take(event));
    builder.finish(title.format.unwrap_or(&chat::FORMAT))
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Scene { sub_agent, time } => {
                self.time = time;
                self.switch_to(sub_agent);
            }
            Event::Line(line) => self.origin.1 = line,
            Event::Message(role, text) => {
                self.end_turn();
                // A sub-agent's prompt comes from its parent, and must not pass for the user's consent.
                if self.sub_agent.is_none() {
                    self.say(role, text);
                }
            }
            Event::Reply(id) => self.start_reply(id),
            Event::Tokens(tokens) => {
                let reply = self.thread.reply.and_then(|reply| self.replies.get(reply));
                reply
                    .and_then(|reply| self.tokens.get_mut(reply.model_call))
                    .into_iter()
                    .for_each(|own| *own = Some(tokens));
            }
            Event::AsksForTools => {
                let reply = self.thread.reply.and_then(|reply| self.replies.get_mut(reply));
                reply.into_iter().for_each(|reply| reply.asks_for_tools = true);
            }
            Event::Text(text) => {
                let reply = self.open_reply();
                if let Some(Reply { text: all, .. }) = self.replies.get_mut(reply) {
                    all.extend([if all.is_empty() { "" } else { "\n" }, &text]);
                }
                self.say(Role::Assistant, Some(text).filter(|text| !text.is_empty()));
            }
            Event::Request(request) => self.request(request),
            Event::UserRequest(id) => self.waiting.entry(Key::Id(id)).or_default().push_back(None),
            Event::Answer(answer) => self.answer(answer),
            Event::Whole(call, turn) => self.whole(*call, turn),
            Event::Stage { id, call, has_ended } => self.stage(id, *call, has_ended),
            Event::Output(text) if self.needs.output => self.run.output = Payload::from_text(&text),
            Event::Output(_) => {}
            Event::Echo(echo) => {
                let (Request { tool, args, .. }, answer) = *echo;
                let call = Call { args, agent: self.agent(), started: self.time, ..Call::new(tool) };
                if let Some(position) = self.start(call) {
                    self.settle(position, &answer);
                }
            }
            Event::Delegated(agent) => self.delegates.push(agent),
            Event::Totals(usage) => self.run.usage = *usage,
            Event::Folder(folder) => self.run.folder = self.run.folder.take().or(Some(folder)),
            Event::Gap(gap) => self.gap(gap.tool, gap.reason),
        }
    }

    fn agent(&self) -> Option<Text> {
        self.sub_agent.clone().or_else(|| self.main_agent.clone())
    }

    fn switch_to(&mut self, agent: Option<Text>) {
        if agent != self.sub_agent {
            let thread = mem::take(self.parked.entry(agent.clone()).or_default());
            self.parked.insert(mem::replace(&mut self.sub_agent, agent), mem::replace(&mut self.thread, thread));
        }
    }

    /// Past a few, one gap that names no tool stands for all the rest.
    fn gap(&mut self, tool: Option<Text>, reason: String) {
        let gaps = &mut self.run.gaps;
        let gap = Gap { tool: tool.filter(|_| gaps.len() < FINDINGS_LISTED), reason };
        if gaps.len() <= FINDINGS_LISTED && !gaps.contains(&gap) {
            gaps.push(gap);
        }
    }

    fn say(&mut self, role: Role, text: Option<Text>) {
        if self.needs.messages {
            self.moments.push(Moment::Message(Box::new(Message { role, text, agent: self.agent(), time: self.time })));
        }
    }

    fn start_reply(&mut self, id: Option<Text>) {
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
            if self.needs.steps {
                let step = Step { kind: StepKind::Model, name: "model".into(), agent: self.agent(), time: self.time };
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
    fn open_reply(&mut self) -> usize {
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

    fn end_turn(&mut self) {
        let thread = &mut self.thread;
        thread.returns.extend(mem::take(&mut thread.running).into_iter().map(|(_, position)| position));
        self.moments.extend(thread.returns.drain(..).map(Moment::Return));
        self.moments.extend(thread.calls.drain(..).map(Moment::EndOfTurn));
        (thread.reply, thread.id, thread.takes_later_text, thread.was_hosted) = (None, None, false, None);
    }

    fn start(&mut self, mut call: Call) -> Option<usize> {
        if self.calls.len() >= CALLS {
            if self.run.gaps.iter().all(|gap| gap.tool.is_some()) {
                self.gap(None, format!("the run has more than {CALLS} calls, the limit"));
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

    fn request(&mut self, Request { id, tool, args, has_args, stands_alone }: Request) {
        let turn = Some(Turn { id: self.open_reply(), ..Turn::default() });
        let key = id.map_or_else(|| Key::Tool(tool.clone()), Key::Id);
        let call = Call { args, turn, agent: self.agent(), started: self.time, ..Call::new(tool) };
        let Some(position) = self.start(call) else { return };
        self.lacks_args |= !has_args;
        self.thread.takes_later_text = stands_alone;
        self.thread.calls.push_back(position);
        self.waiting.entry(key).or_default().push_back(Some(position));
    }

    fn whole(&mut self, mut call: Call, turn: Option<Text>) {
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

    fn stage(&mut self, id: Text, call: Call, has_ended: bool) {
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

    fn is_pending(calls: &[Call], position: usize) -> bool {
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

    fn answer(&mut self, answer: Answer<'_>) {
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

    fn settle(&mut self, position: usize, answer: &Answer<'_>) {
        let Some(call) = self.calls.get_mut(position) else { return };
        (call.outcome, call.ended) = (outcome(answer.failed), self.time);
        if let Some(json) = &answer.result {
            set_result(call, json, self.needs);
            call.result = mem::take(&mut call.result).found_at(self.origin.0, self.origin.1);
        }
        self.thread.returns.push(position);
    }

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

    fn finish(mut self, format: &InputFormat) -> Recording {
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
