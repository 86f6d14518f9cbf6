//! Finds the model call that asked for each tool call, and the requests that no span answers.

use std::collections::VecDeque;

use foldhash::HashMap;
use upheld_model::text::safe;
use upheld_model::{Gap, Nanos};

use super::tree::Node;
use crate::spans::batch::{ModelCall, Part};

/// Some exporters round start times to this.
pub(super) const ROUNDING: Nanos = 1_000_000;

/// The tools that frameworks add for a model to hand in its answer. They leave no span.
const ANSWER_TOOLS: [&str; 2] = ["final_result", "final_answer"];

pub(super) struct Turns<'t> {
    /// One for each model call, in order.
    pub(super) turns: Vec<Turn<'t>>,
    /// One for each tool call, in order of start.
    pub(super) seats: Vec<Seat>,
}

pub(super) struct Turn<'t> {
    /// The node of its model call.
    pub(super) node: usize,
    pub(super) model: &'t ModelCall,
    /// The node of the same agent's next model call.
    pub(super) next: Option<usize>,
    pub(super) calls: usize,
    previous: Option<usize>,
}

pub(super) struct Seat {
    pub(super) node: usize,
    /// `None` where a program made the call.
    pub(super) turn: Option<usize>,
    /// The position among the run's requests of the one that it answers.
    pub(super) request: Option<usize>,
}

struct Request<'t> {
    turn: usize,
    tool: &'t str,
    call_id: &'t str,
    is_answered: bool,
}

pub(super) fn find<'t>(nodes: &[Node<'t>], gaps: &mut Vec<Gap>) -> Turns<'t> {
    let (mut found, mut requests) = by_clock(nodes);
    found.answer_by_id(nodes, &mut requests);
    found.answer_by_name(nodes, &mut requests);
    for seat in &mut found.seats {
        match seat.turn.and_then(|turn| found.turns.get_mut(turn)) {
            Some(turn) if turn.model.asked != Some(false) => turn.calls += 1,
            _ => seat.turn = None,
        }
    }
    found.report_gaps(nodes, &requests, gaps);
    found
}

/// Seats each tool call in the newest turn of its agent.
fn by_clock<'t>(nodes: &[Node<'t>]) -> (Turns<'t>, Vec<Request<'t>>) {
    let (mut turns, mut seats, mut requests) = (Vec::<Turn<'t>>::new(), Vec::new(), Vec::new());
    let mut newest = HashMap::default();
    let mut has_call = Vec::new();
    for (position, node) in nodes.iter().enumerate() {
        if let Some(model) = node.model_call() {
            let (turn, batch) = (turns.len(), node.batch());
            let previous = newest.insert((node.scope, node.agent), turn);
            if node.agent.is_some() && node.scope.is_none() {
                newest.insert((None, None), turn);
            }
            previous.and_then(|previous| turns.get_mut(previous)).into_iter().for_each(|own| own.next = Some(position));
            turns.push(Turn { node: position, model, next: None, calls: 0, previous });
            has_call.push(false);
            requests.extend(batch.parts(model.parts).iter().filter_map(|part| {
                let Part::Request { tool, call_id } = *part else { return None };
                Some(Request { turn, tool: batch.text(tool), call_id: batch.text(call_id), is_answered: false })
            }));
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
    (Turns { turns, seats }, requests)
}

impl<'t> Turns<'t> {
    /// Ids repeat in real runs, so a call answers the newest open request with its id that was made before it.
    fn answer_by_id(&mut self, nodes: &[Node<'t>], requests: &mut [Request<'t>]) {
        let mut open: HashMap<_, Vec<usize>> = HashMap::with_capacity_and_hasher(requests.len(), Default::default());
        let mut made = 0;
        for seat in &mut self.seats {
            let Some((node, call)) = nodes.get(seat.node).and_then(|node| Some((node, node.tool_call()?))) else {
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
            let key = (node.batch().text(call.call_id), node.batch().text(call.tool));
            seat.answer(open.get_mut(&key).and_then(Vec::pop), requests);
        }
    }

    /// Some frameworks record no ids, or different ones on the two sides.
    fn answer_by_name(&mut self, nodes: &[Node<'t>], requests: &mut [Request<'t>]) {
        let mut open: HashMap<_, VecDeque<usize>> = HashMap::default();
        for (position, request) in requests.iter().enumerate().filter(|(_, request)| !request.is_answered) {
            open.entry((Some(request.turn), request.tool)).or_default().push_back(position);
        }
        for seat in self.seats.iter_mut().filter(|seat| seat.request.is_none()) {
            let tool = nodes.get(seat.node).and_then(|node| Some(node.batch().text(node.tool_call()?.tool)));
            let request = open.get_mut(&(seat.turn, tool.unwrap_or_default())).and_then(VecDeque::pop_front);
            seat.answer(request, requests);
        }
    }

    fn report_gaps(&self, nodes: &[Node<'_>], requests: &[Request<'_>], gaps: &mut Vec<Gap>) {
        let unanswered =
            requests.iter().filter(|request| !request.is_answered && !ANSWER_TOOLS.contains(&request.tool));
        let tools: indexmap::IndexSet<&str> = unanswered.map(|request| request.tool).collect();
        gaps.extend(tools.into_iter().map(|tool| Gap {
            tool: Some(tool.into()).filter(|_| !tool.is_empty()),
            reason: format!(
                "the model asked for `{}`, but no span shows that call: export the tool spans too",
                safe(tool)
            ),
        }));

        let has_requests = |turn: &Turn<'_>| {
            let parts = nodes.get(turn.node).map(|node| node.batch().parts(turn.model.parts)).unwrap_or_default();
            parts.iter().any(|part| matches!(part, Part::Request { .. }))
        };
        if self.turns.iter().any(|turn| turn.model.asked == Some(true) && turn.calls == 0 && !has_requests(turn)) {
            let reason = "a model call ended by asking for tools, but no span shows them: export the tool spans too";
            gaps.push(Gap { tool: None, reason: reason.to_owned() });
        }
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
