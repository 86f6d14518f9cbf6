//! Judges a run while it happens.

use std::collections::{BTreeMap, VecDeque};

use upheld_model::{Call, Event, Message, Outcome, Run};

use crate::cells::{Cells, Memory, Overlay};
use crate::compile::RuleSet;
use crate::engine::Engine;
use crate::result::RuleResult;

/// How many events may wait behind a call in flight. Past that, the monitors take the call as `pending` for good.
const MOST_WAITING: usize = 64;

/// A run in progress, which can be asked whether the next call would break a rule.
///
/// Monitors need a call's outcome at its start. So events wait here behind the oldest call in flight, and a
/// question replays them on an overlay, with the calls in flight as `pending`.
pub struct Session<'r> {
    engine: Engine<'r>,
    cells: Memory,
    waiting: VecDeque<Waiting>,
    in_flight: BTreeMap<usize, Call>,
    fed: u64,
    calls: usize,
}

enum Waiting {
    Message(Message),
    Start(usize, Call),
    Return(usize, Call),
}

impl<'r> Session<'r> {
    pub fn new(set: &'r RuleSet) -> Self {
        Self {
            engine: Engine::new(set, None),
            cells: Memory::default(),
            waiting: VecDeque::new(),
            in_flight: BTreeMap::new(),
            fed: 0,
            calls: 0,
        }
    }

    /// The rules that `call` would break, or could not judge, each with its position. Changes nothing.
    pub fn preview(&self, call: &Call) -> Vec<(usize, RuleResult)> {
        let mut cells = Overlay::new(&self.cells);
        let mut order = self.fed;
        let mut earlier = self.engine.fresh();
        for waiting in &self.waiting {
            waiting.feed(&mut earlier, &mut cells, &mut order);
        }
        let mut next = self.engine.fresh();
        next.suppose(&mut cells, self.calls, call, order + 1);
        next.objections([&self.engine, &earlier])
    }

    pub fn say(&mut self, message: Message) {
        self.push(Waiting::Message(message));
    }

    /// Notes that a call starts, and gives its position.
    pub fn start(&mut self, call: Call) -> usize {
        let position = self.calls;
        self.calls += 1;
        let call = Call { outcome: Outcome::Pending, ..call };
        self.in_flight.insert(position, call.clone());
        self.push(Waiting::Start(position, call));
        position
    }

    /// Notes that the call at `position` has returned. `finished` is that call with its result and outcome.
    /// A call returns once: any later word of it is ignored.
    pub fn finish(&mut self, position: usize, finished: Call) {
        if self.in_flight.remove(&position).is_none() {
            return;
        }
        for waiting in &mut self.waiting {
            if let Waiting::Start(started, call) = waiting
                && *started == position
            {
                call.clone_from(&finished);
            }
        }
        self.push(Waiting::Return(position, finished));
    }

    /// A result for each rule. `ending` gives the run's usage, output and gaps.
    pub fn end(mut self, ending: &Run) -> Vec<RuleResult> {
        // A call that never came back is `pending`, and the rules must hear that its result is missing.
        while let Some((position, call)) = self.in_flight.pop_first() {
            self.push(Waiting::Return(position, call));
        }
        self.engine.end(&mut self.cells, ending)
    }

    fn push(&mut self, event: Waiting) {
        self.waiting.push_back(event);
        loop {
            let is_full = self.waiting.len() > MOST_WAITING;
            let is_ready = |first: &mut Waiting| match first {
                Waiting::Start(position, _) => is_full || !self.in_flight.contains_key(position),
                _ => true,
            };
            let Some(ready) = self.waiting.pop_front_if(is_ready) else { break };
            ready.feed(&mut self.engine, &mut self.cells, &mut self.fed);
        }
    }
}

impl Waiting {
    fn feed(&self, engine: &mut Engine<'_>, cells: &mut dyn Cells, order: &mut u64) {
        let event = match self {
            Self::Message(message) => Event::Message(message),
            Self::Start(position, call) => Event::Start(*position, call),
            Self::Return(position, call) => Event::Return(*position, call),
        };
        *order += 1;
        engine.feed(cells, event, *order);
    }
}
