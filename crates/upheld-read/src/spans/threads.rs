//! With no span of the application around them, the model calls of one run are a trace each. Their histories tie them.

use std::slice;

use foldhash::HashMap;
use upheld_model::Nanos;

use super::Trace;
use super::assemble::nodes;
use super::batch::Part;

/// A provider's call ids are random, and at least this long. Shorter ones may be counters.
const UNIQUE_ID: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Link<'t> {
    History(u64),
    /// Serves where the application trims or rewrites its history.
    CallId(&'t str),
}

struct Lone<'t> {
    position: usize,
    order: (Nanos, &'t str),
    continues: [Option<Link<'t>>; 2],
    leaves: Vec<Link<'t>>,
}

/// For each trace that is a lone model call, by position, the position of the one that began its history.
pub(crate) fn threads<'t>(traces: impl Iterator<Item = (usize, &'t Trace)>) -> HashMap<usize, usize> {
    let mut calls: Vec<_> = traces.filter_map(|(position, trace)| lone(position, trace)).collect();
    calls.sort_by_key(|call| call.order);
    let mut firsts = HashMap::default();
    let mut open: HashMap<Link<'_>, Vec<usize>> = HashMap::default();
    let mut continued = HashMap::default();
    for Lone { position, continues, leaves, .. } in calls {
        // Runs that begin alike each get a continuation of their own. A further one is a retry.
        let take = |link| {
            let first = open.get_mut(&link)?.pop().or_else(|| continued.get(&link).copied())?;
            continued.insert(link, first);
            Some(first)
        };
        let first = continues.into_iter().flatten().find_map(take).unwrap_or(position);
        firsts.insert(position, first);
        leaves.into_iter().for_each(|link| open.entry(link).or_default().push(first));
    }
    firsts
}

fn lone(position: usize, trace: &Trace) -> Option<Lone<'_>> {
    if !trace.may_be_lone() || trace.conversation().is_some() {
        return None;
    }
    let nodes = nodes(slice::from_ref(trace));
    let mut calls = nodes.iter().filter_map(|node| Some((node.model_call()?, node.fact)));
    let (call, fact) = calls.next()?;
    let is_root = !fact.parent.is_given() || !fact.id.is_given();
    if !is_root || calls.next().is_some() || nodes.iter().any(|node| node.tool_call().is_some()) {
        return None;
    }
    let unique = |id: &&str| id.len() >= UNIQUE_ID;
    let (mut before, mut all, mut heard) = (None, 0_u64, None);
    for (source, part) in call.history() {
        match part {
            Part::Print { answered, unanswered } => {
                all = all.wrapping_add(answered);
                before = if answered == 0 { before } else { Some(Link::History(all)) };
                all = all.wrapping_add(unanswered);
            }
            Part::Request { call_id, .. } | Part::Response { call_id, .. } => {
                heard = Some(source.text(call_id)).filter(unique).map(Link::CallId);
            }
            _ => {}
        }
    }
    let leaves = call.answer().filter_map(|(source, part)| match part {
        Part::Print { answered, .. } => Some(Link::History(all.wrapping_add(answered))),
        Part::Request { call_id, .. } => Some(source.text(call_id)).filter(unique).map(Link::CallId),
        _ => None,
    });
    Some(Lone { position, order: (fact.start, &trace.id), continues: [before, heard], leaves: leaves.collect() })
}
