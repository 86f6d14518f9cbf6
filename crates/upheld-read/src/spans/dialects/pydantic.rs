//! Pydantic AI's tool spans, which had keys of their own up to its format 2.

use super::{Dialect, Keeper, Reading, ToolSpan, genai};
use crate::spans::Span;

pub(super) const DIALECT: Dialect = Dialect {
    name: genai::DIALECT.name,
    content_setting: "in Pydantic AI, use `InstrumentationSettings(include_content=True)`",
    read,
};

fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Reading {
    let attributes = &span.attributes;
    if !attributes.has("logfire.msg") && !attributes.has("tool_arguments") {
        return Ok(None);
    }
    let Some(tool) = genai::tool_name(span)? else { return Ok(None) };
    let found = genai::tool_span(span, &tool)?;
    let args = found.args.or(attributes.only("tool_arguments")?);
    let result = found.result.or(attributes.only("tool_response")?);
    Ok(Some(keeper.tool(span, ToolSpan { args, result, ..found })))
}
