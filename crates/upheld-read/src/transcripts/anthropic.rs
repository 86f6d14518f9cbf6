//! The content blocks of Anthropic Messages.

use super::script::{Answer, Event, Script};
use super::tree::Node;
use crate::InputFormat;

pub(super) const FORMAT: InputFormat = InputFormat { name: "anthropic", title: "Anthropic Messages" };

/// Reads a call or a result, if that is what this is.
pub(super) fn block<'a>(block: Node<'_, 'a>, kind: &str, script: &mut Script<'_, 'a>) -> bool {
    if matches!(kind, "tool_use" | "server_tool_use" | "mcp_tool_use") {
        script.request(block.name(&["id"]), block.name(&["name"]), block.get("input"));
    } else if kind.ends_with("tool_result") && block.stated("tool_use_id").is_some() {
        let (content, is_hosted) = (block.get("content"), kind != "tool_result");
        // A server tool has no `is_error`, and gives an error block as its content.
        let holds_error = is_hosted && content.is_some_and(|content| content.word("type").ends_with("_error"));
        let failed = holds_error || block.flag("is_error") == Some(true);
        let answer = script.answer_of(block.name(&["tool_use_id"]), content, Some(failed));
        script.push(Event::Answer(Answer { is_hosted, ..answer }));
    } else {
        return false;
    }
    script.mark(&FORMAT);
    true
}
