//! OpenAI Chat Completions, and the many formats that borrow its `tool_calls`.

use super::messages::{self, Speaker};
use super::script::{Answer, Event, Script};
use super::tree::Node;
use crate::InputFormat;

pub(super) const FORMAT: InputFormat = InputFormat { name: "openai-chat", title: "OpenAI Chat messages" };

/// Reads the reply in a response. The other choices are alternatives to it, and never ran.
pub(super) fn choices<'a>(response: Node<'_, 'a>, key: &str, script: &mut Script<'_, 'a>) -> bool {
    let choice = response.list(key).next();
    let Some(choice) = choice else { return false };
    let is_read = choice.any(&["message", "content"]).is_some_and(|reply| messages::item(reply, script));
    if is_read {
        script.tokens(response.get("usage"));
        script.finish_reason(choice);
    }
    is_read
}

pub(super) fn requests<'a>(message: Node<'_, 'a>, speaker: Speaker, script: &mut Script<'_, 'a>) {
    let listed = message.get("tool_calls");
    if listed.is_some_and(|listed| !listed.is_list()) {
        script.unread("tool_calls");
    }
    // Some gateways repeat the first call in the older field.
    let legacy = message.get("function_call").filter(|_| listed.is_none_or(|listed| listed.items().next().is_none()));
    for call in listed.into_iter().flat_map(Node::items).chain(legacy) {
        script.mark(&FORMAT);
        let id = call.name(&["id", "tool_call_id"]);
        if speaker == Speaker::User {
            script.events.extend(id.map(Event::UserRequest));
        } else {
            let inner = call.any(&["function", "custom"]).unwrap_or(call);
            script.request(id, inner.name(&["name", "function_name"]), inner.any(&["arguments", "args", "input"]));
        }
    }
}

pub(super) fn result<'a>(message: Node<'_, 'a>, script: &mut Script<'_, 'a>) {
    if let Some(several) = message.get("tool_messages") {
        return several.items().for_each(|message| result(message, script));
    }
    script.mark(&FORMAT);
    let failed = match &*message.word("status") {
        "error" => Some(true),
        "success" => Some(false),
        _ => message.any(&["error", "is_error"]).map(|error| !matches!(error.raw.text(), "false" | "\"\"")),
    };
    // Only tau2 puts the call's id in `id`. Elsewhere that names the message.
    let id =
        message.name(&["tool_call_id"]).or_else(|| message.name(&["id"]).filter(|_| message.flag("error").is_some()));
    let answer = script.answer_of(id, message.stated("content"), failed);
    script.push(Event::Answer(Answer { tool: message.name(&["name", "tool_name"]), ..answer }));
}
