//! Where a run has no tool spans, each request of the model is a call, and a later history holds its result.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexMap;
use upheld_model::Gap;

use super::acts::{Held, Source};
use super::turns::{Request, Seat, Turns};
use crate::spans::batch::Part;
use crate::spans::messages::ANSWER_TOOLS;

pub(super) struct Response<'t> {
    /// The first that was told of it.
    pub(super) turn: usize,
    pub(super) result: Held<'t>,
    pub(super) has_failed: bool,
}

/// A call id and a tool. Real runs reuse both, or have no ids.
type Key<'t> = (&'t str, &'t str);

#[derive(Default)]
struct Ledger<'t> {
    /// The requests under each key, oldest first.
    known: HashMap<Key<'t>, VecDeque<usize>>,
    /// The requests that the next results may answer: the newest under each id, and the latest group's by tool.
    by_id: HashMap<&'t str, VecDeque<usize>>,
    by_tool: HashMap<&'t str, VecDeque<usize>>,
}

pub(super) fn recover<'t>(found: &mut Turns<'t>, requests: &mut Vec<Request<'t>>, gaps: &mut Vec<Gap>) {
    let mut ledger = Ledger::default();
    let mut latest = 0..0;
    for (position, turn) in found.turns.iter_mut().enumerate() {
        let (history, first) = (turn.model.history(), requests.len());
        ledger.hear(&history, position, latest, requests);
        turn.past = first..requests.len();
        latest = turn.requests.clone();
        for (own, request) in latest.clone().zip(requests.get_mut(latest.clone()).unwrap_or_default()) {
            ledger.known.entry((request.call_id, request.tool)).or_default().push_back(own);
            if !request.is_answered && !ANSWER_TOOLS.contains(&request.tool) {
                request.is_answered = true;
                found.seats.push(Seat { node: turn.node, turn: Some(position), request: Some(own) });
            }
        }
        ledger.expect(
            requests
                .get(latest.clone())
                .unwrap_or_default()
                .iter()
                .zip(latest.clone())
                .map(|(request, own)| ((request.call_id, request.tool), own)),
        );
    }
    if found.turns.iter().any(|turn| turn.model.is_answer_cut) {
        let reason = "a model's answer cannot be read, and may have asked for tools: if it was cut short, raise \
                      OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT";
        gaps.push(Gap { tool: None, reason: reason.to_owned() });
    }
    // Later histories repeat what earlier spans have shown, but the first may hold calls that no span does.
    if found.turns.first().is_some_and(|turn| turn.model.is_history_cut) {
        let reason = "the first model call's history holds tool calls, but was cut short: raise \
                      OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT";
        gaps.push(Gap { tool: None, reason: reason.to_owned() });
    }
}

impl<'t> Ledger<'t> {
    /// Notes the results in a history, and adds the requests that no earlier span showed.
    fn hear(
        &mut self,
        history: &[(Source<'t>, Part)],
        turn: usize,
        latest: Range<usize>,
        requests: &mut Vec<Request<'t>>,
    ) {
        let asked = || history.iter().filter_map(|(source, part)| Request::of(*source, *part, turn));
        let mut left: IndexMap<Key<'t>, usize, foldhash::fast::RandomState> = IndexMap::default();
        asked().for_each(|request| *left.entry((request.call_id, request.tool)).or_default() += 1);
        self.rename(&left, latest, requests);

        let (mut group, mut past) = (Vec::new(), Vec::new());
        for (place, &(source, part)) in history.iter().enumerate() {
            if let Some(request) = Request::of(source, part, turn) {
                // A history may have been trimmed at its start, so its requests are matched from the end.
                let key = (request.call_id, request.tool);
                let Some(left) = left.get_mut(&key) else { continue };
                let known = self.known.get(&key).and_then(|known| known.get(known.len().checked_sub(*left)?).copied());
                *left -= 1;
                if known.is_none() && !ANSWER_TOOLS.contains(&request.tool) {
                    past.push((key, requests.len()));
                    group.push((key, requests.len()));
                    requests.push(Request { place, is_answered: true, ..request });
                }
                group.extend(known.map(|known| (key, known)));
            } else if let Part::Response { tool, call_id, result, has_failed } = part {
                if !group.is_empty() {
                    self.expect(group.drain(..));
                }
                let answered = self.answered(source.text(call_id), source.text(tool));
                if let Some(request) = answered.and_then(|answered| requests.get_mut(answered)) {
                    request.response.get_or_insert(Response { turn, result: source.hold(result), has_failed });
                }
            }
        }
        past.into_iter().rev().for_each(|(key, own)| self.known.entry(key).or_default().push_front(own));
    }

    /// A client may give the latest requests ids of its own before it sends them back.
    fn rename(
        &mut self,
        heard: &IndexMap<Key<'t>, usize, foldhash::fast::RandomState>,
        latest: Range<usize>,
        requests: &[Request<'t>],
    ) {
        let mut unheard: HashMap<&str, Vec<usize>> = HashMap::default();
        for (own, request) in latest.clone().zip(requests.get(latest).unwrap_or_default()) {
            if !heard.contains_key(&(request.call_id, request.tool)) {
                unheard.entry(request.tool).or_default().push(own);
            }
        }
        for (key, count) in heard.iter().rev() {
            let Some(unheard) = unheard.get_mut(key.1) else { continue };
            let known = self.known.entry(*key).or_default();
            let renamed = count.saturating_sub(known.len()).min(unheard.len());
            known.extend(unheard.drain(unheard.len() - renamed..));
        }
    }

    fn expect(&mut self, group: impl Iterator<Item = (Key<'t>, usize)>) {
        let mut by_id: IndexMap<_, VecDeque<_>, foldhash::fast::RandomState> = IndexMap::default();
        self.by_tool.clear();
        for ((call_id, tool), own) in group {
            by_id.entry(call_id).or_default().push_back(own);
            self.by_tool.entry(tool).or_default().push_back(own);
        }
        self.by_id.extend(by_id);
    }

    fn answered(&mut self, call_id: &str, tool: &str) -> Option<usize> {
        let is_named = call_id.is_empty() && !tool.is_empty();
        if is_named { self.by_tool.get_mut(tool) } else { self.by_id.get_mut(call_id) }?.pop_front()
    }
}
