//! The OpenTelemetry semantic conventions for generative AI, current and older.

use std::borrow::Cow;

use upheld_model::StepKind;

use super::{Dialect, Keeper, Reading, ToolSpan, events, keeper};
use crate::field::Field;
use crate::spans::Span;
use crate::spans::batch::{Activity, ModelCall};
use crate::spans::messages::{Speaker, flat};

pub(super) const DIALECT: Dialect = Dialect {
    name: "OpenTelemetry GenAI",
    content_setting: "have the instrumentation record `gen_ai.tool.call.arguments` and `gen_ai.tool.call.result`; \
                      most do with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
    read,
};

pub(super) fn read(span: &Span<'_>, keeper: &mut Keeper<'_>) -> Reading {
    let attributes = &span.attributes;
    if let Some(tool) = tool_name(span)? {
        return Ok(Some(keeper.tool(span, tool_span(span, &tool)?)));
    }
    Ok(Some(match attributes.text("gen_ai.operation.name").as_deref() {
        Some(operation) if is_model_call(operation) => Activity::Model(model_call(span, keeper)),
        Some("invoke_agent") => keeper.step(span, StepKind::Agent, attributes.text("gen_ai.agent.name").as_deref()),
        Some("retrieval") => keeper.step(span, StepKind::Retrieval, None),
        Some("embeddings") => Activity::Embedding(keeper::tokens(span)),
        Some("agent_handoff") => keeper.handoff(""),
        _ if keeper::tokens(span).is_given()
            || attributes.has("gen_ai.output.messages")
            || attributes.has("gen_ai.completion.0.role") =>
        {
            Activity::Model(ModelCall { is_presumed: true, ..model_call(span, keeper) })
        }
        _ => return Ok(None),
    }))
}

/// Semantic Kernel adds the endpoint, as in `chat.completions`.
fn is_model_call(operation: &str) -> bool {
    matches!(operation, "chat" | "generate_content" | "text_completion") || operation.starts_with("chat.")
}

/// The tool that a span executes, if it does. The name is empty where it was left out.
#[inline(always)]
pub(super) fn tool_name<'s>(span: &'s Span<'_>) -> Result<Option<Cow<'s, str>>, String> {
    let operation = span.attributes.only("gen_ai.operation.name")?.and_then(Field::text);
    let is_tool = match operation.as_deref() {
        Some("execute_tool") => true,
        Some(other) if is_model_call(other) || matches!(other, "invoke_agent" | "retrieval") => return Ok(None),
        Some(_) => false,
        // The conventions name a span after its operation, which serves where the attribute was left out.
        None => span.name.split(' ').next() == Some("execute_tool"),
    };
    let named = span.attributes.only("gen_ai.tool.name")?.map(|name| name.text().unwrap_or_default());
    Ok(named.or_else(|| is_tool.then(|| span.name.strip_prefix("execute_tool ").unwrap_or_default().into())))
}

#[inline(always)]
pub(super) fn tool_span<'a>(span: &Span<'a>, tool: &'a str) -> Result<ToolSpan<'a>, String> {
    let attributes = &span.attributes;
    Ok(ToolSpan {
        tool,
        call_id: attributes.get("gen_ai.tool.call.id"),
        args: attributes.first_of(&["gen_ai.tool.call.arguments", "gen_ai.tool.arguments", "gen_ai.tool.input"])?,
        result: attributes.first_of(&["gen_ai.tool.call.result", "gen_ai.tool.result", "gen_ai.tool.output"])?,
        ..ToolSpan::default()
    })
}

pub(super) fn model_call(span: &Span<'_>, keeper: &mut Keeper<'_>) -> ModelCall {
    let (attributes, mut call) = (&span.attributes, keeper.model(span));
    if keeper.wants_input {
        if let field @ Some(_) = attributes.get("gen_ai.input.messages").or_else(|| attributes.get("gen_ai.prompt")) {
            keeper.input_field(span, &mut call, field);
        } else if let Some(items) = flat(attributes, "gen_ai.prompt.", Speaker::Other) {
            keeper.input(span, &mut call, &items);
        } else {
            keeper.input_documents(span, &mut call, &mut events::input(span));
        }
    }
    if let field @ Some(_) = attributes.get("gen_ai.output.messages").or_else(|| attributes.get("gen_ai.completion")) {
        keeper.output_field(span, &mut call, field);
    } else if let Some(items) = flat(attributes, "gen_ai.completion.", Speaker::Assistant) {
        keeper.output(span, &mut call, &items);
    } else {
        keeper.output_documents(span, &mut call, &mut events::output(span));
    }
    call
}
