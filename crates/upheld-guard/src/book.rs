//! One run, open for a question and for the entries that follow from it.

use upheld_model::{Call, Nanos};
use upheld_rules::cells::Cells;
use upheld_rules::{Preview, Session, Ticket};

use crate::state::State;
use crate::{Entry, Policy};

pub(crate) struct Book<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) state: &'a mut State,
    pub(crate) cells: &'a mut dyn Cells,
    /// The runs whose calls in flight bear on this one's.
    pub(crate) others: &'a [(&'a Session, &'a dyn Cells)],
    pub(crate) now: Nanos,
    /// Takes what is written, where there is a ledger.
    pub(crate) written: Option<&'a mut Vec<Entry>>,
}

impl Book<'_> {
    pub(crate) fn preview(&self, call: &Call) -> Preview {
        self.state.session.preview(&self.policy.rules, self.cells, self.others, call)
    }

    /// Gives the entry's number.
    pub(crate) fn write(&mut self, entry: Entry) -> Ticket {
        self.write_judged(entry, None)
    }

    pub(crate) fn write_judged(&mut self, entry: Entry, judged: Option<(Call, Preview)>) -> Ticket {
        self.state.apply(&self.policy.rules, self.cells, self.now, &entry, judged);
        if let Some(written) = &mut self.written {
            written.push(entry);
        }
        self.state.entries
    }

    /// Numbers a proposal that is executed at once, if its entry would leave no other mark.
    pub(crate) fn skip_proposal(&mut self) -> Option<Ticket> {
        (!self.is_durable() && self.state.requests.is_empty()).then(|| {
            self.state.entries += 1;
            self.state.entries
        })
    }

    pub(crate) fn is_durable(&self) -> bool {
        self.written.is_some()
    }
}
