//! The events that wait, and how one reaches the monitors.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use upheld_model::{Call, Event, Message, Outcome};

use super::Ticket;
use super::preview::Foreseen;
use crate::cells::Cells;
use crate::compile::RuleSet;
use crate::engine::{Engine, Opened, outcome_of};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Waiting {
    pub(super) order: u64,
    pub(super) what: Happening,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Happening {
    Message(Message),
    /// If it `is_judged`, its preview gave the verdicts of the rules that read across runs.
    Start {
        ticket: Ticket,
        call: Arc<Call>,
        is_in_flight: bool,
        is_judged: bool,
    },
    Return {
        ticket: Ticket,
        call: Arc<Call>,
    },
}

/// How far the monitors have come.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Fed {
    pub(super) calls: usize,
    open: Vec<Open>,
}

/// A call whose start the monitors have seen, but not its return.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Open {
    ticket: Ticket,
    opened: Opened,
    /// The call, if it is still in flight.
    overdue: Option<Arc<Call>>,
}

impl Waiting {
    pub(super) fn in_flight(&self) -> Option<(Ticket, &Call)> {
        if let Happening::Start { ticket, call, is_in_flight: true, .. } = &self.what {
            Some((*ticket, call))
        } else {
            None
        }
    }

    /// Notes that this call is no longer in flight, if it is that of `landed`.
    pub(super) fn land(&mut self, landed: Ticket) -> Option<&mut Arc<Call>> {
        let Happening::Start { ticket, call, is_in_flight, .. } = &mut self.what else { return None };
        (*ticket == landed && std::mem::take(is_in_flight)).then_some(call)
    }
}

impl Fed {
    pub(super) fn feed(
        &mut self,
        set: &RuleSet,
        engine: &mut Engine<'_>,
        cells: &mut dyn Cells,
        event: &Waiting,
        foreseen: Option<Foreseen>,
    ) {
        match &event.what {
            Happening::Message(message) => engine.feed(cells, Event::Message(message), event.order),
            Happening::Start { ticket, call, is_in_flight, .. } => {
                let outcome = outcome_of(&set.definitions, self.calls, call);
                let opened = match foreseen.filter(|_| outcome == Outcome::Succeeded) {
                    Some(foreseen) => foreseen.come_true(engine, cells),
                    None => engine.open(cells, self.calls, call, event.order, Some(outcome)),
                };
                self.calls += 1;
                self.open.push(Open { ticket: *ticket, opened, overdue: is_in_flight.then(|| Arc::clone(call)) });
            }
            Happening::Return { ticket, call } => {
                if let Some(position) = self.open.iter().rposition(|open| open.ticket == *ticket) {
                    engine.close(cells, self.open.remove(position).opened, call, event.order);
                }
            }
        }
    }

    /// Takes the oldest overdue call as one that will never return, if there are over `most`.
    pub(super) fn give_up(&mut self, engine: &mut Engine<'_>, cells: &mut dyn Cells, most: usize, order: u64) {
        if self.open.len() > most
            && self.overdue_calls().count() > most
            && let Some(position) = self.open.iter().position(|open| open.overdue.is_some())
            && let Open { opened, overdue: Some(call), .. } = self.open.remove(position)
        {
            engine.close(cells, opened, &call, order);
        }
    }

    pub(super) fn overdue_calls(&self) -> impl Iterator<Item = (Ticket, &Call)> {
        self.open.iter().filter_map(|open| Some((open.ticket, open.overdue.as_deref()?)))
    }

    pub(super) fn overdue(&self, ticket: Ticket) -> Option<&Call> {
        self.overdue_calls().find(|(own, _)| *own == ticket).map(|(_, call)| call)
    }

    /// Takes an overdue call that has returned after all.
    pub(super) fn land(&mut self, ticket: Ticket) -> Option<Arc<Call>> {
        self.open.iter_mut().find(|open| open.ticket == ticket)?.overdue.take()
    }
}
