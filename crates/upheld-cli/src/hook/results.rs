//! What a tool itself returned, out of what a host wraps it in.

use upheld::guard::Ending;
use upheld::model::{Outcome, Payload, Text, Value};

use super::hosts::is_set;
use crate::tool_result;

const MCP_RESULT: [&str; 5] = ["content", "structuredContent", "isError", "resultType", "_meta"];
const TEXT_BLOCK: [&str; 4] = ["type", "text", "annotations", "_meta"];
const OTHER_BLOCKS: [&str; 4] = ["image", "audio", "resource", "resource_link"];

/// `outcome` stands unless the response says that it is an error.
pub(super) fn ending(response: Option<&Value>, outcome: Outcome) -> Ending {
    let Some(response) = response else { return Ending { outcome, result: Payload::Unrecorded, text: None } };
    let whole = Ending { outcome, ..Ending::succeeded(response.clone()) };
    let Some(value) = whole.result.value() else { return whole };
    let outcome = if is_set(value, "isError") || is_set(value, "is_error") { Outcome::Failed } else { outcome };
    let member = value.get("content").filter(|content| content.as_list().is_some() && has_only(value, &MCP_RESULT));
    let content = member.or_else(|| Some(value).filter(|value| value.as_list().is_some()));
    let structured = value.get("structuredContent").filter(|structured| !structured.is_null());
    match [structured, content.filter(|content| is_content(content))].map(|part| part.cloned().map(Payload::Value)) {
        [None, None] => Ending { outcome, ..whole },
        [structured, content] => tool_result::ending(outcome, structured, content.unwrap_or_default()),
    }
}

/// A string, or the text in a list of content blocks.
pub(super) fn text_of(content: &Value) -> Option<Text> {
    content.as_text().cloned().or_else(|| tool_result::text_of(content).filter(|_| is_content(content)))
}

/// A host does not say whether it has unwrapped a result, and a tool's own records may have a `text` too.
fn is_content(content: &Value) -> bool {
    content.one_or_many().iter().all(|block| {
        block.get("type").and_then(Value::as_str).is_some_and(|kind| OTHER_BLOCKS.contains(&kind))
            || block.get("text").and_then(Value::as_str).is_some() && has_only(block, &TEXT_BLOCK)
    })
}

/// The outcome of a command whose response has a member for its exit code.
pub(super) fn of_exit_code(response: &Value) -> Option<Outcome> {
    let parsed = Payload::from_value(response.clone());
    let members = parsed.value().map(|value| value.get("metadata").unwrap_or(value))?;
    let code = members.get("exit_code").or_else(|| members.get("exitCode"))?.as_number()?;
    Some(if code.as_u64() == Some(0) { Outcome::Succeeded } else { Outcome::Failed })
}

fn has_only(value: &Value, keys: &[&str]) -> bool {
    value.as_map().is_some_and(|map| map.iter().all(|(key, _)| keys.contains(&key.as_str())))
}
