//! The conventions for the Model Context Protocol. A client and a server may each record a call.

use super::{Dialect, Keeper, Reading, ToolSpan, genai};
use crate::field::Field;
use crate::spans::Span;

pub(super) const DIALECT: Dialect = Dialect {
    name: "MCP",
    content_setting: "MCP SDKs leave them out, so set `gen_ai.tool.call.arguments` on the span, or trace the agent too",
    read,
};

fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Reading {
    let attributes = &span.attributes;
    if !attributes.is("mcp.method.name", "tools/call") {
        return Ok(None);
    }
    let named = attributes.first_of(&["gen_ai.tool.name", "mcp.tool.name"])?.and_then(Field::text);
    let tool = named.as_deref().or_else(|| Some(span.name.split_once("tools/call ")?.1)).unwrap_or_default();
    let has_failed = attributes.has("rpc.response.status_code") || attributes.has("rpc.jsonrpc.error_code");
    Ok(Some(keeper.tool(span, ToolSpan { has_failed, ..genai::tool_span(span, tool)? })))
}
