//! LangChain messages: as dicts, from `messages_to_dict`, or in the `lc` constructor form.

use foldhash::HashSet;

use super::chat;
use super::messages::{self, Speaker};
use super::script::{Answer, Event, Script};
use super::tree::Node;
use crate::InputFormat;

pub(super) const FORMAT: InputFormat = InputFormat { name: "langchain", title: "LangChain messages" };

/// Reads a message, if that is what this is.
pub(super) fn message<'a>(item: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> bool {
    let fields = item.any(&["kwargs", "data"]).filter(|fields| fields.is_object()).unwrap_or(item);
    let kind = item.word("type");
    let class = item.get("id").filter(|_| kind == "constructor").and_then(|path| path.raw.text().rsplit('"').nth(1));
    let class = class.unwrap_or(&kind);
    let speaker = match class.strip_suffix("Chunk").unwrap_or(class) {
        "human" | "HumanMessage" => Speaker::User,
        "ai" | "AIMessage" => Speaker::Model,
        "tool" | "ToolMessage" | "function" | "FunctionMessage" => Speaker::Tool,
        "system" | "SystemMessage" => Speaker::System,
        "chat" | "ChatMessage" => return fields.raw != item.raw && messages::item(fields, script),
        _ => return false,
    };
    if fields.stated("content").is_none() && !fields.has("tool_calls") {
        return false;
    }
    script.mark(&FORMAT);
    match speaker {
        Speaker::Model => reply(fields, script),
        _ => messages::message(fields, speaker, script),
    }
    true
}

/// One call may stand in `tool_calls`, in a content block and in `additional_kwargs`. The first of these counts.
fn reply<'a>(fields: Node<'_, 'a>, script: &mut Script<'_, 'a>) {
    script.push(Event::Reply(None));
    let (mut parsed, mut blocks) = (Script::new(script.needs), Script::new(script.needs));
    chat::requests(fields, Speaker::Model, &mut parsed);
    for call in fields.list("invalid_tool_calls") {
        parsed.request(call.name(&["id"]), call.name(&["name"]), call.get("args"));
    }
    messages::content(fields.get("content"), Speaker::Model, &mut blocks);
    if !blocks.events.iter().chain(&parsed.events).any(|event| matches!(event, Event::Request(_))) {
        fields.get("additional_kwargs").into_iter().for_each(|raw| chat::requests(raw, Speaker::Model, &mut parsed));
    }
    let id_of = |event: &Event<'_>| if let Event::Request(request) = event { Some(request.id.clone()) } else { None };
    let known: HashSet<_> = parsed.events.iter().filter_map(id_of).collect();
    let is_repeat =
        |event: &Event<'_>| id_of(event).is_some_and(|id| known.contains(&id) || (id.is_none() && !known.is_empty()));
    let is_known_answer = |event: &Event<'_>| matches!(event, Event::Answer(Answer { id, .. }) if known.contains(id));
    let (answers, rest): (Vec<_>, Vec<_>) = blocks.events.into_iter().partition(is_known_answer);
    script.events.extend(rest.into_iter().filter(|event| !is_repeat(event)).chain(parsed.events).chain(answers));
    script.tokens(fields.get("usage_metadata"));
    fields.get("response_metadata").into_iter().for_each(|metadata| script.finish_reason(metadata));
}
