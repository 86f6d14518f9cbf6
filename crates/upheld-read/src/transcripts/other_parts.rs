//! The message parts of Gemini, Bedrock Converse, the Vercel AI SDK, Pydantic AI and the GenAI conventions.

use super::responses;
use super::script::{Answer, Event, Script};
use super::tree::Node;
use crate::InputFormat;

pub(super) const FORMAT: InputFormat =
    InputFormat { name: "parts", title: "Gemini, Bedrock, Vercel AI SDK, Pydantic AI or GenAI messages" };

const ID: &[&str] = &["toolCallId", "toolUseId", "tool_call_id", "id"];
const TOOL: &[&str] = &["toolName", "tool_name", "name"];

pub(super) fn is_result(part: Node<'_, '_>) -> bool {
    matches!(&*part.word("type"), "tool-result" | "tool_result" | "tool_call_response") || part.has("toolResult")
}

/// Reads a call or a result, if that is what this is.
pub(super) fn part<'a>(part: Node<'_, 'a>, kind: &str, script: &mut Script<'_, 'a>) -> bool {
    let is_call =
        matches!(kind, "tool-call" | "tool_call" | "invalid_tool_call" | "builtin-tool-call" | "server_tool_call");
    let is_result = matches!(
        kind,
        "tool-result"
            | "tool-return"
            | "builtin-tool-return"
            | "tool_call_response"
            | "server_tool_result"
            | "server_tool_call_response"
    );
    if let Some(call) = part.any(&["functionCall", "function_call", "toolUse"]).or(is_call.then_some(part)) {
        script.request(call.name(ID), call.name(TOOL), call.any(&["args", "input", "arguments", "server_tool_call"]));
    } else if let Some(own) = part.any(&["functionResponse", "function_response", "toolResult"]) {
        result(own, part.has("toolResult").then_some(false), script);
    } else if is_result {
        result(part, (kind == "tool-result" || kind == "tool-return").then_some(false), script);
    } else if kind == "retry-prompt" {
        // With no tool, it asks for a better answer.
        part.name(&["tool_name"]).into_iter().for_each(|_| result(part, Some(true), script));
    } else {
        return responses::item(part, script);
    }
    script.mark(&FORMAT);
    true
}

/// `failed` holds unless the part flags a failure.
fn result<'a>(part: Node<'_, 'a>, failed: Option<bool>, script: &mut Script<'_, 'a>) {
    let mut value = part.any(&["output", "result", "response", "content", "server_tool_call_response"]);
    let mut is_flagged = part.flag("isError") == Some(true)
        || part.word("status") == "error"
        || matches!(&*part.word("outcome"), "failed" | "denied");
    if let Some(output) = part.get("output").filter(|output| part.has("toolCallId") && output.has("type")) {
        is_flagged |= matches!(&*output.word("type"), "error-text" | "error-json" | "execution-denied");
        value = output.stated("value").or(value);
    }
    let lone_block = value.filter(|_| part.has("toolUseId")).filter(|blocks| blocks.items().count() == 1);
    value = lone_block.and_then(|blocks| blocks.items().next()?.get("json")).or(value);
    let answer = script.answer_of(part.name(ID), value, is_flagged.then_some(true).or(failed));
    script.push(Event::Answer(Answer { tool: part.name(TOOL), ..answer }));
}
