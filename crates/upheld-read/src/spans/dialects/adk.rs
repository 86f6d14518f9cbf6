//! Google's Agent Development Kit: the GenAI conventions, and in its schema 1 keys under `gcp.vertex.agent`.

use super::{Dialect, Keeper, Reading, ToolSpan, genai};
use crate::field::Field;
use crate::spans::Span;
use crate::spans::batch::Activity;

pub(super) const DIALECT: Dialect = Dialect {
    name: "Google ADK",
    content_setting: "set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY, or in schema 1 \
                      ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true",
    read,
};

fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Reading {
    let attributes = &span.attributes;
    let is_transfer = attributes.is("gen_ai.tool.type", "TransferToAgentTool");
    if !is_transfer && attributes.under("gcp.vertex.agent.").next().is_none() {
        return Ok(None);
    }
    // With content turned off, schema 1 writes `{}` in its place.
    let filled = |field: Option<Field<'_>>| field.is_some_and(|field| field.written() != "{}");
    if let Some(tool) = genai::tool_name(span)? {
        return Ok(Some(match &*tool {
            // It repeats the results of parallel calls.
            "(merged tools)" | "(merged)" => Activity::Other,
            _ if is_transfer || tool == "transfer_to_agent" => keeper.handoff(&tool),
            _ => {
                let found = genai::tool_span(span, &tool)?;
                let args = attributes.only("gcp.vertex.agent.tool_call_args")?;
                let result = attributes.only("gcp.vertex.agent.tool_response")?;
                let [args, result] = [args, result].map(|field| field.filter(|_| filled(args) || filled(result)));
                keeper.tool(span, ToolSpan { args: found.args.or(args), result: found.result.or(result), ..found })
            }
        }));
    }
    let (request, response) =
        (attributes.get("gcp.vertex.agent.llm_request"), attributes.get("gcp.vertex.agent.llm_response"));
    if request.is_none() && response.is_none() {
        return genai::read(span, keeper);
    }
    let mut call = keeper.model(span);
    keeper.input_field(span, &mut call, request.filter(|_| filled(request)));
    keeper.output_field(span, &mut call, response.filter(|_| filled(response)));
    Ok(Some(Activity::Model(call)))
}
