//! Finds the signs of calls that a run's spans do not show.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use upheld_model::text::safe;
use upheld_model::{Gap, Run};

use super::acts::Act;
use super::programs;
use super::tree::Node;
use super::turns::{Request, Turn, Turns};
use crate::spans::batch::Activity;
use crate::spans::messages::ANSWER_TOOLS;

const EARLIER_TRACES: &str =
    "give the earlier traces too, under one conversation id, or judge each alone with `--group-by trace`";

fn gap(tool: &str, reason: String) -> Gap {
    Gap { tool: (!tool.is_empty()).then(|| tool.into()), reason }
}

pub(super) fn unanswered(found: &Turns<'_>, run: &mut Run) {
    let open = found.requests.iter().filter(|request| !request.is_answered && !ANSWER_TOOLS.contains(&request.tool));
    let tools: IndexSet<&str> = open.map(|request| request.tool).collect();
    run.gaps.extend(tools.into_iter().map(|tool| {
        let asked = if tool.is_empty() { "a tool".to_owned() } else { format!("`{}`", safe(tool)) };
        gap(tool, format!("the model asked for {asked}, but no span shows that call: export the tool spans too"))
    }));
    if found.turns.iter().any(|turn| turn.model.asked == Some(true) && turn.calls == 0 && turn.requests.is_empty()) {
        let reason = "a model call ended by asking for tools, but no span shows them: export the tool spans, or the \
                      messages or log records too";
        run.gaps.push(gap("", reason.to_owned()));
    }
}

/// An agent that writes code asks for no tool, but its code may show that it called one.
pub(super) fn in_programs<'t>(nodes: &[Node<'t>], found: &Turns<'t>, run: &mut Run) {
    let step_of = |turn: &Turn<'t>| nodes.get(turn.node)?.parent;
    let due = |turn: &Turn<'t>| {
        let position = step_of(turn).filter(|_| turn.requests.is_empty())?;
        let step = nodes.get(position).filter(|step| step.tool_call().is_none() && !step.is_agent_call())?;
        let agent = nodes.get(step.parent?)?;
        let Activity::Step { tools, .. } = agent.fact.activity else { return None };
        let tools = agent.batch().some_text(tools)?;
        let error =
            if let Activity::Halted(error) = step.fact.activity { Some(step.batch().text(error)) } else { None };
        Some(programs::sure_calls(&turn.model.said()?, tools, error).into_iter().map(move |tool| (position, tool)))
    };
    let due: Vec<(usize, &str)> = found.turns.iter().filter_map(due).flatten().collect();
    if due.is_empty() {
        return;
    }
    let steps: HashSet<usize> = found.turns.iter().filter_map(step_of).collect();
    // A span that has lost its step may be the call of any.
    let mut shown: HashMap<(Option<usize>, &str), usize> = HashMap::default();
    for (step, call) in nodes.iter().filter_map(|node| Some((node.parent, node.tool_call()?))) {
        *shown.entry((step.filter(|step| steps.contains(step)), call.tool)).or_default() += 1;
    }
    let mut take = |key| shown.get_mut(&key).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    let unshown = due.into_iter().filter(|&(step, tool)| !take((Some(step), tool)) && !take((None, tool)));
    let tools: IndexSet<&str> = unshown.map(|(_, tool)| tool).collect();
    run.gaps.extend(tools.into_iter().map(|tool| {
        gap(
            tool,
            format!("the model's code called `{}`, but no span shows that call: export the tool spans too", safe(tool)),
        )
    }));
}

/// Handoffs and answers are no calls, but a rule that names one must not pass as if it had never happened.
pub(super) fn control_flow(nodes: &[Node<'_>], found: &Turns<'_>, run: &mut Run) {
    let is_control =
        |request: &&Request<'_>| request.is_handoff || (!request.is_answered && ANSWER_TOOLS.contains(&request.tool));
    let asked = found.requests.iter().filter(is_control).map(|request| request.tool);
    let made = nodes.iter().filter_map(|node| if let Act::Handoff(tool) = node.act { Some(tool) } else { None });
    let tools: IndexSet<&str> = asked.chain(made).filter(|tool| !tool.is_empty()).collect();
    run.named_gaps.extend(tools.into_iter().map(|tool| {
        gap(tool, format!("the run used `{}` to hand over or to answer, which is not read as a call", safe(tool)))
    }));
}

/// A stranger inside or around a tool span is another record of that call, as is one for each call from messages.
pub(super) fn strangers(nodes: &[Node<'_>], found: &Turns<'_>, run: &mut Run) {
    let sign = |node: &Node<'_>| if let Activity::Stranger(key) = node.fact.activity { Some(key) } else { None };
    if nodes.iter().all(|node| sign(node).is_none()) {
        return;
    }
    let mut around = HashSet::default();
    for node in nodes.iter().filter(|node| node.tool_call().is_some() || matches!(node.act, Act::Handoff(_))) {
        let mut above = node.parent;
        while let Some(position) = above.filter(|position| around.insert(*position)) {
            above = nodes.get(position).and_then(|node| node.parent);
        }
    }
    let is_inner = |node: &Node<'_>| node.is_in_tool || node.parent.and_then(|at| sign(nodes.get(at)?)).is_some();
    let apart = nodes.iter().enumerate().filter(|(position, node)| !is_inner(node) && !around.contains(position));
    let mut keys = apart.filter_map(|(_, node)| Some(node.batch().text(sign(node)?)));
    let recovered = found.seats.iter().filter(|seat| nodes.get(seat.node).and_then(Node::model_call).is_some());
    run.gaps.extend(keys.nth(recovered.count()).map(|key| {
        let cure = "name its attributes under `spans:` in the contract";
        gap(
            "",
            format!("a span with `{}` looks like a tool call, in no convention that upheld reads: {cure}", safe(key)),
        )
    }));
}

/// Only its history can tie a lone model call to the rest of its run.
pub(super) fn untied(nodes: &[Node<'_>], found: &Turns<'_>, run: &mut Run) {
    let ([node], [turn]) = (nodes, found.turns.as_slice()) else { return };
    if !turn.model.input.is_empty()
        || node.fact.parent.is_given()
        || node.batch().some_text(node.fact.conversation).is_some()
    {
        return;
    }
    let tools: IndexSet<&str> =
        found.requests.iter().filter(|request| request.is_answered).map(|request| request.tool).collect();
    let reason = "a lone model call asks for tools but does not record its input, so it cannot be tied to the rest of \
                  its run: record the input or a conversation id, or use `--group-by file`";
    run.gaps.extend(tools.into_iter().map(|tool| gap(tool, reason.to_owned())));
}

/// Beside tool spans a history adds no calls. The first of each trace may still tell of some that came before it.
pub(super) fn before_the_trace(nodes: &[Node<'_>], found: &Turns<'_>, run: &mut Run) {
    if nodes.iter().all(|node| node.tool_call().is_none()) {
        return;
    }
    // For each tool, how often it was asked for and how often it ran so far.
    let mut shown: HashMap<&str, [usize; 2]> = HashMap::default();
    let (mut counted_nodes, mut counted_requests) = (0, 0);
    let (mut traces, mut tools, mut is_cut) = (Vec::new(), IndexSet::new(), false);
    for turn in found.turns.iter().filter(|turn| !turn.model.input.is_empty() || turn.model.is_history_cut) {
        let Some(trace) = nodes.get(turn.node).map(|node| node.trace) else { continue };
        traces.resize(traces.len().max(trace + 1), false);
        if traces.get_mut(trace).is_none_or(|is_checked| std::mem::replace(is_checked, true)) {
            continue;
        }
        let ran = nodes.get(counted_nodes..turn.node).unwrap_or_default().iter().filter_map(|node| match node.act {
            Act::Tool(call) => Some(call.tool),
            Act::Handoff(tool) => Some(tool),
            _ => None,
        });
        ran.for_each(|tool| shown.entry(tool).or_default()[1] += 1);
        let asked = found.requests.get(counted_requests..turn.requests.start).unwrap_or_default();
        asked.iter().for_each(|request| shown.entry(request.tool).or_default()[0] += 1);
        (counted_nodes, counted_requests) = (turn.node, turn.requests.start);

        is_cut |= turn.model.is_history_cut && shown.is_empty();
        let mut heard: HashMap<&str, usize> = HashMap::default();
        for request in turn.model.history().into_iter().filter_map(|(source, part)| Request::of(source, part, 0)) {
            let count = heard.entry(request.tool).or_default();
            *count += 1;
            let is_shown = shown.get(request.tool).is_some_and(|counts| counts.iter().any(|own| own >= count));
            tools.extend((!is_shown && !ANSWER_TOOLS.contains(&request.tool)).then_some(request.tool));
        }
    }
    tools.extend(is_cut.then_some(""));
    run.gaps.extend(tools.into_iter().map(|tool| {
        let of = if tool.is_empty() { String::new() } else { format!(" of `{}`", safe(tool)) };
        gap(tool, format!("the model's history holds a call{of} from before the trace: {EARLIER_TRACES}"))
    }));
}
