//! Gives each model call the messages that were logged inside it.

use std::mem;

use foldhash::HashMap;

use super::acts::{Act, Model};
use super::tree::Node;

pub(super) fn attach(nodes: &mut [Node<'_>]) {
    // The records of one call, gathered in the first of them.
    let mut firsts = Vec::new();
    let mut open = HashMap::default();
    for position in 0..nodes.len() {
        let Some(node @ Node { act: Act::Log(record), .. }) = nodes.get(position) else { continue };
        let span = (node.trace, node.fact.parent);
        let is_in_model = node.parent.and_then(|parent| nodes.get(parent)?.model_call()).is_some();
        let first = *open.entry(span).or_insert(position);
        // Outside a model's span, only an answer tells where one call ends.
        if !is_in_model && !record.output.is_empty() {
            open.remove(&span);
        }
        match nodes.get_disjoint_mut([first, position]) {
            Ok([Node { act: Act::Log(all), .. }, Node { act: Act::Log(record), .. }]) => {
                all.input.append(mem::take(&mut record.input));
                all.output.append(mem::take(&mut record.output));
                all.is_history_cut |= record.is_history_cut;
                all.is_answer_cut |= record.is_answer_cut;
                all.asked = all.asked.max(record.asked);
            }
            _ => firsts.push(position),
        }
    }
    for first in firsts {
        let Some(Node { act: Act::Log(logged), parent, .. }) = nodes.get_mut(first) else { continue };
        let (logged, parent) = (mem::take(logged), *parent);
        match parent.and_then(|parent| nodes.get_mut(parent)).map(|parent| &mut parent.act) {
            Some(Act::Model(call)) => call.fill(logged),
            Some(Act::Tool(_)) => {}
            _ if logged.output.is_empty() && logged.asked.is_none() => {}
            _ => {
                let call = Act::Model(Model { is_presumed: true, ..logged });
                nodes.get_mut(first).into_iter().zip([call]).for_each(|(node, call)| node.act = call);
            }
        }
    }
}
