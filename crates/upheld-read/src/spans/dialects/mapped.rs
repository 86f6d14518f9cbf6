//! In-house instrumentation, by the attribute names in a contract's `spans:` section.

use upheld_model::Text;

use super::{Dialect, Keeper, Reading, ToolSpan, keeper};
use crate::spans::Span;

pub(super) const DIALECT: Dialect = Dialect {
    name: "mapped spans",
    content_setting: "name the attribute that holds them as `arguments` under `spans:` in the contract",
    read,
};

fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Reading {
    let attribute = |key: &Option<Text>| key.as_ref().map_or(Ok(None), |key| span.attributes.only(key));
    for mapping in &keeper.options.spans {
        let Some(tool) = span.attributes.only(&mapping.tool)? else { continue };
        let tool = tool.text().unwrap_or_default();
        let (args, result) = (attribute(&mapping.arguments)?, attribute(&mapping.result)?);
        let has_failed = attribute(&mapping.error)?.is_some_and(keeper::is_set);
        let call_id = span.attributes.get("gen_ai.tool.call.id");
        let found = ToolSpan { tool: &tool, call_id, args, result, has_failed, is_wrapped: false };
        return Ok(Some(keeper.tool(span, found)));
    }
    Ok(None)
}
