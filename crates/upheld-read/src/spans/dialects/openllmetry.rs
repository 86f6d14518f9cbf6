//! Traceloop's OpenLLMetry.

use upheld_model::StepKind;

use super::{Dialect, Keeper, Reading, ToolSpan, genai, keeper};
use crate::field::Field;
use crate::spans::batch::Activity;
use crate::spans::{Attributes, Span};

pub(super) const DIALECT: Dialect =
    Dialect { name: "OpenLLMetry", content_setting: "set TRACELOOP_TRACE_CONTENT=true", read };

fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Reading {
    let attributes = &span.attributes;
    let name = || attributes.text("traceloop.entity.name");
    Ok(Some(
        match (attributes.text("traceloop.span.kind").as_deref(), attributes.text("llm.request.type").as_deref()) {
            (Some("tool"), _) => {
                let tool = genai::tool_name(span)?.filter(|tool| !tool.is_empty()).or_else(name);
                tool_call(
                    span,
                    tool.as_deref().or_else(|| span.name.strip_suffix(".tool")).unwrap_or_default(),
                    keeper,
                )?
            }
            (Some("agent"), _) if !attributes.has("gen_ai.operation.name") => {
                let name = attributes.text("gen_ai.agent.name").or_else(name);
                keeper.agent = Some(keeper.batch.keep_some(name.as_deref()));
                keeper.step(span, StepKind::Agent, name.as_deref())
            }
            (_, Some("chat" | "completion")) => Activity::Model(genai::model_call(span, keeper)),
            (_, Some("embedding")) => Activity::Embedding(keeper::tokens(span)),
            _ => return Ok(None),
        },
    ))
}

fn tool_call(span: &Span<'_>, tool: &str, keeper: &mut Keeper<'_>) -> Result<Activity, String> {
    let (attributes, own) = (&span.attributes, genai::tool_span(span, tool)?);
    let args = own.args.or(attributes.only("traceloop.entity.input")?);
    let result = own.result.or(attributes.only("traceloop.entity.output")?);
    let [input, output] = [args, result].map(|field| field.and_then(Field::document).unwrap_or_default());
    let mut named = String::new();
    let args = match Attributes::of_object(&input) {
        // LangChain's callback
        Some(envelope) if envelope.has("input_str") => {
            envelope.get("inputs").filter(|inputs| inputs.written() != "null").or(envelope.get("input_str"))
        }
        _ => super::python::arguments(&input, None, &mut named).or(args),
    };
    let envelope = Attributes::of_object(&output).filter(|envelope| envelope.has("kwargs"));
    let found = ToolSpan {
        call_id: own.call_id.or_else(|| attributes.get("traceloop.association.properties.lc_tool_call_id")),
        args,
        result: envelope.and_then(|envelope| envelope.get("output")).or(result),
        is_wrapped: true,
        has_failed: attributes.is("gen_ai.task.status", "failure"),
        tool,
    };
    Ok(keeper.tool(span, found))
}
