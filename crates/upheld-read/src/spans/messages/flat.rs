//! Messages spread over numbered attributes, such as `llm.output_messages.0.message.tool_calls.1.tool_call.id` or
//! `gen_ai.completion.0.tool_calls.1.id`.

use super::{Exchange, Item, Speaker, close};
use crate::spans::Attributes;

/// `None` if no attribute starts with `prefix` and a number.
pub(in crate::spans) fn flat<'a>(attributes: &Attributes<'a>, prefix: &str, unnamed: Speaker) -> Option<Vec<Item<'a>>> {
    let mut leaves: Vec<_> = attributes
        .iter()
        .filter_map(|(key, value)| {
            let (message, rest) = numbered(key.strip_prefix(prefix)?)?;
            let rest = rest.strip_prefix("message.").unwrap_or(rest);
            let (place, leaf) = if let Some((call, leaf)) = rest.strip_prefix("tool_calls.").and_then(numbered) {
                (Place::Call(call), leaf.strip_prefix("tool_call.").unwrap_or(leaf))
            } else if let Some((block, leaf)) = rest.strip_prefix("contents.").and_then(numbered) {
                (Place::Block(block), leaf)
            } else if let Some(leaf) = rest.strip_prefix("function_call") {
                (Place::OldCall, leaf.trim_start_matches(['.', '_']))
            } else {
                (Place::Message, rest)
            };
            Some((message, place, leaf.strip_prefix("function.").unwrap_or(leaf), value.recorded()?))
        })
        .collect();
    leaves.sort_by_key(|(message, place, ..)| (*message, *place));

    let mut items = Vec::with_capacity(leaves.len());
    for message in leaves.chunk_by(|one, other| one.0 == other.0) {
        let (start, mut speaker, mut response) = (items.len(), unnamed, Exchange::default());
        items.push(Item::Start(speaker));
        let mut has_calls = false;
        for group in message.chunk_by(|one, other| one.1 == other.1) {
            let leaf = |names: &[&str]| group.iter().find(|leaf| names.contains(&leaf.2)).map(|leaf| leaf.3);
            match group.first()?.1 {
                Place::Message => {
                    speaker = leaf(&["role"]).map_or(unnamed, |role| Speaker::of(&role.written()));
                    let (id, tool, payload) = (leaf(&["tool_call_id"]), leaf(&["name"]), leaf(&["content"]));
                    // Anthropic's results come in a user's message.
                    speaker = if id.is_some() { Speaker::Tool } else { speaker };
                    response = Exchange { id, tool, payload, ..Exchange::default() };
                    items.extend(payload.map(Item::Text));
                }
                Place::Block(_) if response.payload.is_some() => {}
                Place::Block(_) => items.extend(leaf(&["message_content.text"]).map(Item::Text)),
                Place::OldCall if has_calls => {}
                Place::Call(_) | Place::OldCall => {
                    let (id, tool, payload) = (leaf(&["id"]), leaf(&["name"]), leaf(&["arguments", "arguments_json"]));
                    items.push(Item::Request(Exchange { id, tool, payload, ..Exchange::default() }));
                    has_calls = true;
                }
            }
        }
        close(&mut items, start, speaker, response);
    }
    (!items.is_empty()).then_some(items)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Message,
    Block(u32),
    Call(u32),
    /// The single `function_call` that came before `tool_calls`.
    OldCall,
}

fn numbered(key: &str) -> Option<(u32, &str)> {
    let (digits, rest) = key.split_at_checked(key.bytes().position(|byte| byte == b'.')?)?;
    Some((digits.parse().ok()?, rest.get(1..)?))
}
