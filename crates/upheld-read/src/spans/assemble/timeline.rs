//! Tells a run what happened, in the order that rules must see it.
//!
//! The calls of one turn start together, in the order that the model asked for them, and return before that agent's
//! next model call. The clock places the rest.

use upheld_model::{Call, Gap, Message, Nanos, Needs, Outcome, Role, Run, Step, StepKind, Text, Value};

use super::tree::Node;
use super::turns::{ROUNDING, Seat, Turn, Turns};
use crate::spans::batch::{Activity, Part, Stored};

/// A time, and a rank among what happened then: 0 for returns, and two ranks for each node.
type Instant = (Nanos, usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Moment {
    Model { turn: usize },
    Step { node: usize },
    Start { request: usize, seat: usize },
    Return { request: usize, seat: usize },
}

pub(super) fn tell(nodes: &[Node<'_>], found: &Turns<'_>, needs: &Needs, run: &mut Run) {
    let mut moments = calls(nodes, found);
    if needs.messages || needs.steps {
        moments.extend(found.turns.iter().enumerate().map(|(turn, own)| (at(nodes, own.node), Moment::Model { turn })));
    }
    if needs.steps {
        // The agent that is being run is no step of its own run.
        let is_step = |node: &Node<'_>| {
            matches!(node.fact.activity, Activity::Step { .. }) && (node.scope.is_some() || !node.is_agent_call())
        };
        let steps = nodes.iter().enumerate().filter(|(_, node)| is_step(node));
        moments.extend(steps.map(|(node, _)| (at(nodes, node), Moment::Step { node })));
    }
    moments.sort();

    let mut teller = Teller { nodes, found, needs, run, positions: vec![None; found.seats.len()] };
    for (_, moment) in moments {
        teller.tell(moment);
    }
}

fn at(nodes: &[Node<'_>], position: usize) -> Instant {
    (nodes.get(position).map_or(0, |node| node.fact.start), 2 * position + 2)
}

fn calls(nodes: &[Node<'_>], found: &Turns<'_>) -> Vec<(Instant, Moment)> {
    let slack = if nodes.iter().all(|node| node.fact.start % ROUNDING == 0) { ROUNDING } else { 0 };
    let mut turn_starts = vec![None; found.turns.len()];
    let mut moments = Vec::with_capacity(2 * found.seats.len());
    for (seat, own) in found.seats.iter().enumerate() {
        let mut start = at(nodes, own.node);
        let next_model = own.turn.and_then(|turn| found.turns.get(turn)?.next).map(|next| at(nodes, next));
        // A call that waited for an approval may run after later turns.
        let deadline = next_model.filter(|(time, _)| *time >= start.0).map(|(time, rank)| (time, rank - 1));
        start = start.min(deadline.unwrap_or(start));
        if let Some(turn_start) = own.turn.and_then(|turn| turn_starts.get_mut(turn)) {
            start = *turn_start.get_or_insert(start);
        }
        let end = (nodes.get(own.node).map_or(0, Node::end) - slack, 0);
        let request = own.request.unwrap_or(usize::MAX);
        moments.push((start, Moment::Start { request, seat }));
        moments.push((end.min(deadline.unwrap_or(end)).max(start), Moment::Return { request, seat }));
    }
    moments
}

struct Teller<'a, 't> {
    nodes: &'a [Node<'t>],
    found: &'a Turns<'t>,
    needs: &'a Needs,
    run: &'a mut Run,
    /// Each seat's position among the run's calls.
    positions: Vec<Option<usize>>,
}

impl Teller<'_, '_> {
    fn tell(&mut self, moment: Moment) -> Option<()> {
        match moment {
            Moment::Start { seat, .. } => {
                let call = self.call(self.found.seats.get(seat)?)?;
                if call.tool.is_empty() {
                    let reason = "a tool span does not name its tool: have the instrumentation record the name";
                    let gap = Gap { tool: None, reason: reason.to_owned() };
                    self.run.gaps.extend(self.run.gaps.last().is_none_or(|last| *last != gap).then_some(gap));
                    return None;
                }
                *self.positions.get_mut(seat)? = Some(self.run.start(call));
            }
            Moment::Return { seat, .. } => self.run.finish((*self.positions.get(seat)?)?),
            Moment::Model { turn } => self.model_call(turn)?,
            Moment::Step { node } => {
                let node = self.nodes.get(node)?;
                let Activity::Step { kind, name } = node.fact.activity else { return None };
                self.run.step(step(node, kind, node.batch().text(name)));
            }
        }
        Some(())
    }

    fn call(&self, seat: &Seat) -> Option<Call> {
        let node = self.nodes.get(seat.node)?;
        let (call, batch) = (node.tool_call()?, node.batch());
        let line = node.shelf.lines_before + call.line as usize;
        let result = batch.payload(call.result).found_at(&node.shelf.source, line);
        let was_parsed = matches!(call.result, Stored::Text(_)) && !matches!(result.value(), Some(Value::String(_)));
        let is_open = node.fact.start != 0 && node.fact.end == 0 && matches!(call.result, Stored::Unrecorded);
        Some(Call {
            tool: batch.text(call.tool).into(),
            args: batch.payload(call.args).found_at(&node.shelf.source, line),
            result,
            result_text: (self.needs.result_text && was_parsed).then(|| batch.written(call.result).into()),
            outcome: match (call.has_failed, is_open) {
                (true, _) => Outcome::Failed,
                (false, true) => Outcome::Pending,
                (false, false) => Outcome::Succeeded,
            },
            agent: node.agent.map(Text::from),
            turn: seat.turn.and_then(|id| {
                let turn = self.found.turns.get(id)?;
                let text = self.needs.messages.then(|| self.said(turn)).flatten();
                Some(upheld_model::Turn { id, calls: turn.calls, text })
            }),
            started: known(node.fact.start),
            ended: known(node.fact.end),
        })
    }

    /// What the model said in a turn, if that was recorded.
    fn said(&self, turn: &Turn<'_>) -> Option<Text> {
        let batch = self.nodes.get(turn.node)?.batch();
        let mut parts = batch.parts(turn.model.parts).iter();
        let text = parts.find_map(|part| if let Part::Assistant(text) = part { Some(batch.text(*text)) } else { None });
        turn.model.has_output.then(|| text.unwrap_or_default().into())
    }

    fn model_call(&mut self, position: usize) -> Option<()> {
        let turn = self.found.turns.get(position)?;
        let node = self.nodes.get(turn.node)?;
        let (batch, agent) = (node.batch(), node.agent.map(Text::from));
        let message = |role, text| Message { role, text, agent: agent.clone(), time: known(node.fact.start) };
        // Inside a tool, the `user` is the agent that called it.
        let hears_user = self.needs.messages && !node.is_in_tool;
        if hears_user && !turn.model.has_input {
            self.run.say(message(Role::User, None));
        }
        for part in batch.parts(turn.model.parts).iter().filter(|_| hears_user) {
            if let Part::User(text) = part {
                self.run.say(message(Role::User, Some(batch.text(*text).into())));
            }
        }
        if self.needs.steps {
            self.run.step(step(node, StepKind::Model, batch.text(turn.model.name)));
        }
        let said = self.said(turn);
        if hears_user && said.as_ref().is_none_or(|text| !text.is_empty()) {
            self.run.say(message(Role::Assistant, said));
        }
        Some(())
    }
}

fn step(node: &Node<'_>, kind: StepKind, name: &str) -> Step {
    Step { kind, name: name.into(), agent: node.agent.map(Text::from), time: known(node.fact.start) }
}

fn known(time: Nanos) -> Option<Nanos> {
    (time != 0).then_some(time)
}
