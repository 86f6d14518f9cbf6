//! Tells a run what happened, in the order that rules must see it.
//!
//! The calls of one turn start together, in the order that the model asked for them, and return before that agent's
//! next model call. The clock places the rest.

use upheld_model::{Call, Gap, Message, Nanos, Needs, Outcome, Payload, Role, Run, Step, StepKind, Text, Value};

use super::acts::Held;
use super::arguments;
use super::tree::Node;
use super::turns::{ROUNDING, Request, Seat, Turn, Turns};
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
    let turns = found
        .turns
        .iter()
        .enumerate()
        .filter(|(_, own)| needs.messages || needs.steps.contains(own.model.name) || !own.past.is_empty());
    moments.extend(turns.map(|(turn, own)| (at(nodes, own.node), Moment::Model { turn })));
    if !needs.steps.is_empty() {
        // The agent that is being run is no step of its own run.
        let is_step = |node: &Node<'_>| {
            matches!(node.fact.activity, Activity::Step { name, .. } if needs.steps.contains(node.batch().text(name)))
                && (node.scope.is_some() || !node.is_agent_call())
        };
        let steps = nodes.iter().enumerate().filter(|(_, node)| is_step(node));
        moments.extend(steps.map(|(node, _)| (at(nodes, node), Moment::Step { node })));
    }
    moments.sort();
    run.reserve(found.seats.len());

    let mut teller = Teller { nodes, found, needs, run, positions: vec![None; found.seats.len()], has_begun: false };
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
        let end = match nodes.get(own.node) {
            Some(node) if node.tool_call().is_some() => (node.end() - slack, 0),
            _ => {
                let response = own.request.and_then(|request| found.requests.get(request)?.response.as_ref());
                let heard = response.and_then(|response| found.turns.get(response.turn)).map(|by| at(nodes, by.node));
                heard.map(|(time, rank)| (time, rank - 1)).or(deadline).unwrap_or(start)
            }
        };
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
    /// Whether a model call has heard the user yet.
    has_begun: bool,
}

impl Teller<'_, '_> {
    fn tell(&mut self, moment: Moment) -> Option<()> {
        match moment {
            Moment::Start { seat, .. } => {
                let call = self.call(self.found.seats.get(seat)?)?;
                *self.positions.get_mut(seat)? = self.start(call);
            }
            Moment::Return { seat, .. } => self.run.finish((*self.positions.get(seat)?)?),
            Moment::Model { turn } => self.model_call(turn)?,
            Moment::Step { node } => {
                let node = self.nodes.get(node)?;
                let Activity::Step { kind, name, .. } = node.fact.activity else { return None };
                self.run.step(step(node, kind, node.batch().text(name)));
            }
        }
        Some(())
    }

    fn start(&mut self, call: Call) -> Option<usize> {
        if call.tool.is_empty() {
            self.note(None, "a tool span does not name its tool: have the instrumentation record the name");
            return None;
        }
        Some(self.run.start(call))
    }

    fn note(&mut self, tool: Option<&str>, reason: &str) {
        if !self.run.gaps.iter().rev().take(2).any(|gap| gap.reason == reason) {
            self.run.gaps.push(Gap { tool: tool.map(Text::from), reason: reason.to_owned() });
        }
    }

    fn call(&self, seat: &Seat) -> Option<Call> {
        let node = self.nodes.get(seat.node)?;
        let turn = seat.turn.and_then(|id| {
            let turn = self.found.turns.get(id)?;
            let text = self.needs.messages.then(|| turn.model.said()).flatten();
            Some(upheld_model::Turn { id, calls: turn.calls, text })
        });
        let Some(call) = node.tool_call() else {
            let call = self.recovered(self.found.requests.get(seat.request?)?, node);
            return Some(Call { turn, started: known(node.end()), ..call });
        };
        let is_open = node.fact.start != 0 && node.fact.end == 0 && !call.result.is_recorded();
        let mut returned = self.with_result(call.tool, Some(call.result), node);
        if call.has_failed && !call.result.is_recorded() && !call.error.is_empty() {
            returned.result_text = Some(call.error.into());
        }
        Some(Call {
            args: arguments::of_span(call, seat, self.found),
            outcome: match (call.has_failed, is_open) {
                (true, _) => Outcome::Failed,
                (false, true) => Outcome::Pending,
                (false, false) => Outcome::Succeeded,
            },
            turn,
            started: known(node.fact.start),
            ended: known(node.fact.end),
            ..returned
        })
    }

    fn recovered(&self, request: &Request<'_>, node: &Node<'_>) -> Call {
        let response = request.response.as_ref();
        let outcome = |has_failed| if has_failed { Outcome::Failed } else { Outcome::Returned };
        Call {
            args: arguments::whole(request.args),
            outcome: response.map_or(Outcome::Pending, |response| outcome(response.has_failed)),
            ..self.with_result(request.tool, response.map(|response| response.result), node)
        }
    }

    fn with_result(&self, tool: &str, held: Option<Held<'_>>, node: &Node<'_>) -> Call {
        let held = held.filter(|_| self.needs.results.contains(tool));
        let result = held.map_or(Payload::Unrecorded, Held::payload);
        let was_parsed = |held: &Held<'_>| {
            matches!(held.stored, Stored::Text(_)) && !matches!(result.value(), Some(Value::String(_)))
        };
        let result_text =
            held.filter(|held| self.needs.result_text && was_parsed(held)).map(|held| held.written().into());
        Call { result, result_text, agent: node.agent.map(Text::from), ..Call::new(tool) }
    }

    fn model_call(&mut self, position: usize) -> Option<()> {
        let turn = self.found.turns.get(position)?;
        let node = self.nodes.get(turn.node)?;
        // Inside a tool, the `user` is the agent that called it.
        let hears_user = self.needs.messages && !node.is_in_tool;
        if hears_user && turn.model.input.is_empty() {
            self.run.say(message(node, Role::User, None));
            self.note(Some(Gap::USER), "a model call does not record its input, so the user's messages are unknown");
        }
        if hears_user || !turn.past.is_empty() {
            self.history(turn, node, hears_user);
        }
        if self.needs.steps.contains(turn.model.name) {
            self.run.step(step(node, StepKind::Model, turn.model.name));
        }
        if hears_user
            && let said = turn.model.said()
            && said.as_ref().is_none_or(|text| !text.is_empty())
        {
            self.run.say(message(node, Role::Assistant, said));
        }
        Some(())
    }

    /// Tells what is new in a model call's input: all of it for the first, and then what follows the model's last words.
    fn history(&mut self, turn: &Turn<'_>, node: &Node<'_>, hears_user: bool) {
        let history = turn.model.history();
        let answered = history.iter().rposition(|(_, part)| matches!(part, Part::Assistant(_)));
        let mut news = if self.has_begun { answered.map_or(0, |last| last + 1) } else { 0 };
        // A model call that failed is made again with the same input.
        let previous = turn.previous.and_then(|previous| self.found.turns.get(previous));
        if let Some(previous) = previous.filter(|previous| hears_user && previous.model.output.is_empty()) {
            let earlier = previous.model.history();
            let is_same = earlier.iter().zip(&history).all(|pair| match pair {
                ((one, Part::User(told)), (other, Part::User(again))) => one.text(*told) == other.text(*again),
                ((_, one), (_, other)) => std::mem::discriminant(one) == std::mem::discriminant(other),
            });
            news = if is_same { news.max(earlier.len()) } else { news };
        }
        self.has_begun |= hears_user;

        let mut past = self.found.requests.get(turn.past.clone()).unwrap_or_default().iter().peekable();
        let mut in_flight = Vec::new();
        for (place, (source, part)) in history.into_iter().enumerate() {
            if !matches!(part, Part::Request { .. }) {
                in_flight.drain(..).for_each(|position| self.run.finish(position));
            }
            match part {
                Part::User(text) | Part::Assistant(text) if hears_user && place >= news => {
                    let role = if let Part::User(_) = part { Role::User } else { Role::Assistant };
                    if role == Role::User || !source.text(text).is_empty() {
                        self.run.say(message(node, role, Some(source.text(text).into())));
                    }
                }
                _ => {
                    let call = past.next_if(|request| request.place == place).map(|own| self.recovered(own, node));
                    in_flight.extend(call.and_then(|call| self.start(call)));
                }
            }
        }
        in_flight.into_iter().for_each(|position| self.run.finish(position));
    }
}

fn message(node: &Node<'_>, role: Role, text: Option<Text>) -> Message {
    Message { role, text, agent: node.agent.map(Text::from), time: known(node.fact.start) }
}

fn step(node: &Node<'_>, kind: StepKind, name: &str) -> Step {
    Step { kind, name: name.into(), agent: node.agent.map(Text::from), time: known(node.fact.start) }
}

fn known(time: Nanos) -> Option<Nanos> {
    (time != 0).then_some(time)
}
