//! The guard of one run.

use std::sync::Arc;
use std::time::Duration;

use upheld_model::text::{is_unprintable, safe};
use upheld_model::{Nanos, Payload, Role, Run, Text};
use upheld_rules::catalogue::Family;
use upheld_rules::cells::Memory;
use upheld_rules::{Kept, Reads, Rule, RuleResult, Ticket};

use crate::book::Book;
use crate::decide::Hearing;
use crate::policy::storable;
use crate::state::{State, vouched};
use crate::{Action, Answer, Decision, Ending, Entry, GuardError, Ledger, Policy, Proposal, Spending, sha256};

const RUN_ID_BYTES: usize = 512;
/// A guard learns it from the turns.
const USAGE: &str = "the model's usage";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Enforce,
    /// Allow every call, and record what would have been denied.
    Observe,
}

#[derive(Clone)]
pub struct Options {
    pub run: Text,
    pub mode: Mode,
    /// Whether the caller shows a person [`Decision::preview`] before it makes an allowed call.
    pub can_show: bool,
    /// Whether the caller's host asks one person about a call, and on a yes runs it without coming back. A decision to
    /// ask that person then reserves the call, until [`Guard::after_host`] says what became of it.
    pub host_asks: bool,
    /// What the caller can tell of the run besides its calls.
    pub supplies: Reads,
    /// How long a request stays open, from when it is made.
    pub approval_life: Duration,
    /// In place of the system's.
    pub clock: Option<Arc<dyn Fn() -> Nanos + Send + Sync>>,
}

pub struct Guard {
    policy: Arc<Policy>,
    options: Options,
    store: Store,
}

enum Store {
    Memory(Box<(State, Memory)>),
    Ledger(Ledger),
}

impl Options {
    pub fn new(run: impl Into<Text>) -> Self {
        let supplies = Reads { user_messages: true, assistant_messages: true, turns: true, approvals: true };
        Self {
            run: run.into(),
            mode: Mode::Enforce,
            can_show: false,
            host_asks: false,
            supplies,
            approval_life: Duration::from_secs(15 * 60),
            clock: None,
        }
    }
}

impl Guard {
    /// With no ledger, the guard knows of this run alone, and only while it lasts.
    pub fn new(policy: Arc<Policy>, options: Options, ledger: Option<Ledger>) -> Result<Self, GuardError> {
        if options.run.is_empty() || options.run.len() > RUN_ID_BYTES || options.run.contains(is_unprintable) {
            return Err(GuardError::Refused(format!("a run's id must be 1 to {RUN_ID_BYTES} bytes of printable text")));
        }
        for rule in policy.rules.rules().iter().filter(|rule| !rule.soft) {
            let lack = lacking(rule, options.supplies)
                .or((rule.spans_runs && ledger.is_none()).then_some("other runs, which takes a ledger"));
            if let Some(lack) = lack {
                return Err(GuardError::Refused(format!(
                    "the rule `{}` cannot be enforced here: it reads {lack}",
                    safe(&rule.id)
                )));
            }
        }
        let counted =
            [("max_model_calls", policy.budget.model_calls), ("max_cost_microunits", policy.budget.cost_microunits)];
        if let Some((key, _)) = counted.iter().find(|(_, most)| most.is_some() && !options.supplies.turns) {
            return Err(GuardError::Refused(format!("the budget `{key}` cannot be enforced here: it reads {USAGE}")));
        }
        Ok(Self { policy, options, store: ledger.map_or_else(|| Store::Memory(Box::default()), Store::Ledger) })
    }

    pub fn run(&self) -> &str {
        &self.options.run
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Decides, and in the same step reserves an allowed call. A call that cannot be recorded is denied.
    pub fn before(&mut self, proposal: &Proposal) -> Decision {
        let decided = self.open(|book, options| Ok(Hearing::new(book, options, proposal).decide()));
        decided.unwrap_or_else(|error| {
            let action = if self.options.mode == Mode::Observe { Action::Allow } else { Action::Deny };
            Decision { action, ..Decision::denial(error) }
        })
    }

    /// Records how an allowed call ended. Until then, and if this fails, it counts as one that may succeed.
    pub fn after(&mut self, call: Ticket, ending: &Ending) -> Result<(), GuardError> {
        self.open(|book, _| record(book, call, ending).ok_or_else(not_in_flight))
    }

    /// Like [`Guard::after`], for the oldest call in flight with this [`Proposal::host_id`]. With no `ending`, the
    /// call never ran. Says whether there was such a call.
    pub fn after_host(&mut self, host_id: &str, ending: Option<&Ending>) -> Result<bool, GuardError> {
        let found = self.open(|book, _| {
            let call = book.state.known_to_host(host_id);
            Ok(call.filter(|call| ending.is_none_or(|ending| record(book, *call, ending).is_some())))
        })?;
        found.filter(|_| ending.is_none()).map_or(Ok(found.is_some()), |call| self.cancel(call).map(|()| true))
    }

    /// Records who approved a call that is reserved under [`Options::host_asks`], if it still is.
    pub fn approved_at_host(&mut self, host_id: &str, by: &str) -> Result<(), GuardError> {
        self.open(|book, _| {
            if let Some(call) = book.state.known_to_host(host_id) {
                book.write(Entry::Approved { call, by: by.into(), out_of_band: false });
            }
            Ok(())
        })
    }

    /// Frees an allowed call that certainly never ran.
    pub fn cancel(&mut self, call: Ticket) -> Result<(), GuardError> {
        self.open(|book, _| {
            book.state.session.in_flight(call).ok_or_else(not_in_flight)?;
            if !book.is_durable() && book.state.session.is_overdue(call) {
                return Err(GuardError::Refused(
                    "too much has happened since this call for it to be taken back without a ledger".to_owned(),
                ));
            }
            book.write(Entry::Released { call, by: None });
            Ok(())
        })
    }

    /// Records a person's answer to the request of a decision to ask.
    pub fn answer(&mut self, call: Ticket, answer: &Answer) -> Result<(), GuardError> {
        self.open(|book, _| book.state.requests.answer(call, answer, book.now).map(|entry| _ = book.write(entry)))
    }

    pub fn user(&mut self, text: &str) -> Result<(), GuardError> {
        let text = self.kept_text(text);
        self.write(&Entry::Said { role: Role::User, text })
    }

    /// Records a reply of the model: its text, and how many calls it asks for together.
    pub fn turn(&mut self, text: &str, calls: usize, spent: Spending) -> Result<(), GuardError> {
        let text = self.kept_text(text);
        self.write(&Entry::Turn { calls, text, spent })
    }

    /// Says which folder the agent works in. Only the first word of it counts, so an agent cannot move it.
    pub fn locate(&mut self, folder: &str) -> Result<(), GuardError> {
        self.open(|book, _| {
            if book.state.session.folder.is_none() {
                book.write(Entry::Located { folder: folder.into() });
            }
            Ok(())
        })
    }

    /// A result for each rule, obligations included, were the run to end now with `output`.
    pub fn finish(&mut self, output: &Payload) -> Result<Vec<RuleResult>, GuardError> {
        self.open(|book, _| {
            let ending = book.state.used.charge(Run::default(), output.clone());
            Ok(book.state.session.results(&book.policy.rules, book.cells, &ending))
        })
    }

    /// A ledger keeps no message that no rule reads.
    fn kept_text(&self, text: &str) -> Option<Text> {
        (text.is_empty() || self.policy.rules.needs().messages).then(|| text.into())
    }

    fn write(&mut self, entry: &Entry) -> Result<(), GuardError> {
        self.open(|book, _| Ok(_ = book.write(entry.clone())))
    }

    /// A ledger may do `work` several times, and keeps only the last.
    #[inline]
    fn open<T>(&mut self, work: impl Fn(&mut Book<'_>, &Options) -> Result<T, GuardError>) -> Result<T, GuardError> {
        let Self { policy, options, store } = self;
        let clock = || options.clock.as_ref().map_or_else(crate::now, |clock| clock());
        match store {
            Store::Memory(memory) => {
                let (state, cells) = &mut **memory;
                work(&mut Book { policy, state, cells, others: &[], now: clock(), written: None }, options)
            }
            Store::Ledger(ledger) => ledger.transact(policy, &options.run, &clock, &|book| work(book, options)),
        }
    }
}

fn lacking(Rule { reads, statement, .. }: &Rule, supplies: Reads) -> Option<&'static str> {
    let reads_usage = statement.kind().family == Family::Constraint;
    let kinds = [
        (reads.user_messages && !supplies.user_messages, "the user's messages"),
        (reads.assistant_messages && !supplies.assistant_messages, "the model's messages"),
        (reads.turns && !supplies.turns, "the model's turns"),
        (reads_usage && !supplies.turns, USAGE),
    ];
    kinds.into_iter().find(|(is_lacking, _)| *is_lacking).map(|(_, name)| name)
}

/// `None` if the call is not in flight.
fn record(book: &mut Book<'_>, call: Ticket, ending: &Ending) -> Option<()> {
    let (tool, rules) = (&book.state.session.in_flight(call)?.tool, &book.policy.rules);
    let (mut kept, mut result, mut result_text, mut digest) =
        (Kept::Whole, ending.result.clone(), ending.text.clone(), None);
    if book.is_durable() {
        kept = rules.kept_of_results(tool);
        result_text = result_text.filter(|_| kept == Kept::Whole);
        if let Payload::Value(whole) = &ending.result {
            digest = Some(sha256(&whole.canonical()));
            result = kept.of(whole).map(storable).map_or(Payload::Unrecorded, Payload::Value);
        }
    }
    let outcome = vouched(rules, ending.outcome, &ending.result);
    book.write(Entry::OutcomeRecorded { call, outcome, kept, result, result_text, sha256: digest });
    Some(())
}

fn not_in_flight() -> GuardError {
    GuardError::Refused("the call is not in flight: it was not allowed, or has ended already".to_owned())
}
