//! What all message lists share. Formats are told apart part by part, since real histories mix them.

use std::borrow::Cow;

use upheld_model::{Role, Text};

use super::script::{Event, Script};
use super::tree::Node;
use super::{anthropic, chat, langchain, other_parts, responses};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Speaker {
    User,
    Model,
    Tool,
    /// Instructions, and whatever else the harness wrote.
    System,
}

/// Reads a request, a response, or a record that holds both. Says whether it held any message.
pub(super) fn conversation<'a>(holder: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> bool {
    let nested = |key, script: &mut Script<'_, 'a>| {
        holder.get(key).is_some_and(|inner| list(inner, script) || item(inner, script) || conversation(inner, script))
    };
    let mut read = Vec::new();
    for key in ["request", "body", "messages", "contents", "input", "choices", "candidates", "output", "response"] {
        let is_read = match key {
            "choices" | "candidates" => chat::choices(holder, key, script),
            "output" => responses::output(holder, script),
            "input" if holder.word("object") == "response" || holder.get("output").is_some_and(Node::is_list) => {
                let prompt = holder.get(key).filter(|input| !input.is_list() && !input.is_object());
                content(prompt, Speaker::User, script);
                nested(key, script)
            }
            _ => nested(key, script),
        };
        read.extend(is_read.then_some(key));
    }
    let found = !read.is_empty();
    if found {
        if holder.has("previous_response_id") {
            script.gap("earlier turns are kept by the provider, under `previous_response_id`: record every item");
        }
        for (key, value) in holder.members() {
            let may_be_reply =
                matches!(&**key, "choices" | "output" | "outputs" | "response" | "completion" | "result" | "message");
            let marks =
                [r#""tool_calls""#, r#""tool_use""#, r#""function_call""#, r#""functionCall""#, r#""toolCalls""#];
            if may_be_reply && !read.contains(&&**key) && marks.iter().any(|mark| value.text().contains(mark)) {
                script.unread(key);
            }
        }
        let keys = ["tool_calls", "toolCalls", "function_calls", "intermediate_steps"];
        keys.into_iter().filter(|key| holder.get(key).is_some_and(is_filled)).for_each(|key| script.unread(key));
    }
    found
}

/// Says whether any item was a message. Beside one, an item that is none may hide a call.
pub(super) fn list<'a>(items: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> bool {
    let (mut found, mut has_strangers) = (false, false);
    script.events.reserve(2 * items.items().count());
    for own in items.items() {
        let is_read = item(own, script);
        found |= is_read;
        has_strangers |= !is_read;
    }
    if found && has_strangers {
        script.gap("an item among the messages is in no shape that upheld reads, and may hold tool calls");
    }
    found
}

/// Reads a message or a Responses item, if that is what this is.
pub(super) fn item<'a>(item: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> bool {
    let role = item.word("role");
    let speaker = match &*role {
        "user" | "human" => Speaker::User,
        "assistant" | "model" | "ai" => Speaker::Model,
        "tool" | "function" => Speaker::Tool,
        "system" | "developer" => Speaker::System,
        "" if item.has("parts") && item.word("kind") == "response" => Speaker::Model,
        "" if item.has("parts") && matches!(&*item.word("kind"), "request" | "") => Speaker::User,
        _ => return langchain::message(item, script) || responses::item(item, script),
    };
    let keys = ["content", "parts", "tool_calls", "function_call", "tool_call_id", "tool_messages", "refusal"];
    if !keys.iter().any(|key| item.stated(key).is_some()) {
        return responses::item(item, script);
    }
    if speaker == Speaker::Model {
        script.push(Event::Reply(None));
    }
    message(item, speaker, script);
    true
}

pub(super) fn message<'a>(message: Node<'_, 'a>, speaker: Speaker, script: &mut Script<'_, 'a>) {
    let has_own_parts = || message.has("parts") || message.list("content").any(other_parts::is_result);
    if speaker == Speaker::Tool && !has_own_parts() {
        return chat::result(message, script);
    }
    content(message.any(&["parts", "content"]), speaker, script);
    chat::requests(message, speaker, script);
    if speaker == Speaker::Model {
        script.tokens(message.get("usage"));
        script.finish_reason(message);
    }
    for (key, _) in message.members() {
        let is_known = matches!(&**key, "role" | "content" | "tool_calls" | "function_call" | "tools" | "tool_choice");
        if !is_known && hints_at_calls(key) && message.get(key).is_some_and(is_filled) {
            script.unread(key);
        }
    }
}

/// Whether this is a list or an object with something in it.
fn is_filled(value: Node<'_, '_>) -> bool {
    (value.is_list() || value.is_object())
        && !value.raw.text().trim_matches(['[', ']', '{', '}', ' ', '\n', '\r']).is_empty()
}

pub(crate) fn hints_at_calls(name: &str) -> bool {
    let has = |word: &[u8]| name.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word));
    has(b"tool") || has(b"call") || has(b"function") || has(b"executable")
}

/// A user's parts make one message, which comes after any results among them.
pub(super) fn content<'a>(content: Option<Node<'_, 'a>>, speaker: Speaker, script: &mut Script<'_, 'a>) {
    let Some(content) = content else { return };
    let (mut said, mut has_spoken, mut has_media) = (Vec::<Cow<'a, str>>::new(), false, false);
    for part in content.items().chain((!content.is_list()).then_some(content)) {
        let kind = part.any(&["type", "part_kind"]).and_then(|kind| kind.raw.string()).unwrap_or_default();
        let text = match &*kind {
            "" if !part.is_object() => Some(part),
            "text" | "input_text" | "output_text" | "user-prompt" => part.any(&["text", "content"]),
            "" if part.has("text") => part.get("text").filter(|_| part.flag("thought") != Some(true)),
            "thinking" | "system-prompt" | "tool_reference" | "tool_addition" | "tool_removal" => None,
            _ => {
                if !anthropic::block(part, &kind, script) && !other_parts::part(part, &kind, script) {
                    has_media = true;
                    let key = part.members().find(|(key, value)| hints_at_calls(key) && value.text() != "null");
                    let sign = Some(&kind).filter(|kind| hints_at_calls(kind)).or(key.map(|(key, _)| key));
                    sign.into_iter().for_each(|sign| script.unread(sign));
                }
                None
            }
        };
        let Some(text) = text.filter(|text| text.raw.text() != "\"\"") else { continue };
        let needs = script.needs;
        match speaker {
            Speaker::Model if needs.messages || needs.output => {
                script.push(Event::Text(text.raw.string().map(Text::new).unwrap_or_default()));
            }
            // Text still marks where a reply starts.
            Speaker::Model => script.push(Event::Text(Text::default())),
            Speaker::User => {
                has_spoken = true;
                said.extend(needs.messages.then(|| text.raw.string()).flatten());
            }
            Speaker::Tool | Speaker::System => {}
        }
    }
    if speaker == Speaker::User && (has_spoken || has_media) {
        script.push(Event::Message(Role::User, (!said.is_empty()).then(|| said.join("\n").into())));
    }
}

/// Whether a message's text starts in one of the ways that mark what a harness wrote in the user's name.
pub(super) fn starts_with_any(message: Node<'_, '_>, openings: &[&str]) -> bool {
    let is_marked = |part: Node<'_, '_>| {
        let text = part.get("text").unwrap_or(part).raw.unquoted();
        openings.iter().any(|opening| text.starts_with(opening))
    };
    message.get("content").is_some_and(|all| if all.is_list() { all.items().all(is_marked) } else { is_marked(all) })
}
