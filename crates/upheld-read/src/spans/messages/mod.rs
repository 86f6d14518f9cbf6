//! What a model was told and what it answered, however a span spells it.

mod flat;
mod json;
mod keep;

use crate::field::Field;

pub(super) use flat::flat;
pub(super) use json::{Document, may_hold_calls};
pub(super) use keep::{keep_input, keep_output};

/// The tools that frameworks add for a model to hand in its answer.
pub(super) const ANSWER_TOOLS: [&str; 2] = ["final_result", "final_answer"];

/// A list of messages is a run of these.
#[derive(Clone, Copy)]
pub(super) enum Item<'a> {
    /// A message starts.
    Start(Speaker),
    Text(Field<'a>),
    Request(Exchange<'a>),
    Response(Exchange<'a>),
}

/// One half of a tool call.
#[derive(Clone, Copy, Default)]
pub(super) struct Exchange<'a> {
    pub(super) id: Option<Field<'a>>,
    pub(super) tool: Option<Field<'a>>,
    /// The arguments, or the result.
    pub(super) payload: Option<Field<'a>>,
    pub(super) has_failed: bool,
    /// The provider runs the tool, so no span will show it.
    pub(super) is_hosted: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Speaker {
    User,
    Assistant,
    Tool,
    Other,
}

impl Speaker {
    pub(super) fn of(role: &str) -> Self {
        let is_any = |names: &[&str]| names.iter().any(|name| role.eq_ignore_ascii_case(name));
        if is_any(&["assistant", "model", "ai"]) {
            Self::Assistant
        } else if is_any(&["user", "human"]) {
            Self::User
        } else if is_any(&["tool", "function"]) {
            Self::Tool
        } else {
            Self::Other
        }
    }
}

/// Settles the message that starts at `start`, once its role is known. The text of a tool's message is its result.
fn close<'a>(items: &mut Vec<Item<'a>>, start: usize, speaker: Speaker, mut response: Exchange<'a>) {
    let Some([first, rest @ ..]) = items.get_mut(start..) else { return };
    *first = Item::Start(speaker);
    if speaker == Speaker::Tool && rest.iter().all(|item| matches!(item, Item::Text(_))) {
        if let [Item::Text(text)] = rest {
            response.payload = Some(*text);
        }
        items.truncate(start + 1);
        items.push(Item::Response(response));
    }
}
