//! The envelopes that frameworks put around a tool's result, and the failures that only they flag.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use upheld_model::json::Cursor;

use super::Attributes;
use super::batch::{Batch, Stored};
use crate::field::Field;

/// Whether a result says that it is a failure, as MCP's do.
pub(super) fn is_flagged(result: Field<'_>) -> bool {
    static SIGN: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("rror"));
    let is_set = |members: Attributes<'_>| ["isError", "is_error"].iter().any(|key| members.is(key, "true"));
    SIGN.find(result.written().as_bytes()).is_some()
        && result.document().is_some_and(|text| Attributes::of_object(&text).is_some_and(is_set))
}

/// Keeps what the tool itself returned, and tells whether that was flagged as a failure.
pub(super) fn keep_unwrapped(result: Field<'_>, is_needed: bool, batch: &mut Batch) -> (Stored, bool) {
    let text = result.document().unwrap_or_default();
    let (inner, has_failed) = unwrapped(&text).unwrap_or((result, false));
    (batch.store(Some(inner), is_needed), has_failed || is_flagged(inner))
}

fn unwrapped(text: &str) -> Option<(Field<'_>, bool)> {
    if text.starts_with('[') {
        return only_block(text).map(|block| (block, false));
    }
    let outer = Attributes::of_object(text)?;
    let kind = outer.text("type").unwrap_or_default();
    // LlamaIndex
    if let Some(output) = outer.get("raw_output").filter(|_| outer.has("raw_input")) {
        return Some((output, outer.is("is_error", "true")));
    }
    // The Vercel AI SDK
    if matches!(&*kind, "json" | "text" | "error-json" | "error-text") && outer.len() == 2 {
        return Some((outer.get("value")?, kind.starts_with("error")));
    }
    // A LangChain `ToolMessage`, in each way that it is serialised
    let message = match &*kind {
        "tool" => outer.object("data").unwrap_or(outer),
        "constructor" => outer.object("kwargs")?,
        _ => return None,
    };
    message.has("tool_call_id").then_some((message.get("content")?, message.is("status", "error")))
}

/// The content of `[{"text": …}]`.
fn only_block(text: &str) -> Option<Field<'_>> {
    let mut blocks = Vec::new();
    Cursor::new(text).array(|cursor| cursor.raw().map(|block| blocks.push(block))).ok()?;
    let [block] = blocks.as_slice() else { return None };
    let block = Attributes::of_object(block.text())?;
    let is_bare = block.len() == 1 + usize::from(block.is("type", "text"));
    block.get("text").or_else(|| block.get("json")).filter(|_| is_bare)
}
