//! Finds the model call that asked for each tool call, and the requests that no span answers.

use std::collections::VecDeque;
use std::ops::Range;

use foldhash::HashMap;
use smallvec::SmallVec;
use upheld_model::text::folded;
use upheld_model::{Gap, Nanos};

use super::acts::{Act, Held, Model, Source};
use super::recover::{self, Response};
use super::tree::Node;
use crate::spans::batch::Part;

/// Some exporters round start times to this.
pub(super) const ROUNDING: Nanos = 1_000_000;

pub(super) struct Turns<'t> {
    /// One for each model call, in order.
    pub(super) turns: Vec<Turn<'t>>,
    /// One for each tool call, in order of start.
    pub(super) seats: Vec<Seat>,
    pub(super) requests: Vec<Request<'t>>,
}

pub(super) struct Turn<'t> {
    /// The node of its model call.
    pub(super) node: usize,
    pub(super) model: &'t Model<'t>,
    /// The node of the same agent's next model call.
    pub(super) next: Option<usize>,
    pub(super) calls: usize,
    pub(super) previous: Option<usize>,
    /// What it asked for.
    pub(super) requests: Range<usize>,
    /// The calls that only its history shows.
    pub(super) past: Range<usize>,
}

pub(super) struct Seat {
    /// Its span or, for a call that has none, the model call that asked for it.
    pub(super) node: usize,
    /// `None` where a program made the call.
    pub(super) turn: Option<usize>,
    /// The position among the run's requests of the one that it answers.
    pub(super) request: Option<usize>,
}

pub(super) struct Request<'t> {
    pub(super) turn: usize,
    pub(super) tool: &'t str,
    pub(super) call_id: &'t str,
    pub(super) args: Held<'t>,
    /// Whether a span shows what became of it.
    pub(super) is_answered: bool,
    pub(super) is_hosted: bool,
    pub(super) is_handoff: bool,
    /// For a call from before the trace began, its position in the history.
    pub(super) place: usize,
    pub(super) response: Option<Response<'t>>,
}

pub(super) fn find<'t>(nodes: &'t [Node<'t>], gaps: &mut Vec<Gap>) -> Turns<'t> {
    let (mut found, mut requests) = by_clock(nodes);
    found.answer_by_id(nodes, &mut requests);
    found.answer_by_name(nodes, &mut requests);
    found.answer_handoffs(nodes, &mut requests);
    if found.seats.is_empty() {
        recover::recover(&mut found, &mut requests, gaps);
    }
    found.seat_hosted(&mut requests);
    for seat in &mut found.seats {
        match seat.turn.and_then(|turn| found.turns.get_mut(turn)) {
            Some(turn) if turn.model.asked != Some(false) => turn.calls += 1,
            _ => seat.turn = None,
        }
    }
    Turns { requests, ..found }
}

/// Seats each tool call in the newest turn of its agent.
fn by_clock<'t>(nodes: &'t [Node<'t>]) -> (Turns<'t>, Vec<Request<'t>>) {
    // About every second span is a model call, and asks for the next.
    let usual = nodes.len() / 2 + 1;
    let mut turns = Vec::<Turn<'t>>::with_capacity(usual);
    let (mut seats, mut requests) = (Vec::with_capacity(usual), Vec::with_capacity(usual));
    let mut newest = HashMap::default();
    let mut has_call = Vec::with_capacity(usual);
    for (position, node) in nodes.iter().enumerate() {
        if let Some(model) = node.model_call() {
            let (turn, first) = (turns.len(), requests.len());
            let previous = newest.insert((node.scope, node.agent), turn);
            if node.agent.is_some() && node.scope.is_none() {
                newest.insert((None, None), turn);
            }
            previous.and_then(|previous| turns.get_mut(previous)).into_iter().for_each(|own| own.next = Some(position));
            requests.extend(model.answer().filter_map(|(source, part)| Request::of(source, part, turn)));
            let requests = first..requests.len();
            turns.push(Turn { node: position, model, next: None, calls: 0, previous, requests, past: 0..0 });
            has_call.push(false);
        } else if node.tool_call().is_some() {
            let mut turn = newest.get(&(node.scope, node.agent)).or_else(|| newest.get(&(node.scope, None))).copied();
            // Where start times are rounded, a call may tie with the model call that came after it.
            while let Some(Turn { node: model, previous: Some(previous), .. }) = turn.and_then(|turn| turns.get(turn)) {
                let Some(tied) = nodes.get(*model).filter(|model| model.fact.start == node.fact.start) else { break };
                let is_owed = turns.get(*previous).is_some_and(|earlier| earlier.model.asked == Some(true))
                    && has_call.get(*previous) == Some(&false);
                if !is_owed && tied.end() <= node.fact.start + ROUNDING {
                    break;
                }
                turn = Some(*previous);
            }
            turn.and_then(|turn| has_call.get_mut(turn)).into_iter().for_each(|has| *has = true);
            seats.push(Seat { node: position, turn, request: None });
        }
    }
    (Turns { turns, seats, requests: Vec::new() }, requests)
}

impl<'t> Turns<'t> {
    /// Ids repeat in real runs, so a call answers the newest open request with its id that was made before it.
    fn answer_by_id(&mut self, nodes: &[Node<'t>], requests: &mut [Request<'t>]) {
        let mut open: HashMap<_, SmallVec<[usize; 2]>> =
            HashMap::with_capacity_and_hasher(requests.len(), Default::default());
        let mut made = 0;
        for seat in &mut self.seats {
            let Some(call) = nodes.get(seat.node).and_then(Node::tool_call) else {
                continue;
            };
            let is_earlier =
                |request: &&Request<'_>| self.turns.get(request.turn).is_some_and(|own| own.node < seat.node);
            while let Some(request) = requests.get(made).filter(is_earlier) {
                if !request.call_id.is_empty() {
                    open.entry((request.call_id, request.tool)).or_default().push(made);
                }
                made += 1;
            }
            let key = (call.call_id, call.tool);
            seat.answer(open.get_mut(&key).and_then(SmallVec::pop), requests);
        }
    }

    /// Some frameworks record no ids, or different ones on the two sides.
    fn answer_by_name(&mut self, nodes: &[Node<'t>], requests: &mut [Request<'t>]) {
        if self.seats.iter().all(|seat| seat.request.is_some()) {
            return;
        }
        let mut open: HashMap<_, VecDeque<usize>> = HashMap::default();
        for (position, request) in requests.iter().enumerate().filter(|(_, request)| !request.is_answered) {
            open.entry((Some(request.turn), request.tool)).or_default().push_back(position);
        }
        for seat in self.seats.iter_mut().filter(|seat| seat.request.is_none()) {
            let tool = nodes.get(seat.node).and_then(|node| Some(node.tool_call()?.tool));
            let request = open.get_mut(&(seat.turn, tool.unwrap_or_default())).and_then(VecDeque::pop_front);
            seat.answer(request, requests);
        }

        // A graph may run its tools in another branch than its model.
        let mut open: HashMap<_, VecDeque<usize>> = HashMap::default();
        for (position, request) in requests.iter().enumerate().filter(|(_, request)| !request.is_answered) {
            open.entry(request.tool).or_default().push_back(position);
        }
        for seat in self.seats.iter_mut().filter(|seat| seat.turn.is_none()) {
            let Some(node) = nodes.get(seat.node).filter(|node| !node.is_in_tool) else { continue };
            let is_earlier = |position: &mut usize| {
                let turn = requests.get(*position).and_then(|request| self.turns.get(request.turn));
                turn.is_some_and(|turn| turn.node < seat.node)
            };
            let request = node.tool_call().and_then(|call| open.get_mut(call.tool)?.pop_front_if(is_earlier));
            seat.answer(request, requests);
        }
    }

    /// A handoff answers the request with its name, or else the only one of its turn that nothing else answers.
    fn answer_handoffs(&self, nodes: &[Node<'t>], requests: &mut [Request<'t>]) {
        if !nodes.iter().any(|node| matches!(node.act, Act::Handoff(_))) {
            return;
        }
        let mut newest = HashMap::default();
        let mut turns = self.turns.iter();
        for node in nodes {
            match node.act {
                Act::Model(_) => drop(newest.insert(node.scope, turns.next())),
                Act::Handoff(tool) => {
                    let asked =
                        newest.remove(&node.scope).flatten().and_then(|own| requests.get_mut(own.requests.clone()));
                    let mut open: Vec<_> = asked.into_iter().flatten().filter(|request| !request.is_answered).collect();
                    let (is_only, tool) = (open.len() == 1, folded(tool));
                    let request = open.iter_mut().find(|request| is_only || folded(request.tool) == tool);
                    request.into_iter().for_each(|request| (request.is_answered, request.is_handoff) = (true, true));
                }
                _ => {}
            }
        }
    }

    /// The provider ran these within the model call, whose answer also holds their results.
    fn seat_hosted(&mut self, requests: &mut [Request<'t>]) {
        for (position, turn) in self.turns.iter().enumerate() {
            let asked = turn.requests.clone().zip(requests.get_mut(turn.requests.clone()).unwrap_or_default());
            let mut hosted = asked.filter(|(_, request)| request.is_hosted).peekable();
            if hosted.peek().is_none() {
                continue;
            }
            let responses = turn.model.answer().filter_map(|(source, part)| {
                let Part::Response { call_id, result, has_failed, .. } = part else { return None };
                Some((source.text(call_id), Response { turn: position, result: source.hold(result), has_failed }))
            });
            let mut responses: HashMap<_, _> = responses.collect();
            for (own, request) in hosted {
                request.response = responses.remove(request.call_id).or(request.response.take());
                if !std::mem::replace(&mut request.is_answered, true) {
                    self.seats.push(Seat { node: turn.node, turn: Some(position), request: Some(own) });
                }
            }
        }
    }
}

impl<'t> Request<'t> {
    pub(super) fn of(source: Source<'t>, part: Part, turn: usize) -> Option<Self> {
        let Part::Request { tool, call_id, args, is_hosted } = part else { return None };
        let (tool, call_id, args) = (source.text(tool), source.text(call_id), source.hold(args));
        Some(Self {
            turn,
            tool,
            call_id,
            args,
            is_answered: false,
            is_hosted,
            is_handoff: false,
            place: 0,
            response: None,
        })
    }
}

impl Seat {
    fn answer(&mut self, position: Option<usize>, requests: &mut [Request<'_>]) {
        if let Some(request) = position.and_then(|position| requests.get_mut(position)) {
            request.is_answered = true;
            (self.turn, self.request) = (Some(request.turn), position);
        }
    }
}
