//! Judges a run while it happens.
//!
//! Monitors need a call's outcome at its start. So events wait behind the run's oldest call in flight, and a question
//! replays them on an overlay, with the calls in flight as `pending`. A call that never ran is just taken out again.

mod feed;
mod preview;
mod transcript;

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use upheld_model::{Call, Message, Nanos, Outcome, Run, Text};

use feed::{Fed, Happening, Waiting};
pub use preview::Preview;

use crate::cells::{Cells, Overlay};
use crate::choose::Doubt;
use crate::compile::RuleSet;
use crate::engine::Engine;
use crate::findings::Findings;
use crate::result::RuleResult;

/// How many events may wait behind a call in flight. Past that, the monitors take the call as `pending` for good.
const MOST_WAITING: usize = 64;
/// How many such calls may still return.
const MOST_OVERDUE: usize = 256;

/// Names a call among those of its run, whatever its position comes to be.
pub type Ticket = u64;

/// A run in progress. It stays small however long the run is, since the rest is in the cells, and it can be stored
/// beside them. Every method must be given the same rules and cells.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Session {
    /// The folder that the agent works in.
    pub folder: Option<Text>,
    /// The order of the newest event. It follows the time, so the events of several runs can be compared.
    clock: u64,
    waiting: VecDeque<Waiting>,
    /// The turn that still has calls to start, and the returns that must come after those.
    turn: Option<usize>,
    held: Vec<(Ticket, Arc<Call>)>,
    fed: Fed,
    applied: Vec<bool>,
    blind: Vec<(usize, Doubt)>,
    has_messages: bool,
    /// What the first waiting event does if its call succeeds, which spares feeding it a second time.
    #[serde(skip)]
    foreseen: Option<preview::Foreseen>,
    #[serde(skip)]
    is_transcript: bool,
}

impl Session {
    pub fn say(&mut self, set: &RuleSet, cells: &mut dyn Cells, message: Message) {
        self.wait(message.time, Happening::Message(message));
        self.settle(set, cells);
    }

    /// Until the next call of this, the returns of calls of `turn` are held back: the model asked for them together.
    pub fn set_turn(&mut self, set: &RuleSet, cells: &mut dyn Cells, turn: Option<usize>) {
        self.turn = turn;
        self.let_go();
        self.settle(set, cells);
    }

    /// Notes that a call starts. `preview` is that of this very call, if nothing has happened since.
    pub fn start(
        &mut self,
        set: &RuleSet,
        cells: &mut dyn Cells,
        ticket: Ticket,
        call: Call,
        preview: Option<Preview>,
    ) {
        let is_judged = preview.is_some();
        if let Some(preview) = preview {
            self.rely_on(set, cells, preview);
        }
        let call = Arc::new(Call { outcome: Outcome::Pending, ..call });
        self.wait(call.started, Happening::Start { ticket, call, is_in_flight: true, is_judged });
        self.settle(set, cells);
    }

    /// The call of `ticket`, if it has started and not returned.
    pub fn in_flight(&self, ticket: Ticket) -> Option<&Call> {
        let waiting = self.waiting.iter().find_map(|waiting| waiting.in_flight().filter(|(own, _)| *own == ticket));
        waiting.map(|(_, call)| call).or_else(|| self.fed.overdue(ticket))
    }

    /// Whether the call of `ticket` has been in flight for so long that the monitors have counted it.
    pub fn is_overdue(&self, ticket: Ticket) -> bool {
        self.fed.overdue(ticket).is_some()
    }

    pub fn has_calls_in_flight(&self) -> bool {
        !self.waiting.is_empty() || self.fed.overdue_calls().next().is_some()
    }

    /// Notes that a call has returned, with what `end` fills in. A call returns once: any later word is ignored.
    pub fn finish(&mut self, set: &RuleSet, cells: &mut dyn Cells, ticket: Ticket, end: impl FnOnce(&mut Call)) {
        let call = match self.waiting.iter_mut().rev().find_map(|waiting| waiting.land(ticket)) {
            Some(call) => {
                end(Arc::make_mut(call));
                Arc::clone(call)
            }
            None => {
                let Some(mut call) = self.fed.land(ticket) else { return };
                end(Arc::make_mut(&mut call));
                call
            }
        };
        if self.turn.is_some() && call.turn.as_ref().map(|turn| turn.id) == self.turn {
            self.held.push((ticket, call));
        } else {
            self.wait(call.ended, Happening::Return { ticket, call });
        }
        self.settle(set, cells);
    }

    /// Takes back a call in flight that certainly never ran. False if the monitors have counted it: only a new session,
    /// told of all else, can then leave it out.
    pub fn release(&mut self, set: &RuleSet, cells: &mut dyn Cells, ticket: Ticket) -> bool {
        let is_released = |waiting: &Waiting| waiting.in_flight().is_some_and(|(own, _)| own == ticket);
        let Some(position) = self.waiting.iter().position(is_released) else { return false };
        self.waiting.remove(position);
        self.foreseen.take_if(|_| position == 0);
        self.settle(set, cells);
        true
    }

    /// A result for each rule, were the run to end now. `ending` gives its usage, output and gaps.
    pub fn results(&self, set: &RuleSet, cells: &dyn Cells, ending: &Run) -> Vec<RuleResult> {
        let (mut last, mut cells) = (self.clone(), Overlay::new(cells));
        last.let_go();
        // A call that never came back is `pending`, and the rules must hear that its result is missing.
        let in_flight = self.fed.overdue_calls().chain(self.waiting.iter().filter_map(Waiting::in_flight));
        last.turn = None;
        in_flight.for_each(|(ticket, _)| last.finish(set, &mut cells, ticket, |_| {}));
        last.settle(set, &mut cells);

        let mut engine = Engine::new(set, self.folder.as_deref());
        engine.has_messages = last.has_messages;
        engine.findings.iter_mut().zip(&last.applied).filter(|(_, applied)| **applied).for_each(|(own, _)| own.apply());
        for (rule, found) in set.found.iter(&cells) {
            engine.findings.get_mut(rule).into_iter().for_each(|own| own.continue_with(found.clone()));
        }
        engine.end(&mut cells, ending)
    }

    fn next_order(&self, time: Option<Nanos>) -> u64 {
        time.and_then(|time| u64::try_from(time).ok()).unwrap_or(0).max(self.clock + 1)
    }

    fn wait(&mut self, time: Option<Nanos>, what: Happening) {
        self.clock = self.next_order(time);
        self.waiting.push_back(Waiting { order: self.clock, what });
    }

    fn let_go(&mut self) {
        for (ticket, call) in std::mem::take(&mut self.held) {
            self.wait(call.ended, Happening::Return { ticket, call });
        }
    }

    /// Feeds the monitors every event that need wait no longer.
    fn settle(&mut self, set: &RuleSet, cells: &mut dyn Cells) {
        let is_ready = |waiting: &VecDeque<Waiting>| {
            waiting.front().is_some_and(|first| first.in_flight().is_none() || waiting.len() > MOST_WAITING)
        };
        if self.is_transcript || !is_ready(&self.waiting) {
            return;
        }
        let folder = self.folder.clone();
        let mut engine = Engine::new(set, folder.as_deref());
        while is_ready(&self.waiting)
            && let Some(ready) = self.waiting.pop_front()
        {
            let is_judged = matches!(ready.what, Happening::Start { is_judged: true, .. });
            self.fed.feed(set, &mut engine, cells, &ready, self.foreseen.take());
            if is_judged {
                preview::judged_early(set, &mut engine.findings).for_each(|(_, findings)| findings.forgive());
            }
            self.fed.give_up(&mut engine, cells, MOST_OVERDUE, ready.order);
            for (rule, findings) in engine.findings.iter_mut().enumerate().filter(|(_, findings)| !findings.is_clean())
            {
                self.keep(set, cells, rule, findings.clone());
                findings.forgive();
            }
        }
        self.has_messages |= engine.has_messages;
        self.applied.resize(set.rules.len(), false);
        self.applied
            .iter_mut()
            .zip(&engine.findings)
            .for_each(|(applied, findings)| *applied |= findings.has_applied());
    }

    fn keep(&mut self, set: &RuleSet, cells: &mut dyn Cells, rule: usize, findings: Findings) {
        if self.blind.iter().all(|(blind, _)| *blind != rule) {
            self.blind.extend(findings.blindness().map(|why| (rule, why.clone())));
        }
        set.found.push(cells, (rule, findings));
    }
}
