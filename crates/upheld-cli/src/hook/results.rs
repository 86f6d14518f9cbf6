//! What a tool itself returned, out of what a host wraps it in.

use upheld::guard::Ending;
use upheld::model::{Outcome, Payload, Text, Value};

use super::hosts::is_set;

const MCP_RESULT: [&str; 5] = ["content", "structuredContent", "isError", "resultType", "_meta"];
const TEXT_BLOCK: [&str; 4] = ["type", "text", "annotations", "_meta"];
const OTHER_BLOCKS: [&str; 4] = ["image", "audio", "resource", "resource_link"];

/// `outcome` stands unless the response says that it is an error.
pub(super) fn ending(response: Option<&Value>, outcome: Outcome) -> Ending {
    let Some(response) = response else { return Ending { outcome, result: Payload::Unrecorded, text: None } };
    let whole = Ending { outcome, ..Ending::succeeded(response.clone()) };
    let Some(value) = whole.result.value() else { return whole };
    let outcome = if is_set(value, "isError") || is_set(value, "is_error") { Outcome::Failed } else { outcome };
    let blocks = value.get("content").filter(|content| content.as_list().is_some() && has_only(value, &MCP_RESULT));
    let structured = value.get("structuredContent").filter(|structured| !structured.is_null());
    match (structured, blocks.or(value.as_list().map(|_| value)).and_then(text_of)) {
        (Some(structured), text) => Ending { outcome, result: Payload::Value(structured.clone()), text },
        (None, Some(text)) => Ending { outcome, ..Ending::succeeded(text.into()) },
        (None, None) => Ending { outcome, ..whole },
    }
}

/// A string, or the text in a list of content blocks.
pub(super) fn text_of(content: &Value) -> Option<Text> {
    let is_other =
        |block: &&Value| block.get("type").and_then(Value::as_str).is_some_and(|kind| OTHER_BLOCKS.contains(&kind));
    let blocks = content.one_or_many().iter().filter(|block| !is_other(block));
    let texts: Option<Vec<_>> =
        blocks.map(|block| block.get("text")?.as_str().filter(|_| has_only(block, &TEXT_BLOCK))).collect();
    content.as_text().cloned().or_else(|| texts.filter(|texts| !texts.is_empty()).map(|texts| texts.join("\n").into()))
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
