//! Makes one of several records of a call: a wrapper and what it wraps, a client and a server, two instrumentations.
//!
//! A retry is never merged. It lies after the first attempt, not inside it, and a span around several attempts gives
//! way to them.

use std::mem;

use super::acts::{Act, Model, Tool};
use super::tree::Node;

/// How many earlier calls are searched for one that encloses a call in time.
const SEARCHED: usize = 16;

#[derive(Clone, Copy, Default)]
struct Kin {
    /// The nearest model call around it.
    model: Option<usize>,
    /// Whether a model call lies inside it.
    has_model: bool,
    /// Whether one of those records its tokens.
    is_metered: bool,
    /// The record around it that is of the same call.
    outer: Option<usize>,
    inners: usize,
    merged_into: Option<usize>,
}

pub(super) fn merge(nodes: &mut [Node<'_>], descent: &[(usize, usize)]) {
    let mut kin = vec![Kin::default(); nodes.len()];
    for &(child, parent) in descent.iter().rev() {
        let Ok([child_kin, parent_kin]) = kin.get_disjoint_mut([child, parent]) else { continue };
        let model = nodes.get(child).and_then(Node::model_call);
        parent_kin.has_model |= child_kin.has_model || model.is_some();
        parent_kin.is_metered |= child_kin.is_metered || model.is_some_and(|model| model.tokens.is_given());
    }
    for &(child, parent) in descent {
        link(nodes, &mut kin, child, parent);
    }
    // Single records go first, so that a call around several attempts is one node when it gives way.
    for is_single in [true, false] {
        for &(inner, _) in descent {
            absorb(nodes, &mut kin, inner, is_single);
        }
    }
    for &(inner, _) in descent.iter().rev() {
        drop_repeated_spending(nodes, inner);
    }
    for (node, kin) in nodes.iter_mut().zip(&kin) {
        let is_total = match &node.act {
            Act::Spending(_) => kin.is_metered,
            Act::Model(call) => kin.inners > 1 || (call.is_presumed && kin.has_model && kin.inners == 0),
            _ => kin.inners > 1,
        };
        if is_total {
            node.act = Act::Other;
        }
    }
    merge_neighbours(nodes);
}

/// Two nested spans of one agent call both state its tokens.
fn drop_repeated_spending(nodes: &mut [Node<'_>], inner: usize) -> Option<()> {
    let Node { act: Act::Spending(tokens), scope, .. } = *nodes.get(inner)? else { return None };
    let outer = nodes.get_mut(scope?)?;
    matches!(outer.act, Act::Spending(own) if own == tokens).then(|| outer.act = Act::Other)
}

fn link(nodes: &[Node<'_>], kin: &mut [Kin], position: usize, above: usize) -> Option<()> {
    let node = nodes.get(position)?;
    let model = if nodes.get(above)?.model_call().is_some() { Some(above) } else { kin.get(above)?.model };
    kin.get_mut(position)?.model = model;
    let outer = match &node.act {
        Act::Model(_) => model.filter(|model| nodes.get(*model).is_some_and(|outer| outer.scope == node.scope))?,
        Act::Tool(inner) => {
            let outer = node.scope?;
            let is_wrapper = !kin.get(outer)?.has_model || kin.get(position)?.has_model;
            (is_wrapper && is_same_call(nodes.get(outer)?.tool_call()?, inner)).then_some(outer)?
        }
        _ => return None,
    };
    kin.get_mut(position)?.outer = Some(outer);
    kin.get_mut(outer)?.inners += 1;
    Some(())
}

/// A tool may call itself, which only its ids or arguments tell from one call that was recorded twice.
fn is_same_call(outer: &Tool<'_>, inner: &Tool<'_>) -> bool {
    let is_contradicted = match (outer.call_id, inner.call_id) {
        _ if outer.dialect != inner.dialect => false,
        ("", "") => outer.args.is_recorded() && inner.args.is_recorded() && outer.args_print != inner.args_print,
        ("", _) | (_, "") => false,
        (one, other) => one != other,
    };
    (outer.tool == inner.tool || outer.tool.is_empty()) && !is_contradicted
}

fn absorb(nodes: &mut [Node<'_>], kin: &mut [Kin], inner: usize, is_single: bool) -> Option<()> {
    let outer = kin.get(inner)?.outer?;
    let Kin { inners, merged_into, .. } = *kin.get(outer)?;
    let outer = merged_into.unwrap_or(outer);
    if is_single && inners == 1 {
        let [kept, dropped] = nodes.get_disjoint_mut([outer, inner]).ok()?;
        take_in(kept, dropped);
        kin.get_mut(inner)?.merged_into = Some(outer);
    } else if !is_single && inners > 1 {
        kin.get_mut(outer)?.inners = inners;
        if let [Node { act: Act::Tool(around), .. }, Node { act: Act::Tool(attempt), .. }] =
            nodes.get_disjoint_mut([outer, inner]).ok()?
        {
            attempt.fill(Tool { has_failed: false, result: attempt.result, ..*around });
        }
    }
    Some(())
}

pub(super) fn take_in<'t>(kept: &mut Node<'t>, dropped: &mut Node<'t>) {
    kept.agent = kept.agent.or(dropped.agent);
    match (&mut kept.act, mem::replace(&mut dropped.act, Act::Other)) {
        (Act::Tool(own), Act::Tool(other)) => own.fill(other),
        (Act::Model(own), Act::Model(other)) => own.fill(other),
        (_, other) => dropped.act = other,
    }
}

/// Instrumentation that works through callbacks does not put the other's span under its own, only around it in time.
fn merge_neighbours(nodes: &mut [Node<'_>]) {
    let mut open: Vec<usize> = Vec::new();
    for position in 0..nodes.len() {
        let Some(node) = nodes.get(position).filter(|node| matches!(node.act, Act::Tool(_) | Act::Model(_))) else {
            continue;
        };
        open.retain(|earlier| nodes.get(*earlier).is_some_and(|earlier| earlier.end() >= node.fact.start));
        let is_twin = |earlier: &usize| nodes.get(*earlier).is_some_and(|earlier| are_twins(earlier, node));
        if let Some(twin) = open.iter().position(is_twin).map(|at| open.remove(at)) {
            if let Ok([kept, dropped]) = nodes.get_disjoint_mut([twin, position]) {
                take_in(kept, dropped);
            }
        } else {
            open.drain(..open.len().saturating_sub(SEARCHED));
            open.push(position);
        }
    }
}

fn are_twins(earlier: &Node<'_>, later: &Node<'_>) -> bool {
    let is_enclosed = later.fact.start != 0 && (later.end() <= earlier.end() || later.fact.start == earlier.fact.start);
    is_enclosed
        && match (&earlier.act, &later.act) {
            (Act::Tool(one), Act::Tool(other)) => {
                let ids_agree = one.call_id == other.call_id || one.call_id.is_empty() || other.call_id.is_empty();
                one.dialect != other.dialect && one.tool == other.tool && ids_agree
            }
            (Act::Model(one), Act::Model(other)) => is_same_answer(one, other),
            _ => false,
        }
}

/// Gemini's ids are counters, so an id alone tells nothing within one dialect unless it is a provider's long one.
fn is_same_answer(one: &Model<'_>, other: &Model<'_>) -> bool {
    let is_metered_alike = one.tokens.is_given() && one.tokens == other.tokens;
    match (one.requests().next(), other.requests().next()) {
        (Some(own), Some(theirs)) if own != theirs => false,
        (Some(id), Some(_)) if !id.is_empty() && one.dialect != other.dialect => true,
        (Some(id), Some(_)) if id.starts_with("call_") || id.starts_with("toolu_") => is_metered_alike && id.len() > 16,
        _ => is_metered_alike && one.dialect != other.dialect,
    }
}
