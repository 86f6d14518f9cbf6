//! What rules see of an MCP tool's result, whichever way it came.

use upheld::guard::Ending;
use upheld::model::{Outcome, Payload, Text, Value};

/// From the result's `structuredContent` and `content`.
pub(crate) fn ending(outcome: Outcome, structured: Option<Payload>, content: Payload) -> Ending {
    let text = content.value().and_then(text_of);
    let result = structured.unwrap_or_else(|| text.as_deref().map_or(content, Payload::from_text));
    Ending { outcome, result, text }
}

/// The text blocks, joined by newlines.
pub(crate) fn text_of(content: &Value) -> Option<Text> {
    let texts: Vec<&str> = content.one_or_many().iter().filter_map(|block| block.get("text")?.as_str()).collect();
    (!texts.is_empty()).then(|| texts.join("\n").into())
}
