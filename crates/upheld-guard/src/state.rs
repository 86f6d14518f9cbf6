//! What the entries of one run add up to.

use serde::{Deserialize, Serialize};
use upheld_model::{Call, Message, Nanos, Number, Outcome, Payload, Role, Run, Text, Turn};
use upheld_rules::cells::Cells;
use upheld_rules::{Kept, Preview, RuleSet, Session, Ticket};

use crate::requests::Requests;
use crate::{Entry, Spending};

/// Calls in flight that can be found by the host's id. A host may never say what became of some.
const MOST_HOST_IDS: usize = 256;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct State {
    /// How many entries it holds, which is the number of the last.
    pub(crate) entries: u64,
    pub(crate) session: Session,
    pub(crate) requests: Requests,
    pub(crate) host_ids: Vec<(Text, Ticket)>,
    pub(crate) used: Used,
    /// The turn that still has calls to propose, and how many.
    turn: Option<(Turn, usize)>,
    /// It counts a call that was released, and must be made anew.
    #[serde(skip)]
    pub(crate) is_spoilt: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Used {
    pub(crate) tool_calls: u64,
    pub(crate) model_calls: u64,
    pub(crate) since: Option<Nanos>,
    pub(crate) cost_usd: Number,
    tokens: u64,
    lacks_tokens: bool,
    lacks_cost: bool,
}

impl State {
    /// `judged` goes with an `Executed` entry, if that call has just been judged.
    pub(crate) fn apply(
        &mut self,
        rules: &RuleSet,
        cells: &mut dyn Cells,
        time: Nanos,
        entry: &Entry,
        judged: Option<(Call, Preview)>,
    ) {
        self.entries += 1;
        self.used.since.get_or_insert(time);
        let decided = self.requests.apply(self.entries, time, entry);
        match entry {
            Entry::Executed { call: ticket, approval, host_id, .. } => {
                let (judged, preview) = judged.unzip();
                let proposed = decided.map(|call| Call { approval: Some(approval.clone()), ..self.placed(call, time) });
                if let Some(call) = proposed.or(judged) {
                    self.session.start(rules, cells, *ticket, call, preview);
                    self.used.tool_calls += 1;
                }
                self.host_ids.extend(host_id.clone().map(|id| (id, *ticket)));
                self.host_ids.drain(..self.host_ids.len().saturating_sub(MOST_HOST_IDS));
                self.count_in_turn(rules, cells);
            }
            Entry::Denied { .. } => self.count_in_turn(rules, cells),
            Entry::OutcomeRecorded { call: ticket, outcome, kept, result, result_text, .. } => {
                self.host_ids.retain(|(_, own)| own != ticket);
                self.session.finish(rules, cells, *ticket, |call| {
                    (call.outcome, call.ended) = (*outcome, Some(time));
                    // Under another contract, too little may have been kept.
                    if *kept == Kept::Whole || kept.covers(&rules.kept_of_results(&call.tool)) {
                        (call.result, call.result_text) = (result.clone(), result_text.clone());
                    } else {
                        call.outcome = vouched(rules, *outcome, &call.result);
                    }
                });
            }
            Entry::Released { call: ticket, .. } => {
                self.host_ids.retain(|(_, own)| own != ticket);
                self.is_spoilt |= !self.session.release(rules, cells, *ticket);
                self.used.tool_calls = self.used.tool_calls.saturating_sub(1);
            }
            Entry::Said { role, text } => {
                self.set_turn(rules, cells, None);
                self.session.say(
                    rules,
                    cells,
                    Message { role: *role, text: text.clone(), agent: None, time: Some(time) },
                );
            }
            Entry::Turn { calls, text, spent } => {
                self.set_turn(rules, cells, None);
                if text.as_ref().is_none_or(|text| !text.is_empty()) {
                    self.session.say(
                        rules,
                        cells,
                        Message { role: Role::Assistant, text: text.clone(), agent: None, time: Some(time) },
                    );
                }
                self.used.spend(spent);
                let turn =
                    Turn { id: usize::try_from(self.entries).unwrap_or_default(), calls: *calls, text: text.clone() };
                self.set_turn(rules, cells, (*calls > 0).then_some(turn));
            }
            Entry::Located { folder } => self.session.folder = Some(folder.clone()),
            Entry::Proposed { .. } | Entry::Approved { .. } | Entry::Refused { .. } => {}
        }
    }

    /// Takes in an entry about a call that is known to have been released later, so that no rule sees the call.
    pub(crate) fn pass_over(&mut self, rules: &RuleSet, cells: &mut dyn Cells, time: Nanos, entry: &Entry) {
        match entry {
            Entry::Executed { call, .. } => self.apply(
                rules,
                cells,
                time,
                &Entry::Denied { call: *call, rules: Vec::new(), reason: String::new() },
                None,
            ),
            Entry::Released { .. } => self.entries += 1,
            other => self.apply(rules, cells, time, other, None),
        }
    }

    /// The oldest call in flight with this id.
    pub(crate) fn known_to_host(&self, host_id: &str) -> Option<Ticket> {
        self.host_ids.iter().find(|(id, _)| id == host_id).map(|(_, call)| *call)
    }

    /// `call` as it would start at `time`.
    pub(crate) fn placed(&self, call: Call, time: Nanos) -> Call {
        Call { started: Some(time), turn: self.turn.as_ref().map(|(turn, _)| turn.clone()), ..call }
    }

    fn count_in_turn(&mut self, rules: &RuleSet, cells: &mut dyn Cells) {
        if let Some((_, left)) = &mut self.turn {
            *left -= 1;
            if *left == 0 {
                self.set_turn(rules, cells, None);
            }
        }
    }

    fn set_turn(&mut self, rules: &RuleSet, cells: &mut dyn Cells, turn: Option<Turn>) {
        self.session.set_turn(rules, cells, turn.as_ref().map(|turn| turn.id));
        self.turn = turn.map(|turn| (turn.clone(), turn.calls));
    }
}

/// A result that cannot be read may hide a failure that the contract looks for.
pub(crate) fn vouched(rules: &RuleSet, outcome: Outcome, result: &Payload) -> Outcome {
    let is_in_doubt = outcome == Outcome::Succeeded && result.value().is_none() && rules.looks_for_failures();
    if is_in_doubt { Outcome::Returned } else { outcome }
}

impl Used {
    pub(crate) fn spend(&mut self, Spending { tokens, cost_usd }: &Spending) {
        self.model_calls += 1;
        self.tokens = self.tokens.saturating_add(tokens.unwrap_or(0));
        self.cost_usd = cost_usd.iter().fold(self.cost_usd.clone(), |sum, cost| &sum + cost);
        self.lacks_tokens |= tokens.is_none();
        self.lacks_cost |= cost_usd.is_none();
    }

    /// Gives `run` this usage. A figure is known only if every turn stated it.
    pub(crate) fn charge(&self, mut run: Run, output: Payload) -> Run {
        let has_turns = self.model_calls > 0;
        run.usage.model_calls = has_turns.then_some(self.model_calls);
        run.usage.total_tokens = (has_turns && !self.lacks_tokens).then_some(self.tokens);
        run.usage.cost_usd = (has_turns && !self.lacks_cost).then(|| self.cost_usd.clone());
        run.spent_at_least.add([self.tokens], Some(&self.cost_usd));
        run.output = output;
        run
    }
}
