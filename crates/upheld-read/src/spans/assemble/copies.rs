//! A span may be sent again: as it was, once it has ended, or through a backend that rounds its times.

use foldhash::HashMap;

use super::acts::{Act, Tool};
use super::merge;
use super::tree::Node;
use super::turns::ROUNDING;

pub(super) fn drop_copies(nodes: &mut Vec<Node<'_>>) {
    let mut latest: HashMap<_, usize> = HashMap::default();
    let mut kept: Vec<Node<'_>> = Vec::with_capacity(nodes.len());
    for mut node in nodes.drain(..) {
        let key = (node.trace, node.fact.id);
        match latest.get(&key).and_then(|position| kept.get_mut(*position)).filter(|own| are_copies(own, &node)) {
            Some(original) => {
                if node.fact.end > original.fact.end {
                    std::mem::swap(original, &mut node);
                }
                match original.act {
                    Act::Other => original.act = node.act,
                    _ => merge::take_in(original, &mut node),
                }
            }
            None => {
                latest.extend(node.fact.id.is_given().then_some((key, kept.len())));
                kept.push(node);
            }
        }
    }
    *nodes = kept;
}

/// Hand-written spans often share one id, so an id alone never merges two.
fn are_copies(one: &Node<'_>, other: &Node<'_>) -> bool {
    let is_near = |one: i64, other: i64| one.abs_diff(other) < ROUNDING.unsigned_abs();
    let ends_agree = one.fact.end == 0 || other.fact.end == 0 || is_near(one.fact.end, other.fact.end);
    is_near(one.fact.start, other.fact.start)
        && ends_agree
        && match (&one.act, &other.act) {
            (Act::Tool(one), Act::Tool(other)) => is_same_call(one, other),
            (Act::Other, _) | (_, Act::Other) => true,
            (one, other) => std::mem::discriminant(one) == std::mem::discriminant(other),
        }
}

fn is_same_call(one: &Tool<'_>, other: &Tool<'_>) -> bool {
    let agree = |one: &str, other: &str| one == other || one.is_empty() || other.is_empty();
    agree(one.tool, other.tool)
        && agree(one.call_id, other.call_id)
        && (agree(one.args.written(), other.args.written()) || one.args.payload() == other.args.payload())
}
