//! The items of the OpenAI Responses API.

use upheld_model::Text;

use super::messages;
use super::script::{Answer, Event, Request, Script};
use super::tree::Node;
use crate::InputFormat;

pub(super) const FORMAT: InputFormat = InputFormat { name: "openai-responses", title: "OpenAI Responses items" };

/// Reads the `output` of a response, or Bedrock's `output.message`.
pub(super) fn output<'a>(response: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> bool {
    let Some(output) = response.get("output") else { return false };
    let reply = output.get("message").unwrap_or(output);
    let is_read =
        messages::list(output, script) || messages::item(reply, script) || messages::conversation(output, script);
    if is_read {
        script.tokens(response.get("usage"));
    }
    is_read
}

/// Reads an item that is no message, if that is what this is.
pub(super) fn item<'a>(item: Node<'_, 'a>, script: &mut Script<'_, 'a>) -> bool {
    let kind = item.word("type");
    let has_id = item.any(&["call_id", "callId", "id"]).is_some();
    match &*kind {
        "reasoning" | "compaction" | "additional_tools" | "mcp_list_tools" => {}
        // An approved request is followed by an `mcp_call`, and any other never ran.
        "mcp_approval_request" | "mcp_approval_response" => {}
        "item_reference" if ["rs_", "msg_"].iter().any(|prefix| item.word("id").starts_with(prefix)) => {}
        "item_reference" => script.gap("an `item_reference` may stand for a tool call: record the item itself"),
        "tool_search_output" | "function_call_result" => result(item, script),
        kind if kind.ends_with("_call_output") => result(item, script),
        // LangChain gives this type to a call that is in no message.
        "tool_call" => return false,
        kind => match kind.strip_suffix("_call") {
            Some(stem) if has_id || item.any(&["arguments", "action"]).is_some() => call(item, stem, script),
            _ => return false,
        },
    }
    script.mark(&FORMAT);
    true
}

fn call<'a>(item: Node<'_, 'a>, stem: &str, script: &mut Script<'_, 'a>) {
    let is_named = matches!(stem, "function" | "custom_tool" | "mcp");
    let Some(mut tool) = item.name(&["name"]).or_else(|| (!is_named).then(|| stem.into())) else {
        return script.gap("a tool call names no tool");
    };
    if let Some(server) = item.name(&["namespace"]).filter(|namespace| namespace.starts_with("mcp__")) {
        tool = Text::from(format!("{}__{tool}", server.trim_end_matches('_')));
    }
    let call_id = item.name(&["call_id", "callId"]);
    let is_hosted = call_id.is_none() && !matches!(stem, "function" | "custom_tool" | "local_shell" | "tool_search");
    let id = call_id.or_else(|| item.name(&["id"]).filter(|_| stem != "tool_search"));
    let args = item.any(&["arguments", "input", "action", "actions", "operation", "queries", "code", "revised_prompt"]);
    let request = script.request_of(id.clone(), tool.clone(), args);
    script.push(Event::Request(Request { stands_alone: true, ..request }));

    let result = item.any(&["output", "outputs", "results", "result"]);
    let failed = item.has("error") || item.word("status") == "failed";
    if is_hosted && (failed || result.is_some() || item.word("status") == "completed") {
        let answer = script.answer_of(id, result.or(item.get("error")), Some(failed));
        script.push(Event::Answer(Answer { tool: Some(tool), is_hosted, ..answer }));
    }
}

fn result<'a>(item: Node<'_, 'a>, script: &mut Script<'_, 'a>) {
    let kind = item.word("type");
    // On other outputs, `completed` says only that the item is whole.
    let failed = item.word("status") == "failed";
    let failed = (failed || kind == "apply_patch_call_output").then_some(failed);
    let id =
        item.name(&["call_id", "callId"]).or_else(|| item.name(&["id"]).filter(|_| kind.starts_with("local_shell")));
    let answer = script.answer_of(id, item.stated("output").or(item.get("tools")), failed);
    script.push(Event::Answer(Answer { is_hosted: item.word("execution") == "server", ..answer }));
}
