//! Turns the events of a script into a run.

mod finish;
mod pairing;
mod turns;

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;
use upheld_model::limits::FINDINGS_LISTED;
use upheld_model::{Call, Gap, Message, Nanos, Needs, Payload, Role, Run, Step, Text};

use super::script::{Event, Request};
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
}
