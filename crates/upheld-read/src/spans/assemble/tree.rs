//! The spans of a run in order, each once, with what it inherits from the spans around it.

use foldhash::HashMap;
use upheld_model::{Nanos, StepKind};

use super::acts::{Act, Model, Tool};
use super::{copies, logs, merge};
use crate::spans::batch::{Activity, Batch, Fact, Part};
use crate::spans::{Shelf, SpanId, Trace};

pub(in crate::spans) struct Node<'t> {
    pub(in crate::spans) fact: &'t Fact,
    pub(super) shelf: &'t Shelf,
    pub(super) act: Act<'t>,
    /// Its position among the run's traces.
    pub(super) trace: usize,
    pub(super) parent: Option<usize>,
    pub(super) agent: Option<&'t str>,
    /// The nearest agent call or tool call around it.
    pub(super) scope: Option<usize>,
    pub(super) is_in_tool: bool,
}

/// A node to be, which is much smaller to sort.
struct Recorded<'t> {
    fact: &'t Fact,
    shelf: &'t Shelf,
    trace: usize,
}

/// In order of start. Ties are broken by content, and a span that was sent twice is kept once.
pub(in crate::spans) fn nodes(traces: &[Trace]) -> Vec<Node<'_>> {
    let mut nodes = Vec::with_capacity(traces.iter().map(Trace::spans).sum());
    let facts = traces.iter().enumerate().flat_map(|(trace, own)| own.facts().map(move |found| (trace, found)));
    let mut sorted: Vec<Recorded<'_>> = Vec::with_capacity(nodes.capacity());
    facts.for_each(|(trace, (fact, shelf))| sorted.push(Recorded { fact, shelf, trace }));
    let trace_id = |span: &Recorded<'_>| traces.get(span.trace).map(|trace| &trace.id);
    let order = |one: &Recorded<'_>, other: &Recorded<'_>| {
        let by_start = one.fact.start.cmp(&other.fact.start);
        by_start.then_with(|| (one.tie_breaker(), trace_id(one)).cmp(&(other.tie_breaker(), trace_id(other))))
    };
    sorted.sort_by(order);
    sorted.dedup_by(|one, other| matches!(one.fact.activity, Activity::Log(_)) && order(one, other).is_eq());
    nodes.extend(sorted.into_iter().map(|Recorded { fact, shelf, trace }| {
        let (act, agent) = (Act::of(fact, shelf), shelf.batch.some_text(fact.agent));
        Node { fact, shelf, act, trace, parent: None, agent, scope: None, is_in_tool: false }
    }));
    let mut by_id = positions(&nodes);
    if by_id.len() < nodes.iter().filter(|node| node.fact.id.is_given()).count() {
        copies::drop_copies(&mut nodes);
        by_id = positions(&nodes);
    }
    let descent = link(&mut nodes, &by_id);
    logs::attach(&mut nodes);
    inherit(&mut nodes, &descent);
    merge::merge(&mut nodes, &descent);
    inherit(&mut nodes, &descent);
    nodes
}

/// By trace and span id.
type Positions = HashMap<(usize, SpanId), usize>;

fn positions(nodes: &[Node<'_>]) -> Positions {
    let identified = nodes.iter().enumerate().filter(|(_, node)| node.fact.id.is_given());
    let mut positions = HashMap::with_capacity_and_hasher(nodes.len(), Default::default());
    positions.extend(identified.map(|(position, node)| ((node.trace, node.fact.id), position)));
    positions
}

/// Gives each span with its parent, after that parent's own pair. Parents mostly start first, but clocks differ.
fn link(nodes: &mut [Node<'_>], positions: &Positions) -> Vec<(usize, usize)> {
    let mut is_visited = vec![false; nodes.len()];
    let (mut descent, mut unsettled) = (Vec::with_capacity(nodes.len()), Vec::new());
    // Neighbours mostly have one parent.
    let mut last = None;
    for first in 0..nodes.len() {
        let mut next = Some(first);
        // Marking on the way up also ends a cycle of parents.
        while let Some((position, visited @ false)) = next.and_then(|at| Some((at, is_visited.get_mut(at)?))) {
            *visited = true;
            let Some(node) = nodes.get_mut(position) else { break };
            let parent = (node.trace, node.fact.parent);
            next = last.filter(|(own, _)| *own == parent).map_or_else(|| positions.get(&parent).copied(), |(_, at)| at);
            last = Some((parent, next));
            node.parent = next;
            unsettled.extend(next.map(|parent| (position, parent)));
        }
        descent.extend(unsettled.drain(..).rev());
    }
    descent
}

fn inherit(nodes: &mut [Node<'_>], descent: &[(usize, usize)]) {
    for &(position, above) in descent {
        let Ok([child, parent]) = nodes.get_disjoint_mut([position, above]) else { continue };
        let is_tool = parent.tool_call().is_some();
        child.agent = child.agent.or(parent.agent);
        child.scope = if is_tool || parent.is_agent_call() { Some(above) } else { parent.scope };
        child.is_in_tool = is_tool || parent.is_in_tool;
    }
}

impl<'t> Node<'t> {
    pub(super) fn batch(&self) -> &'t Batch {
        &self.shelf.batch
    }

    pub(in crate::spans) fn tool_call(&self) -> Option<&Tool<'t>> {
        if let Act::Tool(call) = &self.act { Some(call) } else { None }
    }

    pub(in crate::spans) fn model_call(&self) -> Option<&Model<'t>> {
        if let Act::Model(call) = &self.act { Some(call) } else { None }
    }

    pub(super) fn is_agent_call(&self) -> bool {
        matches!(self.fact.activity, Activity::Step { kind: StepKind::Agent, .. })
    }

    /// When it ended, or started if that is all that is known.
    pub(super) fn end(&self) -> Nanos {
        self.fact.end.max(self.fact.start)
    }
}

impl<'t> Recorded<'t> {
    /// At one instant an agent starts before its model call, and that before the tools which it asks for.
    fn tie_breaker(&self) -> impl Ord + use<'t> {
        let batch = &self.shelf.batch;
        let (rank, content, print) = match self.fact.activity {
            Activity::Other
            | Activity::Bookkeeping
            | Activity::Halted(_)
            | Activity::Stranger(_)
            | Activity::Embedding(_) => (0, [""; 3], 0),
            Activity::Step { .. } => (1, [""; 3], 0),
            Activity::Model(_) => (2, [""; 3], 0),
            Activity::Tool(call) => (3, [batch.text(call.tool), batch.text(call.call_id), batch.written(call.args)], 0),
            Activity::Handoff(tool) => (3, [batch.text(tool), "", ""], 0),
            Activity::Log(call) => {
                let (mut rank, mut id, mut print) = (4, "", 0);
                for (_, part) in Model::of(&call, self.fact, self.shelf).history() {
                    match part {
                        Part::Response { call_id, .. } => (rank, id) = (5, batch.text(call_id)),
                        Part::Print { answered, unanswered } => {
                            (rank, print) = (if answered == 0 { 5 } else { rank }, answered ^ unanswered);
                        }
                        _ => {}
                    }
                }
                (if call.output.is_some() { 6 } else { rank }, [id, "", ""], print)
            }
        };
        // With no times, the growing history gives the order of model calls.
        let heard = match self.fact.activity {
            Activity::Model(call) if self.fact.start == 0 => Model::of(&call, self.fact, self.shelf).history().len(),
            _ => 0,
        };
        (rank, heard, self.fact.end, self.fact.id, self.fact.parent, content, print)
    }
}
