//! The spans of a run in order, each once, with what it inherits from the spans around it.

use foldhash::HashMap;
use upheld_model::{Nanos, StepKind};

use crate::spans::batch::{Activity, Batch, Fact, ModelCall, ToolCall};
use crate::spans::{Shelf, Trace};

pub(super) struct Node<'t> {
    pub(super) fact: &'t Fact,
    pub(super) shelf: &'t Shelf,
    /// Its position among the run's traces.
    pub(super) trace: usize,
    pub(super) agent: Option<&'t str>,
    /// The nearest agent call or tool call around it.
    pub(super) scope: Option<usize>,
    pub(super) is_in_tool: bool,
}

/// In order of start. Ties are broken by content, and a span that was sent twice is kept once.
pub(super) fn nodes(traces: &[Trace]) -> Vec<Node<'_>> {
    let facts = traces.iter().enumerate().flat_map(|(trace, own)| own.facts().map(move |found| (trace, found)));
    let mut nodes: Vec<Node<'_>> = facts
        .map(|(trace, (fact, shelf))| Node {
            fact,
            shelf,
            trace,
            agent: shelf.batch.some_text(fact.agent),
            scope: None,
            is_in_tool: false,
        })
        .collect();
    let trace_id = |node: &Node<'_>| traces.get(node.trace).map(|trace| &trace.id);
    let order = |one: &Node<'_>, other: &Node<'_>| {
        let by_start = one.fact.start.cmp(&other.fact.start);
        by_start.then_with(|| (one.tie_breaker(), trace_id(one)).cmp(&(other.tie_breaker(), trace_id(other))))
    };
    nodes.sort_by(order);
    nodes.dedup_by(|one, other| one.fact.id.is_given() && order(one, other).is_eq());
    inherit(&mut nodes);
    nodes
}

/// Parents mostly start before their children, but clocks differ, so each span's ancestors are settled first.
fn inherit(nodes: &mut [Node<'_>]) {
    let identified = nodes.iter().enumerate().filter(|(_, node)| node.fact.id.is_given());
    let mut positions = HashMap::with_capacity_and_hasher(nodes.len(), Default::default());
    positions.extend(identified.map(|(position, node)| ((node.trace, node.fact.id), position)));
    let mut is_visited = vec![false; nodes.len()];
    let mut unsettled = Vec::new();
    for first in 0..nodes.len() {
        let mut next = Some(first);
        // Marking on the way up also ends a cycle of parents.
        while let Some((position, visited @ false)) = next.and_then(|at| Some((at, is_visited.get_mut(at)?))) {
            *visited = true;
            next = nodes.get(position).and_then(|node| positions.get(&(node.trace, node.fact.parent)).copied());
            unsettled.extend(next.map(|parent| (position, parent)));
        }
        while let Some((position, above)) = unsettled.pop() {
            let Ok([child, parent]) = nodes.get_disjoint_mut([position, above]) else { continue };
            let is_tool = parent.tool_call().is_some();
            child.agent = child.agent.or(parent.agent);
            child.scope = if is_tool || parent.is_agent_call() { Some(above) } else { parent.scope };
            child.is_in_tool = is_tool || parent.is_in_tool;
        }
    }
}

impl<'t> Node<'t> {
    pub(super) fn batch(&self) -> &'t Batch {
        &self.shelf.batch
    }

    pub(super) fn tool_call(&self) -> Option<&'t ToolCall> {
        if let Activity::Tool(call) = &self.fact.activity { Some(call) } else { None }
    }

    pub(super) fn model_call(&self) -> Option<&'t ModelCall> {
        if let Activity::Model(call) = &self.fact.activity { Some(call) } else { None }
    }

    pub(super) fn is_agent_call(&self) -> bool {
        matches!(self.fact.activity, Activity::Step { kind: StepKind::Agent, .. })
    }

    /// When it ended, or started if that is all that is known.
    pub(super) fn end(&self) -> Nanos {
        self.fact.end.max(self.fact.start)
    }

    /// At one instant an agent starts before its model call, and that before the tools which it asks for.
    fn tie_breaker(&self) -> impl Ord + use<'t> {
        let batch = self.batch();
        let (rank, content) = match self.fact.activity {
            Activity::Other => (0, [""; 3]),
            Activity::Step { .. } => (1, [""; 3]),
            Activity::Model(_) => (2, [""; 3]),
            Activity::Tool(call) => (3, [batch.text(call.tool), batch.text(call.call_id), batch.written(call.args)]),
        };
        (rank, self.fact.end, self.fact.id, content)
    }
}
