//! With no span of the application around them, the model calls of one run are a trace each. Their histories tie them.

use std::hash::BuildHasher;
use std::slice;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};
use upheld_model::Nanos;

use super::Trace;
use super::assemble::nodes;
use super::batch::Part;

/// A provider's call ids are random, and at least this long. Shorter ones may be counters.
const UNIQUE_ID: usize = 16;

/// The fingerprint of a history, or of a call's id, which serves where the application trims or rewrites its history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Link(u64);

/// A trace that is one model call, and names no conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoneCall {
    pub start: Nanos,
    /// It continues an earlier call that leaves one of these.
    pub continues: [Option<Link>; 2],
    pub leaves: Vec<Link>,
}

/// The histories so far, each known by a name of the caller's.
#[derive(Default)]
pub struct Threads<Name> {
    open: HashMap<Link, Vec<Name>>,
    continued: HashMap<Link, Name>,
}

impl<Name: Copy> Threads<Name> {
    /// The history that `call` belongs to, which is `new` if it begins one. Add calls by start, and then by trace id.
    pub fn add(&mut self, call: &LoneCall, new: Name) -> Name {
        // Runs that begin alike each get a continuation of their own. A further one is a retry.
        let take = |link| {
            let name = self.open.get_mut(&link)?.pop().or_else(|| self.continued.get(&link).copied())?;
            self.continued.insert(link, name);
            Some(name)
        };
        let name = call.continues.into_iter().flatten().find_map(take).unwrap_or(new);
        call.leaves.iter().for_each(|link| self.open.entry(*link).or_default().push(name));
        name
    }
}

/// For each trace that is a lone model call, by position, the position of the one that began its history.
pub(crate) fn threads<'t>(traces: impl Iterator<Item = (usize, &'t Trace)>) -> HashMap<usize, usize> {
    let mut calls: Vec<_> =
        traces.filter_map(|(position, trace)| Some((lone_call(trace)?, &trace.id, position))).collect();
    calls.sort_by_key(|(call, id, _)| (call.start, *id));
    let mut threads = Threads::default();
    calls.into_iter().map(|(call, _, position)| (position, threads.add(&call, position))).collect()
}

pub(crate) fn lone_call(trace: &Trace) -> Option<LoneCall> {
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
    let of_call = |id: &str| (id.len() >= UNIQUE_ID).then(|| Link(FixedState::default().hash_one(id)));
    let (mut before, mut all, mut heard) = (None, 0_u64, None);
    for (source, part) in call.history() {
        match part {
            Part::Print { answered, unanswered } => {
                all = all.wrapping_add(answered);
                before = if answered == 0 { before } else { Some(Link(all)) };
                all = all.wrapping_add(unanswered);
            }
            Part::Request { call_id, .. } | Part::Response { call_id, .. } => {
                heard = of_call(source.text(call_id));
            }
            _ => {}
        }
    }
    let leaves = call.answer().filter_map(|(source, part)| match part {
        Part::Print { answered, .. } => Some(Link(all.wrapping_add(answered))),
        Part::Request { call_id, .. } => of_call(source.text(call_id)),
        _ => None,
    });
    Some(LoneCall { start: fact.start, continues: [before, heard], leaves: leaves.collect() })
}
