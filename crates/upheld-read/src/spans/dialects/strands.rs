//! Strands Agents' tool spans, which hold arguments and results in events.

use super::{Dialect, Keeper, Reading, ToolSpan, events, genai};
use crate::spans::Span;
use crate::spans::messages::{Document, Item};

pub(super) const DIALECT: Dialect =
    Dialect { name: "Strands", content_setting: "Strands records them in span events, so export those too", read };

fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Reading {
    let event = |name, key| span.events.iter().find(|event| event.name == name)?.attributes.get(key);
    let (args, result) = (event("gen_ai.tool.message", "content"), event("gen_ai.choice", "message"));
    let status = span.attributes.get("gen_ai.tool.status").or_else(|| span.attributes.get("tool.status"));
    if args.is_none() && status.is_none() {
        return Ok(None);
    }
    let Some(tool) = genai::tool_name(span)? else { return Ok(None) };
    let own = genai::tool_span(span, &tool)?;
    let has_failed = status.is_some_and(|status| status.written() == "error");
    let found =
        ToolSpan { args: own.args.or(args), result: own.result.or(result), is_wrapped: true, has_failed, ..own };
    if found.args.is_some() && found.result.is_some() {
        return Ok(Some(keeper.tool(span, found)));
    }
    // Under the newer conventions, the events hold lists of messages.
    let mut documents = events::input(span);
    documents.extend(events::output(span));
    let from_messages = Document::read(&mut documents, |items| {
        let args = items.iter().find_map(|item| if let Item::Request(own) = item { own.payload } else { None });
        let mut responses =
            items.iter().filter_map(|item| if let Item::Response(own) = item { own.payload } else { None });
        let result = responses.next_back().filter(|_| found.args.is_none() || own.args.is_some());
        keeper.tool(span, ToolSpan { args: found.args.or(args), result: found.result.or(result), ..found })
    });
    Ok(Some(from_messages.unwrap_or_else(|_| keeper.tool(span, found))))
}
